"""Taking tracks, or their audio, out of a collection, once an owner has seen what goes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from annotation.audit import record_decision
from annotation.library.kept import waveform_name
from annotation.locking import locked, require_lock
from annotation.models import Answer, Clip, Collection, Track, User
from annotation.screening import recount_listeners
from annotation.screening._recording import delete_answers
from annotation.signals import removal_previewed, removing
from annotation.text import counted
from jobs.errors import InputError
from jobs.leases import QUIET
from jobs.leftovers import clear_leftovers
from jobs.models import Job

#: The jobs that are themselves a removal.
_OWN_JOBS = ("replace-audio", "recut", "delete-collection")
_NAMED = 5
_CHUNK = 500


@dataclass
class Removal:
    """What would go. The apps above add what it does to their rows, and what forbids it."""

    collection: Collection
    tracks: QuerySet[Track]
    clips: QuerySet[Clip]
    answers: QuerySet[Answer]
    #: Only the audio goes, to be replaced: the clips and their answers stay.
    keeps_clips: bool = False
    #: The collection itself goes.
    whole: bool = False
    #: It has books of real money, which outlast it.
    keeps_ledger: bool = False
    consequences: list[str] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)
    #: For each obstacle, the label and address of the page where it is cleared.
    remedies: list[tuple[str, str]] = field(default_factory=list)

    @property
    def counts(self) -> dict[str, int]:
        rows = {"tracks": self.tracks, "clips": self.clips, "answers": self.answers}
        return {name: each.count() for name, each in rows.items()}

    @property
    def contents(self) -> str:
        """As in "2 tracks, 10 clips and 31 answers"."""
        return "{}, {} and {}".format(*(counted(n, name[:-1]) for name, n in self.counts.items()))

    @property
    def blockers(self) -> list[tuple[str, str, str]]:
        return [(why, *link) for why, link in zip(self.obstacles, self.remedies, strict=True)]

    def forbid(self, reason: str, label: str, url: str) -> None:
        self.obstacles.append(reason)
        self.remedies.append((label, url))

    def check(self) -> None:
        if self.obstacles:
            raise InputError(" ".join(self.obstacles))


def preview_removal(
    collection: Collection, track_ids: Sequence[int] | None, *, keeps_clips: bool = False
) -> Removal:
    """Of these tracks, or with None of the whole collection. It changes nothing."""
    tracks, clips = collection.tracks.all(), collection.clips.filter(removed=False)
    answers = collection.answers.all()
    if track_ids is not None:
        tracks, clips = tracks.filter(pk__in=track_ids), clips.filter(track__in=track_ids)
        answers = Answer.objects.filter(Q(clip__in=clips) | Q(track__in=tracks))
    removal = Removal(collection, tracks, clips, answers, keeps_clips, whole=track_ids is None)
    running = Job.objects.filter(
        scope=collection.pk, state=Job.State.RUNNING, heartbeat__gt=timezone.now() - QUIET
    )
    for job in running.exclude(function__in=_OWN_JOBS):
        reason = f"The job “{job}” is running. Wait for it, or cancel it."
        removal.forbid(reason, "See the job", reverse("job", args=[collection.slug, job.pk]))
    removal_previewed.send(Collection, removal=removal)
    return removal


def remove_tracks(collection: Collection, track_ids: Sequence[int], *, by: User | None) -> str:
    """Erase tracks with their clips, answers and stored audio, and say what went."""
    with locked(collection.pk):
        removal = preview_removal(collection, track_ids)
        keys = list(removal.tracks.order_by("key").values_list("key", flat=True))
        if not keys:
            raise InputError("Those tracks have already been removed.")
        said = f"Removed {removal.contents}."
        empty_tracks(removal)
        removal.tracks.delete()
        drop_unused_names(collection)
        record_decision(collection, "removed tracks", f"{name_some(keys)}. {said}", by=by)
    return said


def empty_tracks(removal: Removal) -> None:
    """Take the audio from the tracks, and unless they are kept their clips and answers too."""
    collection = removal.collection
    require_lock(collection.pk)
    removal.check()
    removing.send(Collection, removal=removal)
    discard_audio(collection, removal.clips.values_list("audio", flat=True))
    whole = list(removal.tracks.exclude(audio="").values_list("audio", flat=True))
    discard_audio(collection, [*whole, *map(waveform_name, whole)])
    if removal.keeps_clips:
        removal.clips.update(audio="", digest="", from_track=False)
        collection.touch()
    else:
        listeners = set(removal.answers.exclude(listener=None).values_list("listener", flat=True))
        delete_answers(collection, removal.answers)
        removal.clips.delete()
        recount_listeners(collection, sorted(listeners))
    removal.tracks.update(audio="", digest="")
    transaction.on_commit(clear_leftovers, robust=True)


def discard_audio(collection: Collection, names: Iterable[str]) -> None:
    """Delete these files once the transaction commits, but for those that a row then names."""
    transaction.on_commit(partial(_delete_unused, collection, sorted(set(filter(None, names)))))


def drop_unused_names(collection: Collection) -> None:
    collection.albums.filter(tracks=None).delete()
    collection.artists.filter(tracks=None, albums=None).delete()


def name_track(track: Track) -> str:
    """As in "“Dawn” by Ann (First/01.mp3)"."""
    artist = f" by {track.artist}" if track.artist else ""
    return f"“{track}”{artist} ({track.path or track.key})"


def name_some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(f"“{name}”" for name in names[:_NAMED]) + more


def _delete_unused(collection: Collection, names: list[str]) -> None:
    for start in range(0, len(names), _CHUNK):
        some = set(names[start : start + _CHUNK])
        for rows in (collection.clips, collection.tracks):
            some -= set(rows.filter(audio__in=some).values_list("audio", flat=True))
        for name in some:
            default_storage.delete(name)

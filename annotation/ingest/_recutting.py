"""Cutting kept tracks into other clips. A clip that anything refers to stays as it is."""

import json
import math
from contextlib import closing
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from annotation.audio import AudioError, CutClip, in_parallel, place_clips, probe
from annotation.audio.cutting import check_clips
from annotation.audit import record_decision
from annotation.ingest._ingest import clips_ingested
from annotation.ingest._storing import clip_key, clip_name
from annotation.library.kept import stored_source
from annotation.library.removal import discard_audio, preview_removal
from annotation.locking import locked
from annotation.models import Clip, Collection, PredictedTags, Track, User
from annotation.text import counted
from jobs.errors import InputError
from jobs.progress import Progress


def recut_tracks(
    collection: Collection,
    tracks: QuerySet[Track],
    *,
    clips: int | None,
    seconds: float,
    progress: Progress,
    by: User | None,
) -> str:
    """Give each track evenly spaced `clips`, or with None as many as cover it."""
    place_clips(1, clips=1 if clips is None else clips, seconds=seconds)
    preview_removal(collection, []).check()
    kept = list(tracks.exclude(audio="").order_by("pk"))
    if not kept:
        raise InputError(
            "Only a track that is kept whole can be cut again. Add its file again, and keep it."
        )

    def cut(track: Track) -> list[CutClip] | str:
        try:
            info = probe(source := stored_source(str(track.audio)))
            return check_clips(source, info, _stretches(track.duration or 0, clips, seconds))
        except AudioError as error:
            return error.reason
        except FileNotFoundError:
            return "its audio is missing from storage"

    added: list[int] = []
    dropped = spared = 0
    with closing(in_parallel(cut, kept)) as results:
        for done, (track, pieces) in enumerate(zip(kept, results, strict=True), 1):
            if isinstance(pieces, str):
                progress.log(f"Left “{track.key}” as it was: {pieces}.")
            else:
                new, gone, in_use = _store(track, pieces)
                added, dropped, spared = added + new, dropped + gone, spared + in_use
            progress(done, len(kept), f"Cut {done:,} of {len(kept):,} tracks")
    said = f"Added {counted(len(added), 'clip')} and removed {dropped:,}."
    if spared:
        said += f" Clips that stay because they are in use: {spared:,}."
    if others := tracks.count() - len(kept):
        said += f" Tracks that are not kept whole, and so stay as they were: {others:,}."
    record_decision(collection, "cut clips again", said, by=by)
    if added:
        clips_ingested.send(Collection, collection=collection, clip_ids=added)
    return said


def _stretches(length: float, clips: int | None, seconds: float) -> list[tuple[float, float]]:
    if clips is not None or length <= seconds:
        return place_clips(length, clips=clips or 1, seconds=seconds)
    # The last one overlaps the one before, so that all are of one length.
    starts = (min(n * seconds, length - seconds) for n in range(math.ceil(length / seconds)))
    return [(start, float(seconds)) for start in dict.fromkeys(round(s, 3) for s in starts)]


def _store(track: Track, pieces: list[CutClip]) -> tuple[list[int], int, int]:
    """The new clips' IDs, and how many of those that were not asked for went and stayed."""
    collection = track.collection
    with locked(collection.pk):
        if not Track.objects.filter(pk=track.pk, audio=track.audio).exists():
            return [], 0, 0
        old, unused = list(track.clips.all()), _unused(track)
        wanted = {(piece.offset, piece.duration): piece for piece in pieces}
        others = [clip for clip in old if not wanted.pop((clip.offset, clip.duration), None)]  # type: ignore[arg-type]
        going = [clip for clip in others if clip.pk in unused]
        discard_audio(collection, [str(clip.audio) for clip in going])
        Clip.objects.filter(pk__in=[clip.pk for clip in going]).delete()
        fold, added = next((clip.fold for clip in old if clip.fold), ""), []
        for piece in wanted.values():
            key = clip_key(track, piece)
            while collection.clips.filter(key=key).exists():
                key += f"+{piece.duration:g}"
            clip = Clip(collection=collection, track=track, key=key, fold=fold, from_track=True)
            clip.offset, clip.duration = piece.offset, piece.duration
            clip.audio, clip.digest = clip_name(collection, piece.digest), piece.digest
            clip.save()
            added.append(clip.pk)
        if added or going:
            collection.touch()
    return added, len(going), len(others) - len(going)


def _unused(track: Track) -> set[int]:
    """Clips that no import brought, and that no answer, campaign, gold or example names."""
    clips = track.clips.filter(batch=None)
    for relation in Clip._meta.get_fields(include_hidden=True):
        link: Any = relation
        if link.auto_created and not link.concrete and link.related_model is not PredictedTags:
            rows = link.related_model._base_manager.filter((link.field.name, OuterRef("pk")))
            clips = clips.exclude(Exists(rows))
    tasks = json.dumps(list(track.collection.tasks.values_list("settings", flat=True)))
    return {pk for pk, key in clips.values_list("pk", "key") if json.dumps(key) not in tasks}

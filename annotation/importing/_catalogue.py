"""A collection's tracks and clips in memory, as an import finds them and means to leave them."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, Self

from annotation.importing._drafts import ClipDraft, Draft, TrackDraft, TrackIndex, loose, tails
from annotation.importing._lease import BatchLease
from annotation.models import Collection
from annotation.tables import ClipRow, RowError
from annotation.tables._options import CellError

#: Seconds by which a file's offset may miss that of a clip that was cut here.
_NEAR = 0.051
_FEW = 20


class Catalogue:
    """Matches a file's IDs to tracks and clips, drafting those that are new. It writes nothing."""

    def __init__(self, lease: BatchLease) -> None:
        self._read(lease.batch.collection, lease.keep)

    @classmethod
    def of(cls, collection: Collection) -> Self:
        """For reading a file that is not imported, and so holds no lease."""
        catalogue = cls.__new__(cls)
        catalogue._read(collection, lambda: None)
        return catalogue

    def _read(self, collection: Collection, keep: Callable[[], None]) -> None:
        self.tracks = TrackIndex()
        self.clips: dict[str, ClipDraft] = {}
        #: New values for the fields of rows that are already stored.
        self.changes: dict[Draft, dict[str, Any]] = defaultdict(dict)
        self.builds_on: set[int | None] = set()
        self._by_second: dict[TrackDraft, tuple[int, dict[int, list[ClipDraft]]]] = {}
        by_pk = {}
        for key, pk, batch, title, artist, album, by, duration, path in collection.tracks.order_by(
            "pk"
        ).values_list(
            *("key", "pk", "batch", "title", "artist__name", "album__name"),
            *("album__artist__name", "duration", "path"),
        ):
            on_album = (album, by or "") if album else None
            track = TrackDraft(key, pk, batch, title, artist or "", on_album, duration)
            by_pk[pk] = self.tracks.know(track, from_file=bool(path))
        keep()
        for key, pk, batch, track_id, offset, duration, fold, audio in (
            collection.clips.order_by("pk").values_list(
                "key", "pk", "batch", "track", "offset", "duration", "fold", "audio"
            )
        ).iterator():
            clip = ClipDraft(
                key, pk, batch, by_pk.get(track_id), offset, duration, fold, bool(audio)
            )
            self.clips[key] = clip
            if clip.track:
                clip.track.clips.append(clip)
        keep()
        self._loose_clips = {
            n: clip for key, clip in self.clips.items() if (n := loose(key)) != key
        }

    def place(self, clip: str, track: str, offset: float | None, duration: float | None) -> Draft:
        """What a row of tags is about."""
        if not clip and offset is None:
            return self.track(track)
        found = self._find_clip(clip, track, offset, duration)
        if found and not clip and _has_other_length(found, duration):
            key = f"{_clip_key(self.track(track), offset or 0)}+{duration:g}"
            found = self._new_clip(key, track, offset)
        elif found:
            self._check(found, track, offset)
        else:
            found = self._new_clip(clip, track, offset)
        self._fill(found, track, offset, duration, replace=False)
        return found

    def describe(self, row: ClipRow) -> None:
        """Take in a row of a catalogue. Its values replace stored ones; blanks change nothing."""
        if not row.clip and row.offset is None:
            track = self.track(row.track)
            track.fold = track.fold or row.fold
            length = row.duration if row.track_duration is None else row.track_duration
            self._describe_track(track, row, length)
            return
        clip = self._find_clip(row.clip, row.track, row.offset, row.duration)
        if clip:
            if clip.playable or not clip.pk or clip in self.changes:
                self._check(clip, row.track, row.offset)
            self.builds_on.add(clip.batch)
        else:
            clip = self._new_clip(row.clip, row.track, row.offset)
        self._fill(clip, row.track, row.offset, row.duration, replace=not clip.playable)
        self._set(clip, "fold", row.fold)
        if not clip.track:
            self._fill(clip, _implied_track(row, clip), None, None, replace=False)
        if clip.track:
            self._describe_track(clip.track, row, row.track_duration)

    def with_features(self, key: str) -> list[ClipDraft]:
        """The clips that a row of features describes: one, or all of a track's."""
        if clip := self._find_clip(key, "", None):
            return [clip]
        if track := self.tracks.find(key):
            return track.clips or [self._stand_in(track)]
        return [self._new_clip(key, "", None)]

    def finish(self, tagged: list[TrackDraft]) -> None:
        """Give a clip to each track that needs one, and hand tracks' folds to their clips."""
        folded = [track for track in self.tracks.by_key.values() if track.fold]
        for track in tagged + folded:
            if not track.clips and track.key not in self.clips:
                self._stand_in(track)
        for track in folded:
            for clip in track.clips:
                self._set(clip, "fold", track.fold)

    def track(self, key: str) -> TrackDraft:
        return self.tracks.find(key) or self.tracks.add(key)

    def _find_clip(
        self, key: str, track: str, offset: float | None, duration: float | None = None
    ) -> ClipDraft | None:
        if key:
            if clip := self.clips.get(key):
                return clip
            name = loose(key)
            clip = self.clips.get(name) or self._loose_clips.get(name)
            if clip or not (ends := tails(key)):
                return clip
            stored = (self.clips[tail] for tail in ends if tail in self.clips)
            return next((clip for clip in stored if clip.playable), None)
        owner = self.tracks.find(track)
        if owner is None or offset is None:
            return None
        near = [clip for clip in self._around(owner, offset) if _is_at(clip, offset)]
        if len(near) > 1 and duration is not None:
            misses = [abs((clip.duration or duration) - duration) for clip in near]
            near = [clip for clip, miss in zip(near, misses, strict=True) if miss == min(misses)]
            near = near[:1] if all(_has_other_length(clip, duration) for clip in near) else near
        if len(near) > 1 and near[0].offset == near[1].offset:
            raise RowError(f"clips {near[0].key!r} and {near[1].key!r} both start there")
        return min(near, key=lambda clip: abs((clip.offset or 0) - offset), default=None)

    def _around(self, track: TrackDraft, offset: float) -> list[ClipDraft]:
        """The clips worth comparing. A day's field recording may have thousands."""
        if len(track.clips) < _FEW:
            return track.clips
        done, by_second = self._by_second.get(track) or (0, defaultdict(list))
        for clip in track.clips[done:]:
            by_second[int(clip.offset or 0)].append(clip)
        self._by_second[track] = len(track.clips), by_second
        seconds = {int(offset - _NEAR), int(offset + _NEAR)}
        return [clip for second in seconds for clip in by_second.get(second, [])]

    def _new_clip(self, key: str, track: str, offset: float | None) -> ClipDraft:
        key = key or _clip_key(self.track(track), offset or 0)
        if key in self.clips:
            raise RowError(f"its clip would be called {key!r}, as another track's clip is")
        if track:
            self.track(track)  # It may be refused, and a refused row must draft nothing.
        clip = self.clips[key] = ClipDraft(key)
        return clip

    def _stand_in(self, track: TrackDraft) -> ClipDraft:
        clip = self.clips[track.key] = ClipDraft(track.key, track=track)
        track.clips.append(clip)
        return clip

    def _check(self, clip: ClipDraft, track: str, offset: float | None) -> None:
        if track and clip.track and self.tracks.find(track) is not clip.track:
            raise CellError(
                f"clip {clip.key!r} is in track {clip.track.key!r}, not {track!r} (if clips are "
                "numbered within each track, ignore that column and give their offsets)",
                "clip",
            )
        if offset is not None and clip.offset is not None and abs(clip.offset - offset) > _NEAR:
            cause = f"clip {clip.key!r} starts at {clip.offset:g} s, not {offset:g} s"
            raise CellError(cause, "offset")

    def _fill(
        self,
        clip: ClipDraft,
        track: str,
        offset: float | None,
        duration: float | None,
        *,
        replace: bool,
    ) -> None:
        if (
            track
            and (replace or clip.track is None)
            and (owner := self.track(track)) is not clip.track
        ):
            if clip.track:
                clip.track.clips.remove(clip)
                self._by_second.clear()
            self._set(clip, "track", owner)
            owner.clips.append(clip)
        if offset is not None and (replace or clip.offset is None):
            if clip.pk and offset != clip.offset:
                self._by_second.clear()
            self._set(clip, "offset", offset)
        if duration is not None and (replace or clip.duration is None):
            self._set(clip, "duration", duration)

    def _describe_track(self, track: TrackDraft, row: ClipRow, duration: float | None) -> None:
        self.builds_on.add(track.batch)
        self._set(track, "title", row.title)
        self._set(track, "artist", row.artist)
        if row.album and (row.album_artist or row.artist or (track.album or [""])[0] != row.album):
            self._set(track, "album", (row.album, row.album_artist or track.artist))
        if track.duration is None or not any(clip.playable for clip in track.clips):
            self._set(track, "duration", duration)

    def _set(self, draft: Draft, name: str, value: Any) -> None:
        """Within one import the first value stands."""
        old = getattr(draft, name)
        if value in (None, "", old):
            return
        if draft.pk:
            if name in self.changes[draft]:
                return
            self.changes[draft][name] = value
            self.builds_on.add(draft.batch)
        elif old not in (None, ""):
            return
        setattr(draft, name, value)


def _clip_key(track: TrackDraft, offset: float) -> str:
    return f"{track.key}@{offset:.3f}".rstrip("0").removesuffix(".")


def _has_other_length(clip: ClipDraft, duration: float | None) -> bool:
    """A clip with no audio and no ID of its own is nothing but its start and its length."""
    if clip.playable or clip.track is None or clip.duration is None or duration is None:
        return False
    unnamed = clip.key.startswith(_clip_key(clip.track, clip.offset or 0))
    return unnamed and abs(clip.duration - duration) > _NEAR


def _implied_track(row: ClipRow, clip: ClipDraft) -> str:
    """Titles and artists belong to tracks, so a catalogue that names none still needs them."""
    if row.title and clip.offset is not None:
        return " - ".join(filter(None, (row.artist, row.album, row.title)))
    described = row.title or row.album or row.artist or row.track_duration is not None
    return clip.key if described else ""


def _is_at(clip: ClipDraft, offset: float) -> bool:
    return clip.offset is not None and abs(clip.offset - offset) < (
        _NEAR if clip.playable else 5e-4
    )

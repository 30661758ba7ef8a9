"""Writing one cut file into a collection: all of it, or none."""

import hashlib
import io
from dataclasses import asdict
from itertools import chain, count
from pathlib import Path
from typing import IO

from django.core.files import File
from django.core.files.storage import default_storage

from annotation.audio import CLIP_EXTENSION, CutClip
from annotation.ingest._cutting import Cut
from annotation.ingest._files import key_of
from annotation.ingest._report import Remark
from annotation.library.actions import DETAILS, details_of, set_details
from annotation.locking import locked
from annotation.models import Clip, Collection, Track


def store_cut(collection: Collection, cut: Cut) -> tuple[str, list[int]] | Remark:
    """The track's ID and those of the clips that got audio, or why the file stays out."""
    if refusal := _refusal(collection, cut):
        return refusal
    # Files first: a crash then leaves a file that the next run reuses, never a clip without one.
    names = save_files(collection, cut)
    with locked(collection.pk):
        if refusal := _refusal(collection, cut):
            return refusal
        track = _track_for(collection, cut)
        if any(clip and clip.track_id != track.pk for clip, _ in cut.pieces):
            return Remark(cut.file.name, "conflict", "its track changed meanwhile; add it again")
        fold = Clip.objects.filter(track=track.pk or 0).exclude(fold="").values_list("fold").first()
        return track.key, save_rows(track, cut, names, fold=fold[0] if fold else "")


def save_files(collection: Collection, cut: Cut) -> list[str]:
    """The name in storage of each clip, and last that of the whole track if it is kept."""
    names = [clip_name(collection, _digest(piece)) for _, piece in cut.pieces]
    if cut.whole is None:
        return [_save(name, p.data) for name, (_, p) in zip(names, cut.pieces, strict=True)]
    digest, (suffix, content) = cut.info.digest, cut.whole
    return [*names, _save(f"tracks/{collection.pk}/{digest[:2]}/{digest}{suffix}", content)]


def clip_name(collection: Collection, digest: str) -> str:
    return f"clips/{collection.pk}/{digest[:2]}/{digest}{CLIP_EXTENSION}"


def clip_key(track: Track, piece: CutClip) -> str:
    return f"{track.key}@{piece.offset:.3f}".rstrip("0").rstrip(".")


def save_rows(track: Track, cut: Cut, names: list[str], *, fold: str) -> list[int]:
    """The IDs of the clips that got audio. Call it under the lock."""
    track.collection.touch()
    if not track.digest:
        _describe(track, cut)
    if cut.whole:
        *names, track.audio = names
    track.save()
    # Tags may have been imported under the ID that a new clip would get.
    keys = [clip_key(track, piece) for _, piece in cut.pieces]
    imported = {clip.key: clip for clip in track.collection.clips.filter(key__in=keys)}
    changed = []
    for (known, piece), key, name in zip(cut.pieces, keys, names, strict=True):
        clip = known or imported.get(key) or Clip(collection=track.collection, key=key)
        if not clip.audio:
            clip.track, clip.offset, clip.duration = track, piece.offset, piece.duration
            clip.audio, clip.digest, clip.fold = name, _digest(piece), clip.fold or fold
            clip.from_track = cut.whole is not None
            changed.append(clip)
            if clip.pk:
                clip.save()
    Clip.objects.bulk_create(clip for clip in changed if not clip.pk)
    return [clip.pk for clip in changed]


def _refusal(collection: Collection, cut: Cut) -> Remark | None:
    twin = collection.tracks.filter(digest=cut.info.digest).first()
    if twin and twin.key in (cut.key, cut.file.key):
        return None
    if twin := twin or _same_sound(collection, cut, [_digest(p) for _, p in cut.pieces]):
        return Remark(cut.file.name, "duplicate", f"it has the same audio as {twin.path}")
    return None


def _track_for(collection: Collection, cut: Cut) -> Track:
    """The one that has this audio or waits for it, or else a new one, unsaved, with a free ID."""
    tracks, key = collection.tracks, cut.file.key
    if track := tracks.filter(digest=cut.info.digest).first() or (
        tracks.filter(key=key, digest="").first()
    ):
        return track
    album = [f"{cut.info.tags.album}/{key}"] if cut.info.tags.album else []
    keys = chain([key, key_of(cut.file.name)], album, (f"{key} ({number})" for number in count(2)))
    free = next(each for each in keys if not tracks.filter(key=each).exists())
    return Track(collection=collection, key=free)


def _same_sound(collection: Collection, cut: Cut, digests: list[str]) -> Track | None:
    """A track that gave the very same clips, as a WAV file and a FLAC made from it do."""
    matches = Clip.objects.filter(collection=collection, digest=digests[0])
    if not (ids := list(matches.values_list("track", flat=True))):
        return None
    for track in Track.objects.filter(pk__in=ids, duration=cut.info.duration):
        if set(digests) <= set(track.clips.values_list("digest", flat=True)):
            return track
    return None


def _save(name: str, content: Path | bytes | IO[bytes]) -> str:
    if isinstance(content, Path | bytes):
        content = content.open("rb") if isinstance(content, Path) else io.BytesIO(content)
    with File(content) as file:
        if default_storage.exists(name) and default_storage.size(name) == content.seek(0, 2):
            return name
        content.seek(0)
        return default_storage.save(name, file)


def _digest(piece: CutClip) -> str:
    return piece.digest or hashlib.sha256(piece.data).hexdigest()


def _describe(track: Track, cut: Cut) -> None:
    """What an import or a person said about the track stands; the file's tags fill the gaps."""
    tags, said = asdict(cut.info.tags), details_of(track)
    said["album_artist"] = said["album"]
    set_details(track, {name: tags[name] for name in DETAILS if tags[name] and not said[name]})
    track.path, track.folder, track.file_tags = cut.file.name, cut.file.folder, tags
    track.digest, track.duration = cut.info.digest, cut.info.duration
    track.tempo = cut.info.tags.tempo

"""Following moved, renamed and retagged files by their audio, and finding those that have gone."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from annotation.audio import AudioError, AudioInfo, in_parallel, probe
from annotation.ingest._files import UPLOADED, AudioFile, on_disk
from annotation.ingest._report import IngestReport, Remark
from annotation.library.actions import DETAILS, details_of, set_details
from annotation.library.removal import drop_unused_names, name_track
from annotation.locking import locked
from annotation.models import Collection, Track

#: More than this many, and more than half, is more likely a missing disk than a clear-out.
_FEW = 2


def probe_all(
    files: Sequence[AudioFile], progress: Callable[[int, int, str], None]
) -> dict[AudioFile, AudioInfo]:
    """Of those that can be read. The others are reported when they come to be cut."""

    def attempt(file: AudioFile) -> AudioInfo | None:
        try:
            return None if file.unreadable else probe(file.fetch())
        except AudioError:
            return None

    infos = {}
    with closing(in_parallel(attempt, files)) as results:
        for done, (file, info) in enumerate(zip(files, results, strict=True), 1):
            if info:
                infos[file] = info
            progress(done, len(files), f"Read {done:,} of {len(files):,} files")
    return infos


def follow_files(
    collection: Collection, infos: Mapping[AudioFile, AudioInfo], report: IngestReport
) -> None:
    """Bring paths and details up to date. IDs stay, since tables and releases hold them."""
    holding = defaultdict(list)
    for each, info in infos.items():
        holding[info.digest].append(each)
    read = {Path(file.folder, file.name) for file in infos}
    tracks = list(collection.tracks.exclude(digest="").select_related("artist", "album__artist"))
    sizes = Counter(track.folder for track in tracks)
    rerooted: Counter[tuple[str, str]] = Counter()
    for track in tracks:
        if not (files := holding.get(track.digest)):
            continue
        old = Path(track.folder or files[0].folder, track.path)
        file = next((each for each in files if Path(each.folder, each.name) == old), None)
        changes: dict[str, object] = {}
        if file is None or not track.folder:
            if file is None and old not in read and _is_on_disk(track):
                continue  # These are copies, and the track's own file is where it was.
            file = file or next((each for each in files if each.name == track.path), files[0])
            changes = {"folder": file.folder, "path": file.name}
            rerooted[track.folder, file.folder] += file.name == track.path
            report.moved += Path(file.folder, file.name) != old
        tags = (track.file_tags or {}) | asdict(infos[file].tags)
        if (tempo := infos[file].tags.tempo) and tempo != track.tempo:
            changes["tempo"] = tempo
        details = _retagged(track, tags)
        if changes or details or tags != track.file_tags:
            _update(track, changes | {"file_tags": tags}, details)
        report.retagged += bool(details)
    with locked(collection.pk):
        for (before, after), count in rerooted.items():
            # The folder itself has moved, so this is where its other files should be too.
            if UPLOADED not in (before, after) and 2 * count >= sizes[before]:
                left = collection.tracks.filter(folder=before).exclude(path="")
                if not before or not Path(before).exists():
                    left.update(folder=after)
        if report.retagged:
            drop_unused_names(collection)


def find_gone(collection: Collection, root: Path, report: IngestReport) -> None:
    """Note the tracks whose files under `root` were deleted, and warn of those that may not be.

    Call it before new files go in: they say nothing of whether the old ones' disk is there.
    """
    tracks = collection.tracks.exclude(folder__in=["", UPLOADED]).select_related("artist")
    expected = [
        (track, place)
        for track in tracks.order_by("key")
        if (place := Path(track.folder, track.path)).is_relative_to(root)
    ]
    missing = [(track, place) for track, place in expected if not on_disk(place)]
    if missing and (len(missing) == len(expected) or len(missing) > max(_FEW, len(expected) / 2)):
        reason = f"{len(missing):,} of its {len(expected):,} tracks’ files are missing"
        report.held_back.append(Remark(str(root), "missing", reason))
        return
    under = defaultdict(list)
    for track, place in missing:
        there = next(each for each in place.parents if on_disk(each))
        under[there].append((track, place))
    for folder, lost in under.items():
        # Deleting an album's last file leaves an empty folder too.
        lone = len(lost) == 1 and lost[0][1].parent == folder
        if doubt := _doubt(on_disk(folder) or folder, may_be_empty=lone):
            report.held_back.append(Remark(str(folder), "missing", doubt))
        else:
            report.gone += [track.key for track, _ in lost]
            report.gone_names += [name_track(track) for track, _ in lost]


def _doubt(folder: Path, *, may_be_empty: bool) -> str:
    try:
        empty = not any(folder.iterdir())
    except OSError as error:
        return f"it cannot be read ({error.strerror})"
    return "it is empty" if empty and not may_be_empty else ""


def _is_on_disk(track: Track) -> bool:
    return track.folder not in ("", UPLOADED) and bool(on_disk(Path(track.folder, track.path)))


def _retagged(track: Track, tags: Mapping[str, str]) -> dict[str, str]:
    """What the file has changed since it was last read, so that a person's edit stands."""
    now = details_of(track)
    if track.file_tags is None:  # Nothing says what it held before, or what an import gave.
        new = {name: tags[name] for name in DETAILS if tags[name]}
        new = {name: value for name, value in new.items() if not (track.batch_id and now[name])}
    else:
        new = {name: tags[name] for name in DETAILS if tags[name] != track.file_tags.get(name)}
    if new.get("album_artist") == new.get("artist", now["artist"]):
        new["album_artist"] = ""
    return {name: value for name, value in new.items() if value != now[name]}


def _update(track: Track, fields: Mapping[str, object], details: Mapping[str, str]) -> None:
    with locked(track.collection_id):
        if row := Track.objects.filter(pk=track.pk, digest=track.digest).first():
            vars(row).update(fields)
            if details:
                set_details(row, details)
                row.collection.touch()
            row.save()

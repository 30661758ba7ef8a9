"""An ingest from end to end: files are cut on threads, and stored in order on this one."""

import functools
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from django.dispatch import Signal

from annotation.ingest._files import AudioFile, find_files, key_of, root_of
from annotation.ingest._report import IngestReport, Remark
from annotation.models import Collection

if TYPE_CHECKING:
    from annotation.ingest._cutting import Cut

# Arguments: `collection`, and `clip_ids`, the clips that got audio. Sent when an ingest ends,
# outside any transaction. With `replaced`, the clips had other audio before.
clips_ingested = Signal()


def ingest_folder(
    collection: Collection,
    folder: str | os.PathLike[str],
    *,
    clips: int = 5,
    seconds: float = 10.0,
    paper_filter: bool = False,
    keep_audio: bool = False,
    genres: bool = False,
    sync: bool = False,
    progress: Callable[[int, int, str], None] | None = None,
) -> IngestReport:
    """Add the audio under `folder` as tracks, each with evenly spaced clips.

    A file that cannot be used is named in the report and the rest go in. Each track is stored
    whole or not at all, and running it again adds only what is new. With `sync`, tracks follow
    files that were moved, renamed or retagged, and the report names those whose files have gone.
    `keep_audio` stores the whole tracks too, and encodes each clip only when it is first opened.
    `genres` imports each file's own genre as a tag of its track.
    """
    return ingest_files(
        collection,
        find_files(Path(folder)),
        clips=clips,
        seconds=seconds,
        paper_filter=paper_filter,
        keep_audio=keep_audio,
        genres=genres,
        sync=sync,
        whole_of=Path(root_of(Path(folder))) if Path(folder).is_dir() else None,
        progress=progress,
    )


def ingest_files(
    collection: Collection,
    files: Sequence[AudioFile],
    *,
    clips: int = 5,
    seconds: float = 10.0,
    paper_filter: bool = False,
    keep_audio: bool = False,
    genres: bool = False,
    sync: bool = False,
    whole_of: Path | None = None,
    progress: Callable[[int, int, str], None] | None = None,
) -> IngestReport:
    """`whole_of` is the folder, if these are all of one's files."""
    from annotation.audio import in_parallel
    from annotation.ingest._cutting import Cut, Order, cut_file, taken
    from annotation.ingest._following import find_gone, follow_files, probe_all
    from annotation.ingest._replacing import old_audio, replaced_audio
    from annotation.ingest._storing import store_cut

    report, progress = IngestReport(), progress or (lambda *_: None)
    infos = probe_all(files, progress) if sync else {}
    if sync:
        follow_files(collection, infos, report)
    if sync and whole_of:
        find_gone(collection, whole_of, report)
    at_path = defaultdict(list)
    for path, key in collection.tracks.exclude(digest="").values_list("path", "key"):
        at_path[path].append(key)

    def order_for(file: AudioFile) -> Order:
        tracks = collection.tracks.filter(key__in=[file.key, *at_path[file.name]])
        return Order(file, [(t, list(t.clips.all())) for t in tracks], infos.get(file))

    work = functools.partial(
        cut_file, clips=clips, seconds=seconds, paper_filter=paper_filter, keep_audio=keep_audio
    )
    stems: dict[str, str] = {}  # The audio behind each path of this run, less its extension.
    genre_of: dict[str, str] = {}
    replaced = replaced_audio(collection) if whole_of or len(files) > 1 else {}
    with closing(in_parallel(work, map(order_for, files))) as results:
        for done, (file, cut) in enumerate(zip(files, results, strict=True), 1):
            if not isinstance(cut, Cut):
                report.left_out.append(cut)
            elif cut.info.digest in replaced:
                report.left_out.append(old_audio(file, replaced[cut.info.digest]))
            elif not cut.key and stems.get(key_of(file.name), cut.info.digest) != cut.info.digest:
                report.left_out.append(taken(file))
            elif isinstance(
                stored := store_cut(collection, cut) if cut.pieces or cut.whole else (cut.key, []),
                Remark,
            ):
                report.left_out.append(stored)
            else:
                stems[key_of(file.name)] = cut.info.digest
                _record(report, cut, *stored)
                genre_of[stored[0]] = cut.info.tags.genre
            progress(done, len(files), f"Cut {done:,} of {len(files):,} files")
    if genres:
        from annotation.ingest._genres import import_genres

        report.genres = import_genres(collection, genre_of)
    if report.clip_ids:
        clips_ingested.send(Collection, collection=collection, clip_ids=report.clip_ids)
    return report


def _record(report: IngestReport, cut: "Cut", key: str, clip_ids: list[int]) -> None:
    if not clip_ids:
        report.unchanged += 1
        report.kept += bool(cut.whole)
        return
    name = cut.file.name
    report.tracks += 1
    report.clip_ids += clip_ids
    if key not in (cut.key, cut.file.key):
        reason = f"its track ID is “{key}”, since other audio has “{cut.file.key}”"
        report.warnings.append(Remark(name, "renamed", reason))
    if cut.info.truncated:
        report.warnings.append(Remark(name, "truncated", "it ends sooner than its header says"))
    if silent := [piece.offset for _, piece in cut.pieces if piece.silent]:
        offsets = ", ".join(f"{offset:.0f}" for offset in silent)
        report.warnings.append(Remark(name, "silent", f"it is silent in the clips at {offsets} s"))

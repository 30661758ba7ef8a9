"""What an ingest would change. Files are read, but not cut."""

from collections.abc import Callable
from pathlib import Path

from django.db import transaction

from annotation.ingest._files import find_files, root_of
from annotation.ingest._following import find_gone, follow_files, probe_all
from annotation.ingest._replacing import old_audio, replaced_audio
from annotation.ingest._report import IngestReport, Remark
from annotation.models import Collection


def preview_folder(
    collection: Collection | None,
    folder: Path,
    *,
    sync: bool,
    progress: Callable[[int, int, str], None],
) -> IngestReport:
    """Its `tracks` is an upper bound, since cutting finds more faults than reading does."""
    report, files = IngestReport(), find_files(folder)
    infos = probe_all(files, progress)
    if collection and sync:
        with transaction.atomic():
            follow_files(collection, infos, report)
            if folder.is_dir():
                find_gone(collection, Path(root_of(folder)), report)
            transaction.set_rollback(True)
    known = set(collection.tracks.values_list("digest", flat=True)) if collection else set()
    replaced = replaced_audio(collection) if collection and folder.is_dir() else {}
    new = set()
    for file in files:
        if file not in infos:
            reason = file.unreadable or "it cannot be read as audio"
            report.left_out.append(Remark(file.name, "unreadable", reason))
        elif (digest := infos[file].digest) in replaced:
            report.left_out.append(old_audio(file, replaced[digest]))
        elif digest in known:
            report.unchanged += 1
        else:
            new.add(digest)
    report.tracks = len(new)
    return report

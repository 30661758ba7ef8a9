"""Ingests as jobs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import UUID

from django.urls import reverse

from annotation.ingest._files import UPLOADED, find_files, tidy_name
from annotation.ingest._ingest import ingest_files, ingest_folder
from annotation.ingest._report import IngestReport
from annotation.ingest._uploads import discard_upload, uploaded_files
from annotation.models import Collection, Track, User
from jobs.errors import FinalError
from jobs.progress import Progress

__all__ = ["run_folder", "run_upload"]


def run_folder(
    progress: Progress, *, collection_id: int, folder: str, **options: Any
) -> dict[str, Any]:
    collection = Collection.objects.get(pk=collection_id)
    report = ingest_folder(collection, folder, progress=progress, **options)
    return _result(progress, collection, report)


def run_upload(
    progress: Progress, *, collection_id: int, upload: str, **options: Any
) -> dict[str, Any]:
    collection = Collection.objects.get(pk=collection_id)
    with _or_else(reverse("upload", args=[collection.slug])):
        if not (files := uploaded_files(collection, UUID(upload))):
            raise FinalError("The uploaded files are no longer kept. Upload them again.")
        report = ingest_files(collection, files, progress=progress, **options)
        discard_upload(collection, UUID(upload))
        return _result(progress, collection, report)


def run_replacement(
    progress: Progress,
    *,
    track_id: int,
    keep_answers: bool,
    path: str = "",
    upload: str = "",
    user_id: int | None = None,
) -> dict[str, Any]:
    """The new audio is at `path`, or is the one file of an `upload`."""
    from annotation.ingest._replacing import replace_audio

    if not (track := Track.objects.filter(pk=track_id).first()):
        raise FinalError("The track has been removed.")
    files = uploaded_files(track.collection, UUID(upload)) if upload else find_files(Path(path))
    if not files:
        raise FinalError("The uploaded file is no longer kept. Upload it again.")
    if path and Path(path).is_relative_to(track.folder or UPLOADED):
        name = tidy_name(Path(path).relative_to(track.folder).as_posix())
        files = [replace(files[0], name=name, folder=track.folder)]
    progress(0, 1, "Cutting the clips")
    by = User.objects.filter(pk=user_id or 0).first()
    with _or_else(reverse("track-replace", args=[track.collection.slug, track.pk])):
        summary = replace_audio(track, files[0], keep_answers=keep_answers, by=by)
    if upload:
        discard_upload(track.collection, UUID(upload))
    return {"summary": summary, "url": track.get_absolute_url()}


def run_recut(
    progress: Progress,
    *,
    collection_id: int,
    track_ids: list[int] | None,
    user_id: int | None,
    **options: Any,
) -> dict[str, Any]:
    from annotation.ingest._recutting import recut_tracks

    collection = Collection.objects.get(pk=collection_id)
    tracks = collection.tracks.published()
    tracks = tracks if track_ids is None else tracks.filter(pk__in=track_ids)
    by = User.objects.filter(pk=user_id or 0).first()
    summary = recut_tracks(collection, tracks, progress=progress, by=by, **options)
    return {"summary": summary, "url": reverse("tracks", args=[collection.slug])}


@contextmanager
def _or_else(url: str) -> Iterator[None]:
    """Where to choose other audio, if this cannot be used."""
    try:
        yield
    except FinalError as error:
        error.url = url
        raise


def _result(progress: Progress, collection: Collection, report: IngestReport) -> dict[str, Any]:
    for line in report.lines:
        progress.log(line)
    duplicates = any(remark.problem in ("duplicate", "replaced") for remark in report.left_out)
    if not (report.tracks or report.unchanged or duplicates):
        raise FinalError("None of the files could be used.")
    return {
        "summary": report.summary,
        "url": reverse("tracks", args=[collection.slug]),
        **report.facts,
    }

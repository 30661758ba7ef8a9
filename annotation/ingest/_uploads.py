"""Uploaded files on their way to a worker, which may share no disk with the web process.

An upload is a folder in the storage. Each file lies there under a hash of its name, with that name
in a small file beside it, so nothing that a browser sends ever becomes a path.
"""

import functools
import hashlib
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone

from annotation.ingest._files import FORMATS, AudioFile, in_order, is_music, tidy_name
from annotation.library.kept import stored_source
from annotation.library.removal import preview_removal
from annotation.models import Collection, Track, User
from jobs.actions import start_job
from jobs.errors import InputError
from jobs.models import Job

_ABANDONED = timedelta(days=7)


def receive_file(
    collection: Collection, upload: UUID, name: str, content: "File[bytes]", *, top: str = ""
) -> None:
    """Keep one file of an upload. Sending it again replaces it.

    `top` names the folder that was chosen, which `name` is under.
    """
    # Of the name as it was sent, since two files may have the same tidy one.
    digest = hashlib.sha256(f"{top}/{name}".encode(errors="backslashreplace")).hexdigest()
    top, name = _relative(top), _relative(name)
    if not is_music(name):
        return
    stem = f"{_folder(collection, upload)}/{digest}"
    # The name comes last, so a file that is listed is whole.
    default_storage.delete(f"{stem}.name")
    default_storage.delete(stem)
    default_storage.save(stem, content)
    default_storage.save(f"{stem}.name", ContentFile(f"{top}\0{name}".encode()))


def start_ingest(collection: Collection, upload: UUID, **options: Any) -> Job:
    """Queue the cutting of the files that were received. `options` are `ingest_folder`'s."""
    if not _listing(_folder(collection, upload)):
        raise InputError(f"Choose some audio files first. Earmark reads {FORMATS}.")
    return start_job(
        "annotation.ingest.jobs.run_upload",
        title="Add uploaded audio",
        scope=collection.pk,
        collection_id=collection.pk,
        upload=upload.hex,
        **options,
    )


def start_replacement(
    track: Track, content: "File[bytes]", *, keep_answers: bool, by: User | None
) -> Job:
    """Queue the replacing of a track's audio by an uploaded file's."""
    collection, upload = track.collection, uuid4()
    preview_removal(collection, [track.pk]).check()
    receive_file(collection, upload, content.name or "", content)
    if not _listing(_folder(collection, upload)):
        raise InputError(f"Choose an audio file. Earmark reads {FORMATS}.")
    return start_job(
        "replace-audio",
        title=f"Replace the audio of {track}",
        scope=collection.pk,
        track_id=track.pk,
        upload=upload.hex,
        keep_answers=keep_answers,
        user_id=by and by.pk,
    )


def uploaded_files(collection: Collection, upload: UUID) -> list[AudioFile]:
    files = []
    for path in sorted(_listing(_folder(collection, upload))):
        if path.endswith(".name"):
            top, _, name = _read(path).decode().rpartition("\0")
            fetch = functools.partial(stored_source, path.removesuffix(".name"))
            files.append(AudioFile(f"{top}/{name}" if top else name, fetch, top=top))
    return in_order(files)


def discard_upload(collection: Collection, upload: UUID) -> None:
    """Delete an upload's files, and those of any that was abandoned a week ago."""
    root = f"audio-uploads/{collection.pk}"
    for name in _entries(root)[0]:
        paths = _listing(f"{root}/{name}")
        times = map(default_storage.get_modified_time, paths)
        if name == upload.hex or (paths and max(times) < timezone.now() - _ABANDONED):
            for path in [*paths, f"{root}/{name}"]:
                default_storage.delete(path)


def _relative(name: str) -> str:
    parts = tidy_name(name).replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))


def _folder(collection: Collection, upload: UUID) -> str:
    return f"audio-uploads/{collection.pk}/{upload.hex}"


def _entries(folder: str) -> tuple[list[str], list[str]]:
    try:
        return default_storage.listdir(folder)
    except FileNotFoundError:
        return [], []


def _listing(folder: str) -> list[str]:
    return [f"{folder}/{name}" for name in _entries(folder)[1]]


def _read(path: str) -> bytes:
    with default_storage.open(path) as file:
        return file.read()

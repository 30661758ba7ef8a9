"""The job that builds a release. Only workers and commands import it."""

import hashlib
import json
import os
import stat
import uuid
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pyarrow
from django.core.files import File

from annotation import models
from annotation.audit import record_decision
from annotation.exporting.private import PrivateText
from annotation.locking import locked
from annotation.models import Collection, User
from dashboard.models import Release
from dashboard.releases._facts import (
    count_exclusions,
    describe_sources,
    measure,
    measure_questions,
    total_background,
)
from dashboard.releases._snapshot import read_contents, snapshot
from dashboard.releases.actions import caveats, check_release, size_in_words
from dashboard.releases.contents import Clip, Contents, Inferred
from dashboard.releases.formats.croissant import write_croissant
from dashboard.releases.formats.datasheet import Statements, datasheet
from dashboard.releases.formats.huggingface import write_huggingface
from dashboard.releases.formats.jams import jams_files
from dashboard.releases.formats.tables import tables_of, write_table
from dashboard.releases.options import ReleaseOptions
from jobs.chunking import chunks
from jobs.errors import InputError
from jobs.progress import Progress
from jobs.scratch import scratch_folder

#: The version of a release's layout, in `release.json`.
FORMAT_VERSION = 2
_MODE = stat.S_IFREG | 0o644
_LEVEL = 3  # Of deflation. The usual 6 takes twice as long, and saves a twentieth.


def build_release(
    progress: Progress,
    *,
    collection_id: int,
    name: str,
    options: dict[str, Any],
    user_id: int | None = None,
) -> dict[str, Any]:
    """Freeze the collection as it is now. The release appears only once it is whole."""
    chosen = ReleaseOptions(**options)
    progress(0, 1, "Reading the answers")
    with scratch_folder() as scratch:
        with snapshot():
            collection = Collection.objects.get(pk=collection_id)
            check_release(collection, name, chosen)
            set_aside = _set_aside(collection)
            # What the requester wrote for a campaign may name a listener too.
            scrub = (lambda value: value) if chosen.real_ids else PrivateText(collection).scrub
            contents, listeners = read_contents(
                collection, name, chosen, folder=scratch, scrub=scrub
            )
            sources = {
                "background": total_background(collection, listeners),
                **scrub(describe_sources(collection)),
            }
        facts = _facts(collection, contents, sources, scrub, progress)
        warnings = caveats(asdict(chosen), rehearsal_answers=contents.rehearsal_answers)
        for warning in warnings:
            progress.log(warning)
        release = Release(
            collection=collection,
            name=name,
            options=asdict(chosen),
            data_version=facts["data_version"],
        )
        folder, archive = scratch / "release", scratch / "release.zip"
        folder.mkdir()
        release.datasheet = _write(contents, facts, folder, progress.part(0.7, 0.85))
        progress(0.85, 1, "Packing")
        pyarrow.default_memory_pool().release_unused()
        jams = jams_files(contents) if "jams" in chosen.extras else ()
        _pack(folder, jams, archive, root=release.file_name.removesuffix(".zip"))
        release.facts = facts
        release.size, release.digest = archive.stat().st_size, _sha256(archive)
        with archive.open("rb") as file:
            release.archive.save(f"releases/{uuid.uuid4().hex}.zip", File(file), save=False)
    try:
        _publish(release, listeners, set_aside, by=User.objects.filter(pk=user_id or 0).first())
    except BaseException:
        release.archive.delete(save=False)
        raise
    return {
        "summary": f"Release {name} holds {size_in_words(facts)}.",
        "url": release.get_absolute_url(),
        "release_id": release.pk,
        "warnings": warnings,
    }


def _facts(
    collection: Collection,
    contents: Contents,
    sources: dict[str, Any],
    scrub: Callable[[Any], Any],
    progress: Progress,
) -> dict[str, Any]:
    """Split the clips and infer their labels, and say what the release then holds."""
    progress(0.1, 1, "Splitting the clips and measuring agreement")
    chosen = contents.options
    facts = {
        "format_version": FORMAT_VERSION,
        "collection": collection.name,
        "name": contents.name,
        "date": contents.date,
        "simulated": contents.simulated,
        "rehearsal_answers": contents.rehearsal_answers,
        "data_version": collection.data_version,
        "languages": list(collection.keyer.languages),
        "options": asdict(chosen),
        "split_by": contents.split(),
        **measure(contents),
        "questions": scrub(measure_questions(contents)),
        "tasks": contents.tasks,
        **sources,
        "exclusions": count_exclusions(contents),
        "inferred": _infer(collection, contents, progress) if "inferred" in chosen.extras else {},
    }
    for split, share in zip(facts["splits"], chosen.shares, strict=True):
        if share and not facts["splits"][split]["clips"]:
            progress.log(f"The {split} split is empty: there are too few {facts['split_by']}s.")
    return facts


def _set_aside(collection: Collection) -> set[int]:
    return set(collection.rule_sets.filter(set_aside=True).values_list("pk", flat=True))


def _infer(collection: Collection, contents: Contents, progress: Progress) -> dict[str, Any]:
    from modeling.releasing import infer_from_split  # It loads torch.

    progress(0.2, 1, "Inferring labels from the training split")
    train = [clip.pk for clip in contents.clips if clip.split == "train"]
    try:
        found = infer_from_split(
            collection, train, seed=contents.options.seed, progress=progress.part(0.2, 0.7)
        )
    except InputError as error:
        progress.log(f"The release has no inferred labels. {error}")
        return {"reason": str(error)}
    by_pk = {clip.pk: clip for clip in contents.clips}
    tags = {contents.labels[tag] for tag in contents.tags}
    kept = [n for n, label in enumerate(found.labels) if label in tags]
    contents.inferred = Inferred(
        model=found.title,
        clips=[by_pk.get(pk) for pk in found.clip_ids.tolist()],
        tags=[found.labels[n] for n in kept],
        scores=found.scores[:, kept],
        spread=None if found.spread is None else found.spread[:, kept],
        probability=found.probability[:, kept],
        label=found.label[:, kept],
    )
    return {"model": found.title, "tags": len(kept), "expert_labels": found.experts}


def _write(
    contents: Contents, facts: dict[str, Any], folder: Path, report: Callable[..., None]
) -> str:
    """Write all but JAMS, add the tables' sizes to the facts, and return the datasheet."""
    tables, facts["rows"] = tables_of(contents), {}
    for done, table in enumerate(tables):
        report(done, len(tables) + 1, f"Writing {table.name}")
        facts["rows"][table.name] = write_table(table, contents, folder)
    checksums = _checksums(folder)
    text = datasheet(contents, facts, checksums)
    (folder / "DATASHEET.md").write_bytes(text.encode())
    (folder / "release.json").write_bytes(json.dumps(facts, indent=1, allow_nan=False).encode())
    if contents.questions:
        (folder / "questions.json").write_bytes(json.dumps(contents.settings, indent=1).encode())
    write_croissant(contents, folder, said=Statements(contents, facts), checksums=checksums)
    if "huggingface" in contents.options.extras:
        report(len(tables), len(tables) + 1, "Writing the Hugging Face folder")
        write_huggingface(contents, folder, card=text, read_audio=_read_audio)
    return text


def _read_audio(clip: Clip) -> bytes:
    try:
        with models.Clip.objects.get(pk=clip.pk).audio.open() as file:
            return file.read()
    except (FileNotFoundError, models.Clip.DoesNotExist):
        raise InputError(f"The audio of clip “{clip.key}” is missing from storage.") from None


def _files(folder: Path) -> dict[str, Path]:
    found = (path for path in folder.rglob("*") if path.is_file())
    return dict(sorted((path.relative_to(folder).as_posix(), path) for path in found))


def _checksums(folder: Path) -> dict[str, str]:
    return {name: _sha256(path) for name, path in _files(folder).items()}


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _pack(folder: Path, small: Iterable[tuple[str, bytes]], archive: Path, *, root: str) -> None:
    """Zip the folder, the `small` files that never touch the disk, and the checksums of them all.

    The zip depends on their names and bytes alone, not on times or permissions.
    """
    sums = _checksums(folder)
    with archive.open("wb") as file:
        # If it could seek, zipfile would go back to each header, which takes longer than deflating.
        onward: Any = SimpleNamespace(write=file.write, flush=file.flush)
        with zipfile.ZipFile(onward, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as packed:
            for some in chunks(small, 200):
                for name, data in some:
                    member = zipfile.ZipInfo(f"{root}/{name}")
                    member.external_attr = _MODE << 16
                    packed.writestr(member, data, zipfile.ZIP_DEFLATED, _LEVEL)
                    sums[name] = hashlib.sha256(data).hexdigest()
            with (folder / "SHA256SUMS").open("w", encoding="utf-8", newline="") as listing:
                listing.writelines(f"{sums[name]}  {name}\n" for name in sorted(sums))
            for name, path in _files(folder).items():
                os.utime(path, (0, 0))  # A zip's time begins in 1980.
                path.chmod(stat.S_IMODE(_MODE))
                compressed = path.suffix in (".mp3", ".parquet")
                packed.write(path, f"{root}/{name}", compresslevel=0 if compressed else _LEVEL)


def _publish(
    release: Release, listeners: set[int], set_aside: set[int], *, by: User | None
) -> None:
    collection, options = release.collection, ReleaseOptions(**release.options)
    with locked(collection.pk):
        check_release(collection, release.name, options)
        present = set(collection.listeners.filter(withdrawn=False).values_list("pk", flat=True))
        if not listeners <= present:
            raise InputError(
                "A listener's answers were erased while the release was built. Try again."
            )
        if _set_aside(collection) != set_aside:
            raise InputError(
                "A rehearsal was set aside or brought back while the release was built. Try again."
            )
        release.last_clip = collection.clips.order_by("pk").values_list("pk", flat=True).last()
        release.save()
        held = Release.listeners.through
        held.objects.bulk_create((held(release=release, listener_id=pk) for pk in listeners), 5_000)
        detail = " It names listeners by their real IDs." * options.real_ids
        record_decision(collection, "made release", f"{release.name}.{detail}", by=by)

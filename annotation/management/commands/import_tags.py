import zipfile
from argparse import ArgumentParser
from contextlib import closing
from pathlib import Path
from typing import Any

from django.core.files import File

from annotation.collections import ensure_collection
from annotation.commands import CollectionCommand
from annotation.importing._preview import fields_of, preview_table
from annotation.importing.jobs import store_upload
from annotation.library.actions import formerly_called
from annotation.models import Collection
from annotation.tables import Kind, Limits, ReadOptions
from annotation.tables._files import members
from annotation.tables._opening import open_tables
from annotation.tables.arguments import add_reading_arguments, reading_options
from annotation.text import keyer_for
from jobs.errors import InputError
from jobs.scratch import scratch_folder


class Command(CollectionCommand):
    help = "Import tags that were collected elsewhere, with their clips and features."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument
        add("tags", nargs="?", metavar="FILE", help="A table, another tool's file, or a folder.")
        add("--gold", action="store_true", help="FILE holds expert labels, and no answers.")
        add("--clips", metavar="FILE", help="A catalogue of clips or tracks.")
        add("--features", metavar="FILE", help="Numbers for each clip, in place of audio.")
        add("--merges", metavar="FILE", help="Tags to merge, or the names of tag IDs.")
        add("--verbatim", action="store_true", help="Keep each tag exactly as it is.")
        add("--skip-bad-rows", action="store_true", help="Import the rows that can be read.")
        self.add_language(parser)
        add("--dry-run", action="store_true", help="Show how the first rows would be read.")
        add_reading_arguments(
            parser,
            scope="These apply to the first file. Put clips:, features: or merges: before a value "
            "to apply it to that file.",
        )
        self.add_background(parser)
        self.add_json(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        kinds: tuple[Kind, ...] = ("tags", "clips", "features", "merges")
        paths = {kind: Path(options[kind]) for kind in kinds if options[kind]}
        if not paths:
            raise InputError("Name a file of tags, or give --clips, --features or --merges.")
        for kind, path in paths.items():
            if not (path.is_file() or (kind == "tags" and path.is_dir())):
                raise InputError(f"{path} is not a file.")
        if options["gold"] and list(paths) != ["tags"]:
            raise InputError("--gold takes one file of labels. Import the other files first.")
        corrections = reading_options(list(paths), options)
        known = Collection.objects.filter(name=options["collection"].strip()).first()
        if not known and (renamed := formerly_called(name := options["collection"].strip())):
            self.warn(f"“{name}” is now called “{renamed}”, so this is for a new collection.")
        if options["dry_run"]:
            keyer = known.keyer if known else keyer_for(options["language"] or "en")
            readings = {kind: ReadOptions(**corrections[kind], keyer=keyer) for kind in paths}
            self._show(paths, readings, as_json=options["json"])
            return
        collection = ensure_collection(options["collection"], languages=options["language"])
        files = [
            {"kind": kind, "options": corrections[kind]}
            | _hand_over(collection, path, kind, to_worker=options["background"])
            for kind, path in paths.items()
        ]
        try:
            result = self.perform(
                "annotation.importing.jobs.run_import",
                title=f"Import {', '.join(path.name for path in paths.values())}",
                scope=collection.pk,
                background=options["background"],
                collection_id=collection.pk,
                files=files,
                verbatim=options["verbatim"],
                gold=options["gold"],
                skip_bad_rows=options["skip_bad_rows"],
            )
        except BaseException:
            if not known and not (collection.batches.exists() or collection.tracks.exists()):
                collection.delete()
            raise
        if result and options["json"]:
            self.print_json({k: v for k, v in result.items() if k not in ("url", "summary")})
        elif result:
            self.stdout.write(result["summary"])

    def _show(
        self, paths: dict[Kind, Path], readings: dict[Kind, ReadOptions], *, as_json: bool
    ) -> None:
        files = {}
        for kind, path in paths.items():
            with closing(open_tables(path, kind, options=readings[kind])) as tables:
                preview = preview_table(table := next(tables))
                if not as_json:
                    self.stdout.write("\n".join(preview.lines()))
                table.check_roles()
            files[kind] = {
                "columns": {column.name: column.role or "ignore" for column in preview.columns},
                "rows": [{"row": row.row} | fields_of(row) for row in preview.rows],
                "bad_rows": [{"row": row, "cause": cause} for row, cause in preview.problems],
            }
        if as_json:
            self.print_json(files)
        else:
            self.stdout.write("Nothing was imported, and only the first rows were checked.")


def _hand_over(collection: Collection, path: Path, kind: str, *, to_worker: bool) -> dict[str, Any]:
    if not to_worker:
        return {"path": str(path.resolve())}
    with scratch_folder() as folder:  # The worker may be on another host.
        sent = _zipped(path, folder / "labels.zip") if path.is_dir() else path
        with sent.open("rb") as file:
            return {"upload": store_upload(collection, File(file), name=path.name, kind=kind).pk}


def _zipped(folder: Path, path: Path) -> Path:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for member in members(folder, Limits()):
            archive.write(folder / member, member)
    return path

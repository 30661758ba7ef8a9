from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotation.collections import find_collection
from annotation.commands import CollectionCommand
from annotation.importing import Source
from annotation.importing.experts import read_truth
from annotation.tables import ReadOptions
from annotation.tables.arguments import add_reading_arguments, reading_options
from jobs.errors import InputError
from modeling.training.actions import REFRESH, REFRESH_TITLE, require_active_model
from modeling.training.evaluation import as_tables, evaluate


class Command(CollectionCommand):
    help = "Score the active model's labels, and plain votes, against labels that are not stored."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument
        add("--truth", required=True, metavar="FILE", help="A table that `import_tags` could read.")
        add_reading_arguments(parser)
        self.add_json(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        collection, path = find_collection(options["collection"]), Path(options["truth"])
        model = require_active_model(collection)
        if not path.exists():
            raise InputError(f"{path} is not a file.")
        reading = ReadOptions(**reading_options(["tags"], options)["tags"])
        truth = read_truth(collection, Source(path, "tags", reading))
        if model.stale or not model.decisions:
            self.perform(
                REFRESH, title=REFRESH_TITLE, scope=collection.pk, collection_id=collection.pk
            )
            model.refresh_from_db(fields=["decisions"])
        result = evaluate(model, truth)
        if options["json"]:
            self.print_json(result)
            return
        self.stdout.write(f"{model} against {path.name}, with 95% intervals over tracks.")
        for title, rows, part in as_tables(result):
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
            self.stdout.write("\n".join([f"\n{title}", *lines]))
            if part["calibration_error"] is not None:
                self.stdout.write(f"The model's calibration error: {part['calibration_error']:.3f}")
        for note in result["notes"] + ["The answers are simulated."] * result["simulated"]:
            self.stdout.write(note)

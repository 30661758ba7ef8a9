import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotation.collections import find_collection
from annotation.commands import CollectionCommand
from jobs.errors import InputError
from modeling.data.weights import keep_weights_at
from modeling.numerics.smoothing import SMOOTHERS
from modeling.printing import format_table
from modeling.training.actions import TRAIN, training_job
from modeling.training.recipes import AUTO, MAX_TAGS, TAGGER_TITLES


class Command(CollectionCommand):
    help = "Fit a model on the clips that have tags, and make it the active one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        taggers, smoothers = ", ".join(TAGGER_TITLES), ", ".join(SMOOTHERS)
        add = parser.add_argument
        models = f"One of {taggers}; a smoother alone; or starter, which needs no tags."
        add("--model", default=AUTO, help=f"{models} Default: auto.")
        add("--smoother", default="", help=f"What the model learns from: {smoothers}.")
        add("--seed", type=int, default=0, metavar="N")
        add("--tags", type=int, default=MAX_TAGS, metavar="N", help="Model the N commonest tags.")
        add(
            "--set", action="append", default=[], metavar="NAME=VALUE", help="A smoother's setting."
        )
        sound = parser.add_mutually_exclusive_group()
        sound.add_argument("--features", choices=["paper", "rich"], default="")
        sound.add_argument(
            "--encoder", metavar="NAME", help="Add musicnn, or a Hugging Face name or folder."
        )
        add(
            "--weights", type=Path, metavar="WHEEL", help="musicnn's wheel, in place of a download."
        )
        self.add_json(parser)
        self.add_background(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        collection = find_collection(options["collection"])
        job = training_job(
            collection,
            model=options["model"],
            smoother=options["smoother"],
            features=f"encoder:{options['encoder']}" if options["encoder"] else options["features"],
            seed=options["seed"],
            max_tags=options["tags"],
            settings=dict(map(_setting, options["set"])),
        )
        if path := options["weights"]:
            keep_weights_at(path)
        result = self.perform(TRAIN, background=options["background"], **job)
        if result is None:
            return
        model = collection.trained_models.get(number=result["number"])
        measures = {name: model.report.get(name) for name in ("mean", "split_by", "fold_warning")}
        tags = model.report.get("tags") or [{"tag": tag["label"]} for tag in model.tags]
        if options["json"]:
            facts = ("number", "title", "recipe", "settings", "data_version", "simulated")
            self.print_json(
                {name: getattr(model, name) for name in facts} | measures | {"tags": tags}
            )
            return
        if "tags" in model.report:
            columns = ["tag", "positives", "auc", "ap", "p_at_10", "reason"]
            self.stdout.write(format_table(tags, columns) + "\n\n")
        self.stdout.write(result["summary"])


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set takes NAME=VALUE, such as n_hidden=100, not “{text}”.")
    if name == "context":
        return name, [level for level in value.split(",") if level]
    try:
        return name, json.loads(value, parse_constant=str)
    except ValueError:
        return name, value

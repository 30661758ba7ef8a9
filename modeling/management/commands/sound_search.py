from argparse import ArgumentParser
from typing import Any

from annotation.collections import find_collection
from annotation.commands import CollectionCommand
from modeling.search.by_sound import DEFAULT_ENCODER, JOB, sound_search_job, stop_sound_search


class Command(CollectionCommand):
    help = "Let `search` match any words to the sound itself, with a CLAP encoder."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        which = parser.add_mutually_exclusive_group()
        which.add_argument(
            "--encoder",
            default="",
            metavar="NAME",
            help=f"A Hugging Face name or folder. Default: the last one, or {DEFAULT_ENCODER}.",
        )
        which.add_argument("--off", action="store_true", help="Search tags and names only.")
        self.add_background(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        collection = find_collection(options["collection"])
        if options["off"]:
            collection.require_open()
            stop_sound_search(collection)
            self.stdout.write("Search by sound is off.")
            return
        job = sound_search_job(collection, options["encoder"])
        if result := self.perform(JOB, background=options["background"], **job):
            self.stdout.write(result["summary"])

"""What the commands that work on one collection share."""

import gzip
import sys
from argparse import ArgumentParser
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from annotation.library.removal import Removal, name_track, preview_removal, remove_tracks
from annotation.models import Collection
from jobs.commands import EarmarkCommand
from jobs.errors import InputError
from jobs.names import stored_name

_JOBS_WHEN_ARCHIVED = ("refresh-scores", "cooccurrence", "measure-tempos", "delete-collection")


class CollectionCommand(EarmarkCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "-c", "--collection", required=True, metavar="NAME", help="The collection's name."
        )

    def add_language(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--language",
            metavar="CODES",
            help="The languages of a new collection's tags, the main one first, such as es,ca,en "
            "(default en).",
        )

    def add_consent(self, parser: ArgumentParser) -> None:
        parser.add_argument("--dry-run", action="store_true", help="Only show what would change.")
        parser.add_argument("--yes", action="store_true", help="Make the change without asking.")

    def perform(self, function: str, **job: Any) -> dict[str, Any] | None:
        if stored_name(function) not in _JOBS_WHEN_ARCHIVED:
            for collection in Collection.objects.filter(pk=job.get("scope") or 0):
                collection.require_open()
        return super().perform(function, **job)

    def ask(self, question: str) -> None:
        if not sys.stdin.isatty():
            raise InputError("Nothing changed. The change cannot be undone: add --yes to make it.")
        self.stderr.write(f"{question} [y/N] ", style_func=str, ending="")
        self.stderr.flush()
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise InputError("Nothing changed.")

    def agree(
        self, removal: Removal, loss: str, options: Mapping[str, Any], *, grave: bool
    ) -> bool:
        """Say what will go, and ask if that is `grave` or reaches further. False in a dry run."""
        self.warn("\n".join([loss, *removal.consequences]))
        removal.check()
        if (grave or removal.consequences) and not (options["yes"] or options.get("dry_run")):
            self.ask("This cannot be undone. Go on?")
        return not options.get("dry_run")

    def remove(self, collection: Collection, ids: Sequence[int], options: Mapping[str, Any]) -> str:
        removal = preview_removal(collection, ids)
        names = map(name_track, removal.tracks.select_related("artist").order_by("key"))
        loss = "\n  ".join([f"This erases {removal.contents}, with their stored audio:", *names])
        # A person is always asked. A script needs --yes only where answers would go.
        grave = sys.stdin.isatty() or removal.answers.exists()
        if not self.agree(removal, loss, options, grave=grave):
            return "Nothing changed."
        return remove_tracks(collection, ids, by=None)

    def add_bom(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--bom", action="store_true", help="Start the CSV with a byte-order mark, for Excel."
        )


@contextmanager
def open_output(name: str, *, bom: bool = False) -> Iterator[IO[str]]:
    """The CSV file of an `--out` option. It takes its name only once it is whole."""
    path, encoding = Path(name), "utf-8-sig" if bom else "utf-8"
    if name == "-":
        sys.stdout.write("\ufeff" * bom)
        yield sys.stdout
        return
    if path.is_dir() or path.suffix.lower() in (".xlsx", ".parquet", ".json", ".jsonl", ".tsv"):
        raise InputError(f"--out takes the name of a CSV file, not {name}.")
    in_place = path.is_symlink() or (path.exists() and not path.is_file())  # Such as /dev/stdout.
    draft = path if in_place else path.with_name(f".{path.name}.part")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        if path.suffix.lower() == ".gz":
            with gzip.open(draft, "wt", 6, encoding=encoding, newline="") as packed:
                yield packed
        else:
            with draft.open("w", encoding=encoding, newline="") as file:
                yield file
        if not in_place:
            draft.replace(path)
    finally:
        if not in_place:
            draft.unlink(missing_ok=True)

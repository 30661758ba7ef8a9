from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotation.collections import ensure_collection
from annotation.commands import CollectionCommand
from annotation.ingest._files import find_files
from annotation.library.actions import formerly_called
from annotation.models import Collection
from jobs.commands import progress_bar
from jobs.errors import InputError


class Command(CollectionCommand):
    help = "Cut the audio files in a folder into clips. Running it again adds only what is new."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("folder", type=Path, metavar="FOLDER", help="Subfolders count too.")
        parser.add_argument("--clips", type=int, default=5, help="Clips a track (default 5).")
        parser.add_argument("--seconds", type=float, default=10, help="Of a clip (default 10).")
        parser.add_argument(
            "--paper-filter",
            action="store_true",
            help="Take only files of 128 kbit/s or more and under 10 MB.",
        )
        parser.add_argument(
            "--keep-audio", action="store_true", help="Store whole tracks, to play and cut again."
        )
        parser.add_argument(
            "--genres", action="store_true", help="Import each file's own genre as a tag."
        )
        parser.add_argument(
            "--sync", action="store_true", help="Follow moved, renamed and retagged files."
        )
        parser.add_argument(
            "--prune", action="store_true", help="Also remove tracks whose files have gone."
        )
        self.add_consent(parser)
        self.add_language(parser)
        self.add_background(parser)
        self.add_json(parser)

    def handle(self, *args: Any, folder: Path, clips: int, seconds: float, **options: Any) -> None:
        from annotation.audio import place_clips

        # Both refuse bad input, before it can leave an empty collection behind.
        place_clips(1, clips=clips, seconds=seconds)
        find_files(folder)
        if options["prune"] and (options["background"] or not folder.is_dir()):
            raise InputError("--prune takes a folder, and cannot be left to a worker.")
        name, sync = options["collection"].strip(), options["sync"] or options["prune"]
        collection = Collection.objects.filter(name=name).first()
        if not collection and (renamed := formerly_called(name)):
            news = f"“{name}” is now called “{renamed}”."
            if sync:
                raise InputError(f"{news} Give that name, or leave out --sync to start a new one.")
            self.warn(news)
        if not collection and (sync or options["dry_run"] or renamed):
            self.warn(f"There is no collection named “{name}” yet, so this is for a new one.")
        result: dict[str, Any] | None
        if options["dry_run"]:
            result = self._preview(collection, folder, sync=sync)
        else:
            collection = ensure_collection(name, languages=options["language"])
            result = self.perform(
                "annotation.ingest.jobs.run_folder",
                title="Add audio from a folder",
                scope=collection.pk,
                background=options["background"],
                collection_id=collection.pk,
                folder=str(folder.absolute()),
                clips=clips,
                seconds=seconds,
                paper_filter=options["paper_filter"],
                keep_audio=options["keep_audio"],
                genres=options["genres"],
                sync=sync,
            )
        if collection and result and result["gone"] and options["prune"]:
            gone = collection.tracks.filter(key__in=result["gone"]).values_list("pk", flat=True)
            result["summary"] += f" {self.remove(collection, list(gone), options)}"
        elif result and options["dry_run"]:
            result["summary"] += " Nothing changed."
        if options["json"]:
            self.print_json(result or {"queued": True})
        elif result:
            self.stdout.write(result["summary"])

    def _preview(
        self, collection: Collection | None, folder: Path, *, sync: bool
    ) -> dict[str, Any]:
        from annotation.ingest._preview import preview_folder

        with progress_bar("Reading the files") as show:
            report = preview_folder(
                collection, folder, sync=sync, progress=lambda n, of, step: show(n / of, step)
            )
        for line in report.lines:
            self.warn(line)
        return {"summary": report.forecast, **report.facts}

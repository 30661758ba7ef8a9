from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotation.collections import find_collection
from annotation.commands import CollectionCommand
from annotation.text import counted
from jobs.errors import InputError
from modeling.printing import format_table
from modeling.search.limits import MEASURE, MEASURE_TITLE, Limits, unmeasured
from modeling.search.listing import list_clips
from modeling.search.playlists import write_playlist
from modeling.search.query import Query
from modeling.search.ranking import MAX_RESULTS, Searcher


class Command(CollectionCommand):
    help = "Find clips by a description, such as “folk rock with male vocals, no drums”."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("text", metavar="TEXT", help="The description.")
        parser.add_argument("--limit", type=int, default=20, help="How many clips (default 20).")
        parser.add_argument(
            "--every-clip", action="store_true", help="Not only the best clip of each track."
        )
        for bound in ("min", "max"):
            parser.add_argument(f"--{bound}-length", metavar="TIME", help="Such as 90 or 1:30.")
            parser.add_argument(f"--{bound}-tempo", metavar="BPM", help="In beats per minute.")
        parser.add_argument(
            "--playlist", type=Path, metavar="FILE.m3u8", help="Also write them as a playlist."
        )
        self.add_json(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        if not 1 <= options["limit"] <= MAX_RESULTS:
            raise InputError(f"--limit takes a number from 1 to {MAX_RESULTS}.")
        playlist = options["playlist"]
        if playlist and playlist.suffix.lower() not in (".m3u8", ".m3u"):
            raise InputError(f"--playlist takes a name that ends in .m3u8, not {playlist}.")
        collection = find_collection(options["collection"])
        limits, pk = Limits.read(options), collection.pk
        if limits.on_tempo and unmeasured(collection).exists():
            self.perform(MEASURE, title=MEASURE_TITLE, scope=pk, collection_id=pk)
        searcher = Searcher(collection, limits=limits)
        query = searcher.understand(options["text"])
        results = searcher.by_description(query, every_clip=options["every_clip"])
        if query.sounds and (unheard := searcher.unheard_clips()):
            self.warn(f"Search by sound lacks {counted(unheard, 'clip')}. Run `sound_search`.")
        scores = dict(zip(results.clip_ids, results.scores, strict=True))
        rows = list_clips(searcher, results.clip_ids[: options["limit"]], query=query)
        found = {
            "wanted": [term.label for term in query.wanted],
            "unwanted": [term.label for term in query.unwanted],
            "unknown": searcher.suggestions(query),
            **query.readings,
            "results": [_as_json(row, scores[row["clip"].pk]) for row in rows],
            "summary": results.summary,
            "model": searcher.model.number if searcher.model else None,
            "starter_model": searcher.starter.number if searcher.starter else None,
            "simulated": collection.simulated,
        }
        if playlist:
            text, lacking = write_playlist(collection, [r["clip"].pk for r in rows], absolute=True)
            playlist.parent.mkdir(parents=True, exist_ok=True)
            playlist.write_text(text, encoding="utf-8", errors="surrogateescape")
            left_out = f" Left out {counted(lacking, 'result')} with no file." if lacking else ""
            self.warn(f"Wrote {playlist}.{left_out}")
        if options["json"]:
            self.print_json(found)
        else:
            self._print(found, query)

    def _print(self, found: dict[str, Any], query: Query) -> None:
        understood = found["wanted"] + [f"no {label}" for label in found["unwanted"]]
        understood += [f"{'' if wanted else 'not '}{name}" for name, wanted in query.names]
        understood += [f"{'' if w else 'not '}the sound of “{words}”" for words, w in query.sounds]
        self.warn(f"Understood: {', '.join(understood) or 'nothing'}.")
        for taken in query.taken:
            self.warn(str(taken))
        for word, near in found["unknown"].items():
            self.warn(f"“{word}” is not a tag." + (f" Try: {', '.join(near)}." if near else ""))
        if query.sounds:
            self.warn(
                "Sounds were matched by a CLAP model: the nearest come first, fitting or not."
            )
        if found["starter_model"]:
            self.warn("Starter tags, from the pretrained musicnn networks, were searched too.")
        elif found["model"] is None and (query.terms or not query.sounds):
            self.warn("Only tags that listeners gave were searched. `train` finds untagged clips.")
        if found["simulated"]:
            self.warn("The data is simulated.")
        if found["results"]:
            self.stdout.write(format_table(found["results"], ["score", "clip", "title", "offset"]))
        else:
            self.warn("No clip matches.")


def _as_json(row: dict[str, Any], score: float) -> dict[str, Any]:
    clip = row["clip"]
    return {
        "clip": clip.key,
        "track": clip.track.key if clip.track else None,
        "title": str(clip.track or ""),
        "offset": clip.offset,
        "duration": clip.duration,
        "score": score,
        "human": [{"tag": vote.label, "votes": vote.votes} for vote in row["human"]],
        "inferred": row["inferred"],
        "starter": row["starter"],
    }

"""`import_tags` and `export` on SQLite, at 1 million triples and at the size of a Last.fm crawl.

    python -m benchmarks.import_export [--triples 1000000 8600000] [--cooccurrence] [--release]

The triples are simulated in the proportions of Mandel et al.'s crawl: 8.6 million of them, from
84,000 listeners, on 1.2 million clips, with 280,000 tags. As in a crawl, they come listener by
listener, and a few listeners, clips and tags account for most of them.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks import _floors
from benchmarks._installation import Outcome, earmark, fresh_home

CRAWL, ANSWERS, CLIPS, LISTENERS, TAGS = 8_600_000, 3_000_000, 1_200_000, 84_000, 280_000
#: Seconds for each million triples.
IMPORT_SECONDS, EXPORT_SECONDS = 60, 20
MAX_GB = 1
#: Time counts as linear while a triple costs at most this many times what it does in the first run.
LINEAR = 1.5
COOCCURRENCE_SECONDS, COOCCURRENCE_GB = 120, 4


def simulate(path: Path, triples: int) -> None:
    import numpy as np

    random = np.random.default_rng(0)
    answers, clips, listeners, tags = (
        n * triples // CRAWL for n in (ANSWERS, CLIPS, LISTENERS, TAGS)
    )

    def long_tailed(size: int, among: int, power: int) -> np.ndarray:
        """Each of `among` codes once, and the low ones many times more."""
        extra = (among * random.random(size - among) ** power).astype(np.int64)
        return random.permutation(np.append(np.arange(among), extra))

    drawn = triples + triples // 10  # Repeats are dropped.
    pairs = long_tailed(answers, listeners, 3) * clips + long_tailed(answers, clips, 3)
    keys = np.sort(pairs[long_tailed(drawn, answers, 1)] * tags + long_tailed(drawn, tags, 6))
    keys = np.sort(random.permutation(keys[np.diff(keys, prepend=-1) > 0])[:triples])
    with path.open("w") as file:
        file.write("user,clip,tag\n")
        for part in np.array_split(keys, 100):
            columns = (
                column.tolist() for column in np.unravel_index(part, (listeners, clips, tags))
            )
            file.writelines(
                f"user{user},{clip * 2654435761 % 2**48:012x},Simulated tag {tag}\n"
                for user, clip, tag in zip(*columns, strict=True)
            )


def run(triples: int, *, cooccurrence: bool, release: bool) -> dict[str, Outcome]:
    outcomes = {}

    def measure(command: str, *arguments: object) -> None:
        outcomes[command] = earmark(command, *arguments, "-c", "crawl")
        print(f"  {command:13}{outcomes[command]}", flush=True)

    with fresh_home() as home:
        source, copy = home / "in.csv", home / "out.csv"
        with ProcessPoolExecutor(1) as pool:  # A command would inherit this process's peak memory.
            pool.submit(simulate, source, triples).result()
        print(f"{triples:,} triples")
        measure("import_tags", source)
        measure("export", "--out", copy)
        with copy.open() as file:
            if (written := sum(1 for _ in file) - 1) != triples:
                raise SystemExit(f"{triples:,} triples went in, and {written:,} came out.")
        with ProcessPoolExecutor(1) as pool:
            floor = pool.submit(_floors.stream_join, home / "earmark.sqlite3", copy).result()
        ratio = outcomes["export"].cpu_seconds / floor
        print(f"  export takes {ratio:.2f} times its floor, {floor:.1f} s of CPU")
        if cooccurrence:
            measure("cooccurrence", "--json")
        if release:
            measure("release", "1", "--without", "inferred")
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--triples", type=int, nargs="+", default=[1_000_000, CRAWL])
    parser.add_argument("--cooccurrence", action="store_true", help="Time it at the last size.")
    parser.add_argument("--release", action="store_true", help="Time one at the first size.")
    options = parser.parse_args()
    missed, first = [], {}
    for size in options.triples:
        outcomes = run(
            size,
            cooccurrence=options.cooccurrence and size == options.triples[-1],
            release=options.release and size == options.triples[0],
        )
        for name, limit in (("import_tags", IMPORT_SECONDS), ("export", EXPORT_SECONDS)):
            outcome = outcomes[name]
            growth = outcome.cpu_seconds / size / first.setdefault(name, outcome.cpu_seconds / size)
            print(f"  {name}: {growth:.2f} times the first run's CPU for each triple")
            if (
                outcome.seconds > limit * size / 1e6
                or outcome.gigabytes > MAX_GB
                or growth > LINEAR
            ):
                missed.append(f"{name} of {size:,}")
        analysis = outcomes.get("cooccurrence")
        if analysis and (
            analysis.seconds > COOCCURRENCE_SECONDS or analysis.gigabytes > COOCCURRENCE_GB
        ):
            missed.append("cooccurrence")
    print(f"Missed: {', '.join(missed)}." if missed else "Every target was met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())

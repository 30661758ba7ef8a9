"""`import_tags`, `export` and `cooccurrence` on SQLite, each beside the least that it could cost.

    python -m benchmarks.import_export [--triples 100000 1000000 8600000] [--release]

The triples are simulated in the proportions of Mandel et al.'s crawl: 8.6 million of them, from
84,000 listeners, on 1.2 million clips, with 280,000 tags. As in a crawl, they come listener by
listener, and a few listeners, clips and tags account for most of them.

A command's CPU time includes its start. Those of the floors, in `_floors.py`, do not.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

from benchmarks import _floors
from benchmarks._installation import Outcome, earmark, fresh_home

_Result = TypeVar("_Result")
#: By command, its outcome and the CPU seconds of its floor.
_Run = dict[str, tuple[Outcome, float]]

CRAWL, ANSWERS, CLIPS, LISTENERS, TAGS = 8_600_000, 3_000_000, 1_200_000, 84_000, 280_000
#: Each command may take so many times its floor, at so many triples.
TARGETS = {"import_tags": (2, 1_000_000), "export": (1.5, 1_000_000), "cooccurrence": (2, CRAWL)}
#: Elevenfold at ten times the size: how much more a triple may cost than in a smaller run.
MOST_GROWTH = 1.1
#: An export of so few triples varies much from run to run, so the middle one of five counts.
_BRIEF = 1_000_000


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


def _apart(function: Callable[..., _Result], *arguments: Any, **options: Any) -> _Result:
    with ProcessPoolExecutor(1) as pool:  # A command would inherit this process's peak memory.
        return pool.submit(function, *arguments, **options).result()


def _lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(1 for _ in file)


def run(triples: int, *, release: bool) -> _Run:
    results: _Run = {}

    def measure(command: str, arguments: list[object], *floor: Any, times: int = 1) -> None:
        pairs = [
            (earmark(command, *arguments, "-c", "crawl"), _apart(*floor)) for _ in range(times)
        ]
        pairs.sort(key=lambda pair: pair[0].cpu_seconds / pair[1])
        outcome, least = results[command] = pairs[times // 2]
        print(
            f"  {command:13}{outcome.seconds:.0f} s, {outcome.gigabytes:.2f} GB, "
            f"{outcome.cpu_seconds:.1f} s of CPU: {outcome.cpu_seconds / least:.2f} times its "
            f"floor of {least:.1f} s",
            flush=True,
        )

    print(f"{triples:,} triples")
    with fresh_home() as home:
        source, out, database = home / "in.csv", home / "out.csv", home / "earmark.sqlite3"
        _apart(simulate, source, triples)
        earmark("migrate")  # Or the first command would be charged with making the database.
        measure("import_tags", [source], _floors.insert_rows, database, home / "copy.sqlite3")
        join = _floors.stream_join, database, home / "join.csv"
        measure("export", ["--out", out], *join, times=5 if triples <= _BRIEF else 1)
        if not _lines(source) == _lines(out) == _lines(home / "join.csv") + 1:
            raise SystemExit("The triples that came out are not as many as went in.")
        measure("cooccurrence", ["--json"], partial(_floors.read_triples, as_text=True), database)
        usual = _apart(_floors.read_triples, database)
        ratio = results["cooccurrence"][0].cpu_seconds / usual
        print(f"{'':15}and {ratio:.2f} times reading them through a cursor, in {usual:.1f} s")
        if release:
            from benchmarks.releases import time_release  # It imports this module.

            time_release(home, triples)
    return results


def misses(runs: dict[int, _Run]) -> Iterator[str]:
    for name, (most, size) in TARGETS.items():
        if size not in runs:
            print(f"{name}: its floor is checked only at {size:,} triples.")
        elif runs[size][name][0].cpu_seconds > most * runs[size][name][1]:
            yield f"{name} beside its floor"
        for small, large in pairwise(sorted(runs)):
            (before, low), (after, high) = runs[small][name], runs[large][name]
            time, memory = (
                after.cpu_seconds / before.cpu_seconds,
                after.gigabytes / before.gigabytes,
            )
            print(
                f"{name}: {large / small:.1f} times {small:,} triples take {time:.1f} times the "
                f"CPU (its floor, {high / low:.1f}) and {memory:.1f} times the memory."
            )
            if max(time, memory) > MOST_GROWTH * large / small:
                yield f"the growth of {name} from {small:,} triples"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--triples", type=int, nargs="+", default=[100_000, 1_000_000, CRAWL])
    parser.add_argument("--release", action="store_true", help="Time one at the first size.")
    parser.add_argument("--cooccurrence", action="store_true", help="It is always timed.")
    options = parser.parse_args()
    first = options.release and options.triples[0]
    missed = list(misses({size: run(size, release=size == first) for size in options.triples}))
    print(f"Missed: {', '.join(missed)}." if missed else "Every target that was checked was met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())

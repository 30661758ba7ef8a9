"""`release` beside `export`, on SQLite, at two sizes that are ten times apart.

    python -m benchmarks.releases [--triples 1000000]

The triples are those of `benchmarks.import_export`. No clip has a track, so each has a JAMS file of
its own, which is the slowest case. A release has every part but the inferred labels.
"""

import argparse
import json
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import fmean

from benchmarks._installation import Outcome, earmark, fresh_home
from benchmarks.import_export import simulate

MOST_EXPORTS, MOST_GROWTH = 8, 11


def time_release(home: Path, triples: int) -> tuple[Outcome, float]:
    """Release the collection “crawl”. It returns the outcome, and its CPU time in exports."""

    def export() -> float:
        return earmark("export", "-c", "crawl", "--out", home / "out.csv").cpu_seconds

    before = export()
    outcome = earmark("release", "1", "-c", "crawl", "--without", "inferred", "--json")
    if (released := json.loads(outcome.output)["rows"]["triples"]) != triples:
        raise SystemExit(f"{triples:,} triples went in, and {released:,} came out.")
    floor = fmean([before, export()])
    ratio = outcome.cpu_seconds / floor
    print(f"  release      {outcome}: {ratio:.1f} times an export's {floor:.1f} s", flush=True)
    return outcome, ratio


def run(triples: int) -> tuple[Outcome, float]:
    print(f"{triples:,} triples")
    with fresh_home() as home:
        with ProcessPoolExecutor(1) as pool:  # A command would inherit this process's peak memory.
            pool.submit(simulate, home / "in.csv", triples).result()
        earmark("import_tags", home / "in.csv", "-c", "crawl")
        return time_release(home, triples)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--triples", type=int, default=1_000_000, help="The larger size.")
    triples = parser.parse_args().triples
    (small, _), (large, ratio) = run(triples // 10), run(triples)
    time, memory = large.cpu_seconds / small.cpu_seconds, large.gigabytes / small.gigabytes
    print(f"Ten times the size takes {time:.1f} times the CPU and {memory:.1f} times the memory.")
    met = ratio <= MOST_EXPORTS and max(time, memory) <= MOST_GROWTH
    print("Every target was met." if met else "A target was missed.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())

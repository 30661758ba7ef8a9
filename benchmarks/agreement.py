"""What a gold clip costs: everything that compares answers, with 5,000 and 50,000 on one clip.

    python -m benchmarks.agreement [--answers 50000] [--only screen release ...]

Every simulated listener answers that clip twice: with 5 to 15 typed tags, and for a task with a
question of each kind. Tags have a long tail, so nearly every answer differs from all others. One
listener in ten also answers three other clips, which is enough for the crowd rules to measure them.
Each step is a process of its own, and its start is counted.
"""

import argparse
import csv
import json
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random
from typing import Any

from benchmarks._installation import Outcome, earmark, fresh_home

MOST_GROWTH = 11
_NAME = "gold"
_QUESTIONS: list[dict[str, Any]] = [
    {"key": "words", "kind": "tags"},
    {"key": "heard", "kind": "ticks", "options": ["piano", "drums"]},
    {"key": "mood", "kind": "choice", "options": ["joy", "sadness"]},
    {"key": "is", "kind": "check", "options": ["live"]},
    {"key": "valence", "kind": "scale", "min": -2, "max": 2},
    {"key": "caption", "kind": "text"},
    {"key": "events", "kind": "spans"},
]
_PAGES = ("responses", "clip", "track")


def simulate(home: Path, answers: int) -> None:
    from benchmarks._forms import WORDS

    random = Random(0)

    def words(clip: int, size: int) -> list[str]:
        """By Zipf's law, with an order of its own for each clip. The rare ones are phrases."""
        found: dict[str, None] = {}
        while len(found) < size:
            phrase, word = divmod(int((10 * answers) ** random.random()), len(WORDS))
            first = f"{WORDS[phrase % len(WORDS)]} " if phrase else ""
            found[first + WORDS[(word + 7 * clip) % len(WORDS)]] = None
        return list(found)

    with (home / "tags.csv").open("w") as typed, (home / "task.csv").open("w") as asked:
        tags, task = csv.writer(typed), csv.writer(asked)
        tags.writerow(["user", "clip", "tags"])
        task.writerow(["user", "clip", *(question["key"] for question in _QUESTIONS)])
        for user in range(answers):
            for clip in [0, *random.sample(range(1, answers // 25), 0 if user % 10 else 3)]:
                head, size = (f"u{user}", f"c{clip}"), min(15, 5 + int(random.expovariate(0.45)))
                tags.writerow([*head, ";".join(words(clip, size))])
                truth = Random(clip) if random.random() < 0.7 else random
                start = 15 + 40 * (clip % 5) + 5 * random.random()
                cells = [truth.choice(each) for each in (("piano", "drums"), ("joy", "sadness"))]
                cells += [truth.choice(["yes", "no"]), str(truth.randint(-2, 2))]
                cells += [
                    " ".join(words(clip, 4)),
                    f"{words(clip, 1)[0]} {start:.1f}-{start + 2:.1f}",
                ]
                task.writerow([*head, ", ".join(words(clip, 2)), *cells])
    (home / "questions.json").write_text(json.dumps(_QUESTIONS))


def furnish(clips: int) -> None:
    from annotation.models import User
    from annotation.screening import set_gold
    from benchmarks._forms import WORDS
    from benchmarks._stock import make_collection

    owner = User.objects.create_user("owner")
    collection = make_collection(_NAME, clips=clips, owner=owner)
    set_gold(collection.clips.get(key="c0"), WORDS[1:4], by=owner)


def census() -> None:
    """The worker's count, which is behind the Responses page."""
    from annotation.collections import find_collection
    from annotation.vocabulary.census import take_census

    take_census(find_collection(_NAME))


def adaptive() -> None:
    """One round of an adaptive campaign."""
    from django.conf import settings

    from annotation.collections import find_collection
    from benchmarks._stock import launch_paid
    from jobs.actions import start_job

    settings.JOBS_EAGER = True
    campaign = launch_paid(find_collection(_NAME), adaptive=True, track_count=10)
    if error := start_job("steering-round", title="Steer", campaign_id=campaign.pk).error:
        raise SystemExit(error)


def visit(page: str) -> None:
    from django.test import Client
    from django.urls import reverse

    from annotation.models import Clip, User

    clip = Clip.objects.get(key="c0")
    subject = {"clip": [clip.pk], "track": [clip.track_id]}.get(page, [])
    (client := Client(SERVER_NAME="localhost")).force_login(User.objects.get())
    if (status := client.get(reverse(page, args=[_NAME, *subject])).status_code) != 200:
        raise SystemExit(f"The page gave status {status}.")


def _call(call: str) -> tuple[str, ...]:
    return "shell", "--verbosity=0", "--command", f"import benchmarks.agreement as b; b.{call}"


_STEPS: dict[str, tuple[str, ...]] = {
    "screen": ("screen", "--policy=fair", "--min-answers=4", "-c", _NAME),
    "release": ("release", "1", "--without=inferred", "-c", _NAME),
    "census": _call("census()"),
    "train": ("train", "--model=cosine", "-c", _NAME),
    "adaptive": _call("adaptive()"),
    **{f"{page} page": _call(f"visit({page!r})") for page in _PAGES},
}


def prepare(home: Path, answers: int) -> None:
    with ProcessPoolExecutor(1) as pool:  # A command would inherit this process's peak memory.
        pool.submit(simulate, home, answers).result()
    earmark(*_call(f"furnish({answers // 25})"))
    earmark("import_tags", home / "tags.csv", "-c", _NAME)
    earmark("import_tags", home / "task.csv", "--questions", home / "questions.json", "-c", _NAME)


def run(answers: int, steps: list[str]) -> dict[str, Outcome]:
    outcomes = {}
    with fresh_home() as home:
        prepare(home, answers)
        for step in steps:
            outcomes[step] = earmark(*_STEPS[step])
            print(f"{answers:,} answers, {step}: {outcomes[step]}", flush=True)
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=50_000, help="The larger size.")
    parser.add_argument("--only", nargs="+", choices=list(_STEPS), default=list(_STEPS))
    options = parser.parse_args()
    small, large = (run(n, options.only) for n in (options.answers // 10, options.answers))
    print("| Step | CPU seconds | Growth | GB | Growth |\n| --- | --: | --: | --: | --: |")
    missed = []
    for step, one in small.items():
        ten = large[step]
        time, memory = ten.cpu_seconds / one.cpu_seconds, ten.gigabytes / one.gigabytes
        seconds = f"{one.cpu_seconds:.1f} and {ten.cpu_seconds:.1f}"
        print(f"| {step} | {seconds} | {time:.1f} | {ten.gigabytes:.2f} | {memory:.1f} |")
        missed += [step] * (max(time, memory) > MOST_GROWTH)
    print(f"Missed: {', '.join(missed)}." if missed else "Every target was met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())

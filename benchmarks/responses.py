"""How long the pages that show responses take, over HTTP, with 1 million simulated ones.

    python -m benchmarks.responses [--responses 1000000] [--home FOLDER]

Each answer has one question of every kind, and each clip has three answers.
"""

import argparse
import statistics
import time
from pathlib import Path
from random import Random
from typing import Any

from benchmarks._forms import EVERY_KIND, WORDS
from benchmarks._installation import fresh_home, set_up_django
from benchmarks._listeners import Browser
from benchmarks._services import Service, web_server
from tests.support import free_port

_INSTRUMENTS = EVERY_KIND[1]["options"]
_PER_ANSWER, _PER_CLIP, _VISITS = 13, 3, 5


def simulate(clip: int, offset: float, listener: Random) -> dict[str, str]:
    """A table's cell for each question. Seven times in ten, a listener hears what is there."""

    def source(question: str) -> Random:
        return Random(f"{clip} {question}") if listener.random() < 0.7 else listener

    start = offset + 1 + 5 * source("events").random() + listener.random()
    return {
        "words": ", ".join(source("words").sample(WORDS, 2)),
        "heard": "; ".join(source("heard").sample(_INSTRUMENTS, 2)),
        "mood": source("mood").choice(["joy", "sadness"]),
        "is": "live={}; loud={}".format(*source("is").choices(["yes", "no", "unsure"], k=2)),
        "valence": str(source("valence").randint(-2, 2)),
        "caption": f"A simulated caption: {', '.join(listener.sample(WORDS, 6))}.",
        "events": f"{source('which').choice(['dog', 'car'])} {start:.3f}-{start + 2.5:.3f}",
    }


def furnish(owner: Any, responses: int) -> Any:
    from annotation.importing._bulk import insert
    from annotation.locking import locked
    from annotation.models import Answer, Listener, Response, Triple
    from annotation.questions import YES, Row, Scene, read_questions
    from annotation.questions.actions import ensure_task
    from annotation.vocabulary.spellings import use_spellings
    from benchmarks._stock import make_collection

    clips = -(-responses // (_PER_ANSWER * _PER_CLIP))
    collection, random = make_collection("Large", clips=clips, owner=owner), Random(0)
    task = ensure_task(collection, read_questions(EVERY_KIND))
    with locked(collection.pk):
        tags = [*WORDS, *(tag for question in task.questions for tag in question.vocabulary)]
        spellings = {each.text: each.pk for each in use_spellings(collection, tags)}
        people = insert(Listener, ["trusted"], [(False,)] * 1_000, collection=collection)
        heard = [
            (*clip, listener)
            for clip in collection.clips.values_list("pk", "offset")
            for listener in random.sample(people, _PER_CLIP)
        ]
        who = [(clip, listener) for clip, _, listener in heard]
        answers = insert(Answer, ["clip", "listener"], who, collection=collection, task=task)
        rows = []
        for answer, (clip, offset, _) in zip(answers, heard, strict=True):
            cells = simulate(clip, offset, random)
            rows += [
                (answer, *r) for q in task.questions for r in q.read_cell(cells[q.key], Scene())
            ]
        insert(Response, ["answer", *Row._fields], rows)
        yeses = ((answer, spellings[tag]) for answer, _, tag, text, *_ in rows if text == YES)
        insert(Triple, ["answer", "spelling"], dict.fromkeys(yeses))
    return collection


def measure(home: Path, responses: int) -> None:
    from django.test import Client
    from django.urls import reverse

    from annotation.models import Response, User
    from annotation.vocabulary.census import take_census
    from benchmarks._stock import analyse

    owner, _ = User.objects.get_or_create(username="owner")
    known = owner.memberships.first()
    collection = known.collection if known else furnish(owner, responses)
    analyse()
    started = time.process_time()
    take_census(collection)  # As a worker does.
    seconds = time.process_time() - started
    print(f"The census of {Response.objects.count():,} responses took {seconds:.1f} s of CPU.")
    clip, port = collection.clips.earliest("pk"), free_port()
    pages = {"responses": [], "track": [clip.track_id], "clip": [clip.pk], "review": []}
    (client := Client()).force_login(owner)
    with Service(web_server(port), {}, home / "web.log") as web:
        web.wait_for_page(url := f"http://127.0.0.1:{port}")
        browser = Browser(url, cookies={"sessionid": client.cookies["sessionid"].value})
        for name, arguments in pages.items():
            for _ in range(_VISITS):
                browser.get(reverse(name, args=[collection.slug, *arguments]))
            print(f"{name}: {1000 * statistics.median(browser.waits[-_VISITS:]):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--responses", type=int, default=1_000_000)
    parser.add_argument("--home", type=Path, help="Keep the data here, for the next run.")
    options = parser.parse_args()
    with fresh_home() as home:
        set_up_django({"EARMARK_HOME": str(options.home or home)})
        measure(home, options.responses)


if __name__ == "__main__":
    main()

"""Make a small data folder with one of each thing that this version stores. All of it is simulated.

python -m tests.stored.make tests/stored/VERSION
"""

import csv
import io
import json
import os
import random
import shutil
import sqlite3
import sys
import tempfile
from contextlib import chdir, closing
from pathlib import Path

from django.core.management import call_command
from django.test.utils import setup_test_environment

from benchmarks._installation import fresh_home, set_up_django
from tests.stored.read import NAME, PASSWORD, read_installation

DATABASES = ("earmark.sqlite3", "mturk-sandbox.sqlite3", "prolific-sandbox.sqlite3")


def run(*arguments):
    call_command(*arguments, "-c", NAME, stdout=io.StringIO())


def add_music_and_tags():
    from annotation.audio import write_audio
    from dashboard.demo.music import RATE, compose, render

    for folder in ("music", "kept"):
        Path(folder).mkdir()
    rows, chance = [("user", "track", "offset", "tag")], random.Random(0)
    for number, score in enumerate(compose()):
        tags = {"title": f"Track {number}", "artist": score.artist, "album": score.album}
        path = Path("kept" if number == 11 else "music", f"{number}.flac")
        write_audio(path, render(score)[: 2 * RATE], RATE, tags=tags)
        for user in ("001", "002", "003"):
            heard = [score.genre, *chance.sample(score.sections[0].tags, 3)]
            rows += [(user, number, "", tag) for tag in heard]
    with Path("tags.csv").open("w", newline="") as file:
        csv.writer(file).writerows([*rows, ("001", 0, "", "=1+1"), ("002", 0, "", "café 音楽")])
    run("ingest", "music", "--clips=1", "--seconds=1")
    run("ingest", "kept", "--clips=1", "--seconds=1", "--keep-audio")
    run("import_tags", "tags.csv")
    truth = (f"{number},{score.genre}\n" for number, score in enumerate(compose()))
    Path("experts.csv").write_text("track,tag\n" + "".join(truth))
    run("import_tags", "experts.csv", "--gold")


def ask_questions(collection, owner):
    """A task with a question of every kind, answered in a table and in a campaign."""
    from annotation.questions import Row
    from annotation.screening import set_gold_answer
    from tests.factories import EVERY_KIND
    from tests.hits.tools import Sitter, join_link, launch

    rows = [["user", "clip", *(question["key"] for question in EVERY_KIND)]]
    for n, clip in enumerate(collection.clips.order_by("pk")):
        for user in (1, 2):
            picks = ["piano", "drums; voice"][n % 2], ["joy", "sadness"][n % 2], "live=no; loud=?"
            rest = (n + user) % 5 - 2, "A simulated caption", f"dog 0.6-1.{user}"
            rows.append([f"00{user}", clip.key, "calm", *picks, *rest])
    with Path("task.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    Path("questions.json").write_text(json.dumps(EVERY_KIND))
    run("import_tags", "task.csv", "--questions=questions.json")
    campaign = launch(collection, "link", name="Questions", questions=EVERY_KIND, track_count=2)
    fields = {"ticks1": "0", "choice2": "1", "check3_0": "yes", "check3_1": "unsure", "scale4": "1"}
    fields |= {"text5": "Another simulated caption", "spans6": '[["car", 0.1, 0.5]]'}
    Sitter(join_link(campaign)).answer("slow", **fields)
    right = [Row("mood", "joy", "yes")]
    set_gold_answer(collection.clips.earliest("pk"), campaign.task, right, practice=False, by=owner)


def collect(collection, owner, home):
    from annotation.screening import set_gold
    from annotation.withdrawal import withdraw_listener
    from hits.addresses import Addresses, announce
    from hits.payments.bonuses import award_bonus
    from hits.payments.payouts import draw_sheet, settle_sheet
    from hits.reconciliation import reconcile_campaign
    from hits.sandbox.mturk import MTurkSandbox
    from hits.sandbox.prolific import ProlificSandbox
    from tests.hits.mturk_crowd import Crowd
    from tests.hits.tools import SPAM, Sitter, join_link, launch, sync

    with (
        MTurkSandbox(home / DATABASES[1], port=0) as mturk,
        ProlificSandbox(home / DATABASES[2], port=0) as prolific,
    ):
        announce(Addresses(mturk_sandbox=mturk.url, prolific_sandbox=prolific.url))
        campaign, crowd = launch(collection, "mturk", name="HITs", track_count=2), Crowd(mturk)
        crowd.do_all(campaign, "A1")
        crowd.do_all(campaign, "A2", SPAM)
        reconcile_campaign(sync(campaign))
        launch(collection, "prolific", name="Study", rehearsal=True, answers_per_assignment=4)

    campaign = launch(collection, "panel", name="Panel", answers_per_assignment=2)
    paid, spammer, leaver = (Sitter(join_link(campaign, name)) for name in ("p1", "p2", "p3"))
    award_bonus(paid.work().assignment, 5, reason="Thank you.", by=owner)
    spammer.work(SPAM).post("appeal", text="Please look again.")
    withdraw_listener(leaver.work().assignment.listener)
    settle_sheet(draw_sheet(sync(campaign), by=owner), by=owner)
    Sitter(join_link(launch(collection, "link", name="Class", reward=10))).answer()
    set_gold(collection.clips.earliest("pk"), ["synth"], by=owner)


def fill(home):
    from django.conf import settings

    from annotation.collections import create_collection
    from annotation.models import Role, User
    from annotation.vocabulary import merge_tags
    from annotation.vocabulary.census import take_census
    from dashboard.people.members import invite_colleague
    from dashboard.people.tokens import create_token

    settings.JOBS_EAGER = True
    setup_test_environment()  # A simulated listener tells pages apart by their templates.
    owner = User.objects.create_user("owner", password=PASSWORD)
    collection = create_collection(NAME, owner=owner, simulated=True)
    invite_colleague(collection, "A colleague", Role.REVIEWER, by=owner)
    add_music_and_tags()
    collect(collection, owner, home)
    ask_questions(collection, owner)
    take_census(collection)
    merge_tags(collection.tags.get(label="slow"), [collection.tags.get(label="quiet")], by=owner)
    run("cooccurrence")
    run("experiment", "1", "--grid=none", "--epochs=2", "--splits=2")
    run("train", "--model=crbm")
    run("train", "--model=auto")
    run("release", "1.0")
    return create_token(owner, "Scripts")


def main(target):
    target.mkdir()  # A folder that was released is never made again.
    with fresh_home() as home, tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        set_up_django()
        token = fill(home)
        for name in DATABASES:
            with closing(sqlite3.connect(home / name)) as database:
                database.execute("PRAGMA page_size = 512")  # Each table and index takes a page.
                database.execute("VACUUM INTO ?", [os.fspath(target / name)])
        shutil.copy(home / "secret-key", target)
        shutil.copytree(home / "files", target / "files")
        record = {"token": token, "contents": read_installation(token)}
    scores = json.dumps(record["contents"].pop("scores"))
    (target.parent / "scores" / f"{target.name}.json").write_text(scores + "\n")
    target.with_name(f"{target.name}.json").write_text(json.dumps(record, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())

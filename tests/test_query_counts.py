"""How many queries each page makes, and each answer. No number may grow with the data."""

from functools import partial

import pytest
from django.db import connection

from annotation.models import Answer
from annotation.rules import Policy
from benchmarks._dashboard import furnish, page_paths
from benchmarks._stock import launch_checks, make_collection
from tests.hits.tools import Sitter, join_link, launch, sync

ANSWER = 26
CHECK = 31
PAGES = {
    "album": 16,
    "artist": 15,
    "assignment": 19,
    "audit": 6,
    "campaign": 23,
    "campaign (draft)": 11,
    "campaign-assignments": 7,
    "campaign-audit": 6,
    "campaign-catalogue": 5,
    "campaign-consent": 7,
    "campaign-create": 15,
    "campaign-edit": 12,
    "campaign-extend": 5,
    "campaign-extension": 9,
    "campaign-gold": 9,
    "campaign-invitations": 7,
    "campaign-money": 15,
    "campaign-money?page=999999": 15,
    "campaign-new": 5,
    "campaign-top-up": 5,
    "campaign-top-up?hourly=20": 8,
    "campaign-try": 7,
    "campaign-wording": 5,
    "campaigns": 6,
    "checks": 6,
    "clip": 23,
    "collection": 17,
    "cooccurrence": 7,
    "experiments": 8,
    "gold": 8,
    "home": 6,
    "import": 7,
    "import-preview": 5,
    "imported-policy": 5,
    "job": 5,
    "jobs": 6,
    "languages": 4,
    "languages-change": 6,
    "listener": 22,
    "listener-sittings": 7,
    "listeners": 13,
    "listeners?q=simulated+1": 13,
    "listeners?show=rejected": 13,
    "merge-suggestions": 8,
    "model": 7,
    "model-compare": 4,
    "model-compare?model=1": 6,
    "model-tag": 11,
    "models": 13,
    "pay-approve": 4,
    "pay-review": 6,
    "people": 7,
    "policy": 9,
    "rehearsals": 5,
    "release": 5,
    "release-new": 5,
    "releases": 9,
    "responses": 6,
    "review": 16,
    "review?show=all": 15,
    "review?show=all&page=999999": 15,
    "review?show=all&rule=too_fast": 14,
    "rule-set": 5,
    "sample": 9,
    "sample-table": 5,
    "screening": 5,
    "search": 11,
    "search?clip={clip_id}": 14,
    "search?q=rare+tag+1": 15,
    "search?q={common_tag}": 13,
    "settings": 13,
    "tag": 11,
    "tag-changes": 5,
    "tag-file": 6,
    "tagging": 24,
    "thesaurus": 5,
    "track": 16,
    "track-edit": 7,
    "track-replace": 16,
    "tracks": 7,
    "tracks-recut": 5,
    "tracks?q=simulated+1": 7,
    "upload": 4,
    "vocabulary": 9,
    "vocabulary?order=name": 9,
    "vocabulary?q=ba": 9,
}
# These make a few fewer where there are more clips than a sitting holds.
QUOTING = {"campaign (draft)", "campaign-create", "campaign-edit"}


def count_queries(action):
    """Less those that take locks, which SQLite does not need."""
    counted = []

    def count(execute, sql, *rest):
        counted.append("pg_advisory_xact_lock" not in sql)
        return execute(sql, *rest)

    with connection.execute_wrapper(count):
        return action(), sum(counted)


@pytest.mark.parametrize(("triples", "sitting"), [(480, 5), (1200, 10)])
def test_every_page_makes_a_fixed_number_of_queries(owner, owner_client, triples, sitting):
    counts = {}
    for name, path in page_paths(furnish(owner, "Songs", triples=triples, sitting=sitting)).items():
        if name == "search":
            owner_client.get(path)  # The first search loads the scores, which are then kept.
        reply, count = count_queries(partial(owner_client.get, path))
        if reply.status_code != 405:  # That is a button's route, not a page.
            assert reply.status_code == 200, name
            counts[name] = count
    for name in QUOTING:
        assert counts.pop(name) <= PAGES[name], name
    wrong = {name: count for name, count in counts.items() if count != PAGES.get(name)}
    assert (wrong, counts.keys() | QUOTING) == ({}, PAGES.keys())


def answer_counts(campaign, number, **form):
    sitter = Sitter(join_link(campaign))
    tags, hand, counts = next(sitter.tags), sitter.deal(), []
    for _ in range(number):
        send = partial(sitter.answer, tags, turn=hand["turns"][0]["id"], **form)
        hand, count = count_queries(send)
        counts.append(count)
    return counts


def test_a_late_answer_makes_no_more_queries_than_an_early_one(collection):
    policy = Policy.named("fair", min_answers=20)  # Then the same tags, every time, are flagged.
    campaign = launch(collection, "link", tracks=40, reward=10, wave_tracks=40, policy=policy)
    counts = answer_counts(campaign, 30)
    # The first makes the tags. Later, a seek from a random key may miss, or a gold clip be due.
    assert min(counts[1:10]) == ANSWER
    assert min(counts[-10:]) == ANSWER + 1  # A finding's numbers change with each answer.
    assert max(counts[1:]) <= ANSWER + 2


@pytest.mark.parametrize("history", [10, 30])
def test_an_answer_that_turns_a_standing_leaves_the_earlier_ones_to_a_worker(collection, history):
    policy = Policy(min_answers=history)
    campaign = launch(collection, "link", tracks=40, reward=10, wave_tracks=40, policy=policy)
    # It stores the standing, and reposts its own clip.
    assert answer_counts(campaign, history)[-1] in (ANSWER + 4, ANSWER + 5)
    assert Answer.objects.filter(accepted=False).count() == 1
    sync(campaign)
    assert Answer.objects.filter(accepted=False).count() == history


def test_a_check_makes_a_fixed_number_of_queries(db):
    campaign = launch_checks(make_collection("Checks", clips=40), wave_tracks=40)
    counts = answer_counts(campaign, 20, **{f"check0_{place}": "yes" for place in range(4)})
    assert min(counts[1:10]) == min(counts[-10:]) == CHECK
    assert max(counts[1:]) <= CHECK + 2

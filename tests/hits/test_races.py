"""Requests that arrive together. Each race has a control that fails without its guard."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from random import Random

import pytest
from django.db import connection

from annotation import locking
from annotation.exporting import triple_rows
from annotation.models import Answer, Role, Spelling, Tag, Triple
from annotation.screening import exclude_listener
from annotation.vocabulary import spellings
from benchmarks._forms import EVERY_KIND, every_kind, typed_tags
from benchmarks._promises import broken_promises
from hits import ledger
from hits.campaigns.actions import extend_campaign
from hits.models import Bonus, Campaign, Slot
from hits.payments.bonuses import award_bonus
from hits.work import answering, leases, sittings
from tests.dashboard.api.caller import Caller
from tests.hits.tools import Sitter, check_promises, join_link, launch, slot_states, totals

pytestmark = pytest.mark.django_db(transaction=True)
either_task = pytest.mark.parametrize("questions", [None, EVERY_KIND], ids=["paper", "every kind"])


@pytest.fixture(params=[True, False], ids=["locked", "control"])
def locked(request, monkeypatch):
    if not request.param:
        for module in ("hits.work.assignments", "annotation.locking", "hits.payments.bonuses"):
            monkeypatch.setattr(f"{module}.locked", lambda _: nullcontext())
        monkeypatch.setattr("hits.work.assignments.in_parallel", lambda _, __, work: work())
        monkeypatch.setattr(locking, "_is_guarded", lambda _: True)
        monkeypatch.setattr("django.db.models.QuerySet.select_for_update", lambda s, **_: s.all())
        for name in ("_in_rank", "_from_rank"):
            build = getattr(leases, name).__wrapped__
            monkeypatch.setattr(leases, name, lambda *each, build=build: list(build(*each)))
    return request.param


def widen(monkeypatch, module, name, *, meet):
    """Hold a thread after `name`, its check, until a second has got that far too.

    Where the two cannot `meet`, the first goes on after a moment. The list notes each meeting.
    """
    real, arrived, met, pair = getattr(module, name), [], [], threading.Barrier(2)

    def held(*args, **kwargs):
        result = real(*args, **kwargs)
        arrived.append(name)
        if len(arrived) <= 2:
            with suppress(threading.BrokenBarrierError):
                met.append(pair.wait(30 if meet else 0.3))
        return result

    monkeypatch.setattr(module, name, held)
    return met


def together(calls):
    """Each call's result, or its exception."""
    start = threading.Barrier(len(calls))

    def run(call):
        start.wait()
        try:
            return call()
        except Exception as error:
            return error
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def form_for(campaign, clip=0, seed=0):
    return (every_kind if campaign.task else typed_tags)(clip, (), Random(seed))


def dealt(campaign, number):
    """So many listeners, each with the ID of the turn in front of them."""
    sitters = [Sitter(join_link(campaign)) for _ in range(number)]
    return [(sitter, sitter.deal()["turns"][0]["id"]) for sitter in sitters]


@either_task
def test_twenty_listeners_claim_the_last_slot_and_one_gets_it(
    collection, monkeypatch, locked, questions
):
    plan = {"listeners_per_clip": 1, "answers_per_assignment": 1, "questions": questions}
    campaign = launch(collection, "link", **plan)
    sitters = [Sitter(join_link(campaign)) for _ in range(20 if locked else 2)]
    widen(monkeypatch, leases, "_choose_slot", meet=not locked)
    hands = together([sitter.deal for sitter in sitters])
    assert sum(len(hand["turns"]) for hand in hands) == (1 if locked else 2)


@either_task
def test_an_answer_delivered_twice_at_once_is_stored_and_owed_once(
    collection, monkeypatch, locked, questions
):
    campaign = launch(collection, "link", tracks=5, reward=10, questions=questions)
    ((first, turn),) = dealt(campaign, 1)
    first.answer(turn=turn, **(form := form_for(campaign)))  # So that the two make no new rows.
    each, turn = Triple.objects.count(), first.deal()["turns"][0]["id"]
    tabs = [first, Sitter(first.path)]
    widen(monkeypatch, sittings, "timed", meet=not locked)
    together([lambda tab=tab: tab.answer(turn=turn, **form) for tab in tabs])
    assert Triple.objects.count() == each * (2 if locked else 3)
    assert not locked or totals(campaign) == (20, 20, 0, 0)


def test_two_bonuses_cannot_both_take_the_last_of_the_budget(collection, monkeypatch, locked):
    campaign = launch(collection, "link", budget=100)
    assignments = [Sitter(join_link(campaign)).assignment for _ in range(2)]
    widen(monkeypatch, ledger, "require_budget", meet=not locked)
    together([lambda a=a: award_bonus(a, 100, reason="Thanks", by=None) for a in assignments])
    assert Bonus.objects.count() == (1 if locked else 2)


@pytest.mark.grown
@either_task
@pytest.mark.parametrize("parallel", [True, False], ids=["parallel", "control"])
def test_two_listeners_are_inside_their_answers_at_once(
    collection, monkeypatch, questions, parallel
):
    campaign = launch(collection, "link", tracks=8, reward=10, questions=questions)
    form, (earlier, *pair) = form_for(campaign), dealt(campaign, 3)
    earlier[0].answer(turn=earlier[1], **form)
    collection.refresh_from_db()
    version, uses = collection.data_version, dict(Spelling.objects.values_list("pk", "uses"))
    if not parallel:
        monkeypatch.setattr(locking, "_SHARED", locking._SHARED.replace("_shared", ""))
    met = widen(monkeypatch, sittings, "_deal", meet=parallel)  # All is stored but the shared rows.
    replies = together([lambda s=s, turn=turn: s.answer(turn=turn, **form) for s, turn in pair])

    assert ([reply["stored"] for reply in replies], len(met)) == (["now"] * 2, 2 * parallel)
    collection.refresh_from_db()
    assert (collection.data_version, totals(campaign)) == (version + 2, (60, 30, 0, 0))
    assert dict(Spelling.objects.values_list("pk", "uses")) == {k: 3 * n for k, n in uses.items()}


@pytest.mark.grown
@pytest.mark.parametrize("checked", [True, False], ids=["checked", "control"])
def test_two_leases_in_parallel_cannot_both_take_the_last_of_the_budget(
    collection, monkeypatch, checked
):
    campaign = launch(collection, "link", reward=10, answers_per_assignment=1)
    sitters = [Sitter(join_link(campaign)) for _ in range(2)]
    extend_campaign(campaign, budget=10)
    if not checked:
        monkeypatch.setattr(ledger, "at_commit", lambda *_, **__: None)
    met = widen(monkeypatch, sittings, "_deal", meet=True)
    hands = together([sitter.deal for sitter in sitters])
    assert (len(met), sum(len(hand["turns"]) for hand in hands)) == (2, 1 if checked else 2)
    assert not checked or totals(campaign) == (10, 0, 0, 0)


@pytest.mark.grown
@pytest.mark.parametrize("retried", [True, False], ids=["retried", "control"])
def test_two_listeners_who_type_the_same_new_tag_share_it(collection, monkeypatch, retried):
    campaign = launch(collection, "link", tracks=8)
    pair = zip(dealt(campaign, 2), ["violin", "Violins"], strict=True)
    if not retried:
        monkeypatch.setattr(locking, "_DUPLICATE", None)
    met = widen(monkeypatch, spellings, "_tag_of", meet=True)
    monkeypatch.setattr(locking, "locked", None)  # Neither may hold everyone else up.
    together([lambda s=s, t=t, tag=tag: s.answer(tag, turn=t) for (s, t), tag in pair])
    assert (len(met), Tag.objects.count(), Triple.objects.count()) == (2, 1, 2 if retried else 1)


@pytest.mark.grown
@pytest.mark.parametrize("retried", [True, False], ids=["retried", "control"])
def test_two_rejected_answers_to_one_clip_repost_it_once(collection, monkeypatch, retried):
    campaign = launch(collection, "link", listeners_per_clip=2, max_reposts=1, tracks=3)
    campaign.slots.exclude(clip__key="t0-0").delete()
    pair = dealt(campaign, 2)
    for sitter, _ in pair:
        exclude_listener(sitter.assignment.listener, by=None)
    if not retried:
        monkeypatch.setattr(locking, "_CONFLICTS", ())
    met = widen(monkeypatch, answering, "_fill_slot", meet=True)
    together([lambda s=s, n=n, t=t: s.answer(f"tag {n}", turn=t) for n, (s, t) in enumerate(pair)])
    assert len(met) == 2
    assert (Answer.objects.count() == 2) == retried
    assert not retried or slot_states(campaign) == {Slot.State.OPEN: 1, Slot.State.GIVEN_UP: 1}


@pytest.fixture(params=[True, False], ids=["waits", "control"])
def waits(request, monkeypatch):
    if not request.param:
        monkeypatch.setattr(locking, "locked", lambda _: nullcontext())
    return request.param


def read_while_overtaken(campaign, monkeypatch, read, *, waits):
    """What `read` returns while one answer has its ID, and a later one has been committed."""
    (slow, first), (quick, second) = dealt(campaign, 2)
    stored, was_read, deal = threading.Event(), threading.Event(), sittings._deal

    def dawdle(assignment, *, after):
        if after.pk == first:
            stored.set()
            was_read.wait(3 if waits else 30)
        return deal(assignment, after=after)

    def overtake():
        stored.wait()
        quick.answer("piano, rock, sad, slow, violin", turn=second)
        found = read()
        was_read.set()
        return found

    monkeypatch.setattr(sittings, "_deal", dawdle)
    return together([lambda: slow.answer("calm, drone, organ, synth, warm", turn=first), overtake])[
        1
    ]


@pytest.mark.grown
def test_a_script_that_asks_for_newer_answers_misses_none(collection, monkeypatch, waits):
    campaign, api = launch(collection, "link", tracks=8), Caller.with_role(collection, Role.OWNER)
    seen = read_while_overtaken(campaign, monkeypatch, lambda: api.items("answers"), waits=waits)
    seen += api.items(f"answers?after={seen[-1]['id']}")
    assert len(seen) == (2 if waits else 1)


@pytest.mark.grown
def test_an_export_has_every_tag_of_the_answers_within_its_reach(collection, monkeypatch, waits):
    campaign = launch(collection, "link", tracks=8)
    _, rows = read_while_overtaken(
        campaign, monkeypatch, lambda: triple_rows(collection), waits=waits
    )
    assert len(list(rows)) == (10 if waits else 5)


@pytest.mark.grown
@either_task
def test_a_crowd_that_runs_into_the_budget_and_the_last_slots_keeps_every_promise(
    collection, questions
):
    plan = {"answers_per_assignment": 7, "reward": 10, "questions": questions}
    campaign = launch(collection, "link", tracks=16, **plan)
    sitters, sent = [Sitter(join_link(campaign)) for _ in range(8)], {}
    exclude_listener(sitters[0].assignment.listener, by=None)
    Campaign.objects.update(budget=450)

    def work(sitter, seed):
        hand = sitter.deal()
        while hand["turns"]:
            turn = hand["turns"][0]["id"]
            sent[turn] = form_for(campaign, turn % 4, seed + turn)
            hand = sitter.answer(turn=turn, **sent[turn])

    assert together([lambda n=n: work(sitters[n], n) for n in range(8)]) == [None] * 8
    assert (len(sent), broken_promises(campaign.pk, sent)) == (45, [])
    check_promises(campaign)

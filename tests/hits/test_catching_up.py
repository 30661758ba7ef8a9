"""A standing that turns in a listener's request leaves their earlier verdicts to a worker."""

import pytest
from django.utils import timezone

from annotation.models import Answer, Standing
from annotation.rules import Policy
from annotation.screening import catching_up
from annotation.withdrawal import withdraw_listener
from hits.models import Campaign
from hits.payments.appeals import decide_appeal, lodge_appeal
from hits.payments.rules import decide_by_rule
from hits.sync import sync_due_campaigns
from tests.hits.tools import Sitter, join_link, launch, slot_states, sync


@pytest.fixture
def campaign(collection):
    plan = {"listeners_per_clip": 1, "answers_per_assignment": 5, "reward": 10}
    return launch(collection, "link", tracks=5, policy=Policy(min_answers=5), **plan)


@pytest.fixture
def sitter(campaign):
    """The last of five equal answers shows that they repeat themselves, and ends the sitting."""
    sitter = Sitter(join_link(campaign))
    sitter.work(next(sitter.tags))
    assert verdicts() == [True] * 4 + [False]
    return sitter


def verdicts():
    return list(Answer.objects.order_by("pk").values_list("accepted", flat=True))


def test_the_worker_rejects_and_reposts_a_few_at_a_time(campaign, sitter, monkeypatch):
    monkeypatch.setattr(catching_up, "_ANSWERS_AT_ONCE", 2)
    assert catching_up._advance(Standing.objects.get())  # And then it is killed.
    assert verdicts() == [False, False, True, True, False]
    sync(campaign)
    assert (verdicts(), slot_states(campaign)) == ([False] * 5, {"open": 5})
    assert not catching_up.stale_standings().exists()


def test_it_does_so_where_no_round_is_due(sitter):
    Campaign.objects.update(next_sync=None)
    sync_due_campaigns()
    assert verdicts() == [False] * 5


def test_no_rule_pays_by_the_old_verdicts(campaign, sitter):
    decide_by_rule(campaign, timezone.now())
    assert (sitter.assignment.decision, sitter.assignment.held) == ("", "")
    sync(campaign)
    assert sitter.assignment.held == "0 of its 5 answers were accepted."


def test_a_quick_withdrawal_keeps_the_doubt(campaign, sitter):
    withdraw_listener(sitter.assignment.listener)
    sync(campaign)
    assert sitter.assignment.decision == ""
    assert sitter.assignment.held.startswith("0 of its 5 answers were accepted.")


def test_the_receipt_does_not_change_when_the_worker_comes(campaign, sitter):
    def reasons():
        return sitter.client.get(sitter.path).context["reasons"]

    ((_, clips),) = before = reasons()
    assert sitter.page().count(">Rejected</span>") == 5
    sync(campaign)
    assert (clips, reasons()) == ([1, 2, 3, 4, 5], before)


def test_an_early_appeal_is_against_all_that_the_receipt_shows(campaign, sitter):
    appeal = lodge_appeal(sitter.assignment, "I listened to each of them.")
    assert len(appeal.grounds) == 5
    decide_appeal(appeal, upheld=True, by=None)
    sync(campaign)
    assert (verdicts(), slot_states(campaign)) == ([True] * 5, {"filled": 5})

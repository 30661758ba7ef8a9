"""The promises on money and access, whatever people do; and proof that they are really checked."""

from functools import partial

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import RULE_MARKER, run_state_machine_as_test

from annotation.audit import record_decision
from benchmarks._forms import EVERY_KIND
from tests.hits.workflows.crowds import CROWDS
from tests.hits.workflows.machine import CampaignMachine

pytestmark = [pytest.mark.usefixtures("ready"), pytest.mark.timeout(900)]


def run(marketplace, examples, kind=CampaignMachine, steps=20, questions=None, start=0):
    chosen = settings(
        max_examples=examples,
        stateful_step_count=steps,
        phases=[Phase.generate],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    machine = seed(start)(partial(kind, marketplace, questions))
    run_state_machine_as_test(machine, settings=chosen)


@pytest.mark.embedded
@pytest.mark.parametrize("marketplace", CROWDS)
def test_the_promises_hold(marketplace, request):
    run(marketplace, request.config.option.workflows)


@pytest.mark.grown
@pytest.mark.parametrize("marketplace", CROWDS)
def test_the_promises_hold_with_every_kind_of_question(marketplace, request):
    # With another seed, so that the two tasks meet different sequences.
    run(marketplace, request.config.option.workflows, questions=EVERY_KIND, start=1)


def quote_the_message(assignment, action, by):
    record_decision(assignment.campaign.collection, action, assignment.message, by=by)


def narrowed(acts):
    """The machine with fewer acts to choose from, so that it comes upon a fault in seconds."""
    rules = {name for name, act in vars(CampaignMachine).items() if hasattr(act, RULE_MARKER)}
    return type("Narrowed", (CampaignMachine,), dict.fromkeys(rules - {"launch", "work", *acts}))


_FAULTS = {
    "for junk": (
        "panel",
        "hits.payments.withdrawal.hold_for_withdrawal",
        None,
        ["withdraw", "pay"],
    ),
    "withdrew was let in": (
        "link",
        "hits.work.assignments.withdrew_before",
        None,
        ["withdraw", "pay"],
    ),
    "audit/ shows a secret": (
        "mturk",
        "hits.payments.decisions._record",
        quote_the_message,
        ["decide"],
    ),
    "is an owner's": (
        "link",
        "hits.receivers.hold_for_new_rules",
        None,
        ["change_policy", "abandon"],
    ),
}
# Seeds from which the search is short. It has room to be ten times as long.
_STARTS = {"for junk": 4, "is an owner's": 6}


@pytest.mark.embedded
@pytest.mark.parametrize("finding", _FAULTS)
def test_it_finds_a_fault_when_its_fix_is_taken_out(monkeypatch, finding):
    marketplace, fix, without, acts = _FAULTS[finding]
    monkeypatch.setattr(fix, without or (lambda *_: None))
    with pytest.raises(AssertionError, match=finding):
        run(marketplace, 40, narrowed(acts), steps=8, start=_STARTS.get(finding, 1))

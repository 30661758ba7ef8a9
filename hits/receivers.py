"""How campaigns follow what happens to answers and listeners."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from annotation.locking import locked
from annotation.models import Collection, Listener, RuleSet
from annotation.signals import (
    listener_withdrawing,
    rules_changed,
    screening_previewed,
    verdicts_changed,
)
from hits.marketplace import marketplace_of
from hits.models import Assignment, Turn
from hits.money import show_sum
from hits.payments.decisions import cost_of_approving, obstacle
from hits.payments.rules import follow_verdict, held_by_new_rules, hold_for_new_rules
from hits.payments.withdrawal import forget_listener
from hits.work.slots import balance_clip
from jobs.chunking import chunks

_CHUNK = 500


@receiver(verdicts_changed)
def _follow_verdicts(*, collection: Collection, answer_ids: list[int], **kwargs: Any) -> None:
    with locked(collection.pk):
        for turn in _turns(answer_ids):
            balance_clip(turn.campaign, turn.clip_id)
            if turn.assignment.decision == Assignment.Decision.REJECT:
                follow_verdict(turn.assignment)


@receiver(rules_changed)
def _follow_rules(*, rule_set: RuleSet, listeners: QuerySet[Listener], **kwargs: Any) -> None:
    hold_for_new_rules(rule_set, listeners)


@receiver(screening_previewed)
def _preview_pay(
    *, changed: list[tuple[RuleSet, QuerySet[Listener]]], turned: dict[int, bool], **kwargs: Any
) -> list[str]:
    held = [each for change in changed for each in held_by_new_rules(*change)]
    paid, again = {}, []
    for turn in _turns(list(turned)):
        assignment, accepted = turn.assignment, turned[turn.answer_id or 0]
        if accepted and assignment.decision == Assignment.Decision.REJECT:
            held += [] if assignment.by_person or obstacle(assignment) else [assignment]
        elif not accepted and assignment.decision == Assignment.Decision.APPROVE:
            paid[turn] = turn.campaign.reward
        if not accepted and turn.campaign.live:
            again.append(turn)
    sentences: dict[str, dict[Any, int]] = {
        "Assignments whose pay then waits for an owner": {a: cost_of_approving(a) for a in held},
        "Newly rejected answers whose pay was approved, and stays so": paid,
        "Answers that are asked for again, within the budget": {t: _price(t) for t in again},
    }
    return [
        f"{subject}: {len(cents):,}, for {total}."
        for subject, cents in sentences.items()
        if (total := show_sum((row.campaign.currency, each) for row, each in cents.items()))
    ]


@receiver(listener_withdrawing)
def _forget(*, listener: Listener, **kwargs: Any) -> None:
    forget_listener(listener)


def _turns(answer_ids: list[int]) -> Iterator[Turn]:
    for ids in chunks(answer_ids, _CHUNK):
        yield from Turn.objects.filter(answer__in=ids).select_related("campaign", "assignment")


def _price(turn: Turn) -> int:
    cents, answers = marketplace_of(turn.campaign).price
    return -(-cents // answers)

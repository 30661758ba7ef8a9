"""An assignment's life as the marketplace confirms it, and the money that moves at each step.

Every function reads the row again under the lock and does nothing the second time, so a
confirmation that arrives twice is booked once.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TypeVar

from django.utils import timezone

from annotation.collections import identify_listener
from annotation.locking import in_parallel, locked
from annotation.statements import reread, write
from hits.ledger import OverBudgetError, book
from hits.marketplace import NotAdmittedError, marketplace_of
from hits.models import Assignment, Campaign, Slot
from hits.wording import sentence
from hits.work import leases
from hits.work.payees import withdrew_before
from hits.work.pricing import needs_a_listener

_Result = TypeVar("_Result")
_State = Assignment.State
_Decision = Assignment.Decision
_FULL = sentence("This study has all the listeners that it needs for now. Thank you for coming.")
_CAME_BACK = "This ID did paid work in this campaign before, and then withdrew."
PAID_BY_BONUS = "It timed out or was returned, and was given a bonus for its work."
WITHDREW = sentence("You took part in this study and withdrew, so you cannot take part again.")


def digest(remote_id: str) -> str:
    return hashlib.sha256(remote_id.encode()).hexdigest()


@contextmanager
def locked_assignment(assignment: Assignment) -> Iterator[None]:
    """Lock, bring the assignment and its campaign up to date, and save it afterwards."""
    with locked(assignment.campaign.collection_id), _fresh(assignment):
        yield


def in_sitting(assignment: Assignment, work: Callable[[], _Result]) -> _Result:
    """As `locked_assignment`, but in parallel with other listeners, so `work` may run again."""

    def step() -> _Result:
        with _fresh(assignment):
            return work()

    return in_parallel(assignment.campaign.collection_id, assignment.listener_id, step)


@contextmanager
def _fresh(assignment: Assignment) -> Iterator[None]:
    campaign = assignment.campaign
    (campaign.state,) = reread(assignment, also=("campaign__state",))
    assignment.campaign = campaign
    yield
    write(assignment)


def open_assignment(
    campaign: Campaign, *, source: str, external_id: str, remote_id: str = ""
) -> Assignment:
    """This listener's assignment under this marketplace ID, created on first sight."""
    with locked(campaign.collection_id):
        listener = identify_listener(campaign.collection, source=source, external_id=external_id)
        held = _CAME_BACK if withdrew_before(campaign, external_id) else ""
        return campaign.assignments.get_or_create(
            listener=listener,
            remote_digest=digest(remote_id),
            defaults={"remote_id": remote_id, "held": held},
        )[0]


def admit_listener(campaign: Campaign, *, source: str, external_id: str) -> Assignment:
    """Resume a listener's sitting, or begin one if there is work and money for it."""
    with locked(campaign.collection_id):
        campaign.refresh_from_db()
        known = campaign.assignments.filter(
            listener__identity__source=source, listener__identity__external_id=external_id
        ).last()
        if known:
            return known
        if withdrew_before(campaign, external_id):
            raise NotAdmittedError(WITHDREW)
        if campaign.state != Campaign.State.RUNNING:
            raise NotAdmittedError(
                sentence("This study is not taking new listeners at the moment.")
            )
        if not _has_work_for_a_newcomer(campaign):
            raise NotAdmittedError(_FULL)
        assignment = open_assignment(campaign, source=source, external_id=external_id)
        _reserve_sitting(assignment)
        assignment.save()
        return assignment


def resume_assignment(assignment: Assignment) -> None:
    """Take up again a sitting that we, not a marketplace, had given up on."""
    with locked_assignment(assignment):
        running = assignment.campaign.state == Campaign.State.RUNNING
        ours = marketplace_of(assignment.campaign).pays_by_sheet
        if assignment.state == _State.ABANDONED and running and ours and not assignment.decision:
            _reserve_sitting(assignment)
            assignment.state, assignment.last_seen = _State.WORKING, timezone.now()


def mark_submitted(
    assignment: Assignment,
    *,
    place: int = 0,
    deadline: datetime | None = None,
    fact: bool = True,
) -> None:
    """The work is handed in, and its pay is now owed.

    `place` is the cents that were reserved for its place on the marketplace before anyone took it.
    """
    with locked_assignment(assignment):
        if assignment.state not in (_State.WORKING, _State.ABANDONED):
            return
        leases.end_leases(assignment)
        marketplace = marketplace_of(assignment.campaign)
        owed = 0
        if not marketplace.pays_by_answer:  # There, each answer was owed as it came.
            assignment.reward = marketplace.reward
            assignment.fee = marketplace.fee(assignment.reward)
            owed = assignment.reward + assignment.fee
        _book(assignment, "Submitted", reserved=-place - assignment.reserved, owed=owed, fact=fact)
        assignment.state, assignment.reserved, assignment.deadline = _State.SUBMITTED, 0, deadline
        assignment.finished = assignment.finished or timezone.now()


def mark_approved(assignment: Assignment) -> None:
    """The marketplace has paid, at our word or by itself. That is final."""
    with locked_assignment(assignment):
        if assignment.state not in (_State.SUBMITTED, _State.REJECTED):
            return
        owed = -(assignment.reward + assignment.fee) if is_owed(assignment) else 0
        _book(assignment, "Approved", owed=owed, paid=assignment.reward, fees=assignment.fee)
        twice = assignment.held == PAID_BY_BONUS and assignment.decision != _Decision.APPROVE
        assignment.state, assignment.decision = _State.APPROVED, _Decision.APPROVE
        _clear_intent(assignment)
        if twice:
            assignment.error = "The marketplace approved this work, which has a bonus for it too."


def mark_rejected(assignment: Assignment) -> None:
    """The marketplace has refused pay, which frees the money."""
    with locked_assignment(assignment):
        if assignment.state != _State.SUBMITTED:
            return
        assignment.state = _State.REJECTED
        if assignment.decision == _Decision.APPROVE and assignment.unsent and assignment.message:
            return  # We changed our mind while the rejection was on its way: it is still owed.
        if assignment.decision != _Decision.REJECT:  # Someone did it on the marketplace's site.
            assignment.decision, assignment.by_person = _Decision.REJECT, True
        _book(assignment, "Rejected", owed=-(assignment.reward + assignment.fee))
        # The answer may have been accepted while a rule's refusal was on its way.
        overturned = assignment.needs_review and not assignment.by_person
        _clear_intent(assignment)
        assignment.needs_review = overturned


def mark_abandoned(assignment: Assignment) -> None:
    """It was returned or timed out. Its answers stay, and show as unpaid work."""
    with locked_assignment(assignment):
        if assignment.state not in (_State.WORKING, _State.SUBMITTED):
            return
        leases.end_leases(assignment)
        owed = -(assignment.reward + assignment.fee)
        _book(assignment, "Abandoned", reserved=-assignment.reserved, owed=owed)
        assignment.state = _State.ABANDONED
        assignment.reserved = assignment.reward = assignment.fee = 0
        if assignment.decision == _Decision.APPROVE:  # It was never carried out.
            assignment.decision, assignment.by_person = "", False
        _clear_intent(assignment)


def mark_sent(assignment: Assignment) -> None:
    """The decision has gone where it must, and what follows is up to someone else."""
    sent = assignment.decision
    with locked_assignment(assignment):
        if assignment.decision == sent:
            _clear_intent(assignment)


def is_owed(assignment: Assignment) -> bool:
    """Whether the ledger holds the assignment's reward as owed."""
    if assignment.state == _State.REJECTED:
        return assignment.decision == _Decision.APPROVE
    return assignment.state in (_State.WORKING, _State.SUBMITTED) and assignment.reward > 0


def _has_work_for_a_newcomer(campaign: Campaign) -> bool:
    if campaign.reward and not marketplace_of(campaign).pays_by_answer:
        return needs_a_listener(campaign)  # A short sitting would cost as much as a full one.
    return campaign.slots.filter(state=Slot.State.OPEN).exists()


def _reserve_sitting(assignment: Assignment) -> None:
    marketplace = marketplace_of(assignment.campaign)
    cost, _ = marketplace.price
    if marketplace.pays_by_answer:  # There, each lease reserves its own.
        if cost > assignment.campaign.uncommitted:
            raise NotAdmittedError(_FULL)
        return
    try:
        _book(assignment, "Sitting begun", reserved=cost, fact=False)
    except OverBudgetError:
        raise NotAdmittedError(_FULL) from None
    assignment.reserved = cost


def _book(assignment: Assignment, reason: str, *, fact: bool = True, **moves: int) -> None:
    book(assignment.campaign, reason, assignment=assignment, fact=fact, **moves)


def _clear_intent(assignment: Assignment) -> None:
    assignment.unsent = assignment.needs_review = False
    assignment.error, assignment.failures, assignment.retry_at = "", 0, None

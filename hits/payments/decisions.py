"""An owner's decisions on pay. A decision is stored here, and a worker sends it."""

from collections.abc import Iterable

from annotation.audit import record_decision
from annotation.locking import locked
from annotation.models import Answer, User
from annotation.screening import findings_of
from hits.addresses import addresses
from hits.ledger import book
from hits.marketplace import marketplace_of
from hits.models import Assignment
from hits.money import show
from hits.schedule import request_sync
from hits.wording import sentence
from hits.work.assignments import locked_assignment, mark_submitted
from jobs.errors import InputError

__all__ = ["decide_assignment", "dismiss_problem", "draft_message"]

_State = Assignment.State
_Decision = Assignment.Decision
_ACTIONS = {"approve": "approved pay", "reject": "refused pay", "return": "asked for a return"}


def decide_assignment(
    assignment: Assignment,
    decision: str,
    *,
    message: str = "",
    by: User | None,
    seen: str | None = None,
) -> None:
    """A person's decision on pay: `approve`, `reject` or `return`. No rule changes it.

    `seen` is the decision that stood when they looked, and is empty if there was none.
    """
    campaign = assignment.campaign
    marketplace = marketplace_of(campaign)
    message, lengths = message.strip(), marketplace.message_lengths
    if decision not in marketplace.decisions:
        raise InputError(f"{marketplace.label} has no “{decision}”.")
    if decision != _Decision.APPROVE and len(message) not in lengths:
        raise InputError(
            f"The message must have {lengths.start} to {lengths.stop - 1:,} characters; "
            f"this one has {len(message):,}."
        )
    with locked_assignment(assignment):
        if seen is not None and assignment.decision not in (seen, decision):
            raise InputError(
                f"The pay of {assignment} has been decided since you opened that page."
            )
        approving = decision == _Decision.APPROVE
        if approving and assignment.decision == _Decision.APPROVE:
            assignment.by_person, assignment.needs_review = True, False
            return
        if reason := obstacle(assignment, approving=approving):
            raise InputError(reason)
        if assignment.state == _State.ABANDONED:
            mark_submitted(assignment, fact=False)
        intend(assignment, decision, message)
        assignment.by_person = True
        _record(assignment, _ACTIONS[decision], by)
        request_sync(campaign)


def approve_all(assignments: Iterable[Assignment], *, by: User | None) -> int:
    """Approve those that still wait for an owner, all or none, and say how many they were."""
    if not (assignments := list(assignments)):
        return 0
    with locked(assignments[0].campaign.collection_id):
        waiting = Assignment.objects.filter(pk__in=[a.pk for a in assignments], needs_review=True)
        approved = list(waiting.select_related("campaign__collection"))
        for assignment in approved:
            decide_assignment(assignment, _Decision.APPROVE, by=by)
        return len(approved)


def dismiss_problem(assignment: Assignment, *, by: User | None) -> None:
    """Leave settled pay as it is, and take the assignment off the list of those that wait."""
    with locked_assignment(assignment):
        if not (assignment.needs_review or assignment.error):
            return
        if not can_dismiss(assignment):
            raise InputError(f"The pay of {assignment} is not settled. Approve it or refuse it.")
        assignment.needs_review, assignment.error = False, ""
        assignment.by_person |= assignment.decision == _Decision.REJECT
        _record(assignment, "left pay as it was", by)
        request_sync(assignment.campaign)


def can_dismiss(assignment: Assignment) -> bool:
    if assignment.needs_review:
        return assignment.state != _State.SUBMITTED or assignment.decision == _Decision.REJECT
    return bool(assignment.error) and not assignment.unsent


def cost_of_approving(assignment: Assignment) -> int:
    """Cents, with fees."""
    marketplace = marketplace_of(assignment.campaign)
    if assignment.state == _State.ABANDONED and not marketplace.pays_by_answer:
        return marketplace.price[0]
    return assignment.reward + assignment.fee


def obstacle(assignment: Assignment, *, approving: bool = True) -> str:
    """Why its pay cannot be approved, or refused, now. Empty if it can."""
    by_sheet = marketplace_of(assignment.campaign).pays_by_sheet
    if assignment.state == _State.APPROVED or assignment.sheet_id:
        return f"{assignment} has been paid or is on a payout sheet, and that is final."
    whom = assignment.payee if by_sheet else assignment.remote_id
    if approving and assignment.listener.withdrawn and not whom:
        return "This listener has withdrawn, so we no longer know whom to pay."
    if assignment.state == _State.WORKING or (
        assignment.state == _State.ABANDONED and not (approving and by_sheet)
    ):
        return f"{assignment} has not been submitted."
    if not approving and assignment.state == _State.REJECTED:
        return f"{assignment} has been rejected already."
    if not approving and assignment.decision == _Decision.APPROVE and assignment.unsent:
        return f"The approval of {assignment} is on its way, and cannot be called back."
    if assignment.hit and assignment.hit.deleted:
        return f"The HIT of {assignment} was deleted at the close, so MTurk cannot pay it."
    return ""


def intend(assignment: Assignment, decision: str, message: str) -> None:
    """Store a decision for a worker to send. The caller saves the assignment."""
    if assignment.state == _State.REJECTED and assignment.decision != _Decision.APPROVE:
        owed = assignment.reward + assignment.fee
        book(assignment.campaign, "Rejection overturned", assignment=assignment, owed=owed)
    assignment.decision, assignment.message = decision, message or assignment.message
    assignment.unsent, assignment.needs_review = True, False
    assignment.error, assignment.retry_at = "", None


def draft_message(assignment: Assignment) -> str:
    """Why the work was not accepted, in words for the listener, with the way to appeal."""
    answers = Answer.objects.filter(turn__assignment=assignment).prefetch_related(
        "listener__standings"
    )
    wording, policy = assignment.campaign.wording, assignment.campaign.rule_set.policy
    findings = [finding for answer in answers for finding in findings_of(answer)]
    rejecting = [finding for finding in findings if policy.rejects([finding])]
    reasons = {finding.rule: wording.reason(finding) for finding in rejecting or findings}
    opening = wording.say(
        sentence("Thank you for your time. Your answers did not follow the task's instructions.")
    )
    closing = appeal_sentence(assignment)
    room = marketplace_of(assignment.campaign).message_lengths.stop - len(opening + closing) - 3
    return " ".join(filter(None, [opening, " ".join(reasons.values())[:room], closing]))


def appeal_sentence(assignment: Assignment) -> str:
    return assignment.campaign.wording.say(
        sentence("If we got this wrong, appeal at {address}"),
        address=addresses().site + assignment.sitting_path,
    )


def _record(assignment: Assignment, action: str, by: User | None) -> None:
    campaign = assignment.campaign
    text = f"{assignment}: {show(cost_of_approving(assignment), campaign.currency)}."
    record_decision(campaign.collection, action, text, by=by, listener=assignment.listener)

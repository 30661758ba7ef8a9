"""Prolific's submissions as our assignments: admitting, following and deciding them."""

import re
from datetime import datetime, timedelta

from django.http import QueryDict
from django.utils import timezone

from annotation.locking import locked
from hits.marketplace import NotAdmittedError, marketplace_of
from hits.marketplaces.prolific._connection import client_for, remember, source_of, tell_once
from hits.marketplaces.prolific._places import free_places, reserve_places
from hits.marketplaces.prolific.client import ProlificClient, ProlificRefusal, Submission
from hits.models import Assignment, Campaign
from hits.wording import sentence
from hits.work import assignments

_State = Assignment.State
_Decision = Assignment.Decision

# Any other status, such as PROCESSING, leaves the assignment as it is until the next round.
STATES = {
    "RESERVED": _State.WORKING,
    "ACTIVE": _State.WORKING,
    "AWAITING REVIEW": _State.SUBMITTED,
    "APPROVED": _State.APPROVED,
    "PARTIALLY APPROVED": _State.APPROVED,
    "REJECTED": _State.REJECTED,
    "RETURNED": _State.ABANDONED,
    "TIMED-OUT": _State.ABANDONED,
    "SCREENED OUT": _State.ABANDONED,
}
_HOLDING = (_State.WORKING, _State.SUBMITTED, _State.APPROVED)
_AUTO_APPROVAL = timedelta(days=21)
_TIME_TO_RETURN = timedelta(days=7)
_NOT_FOUND = sentence(
    "Prolific has no submission for this link, so please open the study from Prolific's own page. "
    "A researcher's preview has none: use “Try the task” in Earmark."
)


def admit(campaign: Campaign, parameters: QueryDict) -> Assignment:
    """The link is not signed, so only Prolific can say that its IDs belong together."""
    participant, submission_id = (parameters.get(n, "") for n in ("PROLIFIC_PID", "SESSION_ID"))
    if not all(re.fullmatch(r"[0-9A-Za-z]{1,64}", each) for each in (participant, submission_id)):
        raise NotAdmittedError(_NOT_FOUND)
    known = campaign.assignments.filter(remote_digest=assignments.digest(submission_id))
    if resumed := known.filter(listener__identity__external_id=participant).first():
        if _may_resume(resumed):
            _resume_timed_out(resumed, client_for(campaign).get_submission(submission_id))
        return resumed
    try:
        submission = client_for(campaign).get_submission(submission_id)
    except ProlificRefusal as refusal:
        if refusal.status in (400, 403, 404):
            raise NotAdmittedError(_NOT_FOUND) from refusal
        raise
    if (submission.participant, submission.study_id) != (participant, campaign.remote.get("study")):
        raise NotAdmittedError(_NOT_FOUND)
    if STATES.get(submission.status) != _State.WORKING and not known.exists():
        over = sentence("Prolific says that this submission is {status}.")
        raise NotAdmittedError(campaign.wording.say(over, status=submission.status.lower()))
    return _assignment_of(campaign, submission)


def read_submissions(client: ProlificClient, campaign: Campaign) -> list[Submission]:
    submissions = client.list_submissions(campaign.remote["study"])
    gone = (_State.ABANDONED, _State.REJECTED)
    remember(campaign, vacated=sum(STATES.get(each.status) in gone for each in submissions))
    return submissions


def places_taken(submissions: list[Submission]) -> int:
    return sum(STATES.get(each.status) in _HOLDING for each in submissions)


def states_of(
    campaign: Campaign, submissions: list[Submission]
) -> dict[Submission, Assignment.State | None]:
    """What each submission's assignment should be.

    A time-out is not final. Whoever is still at work here goes on, while a place is left for them.
    """
    states = {each: STATES.get(each.status) for each in submissions}
    at_work = campaign.assignments.filter(
        state=_State.WORKING, finished=None, last_seen__gt=timezone.now() - campaign.lease
    )
    digests = set(at_work.values_list("remote_digest", flat=True))
    timed_out = (each for each in submissions if each.status == "TIMED-OUT")
    slow = [each for each in timed_out if assignments.digest(each.id) in digests]
    left = max(0, campaign.remote["places"] - places_taken(submissions))
    return states | dict.fromkeys(slow[:left], _State.WORKING)


def follow(
    campaign: Campaign, states: dict[Submission, Assignment.State | None], now: datetime
) -> None:
    """Record whatever has happened on Prolific since the last round."""
    ours = dict(campaign.assignments.values_list("remote_digest", "state"))
    # Those who left come first, so that no place is reserved both for them and for a successor.
    for submission, state in sorted(states.items(), key=lambda item: item[1] in _HOLDING):
        # Of someone who came and went between two rounds, nothing is worth keeping.
        if state and state != ours.get(assignments.digest(submission.id), _State.ABANDONED):
            _adopt(_assignment_of(campaign, submission), submission, now)
        asked = submission.return_requested
        if state == _State.SUBMITTED and asked and now - asked > _TIME_TO_RETURN:
            # Left alone it would be approved, so the requester must look again.
            campaign.assignments.filter(
                remote_id=submission.id, decision=_Decision.RETURN, unsent=False
            ).update(needs_review=True)


def send_decision(client: ProlificClient, assignment: Assignment) -> None:
    """Read first: an earlier attempt, the participant or the clock may have settled it."""
    submission = client.get_submission(assignment.remote_id)
    decision = assignment.decision
    if decision == _Decision.APPROVE and submission.status == "REJECTED":
        submission = client.unreject(submission.id)
    if submission.status == "AWAITING REVIEW":
        if decision == _Decision.APPROVE:
            submission = client.approve(submission.id)
        elif decision == _Decision.REJECT:
            category = "LOW_EFFORT" if assignment.done else "NO_DATA"
            submission = client.reject(submission.id, message=assignment.message, category=category)
        else:
            _ask_for_return(client, assignment, submission)
    elif assignment.state == _State.REJECTED and STATES.get(submission.status) == _State.ABANDONED:
        raise ProlificRefusal("It has been returned, so only a bonus can pay for it.", status=409)
    _adopt(assignment, submission, client.now())


def _ask_for_return(client: ProlificClient, assignment: Assignment, submission: Submission) -> None:
    """Prolific sets a short phrase in words of its own, so ours go in a message beside it."""
    if not submission.return_requested:
        reason = "Did not follow the instructions." if assignment.done else "Gave no answers."
        client.request_return(submission.id, [reason])
    message, key = assignment.message, assignment.token + assignment.message
    tell_once(client, assignment.campaign, submission.participant, message, key=key)
    assignments.mark_sent(assignment)


def _may_resume(assignment: Assignment) -> bool:
    """Whether a sitting was left unfinished and unpaid, and nobody has taken its place."""
    campaign = assignment.campaign
    left = assignment.state == _State.ABANDONED and not assignment.finished
    return left and campaign.live and not assignment.bonuses.exists() and free_places(campaign) > 0


def _resume_timed_out(assignment: Assignment, submission: Submission) -> None:
    with assignments.locked_assignment(assignment):
        if submission.status == "TIMED-OUT" and _may_resume(assignment):
            assignment.state, assignment.last_seen = _State.WORKING, timezone.now()


def _assignment_of(campaign: Campaign, submission: Submission) -> Assignment:
    with locked(campaign.collection_id):
        # By digest, so that a listener who has withdrawn is not made anew.
        known = campaign.assignments.filter(remote_digest=assignments.digest(submission.id)).first()
        return known or assignments.open_assignment(
            campaign,
            source=source_of(campaign),
            external_id=submission.participant,
            remote_id=submission.id,
        )


def _adopt(assignment: Assignment, submission: Submission, now: datetime) -> None:
    """One transaction moves the assignment and the reserve, so freed money is never spent twice."""
    state = STATES.get(submission.status)
    with assignments.locked_assignment(assignment):
        if state == _State.ABANDONED:
            assignments.mark_abandoned(assignment)
        elif state in (_State.SUBMITTED, _State.APPROVED, _State.REJECTED):
            if assignment.state in (_State.WORKING, _State.ABANDONED):
                _take_submitted(assignment, submission, now)
            if state == _State.APPROVED:
                assignments.mark_approved(assignment)
            elif state == _State.REJECTED:
                assignments.mark_rejected(assignment)
        reserve_places(assignment.campaign)


def _take_submitted(assignment: Assignment, submission: Submission, now: datetime) -> None:
    campaign, finished_here = assignment.campaign, bool(assignment.finished)
    campaign.refresh_from_db(fields=["reserved"])
    assignments.mark_submitted(
        assignment,
        place=min(campaign.reserved, marketplace_of(campaign).price[0]),
        deadline=(submission.completed_at or now) + _AUTO_APPROVAL,
    )
    with assignments.locked_assignment(assignment):
        # A withdrawal may have erased it, but now there is pay to settle.
        assignment.remote_id = submission.id
        if not finished_here:
            # Anyone can submit on Prolific at any time, with any code. No rule should pay for that.
            assignment.by_person = assignment.needs_review = True
            code = "with" if submission.code == campaign.remote["code"] else "without"
            assignment.error = (
                f"It was submitted on Prolific after {assignment.done} of "
                f"{campaign.answers_per_assignment} clips, {code} the completion code."
            )

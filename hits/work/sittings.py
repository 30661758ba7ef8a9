"""A sitting: one listener, clip after clip."""

from enum import StrEnum

from django.db.models import QuerySet
from django.utils import timezone

from annotation.audit import record_decision
from annotation.locking import locked, require_lock
from annotation.models import User
from annotation.questions import Fault
from annotation.statements import prepared
from hits.ledger import OverBudgetError, book
from hits.marketplace import marketplace_of
from hits.models import Assignment, Campaign, HitDraft, Turn
from hits.models.campaigns import new_token
from hits.schedule import request_sync
from hits.wording import sentence
from hits.work import leases
from hits.work.answering import Reply, is_stored, replace_answer, scene_for, store_answer, timed
from hits.work.assignments import digest, in_sitting, locked_assignment
from hits.work.consent import current_consent
from hits.work.headphones import MAX_ATTEMPTS, passes
from hits.work.payees import payee_hash
from hits.work.practice import practice_clips
from hits.work.slots import balance_clip
from jobs.errors import InputError

_IN_HAND = 2  # The clip on the page, and the next one, which the browser preloads.
_MAX_UNPLAYABLE = 10  # Beyond this the fault is the browser's, and clips should not take the blame.
_LARGEST_ID = 2**63 - 1
_LONGEST_STEP = 300  # Seconds of one page that count as work. Beyond them the listener was away.
_PENDING = (Turn.State.LEASED, Turn.State.EXPIRED)
_CARRIED = (
    *("campaign", "listener", "token", "remote_digest", "consent", "consented"),
    *("background", "contact", "contact_hash", "check_attempts", "check_passed", "practised"),
)


class Step(StrEnum):
    CONSENT = "consent"
    CHECK = "check"
    PRACTICE = "practice"
    TASK = "task"
    RECEIPT = "receipt"


class Stored(StrEnum):
    """What became of something that a listener sent."""

    NOW = "now"
    BEFORE = "before"  # The same was stored already.
    REPLACED = "replaced"  # It takes the place of an earlier version.
    NOT = "not"  # An earlier version stands.


class IncompleteError(InputError):
    def __init__(self, faults: dict[str, list[Fault]]) -> None:
        super().__init__(" ".join(str(fault) for each in faults.values() for fault in each))
        self.faults = faults


def step_of(assignment: Assignment) -> Step:
    campaign = assignment.campaign
    if assignment.finished or assignment.state != Assignment.State.WORKING:
        return Step.RECEIPT
    if assignment.consent_id != current_consent(campaign).pk:
        return Step.CONSENT
    if campaign.require_headphones and not assignment.check_passed:
        return Step.CHECK
    begun = assignment.done or assignment.done_before
    if not begun and assignment.practised < len(practice_clips(campaign)):
        return Step.PRACTICE
    return Step.TASK


def give_consent(
    assignment: Assignment, *, version: int, background: dict[str, str], contact: str
) -> None:
    with locked_assignment(assignment):
        consent = current_consent(assignment.campaign)
        if consent.version != version:
            raise InputError(
                sentence("This text changed while you were reading it. Please read it again.")
            )
        if step_of(assignment) == Step.CONSENT:
            _count_preamble(assignment)
            assignment.consent, assignment.consented = consent, assignment.last_seen
            assignment.background = background or assignment.background
            if contact:
                assignment.contact = contact
                assignment.contact_hash = payee_hash(assignment.campaign, contact)


def take_headphone_check(assignment: Assignment, *, attempt: int, choices: list[str]) -> None:
    with locked_assignment(assignment):
        current = attempt == assignment.check_attempts
        if current and checks_left(assignment) and not assignment.check_passed:
            assignment.check_passed = passes(assignment.token, attempt, choices)
            assignment.check_attempts += 1
            _count_preamble(assignment)


def checks_left(assignment: Assignment) -> int:
    return MAX_ATTEMPTS + assignment.extra_checks - assignment.check_attempts


def can_grant_check(assignment: Assignment) -> bool:
    """Whether the listener has failed every headphone check, and could still take part."""
    failed = not (checks_left(assignment) or assignment.check_passed)
    return failed and assignment.campaign.live and not assignment.listener.withdrawn


def grant_check(assignment: Assignment, *, by: User | None) -> None:
    """Let a listener try the headphone check once more."""
    with locked_assignment(assignment):
        if not can_grant_check(assignment):
            raise InputError("This listener is not waiting for another headphone check.")
        assignment.extra_checks += 1
        collection, listener = assignment.campaign.collection, assignment.listener
        record_decision(
            collection, "granted headphone check", f"{assignment}.", by=by, listener=listener
        )


def finish_practice(assignment: Assignment, number: int) -> None:
    """Go on from the practice clip of this number, counted from 0."""
    with locked_assignment(assignment):
        if number == assignment.practised and step_of(assignment) == Step.PRACTICE:
            assignment.practised += 1
            _count_preamble(assignment)


def deal(assignment: Assignment) -> list[Turn]:
    """The listener's present clip and the next. Asking again, from any tab, gives the same ones.

    A sitting that is paid as a whole finishes when there is nothing to deal.
    """
    return in_sitting(assignment, lambda: _deal(assignment))


def answer_turn(
    assignment: Assignment, turn_id: int, reply: Reply, *, outcome: str = Turn.State.ANSWERED
) -> tuple[Stored, list[Turn]]:
    """Store an answer, or a report that the clip has no music or does not play, and deal again.

    A second delivery changes nothing, and a later version replaces the first. An answer after its
    lease ran out is still kept.
    """
    if assignment.done_before + assignment.done + 1 >= assignment.campaign.answers_per_assignment:
        with locked_assignment(assignment):  # The end of a sitting would ask for that anyway.
            return _answer(assignment, turn_id, reply, outcome)
    return in_sitting(assignment, lambda: _answer(assignment, turn_id, reply, outcome))


def keep_draft(assignment: Assignment, turn_id: int, draft: str) -> None:
    """Keep what has been entered for a clip, so that any browser can go on with it."""
    if 0 < turn_id <= _LARGEST_ID:
        turn = assignment.turns.filter(pk=turn_id, state__in=_PENDING, listener__withdrawn=False)
        turn.update(draft=draft)


def forget_drafts(campaign: Campaign) -> None:
    """Erase what can no longer be sent."""
    ended = timezone.now() - campaign.lease
    if not marketplace_of(campaign).has_sittings:
        HitDraft.objects.filter(hit__campaign=campaign, updated__lt=ended).delete()
    if campaign.state == Campaign.State.CLOSED:
        HitDraft.objects.filter(hit__campaign=campaign).delete()
        campaign.turns.filter(state__in=_PENDING).exclude(draft="").update(draft="")


def finish_sitting(assignment: Assignment) -> None:
    with locked_assignment(assignment):
        _finish(assignment)


def is_pending(assignment: Assignment, turn_id: int) -> bool:
    """Whether the listener was given this turn, and has not answered it."""
    unanswered = assignment.turns.filter(state__in=_PENDING)
    return turn_id in unanswered.values_list("pk", flat=True)


def can_carry_on(assignment: Assignment) -> bool:
    """Whether a listener who is paid by the answer may add to a sitting that was handed in."""
    campaign = assignment.campaign
    return (
        assignment.finished is not None
        and campaign.live
        and marketplace_of(campaign).pays_by_answer
        and assignment.remote_digest == digest("")
        and assignment.done_before + assignment.done < campaign.answers_per_assignment
        and not assignment.listener.withdrawn
    )


def carry_on(assignment: Assignment) -> Assignment:
    """The sitting that now has this one's address: a new one, if this one was handed in.

    Pay that may be on a sheet never changes, so later answers are a sitting of their own.
    """
    with locked(assignment.campaign.collection_id):
        old = Assignment.objects.select_related("campaign__collection").get(token=assignment.token)
        if not can_carry_on(old):
            return old
        new = Assignment(
            **{name: getattr(old, name) for name in _CARRIED},
            done_before=old.done_before + old.done,
        )
        if old.held and old.decision != Assignment.Decision.APPROVE:
            new.held = "It carries on a sitting whose pay was not approved."
        old.token = new_token()
        old.remote_digest = digest(old.token)
        old.save(update_fields=["token", "remote_digest"])
        new.save()
        old.turns.filter(state=Turn.State.EXPIRED).update(assignment=new)
        return new


def leave_comment(assignment: Assignment, text: str) -> None:
    with locked_assignment(assignment):
        if not assignment.listener.withdrawn:
            assignment.comment = text


def expire_leases(campaign: Campaign) -> None:
    overdue = campaign.turns.filter(state=Turn.State.LEASED, expires__lt=timezone.now())
    for assignment in campaign.assignments.filter(pk__in=overdue.values("assignment")):
        with locked_assignment(assignment):
            leases.end_leases(assignment, overdue_only=True)


@prepared
def _own_turn(assignment_id: int, turn_id: int) -> QuerySet[Turn]:
    turn = Turn.objects.filter(assignment=assignment_id, pk=turn_id)
    return turn.select_related("clip", "listener").defer("listener__tally")


def _count_preamble(assignment: Assignment) -> None:
    """Marketplaces judge the hourly rate by a whole sitting, the pages before its clips too."""
    now = timezone.now()
    if not marketplace_of(assignment.campaign).pays_by_answer:
        seconds = int((now - assignment.last_seen).total_seconds())
        assignment.preamble += max(0, min(seconds, _LONGEST_STEP))
    assignment.last_seen = now


def _deal(assignment: Assignment, *, after: Turn | None = None) -> list[Turn]:
    if step_of(assignment) != Step.TASK:
        return []
    campaign = assignment.campaign
    by_answer = marketplace_of(campaign).pays_by_answer
    assignment.last_seen = timezone.now()
    hand, expired = leases.renew_leases(assignment)
    done = assignment.done_before + assignment.done
    left = campaign.answers_per_assignment - done
    # A pause does not cut short a sitting that is paid as a whole.
    dealing = campaign.state == Campaign.State.RUNNING or (campaign.live and not by_answer)
    while dealing and len(hand) < min(_IN_HAND, left):
        place = done + len(hand)
        last = hand[-1] if hand else after
        turn = leases.lease_turn(assignment, place=place, after=last, expired=expired)
        if turn is None:
            break
        hand.append(turn)
    # Paid by the answer, a listener may come back for more. One who has done nothing is not paid.
    ended = left <= 0 or not campaign.live or not by_answer
    if left <= 0 or (not hand and ended and assignment.done):
        _finish(assignment)
        return []
    return hand


def _answer(
    assignment: Assignment, turn_id: int, reply: Reply, outcome: str
) -> tuple[Stored, list[Turn]]:
    if not (0 < turn_id <= _LARGEST_ID and (found := _own_turn(assignment.pk, turn_id))):
        raise InputError(sentence("That clip is not one of yours. Reload the page."))
    (turn,) = found
    turn.campaign = campaign = assignment.campaign
    turn.clip.collection = turn.listener.collection = campaign.collection
    answered = outcome == Turn.State.ANSWERED
    if answered and (faults := reply.faults(campaign, scene_for(campaign, turn.clip, turn.asked))):
        raise IncompleteError(faults)
    stored = Stored.NOT
    if turn.listener.withdrawn:
        pass
    elif turn.state in _PENDING:
        _take(assignment, turn, reply, outcome)
        stored = Stored.NOW
    elif turn.state == outcome and (not answered or is_stored(turn, reply)):
        stored = Stored.BEFORE
    elif turn.state == outcome and replace_answer(assignment, turn, reply):
        stored = Stored.REPLACED
    return stored, _deal(assignment, after=turn)


def _take(assignment: Assignment, turn: Turn, reply: Reply, outcome: str) -> None:
    campaign = assignment.campaign
    leased = turn.state == Turn.State.LEASED
    if outcome == Turn.State.UNPLAYABLE:
        if assignment.turns.filter(state=outcome).count() >= _MAX_UNPLAYABLE:
            raise InputError(
                sentence("So many clips have failed that your browser may be the cause.")
            )
        _report(assignment, turn, Turn.State.UNPLAYABLE, leased=leased)
        return
    elapsed = (timezone.now() - min(turn.created, assignment.last_seen)).total_seconds()
    seconds = timed(campaign, reply, elapsed=elapsed)
    if outcome == Turn.State.NO_MUSIC:
        turn.seconds = seconds
        turn.save(update_fields=["seconds"])
        _report(assignment, turn, Turn.State.NO_MUSIC, leased=leased)
        leased = False
    else:
        store_answer(turn, reply, seconds=seconds, waiting=True)
    if assignment.state == Assignment.State.WORKING:
        _earn(assignment, reserved=leased)
    assignment.done += 1


def _report(assignment: Assignment, turn: Turn, state: Turn.State, *, leased: bool) -> None:
    Turn.objects.filter(pk=turn.pk).update(draft="")
    if leased:
        leases.end_lease(assignment, turn, state)
    else:
        turn.state = state
        turn.save(update_fields=["state"])
        balance_clip(assignment.campaign, turn.clip_id)


def _earn(assignment: Assignment, *, reserved: bool) -> None:
    campaign = assignment.campaign
    marketplace = marketplace_of(campaign)
    if not marketplace.pays_by_answer:
        return
    cost, _ = marketplace.price
    held = cost if reserved else 0
    try:
        book(campaign, "Answered", assignment=assignment, reserved=-held, owed=cost)
    except OverBudgetError:
        assignment.error = (
            "An answer came after its lease, when the budget was spent: it is unpaid."
        )
        return
    assignment.reserved -= held
    assignment.reward += campaign.reward
    assignment.fee += cost - campaign.reward


def _finish(assignment: Assignment) -> None:
    if assignment.finished or assignment.state != Assignment.State.WORKING:
        return
    require_lock(assignment.campaign.collection_id)  # Any marketplace's `on_finish` counts on it.
    leases.end_leases(assignment)
    assignment.finished = timezone.now()
    assignment.save()
    marketplace_of(assignment.campaign).on_finish(assignment)
    request_sync(assignment.campaign)

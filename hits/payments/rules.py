"""What a campaign decides about pay by itself, under the rules that its owner launched it with.

Anything else waits for an owner: work that the rules doubt, and work whose verdict a person or a
new policy has changed. Once it waits, only an owner decides it.
"""

from copy import copy
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Q, QuerySet

from annotation.models import Answer, Listener, RuleSet
from annotation.rules import Finding
from annotation.screening import can_be_judged
from annotation.screening.catching_up import catch_up, stale_standings
from hits.marketplace import marketplace_of
from hits.models import Assignment, Campaign
from hits.payments.decisions import draft_message, intend, obstacle
from hits.schedule import request_sync
from hits.work.assignments import locked_assignment
from hits.work.payees import sharing_a_payee
from hits.work.pricing import gold_per_sitting

_State = Assignment.State
_Decision = Assignment.Decision
_Ruling = tuple[str, str]  # A decision, or why an owner must make it, or neither for now.
_LAST_CALL = timedelta(days=1)
_UNDECIDED = Q(decision="", by_person=False)
_OVERRULED = "A person changed the verdict on this work."
_SHARED = "Another sitting names the same payee."
_NEW_RULES = "The spam rules changed after this work was done."


def decide_by_rule(campaign: Campaign, now: datetime) -> None:
    """Decide what needs no person. `now` is the marketplace's time."""
    handed_in = campaign.assignments.filter(_UNDECIDED, state=_State.SUBMITTED, needs_review=False)
    waiting = _counted(handed_in.exclude(listener__in=stale_standings().values("listener")))
    for assignment in waiting:
        if not any(_ruling(assignment, now)):
            continue
        with locked_assignment(assignment):
            if fresh := waiting.filter(pk=assignment.pk).first():  # A verdict may have changed.
                decision, assignment.held = _ruling(fresh, now)
                assignment.needs_review = bool(assignment.held)
                if decision:
                    rejecting = decision == _Decision.REJECT
                    intend(assignment, decision, draft_message(assignment) if rejecting else "")
                elif assignment.held:
                    _call_back_shared(assignment)


def held_by_new_rules(rule_set: RuleSet, listeners: QuerySet[Listener]) -> QuerySet[Assignment]:
    paid = Assignment.objects.filter(campaign__rule_set=rule_set, campaign__reward__gt=0)
    work = paid.filter(_UNDECIDED, listener__in=listeners, done__gt=0, held="")
    return work.exclude(state=_State.ABANDONED, listener__withdrawn=True)


def hold_for_new_rules(rule_set: RuleSet, listeners: QuerySet[Listener]) -> None:
    """Work that was done under the old rules is not paid or refused under the new ones."""
    if held_by_new_rules(rule_set, listeners).update(held=_NEW_RULES):
        request_sync(rule_set.campaign)


def hold_for_withdrawal(assignment: Assignment) -> None:
    """Keep any doubt about the work, since the answers that caused it are about to be erased."""
    campaign = assignment.campaign
    catch_up(listener=assignment.listener_id)
    counted = (
        _counted(campaign.assignments.filter(_UNDECIDED))
        .filter(pk=assignment.pk, done__gt=0)
        .first()
    )
    if not (counted and campaign.reward):
        return
    doubt = _hold(counted) or _doubt(counted)
    if not doubt and _awaits_comparison(counted):
        doubt = "Their answers had not yet been compared with other listeners'."
    if doubt:
        assignment.held = f"{doubt} The listener has since withdrawn, which erased their answers."


def follow_verdict(assignment: Assignment) -> None:
    """Put a rule's refusal before an owner for as long as the answer is accepted after all."""
    with locked_assignment(assignment):
        if assignment.decision == _Decision.REJECT and not assignment.by_person:
            accepted = _answers(assignment).filter(accepted=True).exists()
            assignment.needs_review = accepted and not obstacle(assignment)
            assignment.held = "Pay was refused, but the answer has since been accepted." * accepted
            request_sync(assignment.campaign)


def _counted(assignments: QuerySet[Assignment]) -> QuerySet[Any]:
    return assignments.select_related("listener").annotate(
        accepted=Count("turns", filter=Q(turns__answer__accepted=True)),
        flagged=Count("turns", filter=Q(turns__answer__flagged=True)),
        overridden=Count("turns", filter=Q(turns__answer__override__isnull=False)),
    )


def _ruling(assignment: Any, now: datetime) -> _Ruling:
    campaign, listener = assignment.campaign, assignment.listener
    unpaid = not assignment.reward and not marketplace_of(campaign).rules_refuse_pay
    if unpaid or campaign.rule_set.set_aside:  # Only a rehearsal can be, and its money is play.
        return _Decision.APPROVE, ""
    if reason := _hold(assignment):
        return "", reason
    doubt = "" if listener.withdrawn else _doubt(assignment)  # A withdrawal has kept any doubt.
    if not marketplace_of(campaign).rules_refuse_pay:
        return ("", doubt) if doubt else (_Decision.APPROVE, "")
    if doubt:
        return ("", doubt) if assignment.accepted else (_Decision.REJECT, "")
    # Approval is final, so it waits for the listener rules for as long as it can.
    last_call = assignment.deadline is not None and assignment.deadline - now < _LAST_CALL
    by_rules = copy(listener)
    by_rules.trusted = False
    ready = last_call or not campaign.live or can_be_judged(by_rules, campaign.rule_set)
    return (_Decision.APPROVE if ready else ""), ""


def _hold(assignment: Any) -> str:
    if assignment.held:
        return assignment.held
    if _overruled(assignment):
        return _OVERRULED
    return _SHARED if assignment.contact_hash and sharing_a_payee(assignment).exists() else ""


def _doubt(assignment: Any) -> str:
    accepted, done = assignment.accepted, assignment.done
    if 2 * accepted <= done:
        return f"{accepted} of its {done} answers were accepted."
    return f"{assignment.flagged} of its {done} answers were flagged." if assignment.flagged else ""


def _overruled(assignment: Any) -> bool:
    """Whether some answer's verdict is not the one that the rules alone give."""
    listener, rule_set = assignment.listener, assignment.campaign.rule_set
    if not (assignment.overridden or listener.trusted or listener.excluded):
        return False
    standing = listener.standings.filter(rule_set=rule_set).first()
    against = [Finding.from_dict(each) for each in standing.findings] if standing else []
    for answer in _answers(assignment):
        accepted = not (answer.failed or rule_set.policy.rejects(against))
        flagged = accepted and bool(answer.findings or against)
        if (answer.accepted, answer.flagged) != (accepted, flagged):
            return True
    return False


def _awaits_comparison(assignment: Assignment) -> bool:
    campaign = assignment.campaign
    rule_set, policy = campaign.rule_set, campaign.rule_set.policy
    enough = assignment.done >= policy.min_answers or gold_per_sitting(campaign) > 0
    current = rule_set.assessed_version == campaign.collection.data_version
    return policy.name == "fair" and enough and not current


def _call_back_shared(assignment: Assignment) -> None:
    """Hold the same payee's other sittings too, where a rule approved them and none is paid."""
    approved = sharing_a_payee(assignment).filter(decision=_Decision.APPROVE, by_person=False)
    approved.filter(state=_State.SUBMITTED, sheet=None).update(
        decision="", unsent=False, needs_review=True, held=_SHARED
    )


def _answers(assignment: Assignment) -> QuerySet[Answer]:
    return Answer.objects.filter(turn__assignment=assignment)

"""After a sitting: the receipt, a comment, an appeal, and withdrawal."""

from collections import defaultdict

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from annotation.screening import findings_of, is_accepted
from annotation.withdrawal import withdraw_listener
from hits.listening.access import listener_action, posted_text
from hits.marketplace import marketplace_of
from hits.models import Appeal, Assignment, Bonus, Turn
from hits.payments.appeals import can_appeal, lodge_appeal
from hits.payments.decisions import appeal_sentence
from hits.wording import sentence
from hits.work.answering import said_in
from hits.work.leases import has_clip_for
from hits.work.sittings import can_carry_on, leave_comment
from jobs.errors import InputError


def receipt(request: HttpRequest, assignment: Assignment) -> HttpResponse:
    campaign = assignment.campaign
    marketplace = marketplace_of(campaign)
    given = assignment.turns.filter(state__in=[Turn.State.ANSWERED, Turn.State.NO_MUSIC])
    given = given.select_related("clip", "answer__listener").order_by("pk")
    turns = list(given.prefetch_related("answer__listener__standings"))
    reasons = _reasons(assignment, turns)
    refused = assignment.decision in (Assignment.Decision.REJECT, Assignment.Decision.RETURN)
    message = assignment.message if refused else ""
    for repeated in (*reasons, appeal_sentence(assignment)):  # The page has these of its own.
        message = message.replace(repeated, "")
    earlier = campaign.assignments.filter(
        listener=assignment.listener_id, pk__lt=assignment.pk, done__gt=0
    )
    context = {
        "campaign": campaign,
        "assignment": assignment,
        "exit": marketplace.exit(assignment) if assignment.finished else None,
        "pay": assignment.reward or (marketplace.reward if assignment.state == "working" else 0),
        "bonuses": assignment.bonuses.exclude(state=Bonus.State.CANCELLED),
        "given": said_in(campaign, turns),
        "rejected": [turn for turn in turns if turn.answer and not is_accepted(turn.answer)],
        "refused": refused,
        "message": " ".join(message.split()),
        "reasons": list(reasons.items()),
        "appeal": Appeal.objects.filter(assignment=assignment).first(),
        "can_appeal": can_appeal(assignment),
        "can_carry_on": can_carry_on(assignment) and has_clip_for(assignment),
        "must_return": not assignment.finished and not marketplace.pays_by_answer,
        "earlier": earlier.order_by("pk") if marketplace.pays_by_answer else [],
    }
    return render(request, "listening/receipt.html", context)


def _reasons(assignment: Assignment, turns: list[Turn]) -> dict[str, list[int]]:
    """Each reason for a rejection once, with the numbers of the clips that it concerns."""
    wording, policy = assignment.campaign.wording, assignment.campaign.rule_set.policy
    reasons = defaultdict(list)
    for number, turn in enumerate(turns, assignment.done_before + 1):
        if turn.answer and not is_accepted(turn.answer):
            findings = [] if turn.answer.override is False else findings_of(turn.answer)
            found = [wording.reason(finding) for finding in findings if policy.rejects([finding])]
            for reason in found or [wording.say(sentence("The researcher set it aside."))]:
                reasons[reason].append(number)
    return reasons


@listener_action
def comment(request: HttpRequest, assignment: Assignment) -> HttpResponse:
    leave_comment(assignment, posted_text(request, "comment"))
    return redirect(assignment.sitting_path)


@listener_action
def appeal(request: HttpRequest, assignment: Assignment) -> HttpResponse:
    lodge_appeal(assignment, posted_text(request, "text"))
    return redirect(assignment.sitting_path)


@listener_action
def withdraw(request: HttpRequest, assignment: Assignment) -> HttpResponse:
    if not request.POST.get("sure"):
        raise InputError(sentence("Tick the box to confirm that you want to withdraw."))
    withdraw_listener(assignment.listener)
    return redirect(assignment.sitting_path)

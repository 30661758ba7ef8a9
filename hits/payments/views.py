"""Assignments, and the decisions on pay that need a person."""

from django.contrib import messages
from django.db.models import F, OuterRef, QuerySet, Sum
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotation.access import (
    MemberRequest,
    collection_action,
    collection_view,
    object_views,
    paginate,
)
from annotation.models import Collection, Role
from annotation.screening import findings_of
from hits.campaigns.access import campaign_page, campaign_view
from hits.campaigns.progress import needing_a_person, unpaid_work
from hits.marketplace import marketplace_of
from hits.models import Appeal, Assignment, Bonus, Campaign, Turn
from hits.models.campaigns import new_token
from hits.money import show_sum
from hits.payments.appeals import decide_appeal, upholding_pays
from hits.payments.bonuses import award_bonus, resolve_bonus
from hits.payments.decisions import (
    approve_all,
    can_dismiss,
    cost_of_approving,
    decide_assignment,
    dismiss_problem,
    draft_message,
    obstacle,
)
from hits.payments.forms import BonusForm, form_errors
from hits.work.answering import said_in
from hits.work.payees import sharing_a_payee
from hits.work.sittings import can_grant_check, grant_check


def _assignments(collection: Collection) -> QuerySet[Assignment]:
    rows = Assignment.objects.select_related("campaign__collection", "listener")
    return rows.filter(campaign__collection=collection)


assignment_view, assignment_action = object_views("assignment_id", _assignments)

_MORE_FILTERS = {
    "owed": "Approved and not yet paid",
    "unpaid": "Abandoned with work done",
    "comments": "With a comment",
}


@collection_view()
def queue(request: MemberRequest, collection: Collection) -> HttpResponse:
    order = F("deadline").asc(nulls_last=True), "contact_hash", "pk"
    page = paginate(request, _rows(needing_a_person(collection)).order_by(*order))
    approvable = {each.pk for each in page if each.needs_review and not obstacle(each)}
    context = {"page": page, "approvable": approvable if request.role >= Role.OWNER else set()}
    return render(request, "campaigns/queue.html", context)


@collection_view(Role.OWNER)
def approve(request: MemberRequest, collection: Collection) -> HttpResponse:
    """A GET shows what the ticked assignments cost, and a POST approves them."""
    ticked = (request.POST or request.GET).getlist("assignment")
    ids = [int(pk) for pk in ticked if pk.isdecimal() and len(pk) < 19]
    chosen = needing_a_person(collection).filter(needs_review=True, pk__in=ids)
    rows = [each for each in _rows(chosen).order_by("pk") if not obstacle(each)]
    if request.method == "POST":
        messages.success(request, f"Assignments approved: {approve_all(rows, by=request.user)}.")
        return redirect("pay-review", collection.slug)
    total = show_sum((each.campaign.currency, cost_of_approving(each)) for each in rows)
    return render(request, "campaigns/approve.html", {"rows": rows, "total": total})


@collection_view()
def of_listener(request: MemberRequest, collection: Collection, listener_id: int) -> HttpResponse:
    listener = get_object_or_404(collection.listeners, pk=listener_id)
    page = paginate(request, _rows(listener.assignments.all()).order_by("-pk"))
    return render(request, "campaigns/listener.html", {"listener": listener, "page": page})


@campaign_view()
def assignment_list(request: MemberRequest, campaign: Campaign) -> HttpResponse:
    tab = request.GET.get("show", "")
    rows = campaign.assignments.all()
    if tab == "unpaid":
        rows = unpaid_work(campaign)
    elif tab == "owed":
        rows = rows.filter(decision="approve", reward__gt=0).exclude(state="approved")
    elif tab == "comments":
        rows = rows.exclude(comment="")
    elif tab in Assignment.State.values:
        rows = rows.filter(state=tab)
    page = paginate(request, _rows(rows).order_by("-pk"))
    filters = [*Assignment.State.choices, *_MORE_FILTERS.items()]
    return campaign_page(request, campaign, "assignments", page=page, show=tab, filters=filters)


@assignment_view()
def detail(request: MemberRequest, assignment: Assignment) -> HttpResponse:
    marketplace = marketplace_of(assignment.campaign)
    turns = assignment.turns.exclude(state__in=[Turn.State.LEASED, Turn.State.EXPIRED])
    shown = turns.select_related("clip", "answer").prefetch_related("answer__listener__standings")
    page = paginate(request, shown.order_by("pk"))
    context = {
        "assignment": assignment,
        "campaign": assignment.campaign,
        "marketplace": marketplace,
        "code": marketplace.exit(assignment).code if assignment.finished else "",
        "page": page,
        "turns": [
            (turn, said, findings_of(turn.answer) if turn.answer else [])
            for turn, said in said_in(assignment.campaign, list(page))
        ],
        "appeal": Appeal.objects.filter(assignment=assignment).first(),
        "same_payee": _rows(sharing_a_payee(assignment)).order_by("pk")[:50],
        "cost": cost_of_approving(assignment),
        "no_approval": obstacle(assignment),
        "no_refusal": obstacle(assignment, approving=False),
        "can_grant_check": can_grant_check(assignment),
        "can_dismiss": can_dismiss(assignment),
        "upholding_pays": upholding_pays(assignment),
        "draft": draft_message(assignment),
        "bonus_form": BonusForm(initial={"key": new_token()}),
    }
    return render(request, "campaigns/assignment.html", context)


@assignment_action(Role.OWNER)
def decide(request: MemberRequest, assignment: Assignment) -> None:
    decision, message = request.POST.get("decision", ""), request.POST.get("message", "")
    seen = request.POST.get("seen")
    decide_assignment(assignment, decision, message=message, by=request.user, seen=seen)
    messages.success(request, "Decided.")


@assignment_action(Role.OWNER)
def dismiss(request: MemberRequest, assignment: Assignment) -> None:
    dismiss_problem(assignment, by=request.user)


@assignment_action(Role.OWNER)
def another_check(request: MemberRequest, assignment: Assignment) -> None:
    grant_check(assignment, by=request.user)
    messages.success(request, "They can try again by reloading their page.")


@assignment_action(Role.OWNER)
def appeal(request: MemberRequest, assignment: Assignment) -> None:
    decide_appeal(
        get_object_or_404(Appeal, assignment=assignment),
        upheld=request.POST.get("upheld") == "yes",
        restore="restore" in request.POST,
        reply=request.POST.get("reply", "").strip(),
        by=request.user,
    )
    assignment.refresh_from_db()
    if assignment.needs_review:
        messages.warning(request, "The appeal is decided, but the pay still waits for you.")


@assignment_action(Role.OWNER)
def bonus(request: MemberRequest, assignment: Assignment) -> None:
    form = BonusForm(request.POST)
    if not form.is_valid():
        raise form_errors(form)
    award_bonus(assignment, by=request.user, **form.cleaned_data)


@collection_action(Role.OWNER)
def resolve(request: MemberRequest, collection: Collection, bonus_id: int) -> HttpResponse:
    stuck = get_object_or_404(Bonus, assignment__campaign__collection=collection, pk=bonus_id)
    resolve_bonus(stuck, request.POST.get("outcome", ""), by=request.user)
    return redirect(stuck.assignment)


def _rows(assignments: QuerySet[Assignment]) -> QuerySet[Assignment]:
    bonuses = Bonus.objects.filter(assignment=OuterRef("pk")).exclude(state=Bonus.State.CANCELLED)
    total = bonuses.values("assignment").annotate(total=Sum("amount")).values("total")
    rows = assignments.select_related("campaign", "listener__identity", "appeal", "hit")
    return rows.defer("payload", "listener__tally").annotate(bonus=total)

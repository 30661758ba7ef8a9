"""The listeners of a collection, and how each stands."""

from django.db.models import Avg, Count, Exists, OuterRef, Q, QuerySet
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404, render

from annotation.access import MemberRequest, collection_action, collection_view, paginate
from annotation.models import Collection, Identity, Listener, Role, Standing, Triple
from annotation.screening import exclude_listener, trust_listener
from annotation.screening._reliability import DOUBTED, confusions
from annotation.screening.cards import answer_cards, standing_reasons
from annotation.withdrawal import withdraw_listener
from jobs.errors import InputError

_DECISIONS = {
    "trust": (trust_listener, True),
    "end-trust": (trust_listener, False),
    "exclude": (exclude_listener, True),
    "end-exclusion": (exclude_listener, False),
}
_ANSWER_COUNTS = {
    "total": Count("pk"),
    "kept": Count("pk", filter=Q(accepted=True)),
    "seconds": Avg("seconds"),
}


def _stands(**state: bool) -> Q:
    return Q(Exists(Standing.objects.filter(listener=OuterRef("pk"), **state)), trusted=False)


_REJECTED = Q(excluded=True) | _stands(rejected=True)
_TABS = {
    "all": Q(),
    "flagged": (_stands(flagged=True) | DOUBTED) & ~_REJECTED,
    "rejected": _REJECTED,
    "trusted": Q(trusted=True),
}


@collection_view()
def listener_list(request: MemberRequest, collection: Collection) -> HttpResponseBase:
    listeners: QuerySet[Listener] = collection.listeners.published()
    query = request.GET.get("q", "").strip()
    if query:
        listeners = _matching(listeners, query, by_identity=request.role >= Role.OWNER)
    tab = request.GET.get("show", "")
    tab = tab if tab in _TABS else "all"
    busiest = listeners.filter(_TABS[tab]).alias(n=Count("answers")).order_by("-n", "pk")
    tabs = {name: listeners.filter(q).count() for name, q in _TABS.items()}
    rows = busiest.prefetch_related("standings", "identity", "learned").defer("tally")
    page = paginate(request, rows, count=tabs[tab])
    answers = collection.answers.published().filter(listener__in=[row.pk for row in page])
    counts = {row["listener"]: row for row in answers.values("listener").annotate(**_ANSWER_COUNTS)}
    context = {
        "tab": tab,
        "tabs": list(tabs.items()),
        "query": query,
        "page": page,
        "rows": [(row, counts.get(row.pk), _state(row), _assessed(row)) for row in page],
    }
    return render(request, "listeners/list.html", context)


@collection_view()
def listener_detail(
    request: MemberRequest, collection: Collection, listener_id: int
) -> HttpResponseBase:
    listeners = collection.listeners.published().select_related("learned")
    listener = get_object_or_404(listeners, pk=listener_id)
    learned = getattr(listener, "learned", None)
    answers = listener.answers.published()
    page = paginate(request, answers.order_by("-pk"), size=20)
    standings = listener.standings.select_related("rule_set").order_by("rule_set")
    identities = Identity.objects.filter(listener=listener)
    context = {
        "listener": listener,
        "identity": identities.first() if request.role >= Role.OWNER else None,
        "contacts": listener.assignments.exclude(contact="")
        .values_list("contact", flat=True)
        .distinct(),
        "state": _state(listener),
        "assessed": _assessed(listener),
        "learned": learned,
        "confusions": confusions(learned) if learned else [],
        "counts": answers.aggregate(**_ANSWER_COUNTS),
        "standings": [(standing, standing_reasons(standing)) for standing in standings],
        "tags": Triple.objects.filter(answer__in=answers)
        .values_list("spelling__tag__label")
        .annotate(n=Count("answer", distinct=True))
        .order_by("-n", "spelling__tag__label")[:20],
        "page": page,
        "cards": answer_cards(page),
    }
    return render(request, "listeners/detail.html", context)


@collection_action(Role.REVIEWER)
def decide(request: MemberRequest, collection: Collection, listener_id: int) -> None:
    listener = get_object_or_404(collection.listeners.published(), pk=listener_id)
    if request.POST.get("decision") not in _DECISIONS:
        raise InputError("Choose to trust or to exclude the listener.")
    action, value = _DECISIONS[request.POST["decision"]]
    action(listener, value, by=request.user)


@collection_action(Role.OWNER)
def withdraw(request: MemberRequest, collection: Collection, listener_id: int) -> None:
    listener = get_object_or_404(collection.listeners.published(), pk=listener_id)
    withdraw_listener(listener, by=request.user)


def _matching(
    listeners: QuerySet[Listener], query: str, *, by_identity: bool
) -> QuerySet[Listener]:
    number = query.casefold().removeprefix("listener").strip(" -")
    found = Q(pk=int(number)) if number.isdecimal() and len(number) < 19 else Q(pk__in=[])
    if by_identity:  # For anyone else, searching would reveal the IDs that the page withholds.
        paid_as = Q(assignments__contact__icontains=query) | Q(assignments__remote_id=query)
        found |= Q(identity__external_id__icontains=query)
        found |= Q(pk__in=listeners.filter(paid_as).values("pk"))
    return listeners.filter(found)


def _state(listener: Listener) -> tuple[str, str]:
    """A badge's text and tone."""
    standings = listener.standings.all()
    states = (
        (listener.withdrawn, "Withdrawn", ""),
        (listener.excluded, "Excluded", "bad"),
        (listener.trusted, "Trusted", "info"),
        (any(standing.rejected for standing in standings), "Rejected", "bad"),
        (any(standing.flagged for standing in standings), "Flagged", "warn"),
        (hasattr(listener, "learned") and listener.learned.doubted, "Flagged", "warn"),
        (bool(standings), "Clear", "good"),
    )
    return next(((text, tone) for holds, text, tone in states if holds), ("Unscreened", ""))


def _assessed(listener: Listener) -> Standing | None:
    """The standing that gives the listener's votes their weight, if the fair policy judged any."""
    judged = (standing for standing in listener.standings.all() if standing.judged)
    return min(judged, key=lambda standing: standing.reliability, default=None)

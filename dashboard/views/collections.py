"""The list of collections, and a collection's overview, tracks and audit trail."""

from django import forms
from django.db.models import Count, Prefetch, Q
from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotation.access import (
    MemberRequest,
    collection_view,
    may_create_collection,
    paginate,
    require_may_create,
    visible_collections,
)
from annotation.collections import create_collection
from annotation.languages.forms import LanguagesForm
from annotation.library.actions import is_ledger
from annotation.models import Clip, Collection, Track
from annotation.questions.actions import answered_questions
from annotation.vocabulary.census import TagCounter
from jobs.errors import InputError


class _CollectionForm(LanguagesForm):
    name = forms.CharField(max_length=200)
    field_order = ["name"]


def home(request: MemberRequest) -> HttpResponse:
    form = _CollectionForm(request.POST or None)
    if request.method == "POST":
        require_may_create(request.user)
    if form.is_valid():
        try:
            name, languages = form.cleaned_data["name"], form.languages()
            return redirect(create_collection(name, owner=request.user, languages=languages))
        except InputError as error:
            form.add_error("name", str(error))
    visible = list(visible_collections(request.user).order_by("archived", "name"))
    tracks, clips = (
        dict(rows.filter(collection__in=visible).values_list("collection").annotate(Count("pk")))
        for rows in (Track.objects.published(), Clip.objects.published())
    )
    rows = [(each, tracks.get(each.pk, 0), clips.get(each.pk, 0)) for each in visible]
    context = {"rows": rows, "form": form if may_create_collection(request.user) else None}
    return render(request, "dashboard/home.html", context)


@collection_view()
def overview(request: MemberRequest, collection: Collection) -> HttpResponse:
    if collection.archived and is_ledger(collection):
        campaigns = collection.campaigns.order_by("pk")
        return render(request, "dashboard/ledger.html", {"campaigns": campaigns})
    counter = TagCounter(collection)
    context = {
        "tracks": collection.tracks.published().count(),
        "clips": collection.clips.published().count(),
        "listeners": collection.listeners.counted().count(),
        "accepted": collection.answers.accepted().count(),
        "rejected": collection.answers.published().filter(accepted=False).count(),
        "triples": counter.triples(),
        "tags": counter.commonest(30),
        "questions": list(answered_questions(collection).values()),
        "as_of": counter.as_of,
        "set_aside": collection.rule_sets.filter(set_aside=True).count(),
    }
    return render(request, "dashboard/overview.html", context)


@collection_view()
def tracks(request: MemberRequest, collection: Collection) -> HttpResponse:
    rows = collection.tracks.published().select_related("artist", "album").order_by("key")
    query = request.GET.get("q", "").strip()
    for word in query.split()[:10]:
        rows = rows.filter(
            Q(key__icontains=word)
            | Q(title__icontains=word)
            | Q(artist__name__icontains=word)
            | Q(album__name__icontains=word)
        )
    clips = Prefetch("clips", Clip.objects.published().order_by("offset"))
    context = {"page": paginate(request, rows.prefetch_related(clips)), "query": query}
    return render(request, "dashboard/tracks.html", context)


@collection_view()
def audit(request: MemberRequest, collection: Collection) -> HttpResponse:
    entries = collection.audit.select_related("user", "listener").order_by("-pk")
    return render(request, "dashboard/audit.html", {"page": paginate(request, entries)})

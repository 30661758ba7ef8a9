"""The vocabulary's pages."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.contrib import messages
from django.db.models import Exists, OuterRef, Q, QuerySet, Sum
from django.db.models.functions import Lower
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from annotation.access import (
    MemberRequest,
    collection_action,
    collection_view,
    go_back,
    paginate,
    require_role,
)
from annotation.models import Collection, MergeSuggestion, Role, Spelling, Tag, TagChange
from annotation.text.thesaurus import builtin_text
from annotation.vocabulary import hide_tags, merge_tags, rename_tag, split_tag, undo_change
from annotation.vocabulary.census import TagCounter, TagCounts
from annotation.vocabulary.identity import find_tag
from annotation.vocabulary.thesaurus import own_lines, set_thesaurus
from jobs.actions import start_job
from jobs.errors import InputError
from jobs.models import Job

_SUGGEST = "annotation.vocabulary.jobs.suggest_merges"


@collection_view()
def tag_list(request: MemberRequest, collection: Collection) -> HttpResponseBase:
    tab = "hidden" if request.GET.get("show") == "hidden" else "tags"
    tags = _in_use(collection).filter(hidden=tab == "hidden")
    if query := _text(request.GET, "q"):
        key = collection.keyer.canonical(query)
        typed = collection.spellings.filter(Q(text__icontains=query) | Q(key=key))
        tags = tags.filter(Q(label__icontains=query) | Q(pk__in=typed.values("tag")))
    by_name = request.GET.get("order") == "name"
    page = paginate(request, tags.order_by(Lower("label") if by_name else "-typed", "label", "pk"))
    counter = TagCounter(collection)
    rows = _rows(list(page), counter)
    context = {"tab": tab, "query": query, "page": page, "rows": rows, "as_of": counter.as_of}
    return render(request, "vocabulary/list.html", context)


@collection_view()
def tag_detail(request: MemberRequest, collection: Collection, tag_id: int) -> HttpResponseBase:
    tag = get_object_or_404(collection.tags, pk=tag_id)
    if not tag.spellings.exists():  # It was merged, so show where it went.
        heir = find_tag(collection, tag.label, tag.key)
        return redirect("tag", collection.slug, heir.tag_id) if heir else _to_list(collection)
    counter = TagCounter(collection)
    [(_, counts, spellings)] = _rows([tag], counter)
    examples = counter.examples(tag.pk)
    clips = collection.clips.select_related("track").in_bulk(examples)
    context = {
        "tag": tag,
        "counts": counts,
        "spellings": spellings,
        "examples": [(clips[pk], count) for pk, count in examples.items() if pk in clips],
        "as_of": counter.as_of,
    }
    return render(request, "vocabulary/detail.html", context)


@collection_action(Role.REVIEWER)
def tidy_tags(request: MemberRequest, collection: Collection) -> HttpResponseBase:
    """Merge the ticked tags into the most used of them, or hide or show them."""
    tags = list(_in_use(collection).filter(pk__in=_ids(request, "tag")).order_by("-typed", "label"))
    if not tags:
        raise InputError("Tick some tags first.")
    match request.POST.get("action"):
        case "merge":
            change = merge_tags(tags[0], tags[1:], by=request.user)
        case "hide" | "show" as action:
            change = hide_tags(tags, action == "hide", by=request.user)
        case _:
            raise InputError("Choose to merge, hide or show the tags.")
    return _done(request, change)


@collection_action(Role.REVIEWER)
def change_tag(request: MemberRequest, collection: Collection, tag_id: int) -> HttpResponseBase:
    tag = get_object_or_404(collection.tags, pk=tag_id)
    match request.POST.get("action"):
        case "rename":
            change = rename_tag(tag, _text(request.POST, "name"), by=request.user)
        case "merge":
            change = merge_tags(
                _named(collection, _text(request.POST, "into")), [tag], by=request.user
            )
        case "split":
            chosen = tag.spellings.filter(pk__in=_ids(request, "spelling"))
            change = split_tag(tag, chosen, by=request.user)
        case _:
            raise InputError("Choose to rename, merge or split the tag.")
    return _done(request, change)


@collection_view()
def suggestions(request: MemberRequest, collection: Collection) -> HttpResponseBase:
    last = Job.objects.filter(scope=collection.pk, function=_SUGGEST).order_by("pk").last()
    if request.method == "POST":
        require_role(request, Role.REVIEWER)
        if not (last and last.active):
            start_job(
                _SUGGEST, title="Suggest merges", scope=collection.pk, collection_id=collection.pk
            )
        return redirect("merge-suggestions", collection.slug)
    page = paginate(request, _open(collection).select_related("source", "target").order_by("rank"))
    ids = [pk for each in page for pk in (each.source_id, each.target_id)]
    typed = dict(_in_use(collection).filter(pk__in=ids).values_list("pk", "typed"))
    rows = [(each, typed.get(each.source_id), typed.get(each.target_id)) for each in page]
    return render(request, "vocabulary/suggestions.html", {"page": page, "rows": rows, "job": last})


@collection_view()
def thesaurus(request: MemberRequest, collection: Collection) -> HttpResponseBase:
    context = {"text": own_lines(collection), "builtin": builtin_text()}
    if request.method == "POST":
        require_role(request, Role.REVIEWER)
        text = context["text"] = request.POST.get("text", "")
        try:
            messages.success(request, set_thesaurus(collection, text, by=request.user))
            return redirect("thesaurus", collection.slug)
        except InputError as error:
            context["problem"] = str(error)
    return render(request, "vocabulary/thesaurus.html", context)


@collection_action(Role.REVIEWER)
def settle(request: MemberRequest, collection: Collection, suggestion_id: int) -> HttpResponseBase:
    suggestion = _open(collection).filter(pk=suggestion_id).first()
    if suggestion is None:
        raise InputError("That suggestion has already been settled.")
    if "merge" in request.POST:
        return _done(request, merge_tags(suggestion.target, [suggestion.source], by=request.user))
    suggestion.dismissed = True
    suggestion.save(update_fields=["dismissed"])
    return go_back(request)


@collection_view()
def history(request: MemberRequest, collection: Collection) -> HttpResponseBase:
    changes = collection.tag_changes.select_related("user").defer("before").order_by("-pk")
    return render(request, "vocabulary/history.html", {"page": paginate(request, changes)})


@collection_action(Role.REVIEWER)
def undo(request: MemberRequest, collection: Collection, change_id: int) -> None:
    change = get_object_or_404(collection.tag_changes, pk=change_id)
    undo_change(change, by=request.user)
    messages.success(request, f"Undone: {change}")


def _in_use(collection: Collection) -> QuerySet[Any]:
    """The tags that no merge has emptied, with how often each was `typed`."""
    return collection.tags.annotate(typed=Sum("spellings__uses")).filter(typed__gt=0)


def _rows(
    tags: Sequence[Tag], counter: TagCounter
) -> list[tuple[Tag, TagCounts | None, list[Spelling]]]:
    spellings = defaultdict(list)
    for spelling in Spelling.objects.filter(tag__in=tags).order_by("-uses", "text"):
        spellings[spelling.tag_id].append(spelling)
    counts = counter.counts(tag.pk for tag in tags)
    return [(tag, counts.get(tag.pk), spellings[tag.pk]) for tag in tags]


def _open(collection: Collection) -> QuerySet[MergeSuggestion]:
    return MergeSuggestion.objects.filter(
        Exists(Spelling.objects.filter(tag=OuterRef("source"))),
        Exists(Spelling.objects.filter(tag=OuterRef("target"))),
        source__collection=collection,
        source__hidden=False,
        target__hidden=False,
        dismissed=False,
    )


def _named(collection: Collection, name: str) -> Tag:
    if found := find_tag(collection, name):
        return collection.tags.get(pk=found.tag_id)
    raise InputError(f"There is no tag “{name}”. To give this one that name, rename it.")


def _done(request: MemberRequest, change: TagChange) -> HttpResponseBase:
    mixed = len({hidden for *_, hidden in change.before["tags"]}) > 1
    level = (
        messages.WARNING
        if mixed and request.POST.get("action") not in ("hide", "show")
        else messages.SUCCESS
    )
    messages.add_message(request, level, f"{change} You can undo this under History.")
    return go_back(request)


def _to_list(collection: Collection) -> HttpResponseBase:
    return redirect("vocabulary", collection.slug)


def _text(data: Any, name: str) -> str:
    return data.get(name, "").strip()


def _ids(request: MemberRequest, name: str) -> list[int]:
    return [int(pk) for pk in request.POST.getlist(name) if pk.isdecimal() and len(pk) < 19]

"""Gold clips: those whose tags the requester knows."""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import Count
from django.http import HttpResponseBase
from django.shortcuts import redirect, render

from annotation.access import MemberRequest, collection_view, go_back, paginate, require_role
from annotation.models import Clip, Collection, Role, Standing, Task, Triple
from annotation.questions import Row
from annotation.screening import set_gold_answer
from annotation.screening._gold import GoldChange, gold_tags
from jobs.actions import start_job
from jobs.errors import InputError


@collection_view()
def gold_clips(request: MemberRequest, collection: Collection) -> HttpResponseBase:
    clips = collection.clips.published()
    if request.method == "POST":
        require_role(request, Role.REVIEWER)
        clip = clips.filter(key=request.POST.get("clip", "")).first()
        if clip is None:
            raise InputError("That clip is no longer in the collection.")
        tags = collection.keyer.split_tags(request.POST.get("tags", ""))
        if not tags and "remove" not in request.POST:
            raise InputError("Type the tags that suit the clip, with commas between them.")
        gold = GoldChange.of_tags(clip, [] if "remove" in request.POST else gold_tags(clip, tags))
        return change_gold(request, clip, None, gold.rows) or go_back(request)

    query = request.GET.get("q", "").strip()
    others = clips.filter(gold=None, key__icontains=query).order_by("key")
    page = paginate(request, others, size=15)
    agreed = defaultdict(list)
    for clip_id, label, _ in (
        Triple.objects.filter(answer__clip__in=[clip.pk for clip in page], answer__accepted=True)
        .values_list("answer__clip", "spelling__tag__label")
        .annotate(n=Count("answer", distinct=True))
        .filter(n__gte=2)
        .order_by("-n", "spelling__tag__label")
    ):
        agreed[clip_id].append(label)
    known = clips.filter(gold__isnull=False).select_related("gold").order_by("key")
    context = {
        "gold": [(clip, clip.gold.tags) for clip in known],
        "others": [(clip, agreed[clip.pk][:10]) for clip in page],
        "page": page,
        "query": query,
    }
    return render(request, "policy/gold.html", context)


def change_gold(
    request: MemberRequest,
    clip: Clip,
    task: Task | None,
    rows: Sequence[Row],
    *,
    practice: bool = False,
) -> HttpResponseBase | None:
    """Store it at once, or redirect to a preview if answers already given would be judged by it."""
    collection, change = request.collection, GoldChange(clip, task, rows, practice)
    judged = Standing.objects.filter(rule_set__in=change.rule_sets())
    if not judged.filter(listener__in=change.listeners()).exists():
        set_gold_answer(clip, task, rows, practice=practice, by=request.user)
        return None
    job = start_job(
        "annotation.screening.jobs.screen",
        title=f"Change the gold {'answer' if task else 'tags'} of {clip}",
        scope=collection.pk,
        collection_id=collection.pk,
        policies=[],
        gold=(clip.pk, list(rows), task.pk if task else None, practice),
        user_id=request.user.pk,
    )
    return redirect("screening", collection.slug, job.pk)

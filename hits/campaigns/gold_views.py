"""A campaign's right answers: gold clips, and clips for practice."""

from django.contrib import messages
from django.http import HttpResponseBase
from django.shortcuts import redirect

from annotation.access import MemberRequest, paginate, require_role
from annotation.models import GoldAnswer, Role
from annotation.screening.views.gold import change_gold
from hits.campaigns.access import campaign_page, campaign_view
from hits.models import Campaign
from hits.work.answering import read_reply, said, scene_for
from jobs.errors import InputError


@campaign_view()
def gold_answers(request: MemberRequest, campaign: Campaign) -> HttpResponseBase:
    clips = campaign.collection.clips.playable()
    if request.method == "POST":
        require_role(request, Role.REVIEWER)
        return _change(request, campaign)
    known = GoldAnswer.objects.filter(task=campaign.task, clip__in=clips).select_related("clip")
    query = request.GET.get("q", "").strip()
    others = clips.filter(key__icontains=query).exclude(pk__in=known.values("clip"))
    return campaign_page(
        request,
        campaign,
        "gold",
        known=[(each, said(campaign, each.clip, each.rows)) for each in known.order_by("pk")],
        page=paginate(request, others.order_by("key"), size=15),
        query=query,
    )


def _change(request: MemberRequest, campaign: Campaign) -> HttpResponseBase:
    key, use = request.POST.get("clip", ""), request.POST.get("use")
    if not (clip := campaign.collection.clips.playable().filter(key=key).first()):
        raise InputError(f"This collection has no clip “{key}” that can be played.")
    rows = []
    if use != "remove":
        reply = read_reply(campaign, dict(request.POST.lists()))
        scene = scene_for(campaign, clip, reply.fields.get("asked"))
        if reply.faults(campaign, scene) or not (rows := reply.rows(campaign, scene)):
            raise InputError("Answer the task in full before you keep it as the right answer.")
    if preview := change_gold(request, clip, campaign.task, rows, practice=use == "practice"):
        return preview
    messages.success(request, f"The right answer for {clip} is {'kept' if rows else 'removed'}.")
    return redirect(request.path)

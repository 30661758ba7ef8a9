"""The task page, for a requester to try. Nothing is stored."""

from django.http import HttpResponse
from django.shortcuts import render

from annotation.access import MemberRequest
from annotation.rules import judge_answer
from hits.campaigns.access import campaign_view
from hits.listening.task import check_answer, task_context
from hits.models import Campaign
from hits.work.answering import read_reply, said, scene_for
from hits.work.checking import checkable, tags_to_check


@campaign_view()
def trial(request: MemberRequest, campaign: Campaign) -> HttpResponse:
    clips = campaign.collection.clips.playable()
    if campaign.asks_per_clip:
        clips = checkable(campaign, clips)
    if "clip" in request.GET:
        clips = clips.filter(key=request.GET["clip"])
    clip = clips.order_by("?").first()
    asked = tags_to_check(campaign, clip, None) if clip else None
    context = task_context(campaign, "trial", clip, asked) | {"clip": clip}
    context["warnings_url"] = f"{request.path}?check"  # Not the listeners': it holds their link.
    if request.method != "POST":
        return render(request, "listening/task.html", context)
    if "check" in request.GET:
        return check_answer(request, campaign)
    policy = campaign.rule_set.policy.keyed_by(campaign.collection.keyer)
    reply = read_reply(campaign, dict(request.POST.lists()))
    tags = reply.tags(policy.keyer)
    findings = judge_answer(tags, policy) if tags or not campaign.task else []
    rows = reply.rows(campaign, scene_for(campaign, clip, reply.fields.get("asked")))
    context |= {
        "findings": findings,
        "rejected": policy.rejects(findings),
        "said": said(campaign, clip, rows),
        "sent": [
            (n, v)
            for n, values in reply.fields.items()
            for v in values
            if n != "csrfmiddlewaretoken"
        ],
    }
    return render(request, "campaigns/tried.html", context)

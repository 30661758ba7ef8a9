"""Planning a campaign, and launching it."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render

from annotation.access import MemberRequest, collection_action, collection_view
from annotation.models import Collection, Role
from annotation.questions import KINDS
from hits.campaigns.access import campaign_action, campaign_view
from hits.campaigns.actions import copy_campaign, delete_draft
from hits.campaigns.builder import Builder
from hits.campaigns.forms import CampaignForm
from hits.campaigns.planning import Quote, quote_campaign, suggest_budget
from hits.campaigns.preflight import check_campaign, launch_if_ready
from hits.campaigns.presets import PRESETS, estimate_seconds, start_from
from hits.marketplace import MARKETPLACES, marketplace_class, marketplace_of
from hits.models import Campaign
from hits.money import to_decimal
from jobs.errors import InputError


@collection_view(Role.OWNER)
def choose_marketplace(request: MemberRequest, collection: Collection) -> HttpResponse:
    kinds = {name: marketplace_class(name) for name in MARKETPLACES}
    context = {
        "choices": [(name, kind.label, kind.summary) for name, kind in kinds.items()],
        "has_audio": collection.clips.playable().exists(),
    }
    return render(request, "campaigns/choose.html", context)


@collection_view(Role.OWNER)
def create(request: MemberRequest, collection: Collection, marketplace: str) -> HttpResponse:
    campaign = _blank(collection, marketplace)
    campaign.name = f"Campaign {collection.campaigns.count() + 1}"
    if preset := PRESETS.get(request.GET.get("template", "")):
        start_from(campaign, preset)
    if request.GET:  # Another page may link here with settings filled in.
        CampaignForm(campaign, request.GET).fill(only=request.GET)
    return _form_page(request, campaign, suggest_budget(campaign))


@campaign_view(Role.OWNER)
def edit(request: MemberRequest, campaign: Campaign) -> HttpResponse:
    if campaign.state != Campaign.State.DRAFT:
        return redirect(campaign)
    quote = suggest_budget(campaign) if campaign.budget_follows else None
    return _form_page(request, campaign, quote)


@collection_action(Role.OWNER)
def quote(request: MemberRequest, collection: Collection, marketplace: str) -> HttpResponse:
    campaign = _blank(collection, marketplace)
    if (pk := request.GET.get("draft", "")).isdecimal() and len(pk) < 19:
        campaign = collection.campaigns.filter(pk=pk).first() or campaign
    form = CampaignForm(campaign, request.POST)
    return render(request, "campaigns/replanned.html", _plan(form, form.quote()))


@collection_action(Role.OWNER)
def build(request: MemberRequest, collection: Collection) -> HttpResponse:
    """Add, move or remove one of the form's questions."""
    builder = Builder.sent(request.POST) or Builder([])
    change = request.POST.get("change", "")
    context = {"builder": builder, "kinds": KINDS, "looked_at": builder.edit(change)}
    response = render(request, "campaigns/builder.html", context)
    response["HX-Trigger-After-Settle"] = "built"
    return response


@campaign_action(Role.OWNER)
def copy(request: MemberRequest, campaign: Campaign) -> HttpResponse:
    draft = copy_campaign(campaign)
    return redirect("campaign-edit", campaign.collection.slug, draft.pk)


@campaign_action(Role.OWNER)
def delete(request: MemberRequest, campaign: Campaign) -> HttpResponse:
    delete_draft(campaign)
    return redirect("campaigns", request.collection.slug)


@campaign_view(Role.OWNER)
def preflight(request: MemberRequest, campaign: Campaign) -> HttpResponse:
    checks = check_campaign(campaign)
    ready = all(check.level != "bad" for check in checks)
    context = {"campaign": campaign, "checks": checks, "ready": ready, "terms": _terms(campaign)}
    return render(request, "campaigns/preflight.html", context)


@campaign_action(Role.OWNER)
def launch(request: MemberRequest, campaign: Campaign) -> None:
    draft = campaign.state == Campaign.State.DRAFT
    if draft and "terms" in request.POST and request.POST["terms"] != _terms(campaign):
        raise InputError(
            "The plan has changed since that page showed its cost. Nothing was launched."
        )
    launch_if_ready(campaign, by=request.user)
    messages.success(request, "The campaign is running.")


def _terms(campaign: Campaign) -> str:
    """The amounts that an owner agrees to by launching."""
    most = quote_campaign(campaign).total
    return f"{campaign.currency} {campaign.reward} {campaign.budget} {most} {campaign.rehearsal}"


def _blank(collection: Collection, marketplace: str) -> Campaign:
    if marketplace not in MARKETPLACES:
        raise Http404
    defaults = marketplace_class(marketplace).defaults
    return Campaign(collection=collection, marketplace=marketplace, **defaults)


def _form_page(request: MemberRequest, campaign: Campaign, quote: Quote | None) -> HttpResponse:
    """`quote` is that of the draft as it stands, if it has been worked out already."""
    form = CampaignForm(campaign, request.POST or None, request.FILES or None)
    known = campaign.task.gold_answers.count() if campaign.pk and campaign.task else 0
    if form.is_bound and form.save():
        if known > (campaign.task.gold_answers.count() if campaign.task else 0):
            lost = "Some gold or practice answers do not fit the new questions. Give them again."
            messages.warning(request, lost)
        return redirect(campaign)
    quote = form.quote() if form.is_bound else quote or quote_campaign(campaign)
    context: dict[str, Any] = _plan(form, quote) | {
        "marketplace": marketplace_of(campaign),
        "builder": form.builder,
        "kinds": KINDS,
        "looked_at": form.faulty_question,
        "presets": {} if campaign.pk else PRESETS,
        "preset": request.GET.get("template", "tags"),
    }
    context["suggested"] = request.POST.get("suggested") or to_decimal(
        context["quote"].with_reposts
    )
    context["estimated"] = request.POST.get("estimated") or context["seconds"]
    return render(request, "campaigns/form.html", context)


def _plan(form: CampaignForm, quote: Quote) -> dict[str, Any]:
    """For the cost and the preview."""
    campaign = form.campaign
    return {
        "form": form,
        "quote": quote,
        "campaign": campaign,
        "seconds": estimate_seconds(campaign),
    }

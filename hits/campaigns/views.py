"""Following and steering campaigns."""

from django import forms
from django.contrib import messages
from django.db.models import Count, Min, OuterRef
from django.db.models.functions import Coalesce
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from annotation.access import MemberRequest, collection_view
from annotation.models import Collection, Role
from hits.addresses import addresses
from hits.campaigns import actions as campaigns
from hits.campaigns import progress
from hits.campaigns.access import campaign_action, campaign_page, campaign_view
from hits.campaigns.forms import ExtendForm
from hits.campaigns.planning import measured_pay, quote_campaign, quote_extension, replan
from hits.campaigns.rehearsals import rehearsal_of, rehearsals_before
from hits.marketplace import marketplace_of
from hits.models import Campaign, Slot
from hits.money import show
from hits.work.consent import current_consent, revise_consent
from jobs.errors import InputError
from jobs.workers import served_queues


class _ConsentForm(forms.Form):
    text = forms.CharField(widget=forms.Textarea, max_length=20_000)


@collection_view()
def campaign_list(request: MemberRequest, collection: Collection) -> HttpResponse:
    slots = Slot.objects.filter(campaign=OuterRef("pk")).values("campaign").annotate(n=Count("pk"))
    rows = collection.campaigns.order_by("-pk").annotate(
        wanted=slots.exclude(state=Slot.State.SPARED).values("n"),
        filled=Coalesce(slots.filter(state=Slot.State.FILLED).values("n"), 0),
    )
    context = {
        "rows": [(campaign, marketplace_of(campaign).label) for campaign in rows],
        "to_decide": progress.needing_a_person(collection).count(),
    }
    return render(request, "campaigns/list.html", context)


@campaign_view()
def detail(request: MemberRequest, campaign: Campaign) -> HttpResponse:
    if campaign.state == Campaign.State.DRAFT:
        quote, rehearsals = quote_campaign(campaign), rehearsals_before(campaign)
        return campaign_page(request, campaign, "draft", quote=quote, rehearsals=rehearsals)
    where, pay = addresses(), measured_pay(campaign)
    sandboxes = {"mturk": where.mturk_sandbox, "prolific": where.prolific_sandbox}
    link = where.site + reverse("join", args=[campaign.token])
    counts = progress.campaign_progress(campaign)
    return campaign_page(
        request,
        campaign,
        "progress",
        progress=counts,
        beyond_budget=progress.beyond_budget(campaign, counts),
        pay=pay,
        plan=replan(campaign, pay) if pay and campaign.pilot_tracks else None,
        rejections=progress.rejections_by_rule(campaign),
        troubled=progress.troubled_clips(campaign)[:50],
        to_decide=progress.needing_a_person(campaign.collection).filter(campaign=campaign).count(),
        nearly_approved=progress.nearly_auto_approved(campaign).aggregate(
            count=Count("pk"), first=Min("deadline")
        ),
        unpaid=progress.unpaid_work(campaign).count(),
        unattended=campaign.state != Campaign.State.CLOSED and "money" not in served_queues(),
        link=link + marketplace_of(campaign).entry_query(),
        rehearsal=rehearsal_of(campaign),
        sandbox=sandboxes.get(campaign.marketplace) if campaign.rehearsal else None,
    )


@campaign_action(Role.OWNER)
def pause(request: MemberRequest, campaign: Campaign) -> None:
    campaigns.pause_campaign(campaign, by=request.user)


@campaign_action(Role.OWNER)
def resume(request: MemberRequest, campaign: Campaign) -> None:
    campaigns.resume_campaign(campaign, by=request.user)


@campaign_action(Role.OWNER)
def close(request: MemberRequest, campaign: Campaign) -> None:
    campaigns.close_campaign(campaign, by=request.user)


@campaign_action(Role.OWNER)
def reopen(request: MemberRequest, campaign: Campaign, clip_id: int) -> None:
    campaigns.reopen_clip(campaign, clip_id, by=request.user)


@campaign_view(Role.OWNER)
def extend(request: MemberRequest, campaign: Campaign) -> HttpResponse:
    form = ExtendForm(request.POST or None, initial={"budget": campaign.budget})
    if not campaign.live:
        del form.fields["more_tracks"], form.fields["more_listeners"]
    if form.is_valid():
        changes = {name: value or 0 for name, value in form.cleaned_data.items()}
        try:
            campaigns.extend_campaign(campaign, by=request.user, **changes)
            budget = show(campaign.budget, campaign.currency)
            messages.success(request, f"Saved. The budget is {budget}.")
            return redirect(campaign)
        except InputError as error:
            campaign.refresh_from_db()
            form.add_error(None, str(error))
    return campaign_page(request, campaign, "extend", form=form)


@campaign_view(Role.OWNER)
def extension(request: MemberRequest, campaign: Campaign) -> HttpResponse:
    """What the Extend form, as typed so far, would cost."""
    form = ExtendForm(request.GET)
    form.is_valid()
    more = {name: form.cleaned_data.get(name) or 0 for name in ("more_tracks", "more_listeners")}
    quote = quote_extension(campaign, **more)
    suggested = max(campaign.budget, quote.with_reposts if quote.answers else 0)
    follows = request.GET.get("suggested") == request.GET.get("budget")
    context = {
        "campaign": campaign,
        "quote": quote,
        "suggested": suggested,
        "budget": suggested if follows else form.cleaned_data.get("budget") or 0,
        "no_tracks": more["more_tracks"] and not quote.tracks,
    }
    return render(request, "campaigns/extension.html", context)


@campaign_view(Role.OWNER)
def consent(request: MemberRequest, campaign: Campaign) -> HttpResponse:
    form = _ConsentForm(request.POST or None, initial={"text": current_consent(campaign).text})
    if form.is_valid():
        version = revise_consent(campaign, form.cleaned_data["text"]).version
        messages.success(request, f"Listeners now agree to version {version}.")
        return redirect(request.path)
    versions = campaign.consents.order_by("-version")
    return campaign_page(request, campaign, "consent", form=form, versions=versions)

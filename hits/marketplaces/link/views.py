"""The page of a direct link's personal invitations."""

from django.http import HttpResponse
from django.shortcuts import redirect

from annotation.access import MemberRequest, paginate
from annotation.models import Role
from annotation.web.downloads import csv_download
from hits.addresses import addresses
from hits.campaigns.access import campaign_page, campaign_view
from hits.marketplaces.link import INVITED, invite_listeners
from hits.models import Campaign
from hits.work.assignments import digest


@campaign_view(Role.OWNER)
def invitations(request: MemberRequest, campaign: Campaign) -> HttpResponse:
    if request.method == "POST":
        invite_listeners(campaign, request.POST.get("names", "").splitlines())
        return redirect(request.path)
    latest = campaign.assignments.filter(remote_digest=digest(""))
    invited = latest.filter(listener__identity__source=INVITED)
    invited, site = (
        invited.select_related("listener__identity").order_by("listener"),
        addresses().site,
    )
    page = None if request.GET.get("format") == "csv" else paginate(request, invited, size=200)
    rows = [
        (each.payee, site + each.sitting_path, each.done_before + each.done)
        for each in page or invited
    ]
    if page is None:
        return csv_download("invitations.csv", ["name", "link", "answers"], rows)
    return campaign_page(request, campaign, "invitations", rows=rows, page=page)

"""Rewording what a campaign's listeners read, or giving it another language."""

import re
import zlib

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from annotation.access import MemberRequest
from annotation.models import Role
from annotation.web.downloads import file_download
from hits.campaigns.access import campaign_page, campaign_view
from hits.campaigns.actions import reword_campaign
from hits.models import Campaign
from hits.wording import LANGUAGES, Wording, read_catalogue, sentences, write_catalogue
from hits.work.answering import storable
from jobs.errors import InputError

_LANGUAGE = re.compile(r"[a-z]{2,3}(-[A-Za-z0-9]{2,8}){0,2}")


@campaign_view(Role.OWNER)
def wording(request: MemberRequest, campaign: Campaign) -> HttpResponse:
    names = {text: f"s{zlib.crc32(text.encode()):x}" for text in sentences()}
    own, fault = campaign.rewording, ""
    if request.method == "POST":
        try:
            if "catalogue" in request.FILES:
                language, own = _uploaded(request)
            else:
                language = ""
                own = {text: request.POST.get(name, "").strip() for text, name in names.items()}
            reword_campaign(campaign, own, language=language, by=request.user)
            messages.success(request, f"Sentences in your own words: {len(campaign.rewording)}.")
            return redirect(request.path)
        except InputError as error:
            fault = str(error)
    shipped = Wording(campaign.language)
    return campaign_page(
        request,
        campaign,
        "wording",
        rows=[(name, text, shipped.say(text), own.get(text, "")) for text, name in names.items()],
        language=LANGUAGES.get(campaign.language, campaign.language),
        untranslated=0
        if campaign.language in LANGUAGES
        else len(names.keys() - campaign.rewording.keys()),
        fault=fault,
    )


@campaign_view(Role.OWNER)
def download(request: MemberRequest, campaign: Campaign) -> HttpResponse:
    name, content = f"{campaign.language}.po", write_catalogue(campaign.wording)
    return file_download(name, content, "text/x-gettext-translation; charset=utf-8")


def _uploaded(request: MemberRequest) -> tuple[str, dict[str, str]]:
    language, read = read_catalogue(request.FILES["catalogue"])  # type: ignore[arg-type]
    if not _LANGUAGE.fullmatch(language):
        raise InputError(
            "The file does not name its language. Its header needs a line such as “Language: it”."
        )
    if not (own := {text: storable(read[text]) for text in sentences() if text in read}):
        raise InputError(
            "The file translates none of Earmark's sentences. Start from the download."
        )
    return language, own

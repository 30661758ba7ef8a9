"""What listeners agree to before a sitting, kept in versions."""

from typing import Any

from django.db.models import QuerySet

from annotation.locking import locked
from annotation.statements import prepared
from hits.models import Campaign, Consent
from hits.wording import sentence

_VOLUNTARY = sentence(
    "Taking part is voluntary, and you can stop at any time. You can also withdraw afterwards, "
    "from the page where you finish, and your answers are then erased."
)
_DESCRIBING = sentence(
    "You will hear short clips and describe them in your own words. Your descriptions will be "
    "used for research, and may be published under a pseudonym."
)
_ANSWERING = sentence(
    "You will hear short clips and answer questions about them. Your answers will be used for "
    "research, and may be published under a pseudonym."
)
DEFAULT_CONSENT = f"{_DESCRIBING}\n\n{_VOLUNTARY}"
QUESTIONS_CONSENT = f"{_ANSWERING}\n\n{_VOLUNTARY}"
_REMEMBERED = sentence(
    "If you withdraw, a scrambled code for your ID or browser, until the study closes. It cannot "
    "be turned back into your ID, and keeps anyone from being paid twice"
)


def current_consent(campaign: Campaign) -> Consent:
    (consent,) = _latest(campaign.pk)
    return consent


def revise_consent(campaign: Campaign, text: str) -> Consent:
    """Make a new version if anything changed. Listeners in a sitting are then asked again."""
    text, recorded = text.replace("\r\n", "\n").strip(), _recorded(campaign)
    wording: dict[str, Any] = {"text": text, "recorded": recorded}
    say = campaign.wording
    shown = {"text": say.paragraphs(text), "recorded": list(map(say.say, recorded))}
    wording["shown"] = None if shown == wording else shown
    with locked(campaign.collection_id):
        if campaign.state == Campaign.State.DRAFT:  # Nobody has agreed to anything yet.
            campaign.consents.all().delete()
        last = campaign.consents.order_by("version").last()
        if last and wording == {name: getattr(last, name) for name in wording}:
            return last
        return campaign.consents.create(version=last.version + 1 if last else 1, **wording)


@prepared
def _latest(campaign_id: int) -> QuerySet[Consent]:
    return Consent.objects.filter(campaign=campaign_id).order_by("-version")[:1]


def _recorded(campaign: Campaign) -> list[str]:
    items = {
        sentence("Your answers as you give them, and any comment that you leave"): True,
        sentence(
            "How long each answer takes, how much of the clip you play, and whether you paste"
        ): True,
        sentence(
            "Your answers to a few optional questions about yourself"
        ): campaign.ask_background,
        sentence("Whether you pass a headphone check"): campaign.require_headphones,
        sentence("The ID or name under which you take part, kept apart from your answers"): True,
        _REMEMBERED: campaign.reward > 0,
    }
    return [item for item, applies in items.items() if applies]

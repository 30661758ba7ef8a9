"""A direct link, open or personal, for a class, a lab or volunteers."""

from collections.abc import Iterable

from django import forms
from django.http import QueryDict
from django.utils import timezone

from annotation.locking import locked
from hits.marketplace import NotAdmittedError
from hits.marketplaces.manual import ManualMarketplace
from hits.models import Assignment, Campaign
from hits.wording import sentence
from hits.work import assignments, sittings
from jobs.errors import InputError

__all__ = ["DirectLink", "invite_listeners"]

# The sources of the two kinds of identity.
INVITED = "invitation"
VISITORS = "open link"


class _Options(forms.Form):
    invitations_only = forms.BooleanField(
        required=False,
        label="Personal invitations only",
        help_text="Otherwise anyone with the link can take part, once in each browser.",
    )


class DirectLink(ManualMarketplace):
    label = "Direct link"
    summary = "An open link or personal invitations, for a class, a lab or volunteers."
    defaults = {"reward": 0, "answers_per_assignment": 50}
    fixed = frozenset({"fee_percent"})
    options_form = _Options
    pays_by_answer = True

    def admit(self, parameters: QueryDict) -> Assignment:
        if self.campaign.options.get("invitations_only"):
            raise NotAdmittedError(
                sentence("This study is by invitation. Use the link that you were sent.")
            )
        visitor = str(parameters["visitor"])
        return assignments.admit_listener(self.campaign, source=VISITORS, external_id=visitor)

    def collect(self, *, thorough: bool = False) -> None:
        """Hand in the work of those who have left, so that it can be paid. They can carry on."""
        since = timezone.now() - self.campaign.lease
        working = self.campaign.assignments.filter(state=Assignment.State.WORKING, reward__gt=0)
        for assignment in working.filter(last_seen__lt=since):
            sittings.finish_sitting(assignment)


def invite_listeners(campaign: Campaign, names: Iterable[str]) -> list[Assignment]:
    """A sitting for each name or address. Inviting someone again gives the same link."""
    if campaign.marketplace != "link" or not campaign.live:
        raise InputError("Invitations are for a direct-link campaign that has been launched.")
    with locked(campaign.collection_id):
        return [
            assignments.open_assignment(campaign, source=INVITED, external_id=name)
            for name in dict.fromkeys(filter(None, map(str.strip, names)))
        ]

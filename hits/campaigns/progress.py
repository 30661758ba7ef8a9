"""How far a campaign has come, and what needs a person."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotation import screening
from annotation.models import Answer, Clip, Collection
from annotation.rules import RULE_TITLES
from hits.models import Assignment, Bonus, Campaign, Slot, Turn
from hits.work.pricing import affordable_answers

__all__ = ["CampaignProgress", "campaign_progress"]

_WARNING = timedelta(days=10)  # Prolific asks that a listener have a week to return their work.


@dataclass(frozen=True)
class CampaignProgress:
    """Slots in each state, and answers by verdict."""

    waiting: int = 0
    open: int = 0
    leased: int = 0
    filled: int = 0
    given_up: int = 0
    accepted: int = 0
    rejected: int = 0
    spared: int = 0

    @property
    def slots(self) -> int:
        return self.waiting + self.open + self.leased + self.filled + self.given_up

    @property
    def surplus(self) -> int:
        return self.accepted - self.filled

    @property
    def complete(self) -> bool:
        return not (self.waiting or self.open or self.leased)


def campaign_progress(campaign: Campaign) -> CampaignProgress:
    states = dict(campaign.slots.values_list("state").annotate(Count("pk")))
    rejected = _answers(campaign).filter(accepted=False).count()
    return CampaignProgress(
        **states, accepted=_answers(campaign).count() - rejected, rejected=rejected
    )


def beyond_budget(campaign: Campaign, progress: CampaignProgress) -> int:
    """How many of the answers on offer the budget can no longer buy, as after paying for spam."""
    affordable = affordable_answers(campaign) if campaign.live and progress.open else None
    return 0 if affordable is None else max(0, progress.open - max(0, affordable))


def rejections_by_rule(campaign: Campaign) -> list[tuple[str, int]]:
    """Rejected answers by each rule that fired on them, commonest first."""
    answers = _answers(campaign)
    rules = screening.rejections_by_rule(answers).items()
    counts = Counter({RULE_TITLES.get(rule, rule): count for rule, count in rules})
    counts["Rejected by a person"] = answers.filter(accepted=False, override=False).count()
    return (+counts).most_common()


def troubled_clips(campaign: Campaign) -> QuerySet[Clip]:
    """Clips that listeners reported, or that were given up."""
    reports = {
        state.value: Count("turns", filter=Q(turns__campaign=campaign, turns__state=state))
        for state in (Turn.State.UNPLAYABLE, Turn.State.NO_MUSIC)
    }
    given_up = campaign.slots.filter(state=Slot.State.GIVEN_UP)
    reported = campaign.turns.filter(state__in=list(reports))
    return (
        Clip.objects.filter(Q(pk__in=given_up.values("clip")) | Q(pk__in=reported.values("clip")))
        .annotate(given_up=Exists(given_up.filter(clip=OuterRef("pk"))), **reports)
        .order_by("key")
    )


def needing_a_person(collection: Collection) -> QuerySet[Assignment]:
    """Doubtful pay, open appeals and failing payments."""
    bonuses = Bonus.objects.filter(assignment__campaign__collection=collection)
    stuck = bonuses.filter(Q(state=Bonus.State.UNCERTAIN) | ~Q(error=""))
    stuck = stuck.exclude(state__in=[Bonus.State.PAID, Bonus.State.CANCELLED])
    return Assignment.objects.filter(campaign__collection=collection).filter(
        Q(needs_review=True)
        | Q(appeal__isnull=False, appeal__upheld=None)
        | ~Q(error="")
        | Q(pk__in=stuck.values("assignment"))
    )


def unpaid_work(campaign: Campaign) -> QuerySet[Assignment]:
    """Work that was done here, but that the marketplace counts as returned or timed out."""
    abandoned = campaign.assignments.filter(state=Assignment.State.ABANDONED, done__gt=0)
    if not campaign.reward:
        return abandoned.none()
    return abandoned.filter(bonuses=None, listener__withdrawn=False, by_person=False)


def nearly_auto_approved(campaign: Campaign) -> QuerySet[Assignment]:
    return campaign.assignments.filter(
        state=Assignment.State.SUBMITTED, needs_review=True, deadline__lt=timezone.now() + _WARNING
    )


def _answers(campaign: Campaign) -> QuerySet[Answer]:
    return Answer.objects.filter(rule_set=campaign.rule_set_id)

"""A round retrains, reorders a campaign's remaining work, and stops it at its target."""

from collections import Counter
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.urls import reverse
from django.utils import timezone

from annotation.audit import record_decision
from annotation.locking import locked
from annotation.models import User
from annotation.vocabulary.spellings import find_spellings
from dashboard.steering.checks import doubtful, rank_clips, store_pairs
from hits.campaigns.actions import has_work_out, pause_campaign, release_work, reprioritise_campaign
from hits.marketplace import marketplace_of
from hits.models import Campaign, Slot
from hits.schedule import request_sync
from hits.work.slots import spare_clips
from jobs.actions import start_job
from jobs.errors import InputError
from jobs.models import Job
from jobs.progress import Progress

__all__ = ["run_round", "set_target", "start_due_rounds"]

_ROUND = "steering-round"
# A round is due after this many more answers or, in a large campaign, this share more.
_FEWEST_NEW, _SHARE_NEW = 10, 0.05
_WAIT_AFTER_FAILURE = timedelta(minutes=30)


def start_due_rounds() -> list[Job]:
    """Start a round for each adaptive campaign that has enough news. The scheduler calls it."""
    launched = Campaign.objects.filter(adaptive=True).exclude(state=Campaign.State.DRAFT)
    campaigns = launched.exclude(checks=Campaign.Checks.AUDIT)  # Its sample must stay random.
    return [
        start_job(
            _ROUND,
            title=f"Steer “{campaign}”",
            scope=campaign.collection_id,
            campaign_id=campaign.pk,
        )
        for campaign in campaigns
        if _is_due(campaign)
    ]


def run_round(progress: Progress, *, campaign_id: int) -> dict[str, Any]:
    campaign = Campaign.objects.select_related("collection").get(pk=campaign_id)
    collection, answers = campaign.collection, _accepted(campaign)
    version, spent = collection.data_version, _spent(campaign, answers)
    quality = (_follow_doubts if is_decidable(campaign) else _follow_gains)(campaign, progress)
    reprioritise_campaign(campaign)
    campaign.quality_points.create(
        answers=answers, spent=spent, quality=quality, data_version=version
    )
    campaign.refresh_from_db()
    _stop_at_target(campaign, quality)
    estimate = "cannot be estimated yet" if quality is None else f"is about {quality:.2f}"
    return {
        "summary": f"After {answers:,} answers, quality {estimate}.",
        "url": reverse("campaign-quality", args=[collection.slug, campaign.pk]),
    }


def set_target(campaign: Campaign, target: float | None, *, by: User | None = None) -> None:
    """Set the quality at which the campaign pauses itself. With None it runs to its budget."""
    if target is not None and not 0 < target < 1:
        raise InputError("A target lies between 0 and 1.")
    with locked(campaign.collection_id):
        Campaign.objects.filter(pk=campaign.pk).update(target_quality=target)
        text = f"{campaign}. {'No target' if target is None else f'Target {target:g}'}."
        record_decision(campaign.collection, "set target quality", text, by=by)


def is_decidable(campaign: Campaign) -> bool:
    """Whether all that it asks is a yes or no for known tags, so that a clip can be settled."""
    questions = campaign.task.questions if campaign.task else []
    return bool(questions) and all(
        q.asks_per_clip or (q.vocabulary and "start" not in q.columns) for q in questions
    )


def _follow_gains(campaign: Campaign, progress: Progress) -> float | None:
    from modeling.adaptive.jobs import prioritise_clips

    slots = list(campaign.slots.values_list("clip", "state"))
    return prioritise_clips(
        campaign.collection,
        list({clip for clip, _ in slots}),
        candidates=[
            clip for clip, state in slots if state in (Slot.State.WAITING, Slot.State.OPEN)
        ],
        pending=Counter(clip for clip, state in slots if state == Slot.State.LEASED),
        seed=campaign.seed,
        progress=progress,
    )


def _follow_doubts(campaign: Campaign, progress: Progress) -> float | None:
    """Ask again where a label is in doubt, and no more where all are sure enough."""
    from modeling.adaptive.doubts import relabel_clips
    from modeling.numerics.checking import expected_f1

    clip_ids = list(campaign.slots.values_list("clip", flat=True).distinct())
    found = relabel_clips(campaign.collection, clip_ids, seed=campaign.seed, progress=progress)
    if found is None:
        return None
    columns = list(range(len(found.tags)))
    if not campaign.asks_per_clip:
        offered = [tag for question in campaign.questions for tag in question.vocabulary]
        ids = {each.tag_id for each in find_spellings(campaign.collection, offered).values()}
        columns = [at for at in columns if found.tag_ids[at] in ids]
    probability, tags = found.probability[:, columns], [found.tags[at] for at in columns]
    pairs = doubtful(found.clip_ids, tags, probability, campaign.asks_per_clip or len(tags))
    rank_clips(found.clip_ids, pairs)
    sure = set(found.clip_ids) - {pair.clip_id for pair in pairs}
    with locked(campaign.collection_id):
        if campaign.checks:
            store_pairs(campaign, pairs)
        else:  # The model may not know every option yet, so each clip is asked at least once.
            sure &= set(
                campaign.slots.filter(state=Slot.State.FILLED).values_list("clip", flat=True)
            )
        spare_clips(campaign, sure)
        release_work(campaign)
    request_sync(campaign)
    return expected_f1(probability, found.label[:, columns])


def _stop_at_target(campaign: Campaign, quality: float | None) -> None:
    """It pauses and does not close, because closing is for good and the figure is an estimate."""
    target = campaign.target_quality
    if quality is None or target is None or quality < target:
        return
    reason = (
        f"Estimated quality is {quality:.2f}, which meets the target of {target:g}. "
        "Close the campaign, or raise the target and resume it."
    )
    with suppress(InputError):  # It is not running.
        pause_campaign(campaign, reason=reason)


def _is_due(campaign: Campaign) -> bool:
    last = campaign.quality_points.last()
    if last:
        new = abs(_accepted(campaign) - last.answers)
        running = campaign.state == Campaign.State.RUNNING and has_work_out(campaign)
        # Once it has stopped, one more round brings the curve up to its last answer.
        if new < (max(_FEWEST_NEW, _SHARE_NEW * last.answers) if running else 1):
            return False
    jobs = Job.objects.filter(scope=campaign.collection_id, function=_ROUND)
    job = jobs.filter(arguments__campaign_id=campaign.pk).order_by("pk").last()
    return not (job and (job.active or (job.can_retry and _is_recent(job))))


def _is_recent(job: Job) -> bool:
    return (job.finished or job.created) > timezone.now() - _WAIT_AFTER_FAILURE


def _accepted(campaign: Campaign) -> int:
    return campaign.turns.filter(answer__accepted=True).count()


def _spent(campaign: Campaign, answers: int) -> int:
    """The ledger's figure, or the price of the accepted answers while their approval is held."""
    cost, size = marketplace_of(campaign).price
    return max(campaign.committed - campaign.reserved, answers * cost // size)

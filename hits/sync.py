"""One round of a campaign's background work: collect, decide, pay, recruit."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import TypeVar

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from annotation.locking import locked
from annotation.screening import assess_listeners
from annotation.screening.catching_up import catch_up
from hits.campaigns.actions import has_work_out, pause_campaign, release_work
from hits.campaigns.planning import measured_pay
from hits.marketplace import Marketplace, MarketplaceError, RefusedError, marketplace_of
from hits.models import Assignment, Bonus, Campaign, Slot
from hits.payments.rules import decide_by_rule
from hits.payments.withdrawal import forget_settled
from hits.signals import campaign_synced
from hits.work.sittings import expire_leases, forget_drafts
from jobs.errors import InputError
from jobs.leases import QUIET, Lease, beating

__all__ = ["sync_campaign"]

logger = logging.getLogger(__name__)

_Intent = TypeVar("_Intent", Assignment, Bonus)
_ANSWERS_TO_PAUSE = 20  # Fewer say little about the share that will be rejected.
_QUICK_RETRIES = 3
_OUTAGE = 3  # Calls in a row with no answer. Then the marketplace is down, not one payment stuck.


def sync_due_campaigns() -> None:
    for campaign in Campaign.objects.filter(next_sync__lte=timezone.now()).order_by("next_sync"):
        try:
            sync_campaign(campaign)
        except Exception:  # One campaign's fault must not keep the others' listeners unpaid.
            logger.exception("Campaign %s could not be synced", campaign.pk)
            _update(campaign, sync_error="Earmark met a fault of its own. See the server's log.")
    catch_up()  # A round may be half a minute away, and a closed campaign has none.


def sync_campaign(campaign: Campaign, *, thorough: bool = False) -> bool:
    """Do one round. False if another worker is doing one already."""
    with _sync_lease(campaign) as ours:
        if not ours:
            return False
        campaign.refresh_from_db()
        marketplace = marketplace_of(campaign)
        wait = timedelta(seconds=1 if campaign.rehearsal else marketplace.poll_seconds)
        next_sync = timezone.now() + wait
        _update(campaign, next_sync=next_sync)
        try:
            _round(marketplace, thorough=thorough)
            _update(campaign, sync_error="")
        except MarketplaceError as error:
            _update(campaign, sync_error=str(error))
        if campaign.state == Campaign.State.CLOSED and not _unsettled(campaign):
            # Unless someone has asked for another round meanwhile.
            Campaign.objects.filter(pk=campaign.pk, next_sync=next_sync).update(next_sync=None)
    campaign_synced.send(Campaign, campaign=campaign)
    return True


def _round(marketplace: Marketplace, *, thorough: bool) -> None:
    campaign = marketplace.campaign
    catch_up(rule_set__collection=campaign.collection_id)
    expire_leases(campaign)
    marketplace.collect(thorough=thorough)
    campaign.refresh_from_db()
    if reason := _reason_to_pause(campaign):
        with suppress(InputError):  # A person got there first.
            pause_campaign(campaign, reason=reason)
    if _awaits_assessment(marketplace):
        assess_listeners(campaign.collection)
    decide_by_rule(campaign, marketplace.now())
    _send_each(campaign.assignments.filter(unsent=True), marketplace.send_decision)
    if not marketplace.pays_by_sheet:
        _send_each(_unsent_bonuses(campaign), marketplace.send_bonus)
    forget_settled(campaign)
    campaign.refresh_from_db()
    if campaign.live:
        release_work(campaign)
        marketplace.recruit()
    elif campaign.state == Campaign.State.CLOSING and marketplace.wind_up():
        with locked(campaign.collection_id):
            _update(campaign, state=Campaign.State.CLOSED)
        forget_settled(campaign)
    forget_drafts(campaign)


def _awaits_assessment(marketplace: Marketplace) -> bool:
    """Whether an approval is about to be made that will not wait for the periodic assessment."""
    campaign = marketplace.campaign
    new = campaign.assignments.filter(
        state=Assignment.State.SUBMITTED, decision="", needs_review=False, reward__gt=0
    )
    return (marketplace.has_sittings or not campaign.live) and new.exists()


def _send_each(intents: QuerySet[_Intent], send: Callable[[_Intent], None]) -> None:
    """A failure is noted on its own row and retried later, so that it holds up nobody else."""
    silences = 0
    due = intents.filter(Q(retry_at=None) | Q(retry_at__lte=timezone.now()))
    for pk in list(due.order_by("failures", "pk").values_list("pk", flat=True)):
        intent = intents.filter(pk=pk).first()  # A person may have changed it meanwhile.
        if intent is None:
            continue
        try:
            send(intent)
            silences = 0
        except MarketplaceError as error:
            late = intent.failures + 1 - _QUICK_RETRIES
            wait = timedelta(seconds=min(15 * 2 ** min(late, 8), 3600) if late > 0 else 0)
            intents.filter(pk=pk).update(
                error=str(error), failures=intent.failures + 1, retry_at=timezone.now() + wait
            )
            silences = 0 if isinstance(error, RefusedError) else silences + 1
            if silences >= _OUTAGE:
                raise


def _reason_to_pause(campaign: Campaign) -> str:
    if campaign.state != Campaign.State.RUNNING:
        return ""
    recent = campaign.turns.filter(answer__created__gte=campaign.watched_from).aggregate(
        answers=Count("pk"), rejected=Count("pk", filter=Q(answer__accepted=False))
    )
    answers, rejected = recent["answers"], recent["rejected"]
    if answers >= _ANSWERS_TO_PAUSE and 100 * rejected > campaign.pause_percent * answers:
        return (
            f"{rejected} of the last {answers} answers were rejected, which is more than "
            f"{campaign.pause_percent}%. Check that the instructions and the rules are fair."
        )
    waiting = campaign.slots.filter(state=Slot.State.WAITING)
    if campaign.pilot_tracks and not has_work_out(campaign) and waiting.exists():
        pay = measured_pay(campaign)
        took = f" The median answer took {pay.seconds:.0f} seconds." if pay else ""
        return f"The pilot is done.{took} Check the plan, then resume."
    return ""


def _unsent_bonuses(campaign: Campaign) -> QuerySet[Bonus]:
    unsent = [Bonus.State.OWED, Bonus.State.SENDING]
    return Bonus.objects.filter(assignment__campaign=campaign, state__in=unsent)


def _unsettled(campaign: Campaign) -> bool:
    if marketplace_of(campaign).pays_by_sheet:
        waiting = Q(unsent=True) | Q(state=Assignment.State.SUBMITTED, decision="")
        return campaign.assignments.filter(waiting).exists()
    waiting = Q(unsent=True) | Q(state=Assignment.State.SUBMITTED)
    return campaign.assignments.filter(waiting).exists() or _unsent_bonuses(campaign).exists()


def _update(campaign: Campaign, **fields: object) -> None:
    Campaign.objects.filter(pk=campaign.pk).update(**fields)
    for name, value in fields.items():
        setattr(campaign, name, value)


@contextmanager
def _sync_lease(campaign: Campaign) -> Iterator[bool]:
    """Keep other workers off the campaign. If this one dies, the lease runs out."""
    lease = Lease(Campaign.objects.filter(pk=campaign.pk), field="sync_lease", ahead=QUIET)
    if not lease.take():
        yield False
        return
    try:
        with beating(lease.renew, seconds=15):
            yield True
    finally:
        lease.release()

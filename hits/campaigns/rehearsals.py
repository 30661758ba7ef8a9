"""Rehearsals: campaigns on a sandbox. Their answers count until an owner says otherwise."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from django.db.models import Count, ProtectedError, QuerySet
from django.db.models.signals import post_save
from django.dispatch import receiver

from annotation.audit import record_decision
from annotation.locking import locked
from annotation.models import AuditEntry, Collection, Listener, RuleSet, User
from annotation.screening import setting_aside
from hits.campaigns.actions import close_campaign
from hits.models import Campaign
from hits.schedule import request_sync
from hits.signals import campaign_synced
from jobs.chunking import chunks
from jobs.errors import InputError

__all__ = [
    "Rehearsal",
    "bring_back_rehearsal",
    "discard_rehearsal",
    "list_rehearsals",
    "remaining_rehearsals",
    "set_aside_rehearsal",
]


@dataclass(frozen=True)
class Rehearsal:
    campaign: Campaign
    answers: int
    listeners: int

    @property
    def state(self) -> Literal["counted", "set_aside", "discarded"]:
        rule_set = self.campaign.rule_set
        if rule_set.discarded:
            return "discarded"
        return "set_aside" if rule_set.set_aside else "counted"


def list_rehearsals(collection: Collection) -> list[Rehearsal]:
    """Those that were launched, oldest first."""
    return _describe(collection.campaigns.all())


def remaining_rehearsals(collection: Collection) -> list[Rehearsal]:
    """Those with answers that count. Ask about them before real work starts, or data leaves."""
    return [r for r in list_rehearsals(collection) if r.answers and r.state == "counted"]


def rehearsals_before(draft: Campaign) -> list[Rehearsal]:
    """Those to ask about before this draft is launched."""
    real = not (draft.rehearsal or draft.collection.simulated)
    return remaining_rehearsals(draft.collection) if real else []


def rehearsal_of(campaign: Campaign) -> Rehearsal | None:
    """None for a draft or a real campaign."""
    if not campaign.rehearsal:
        return None
    return next(iter(_describe(Campaign.objects.filter(pk=campaign.pk))), None)


def set_aside_rehearsal(campaign: Campaign, *, by: User | None = None) -> None:
    """Close it if need be. Its answers stay, but count nowhere until it is brought back."""
    with _deciding(campaign) as rule_set:
        if not rule_set.set_aside:
            _set_aside(campaign, by)
            record_decision(campaign.collection, "set rehearsal aside", f"{campaign}.", by=by)


def bring_back_rehearsal(campaign: Campaign, *, by: User | None = None) -> None:
    """Let its answers count again. The campaign stays closed."""
    with _deciding(campaign) as rule_set:
        if rule_set.discarded:
            raise InputError(f"“{campaign}” was discarded, so it cannot be brought back.")
        if rule_set.set_aside:
            setting_aside.bring_back_answers(rule_set)
            record_decision(campaign.collection, "brought rehearsal back", f"{campaign}.", by=by)


def discard_rehearsal(campaign: Campaign, *, by: User | None = None) -> None:
    """Erase the campaign, its answers, its play money and the listeners who were in no other.

    One that has not closed stops counting at once, and is erased when a worker has taken its work
    off the sandbox.
    """
    with _deciding(campaign) as rule_set:
        if rule_set.discarded:
            return
        text = f"{campaign}. Answers: {rule_set.answers.count():,}."
        if not rule_set.set_aside:
            _set_aside(campaign, by)
        RuleSet.objects.filter(pk=rule_set.pk).update(discarded=True)
        record_decision(campaign.collection, "discarded rehearsal", text, by=by)
        # An update, so that no worker can begin a round on it until this is committed.
        idle = Campaign.objects.filter(pk=campaign.pk, state=Campaign.State.CLOSED, sync_lease=None)
        if idle.update(next_sync=None):
            _erase(campaign)
        else:
            request_sync(campaign)


@receiver(post_save, sender=Campaign)
def _mark_rule_set(instance: Campaign, update_fields: Any, **_: Any) -> None:
    """`annotation` knows an answer's campaign only by its rule set."""
    if update_fields is None or "rehearsal" in update_fields:
        RuleSet.objects.filter(pk=instance.rule_set_id).update(rehearsal=instance.rehearsal)


@receiver(campaign_synced)
def _finish_discarding(campaign: Campaign, **_: Any) -> None:
    """It does not wait for the close, which may itself wait for a decision on play money."""
    discarded = RuleSet.objects.filter(pk=campaign.rule_set_id, discarded=True)
    if campaign.rehearsal and not campaign.live and discarded.exists():
        with locked(campaign.collection_id):
            if discarded.exists():
                _erase(campaign)


def _describe(campaigns: QuerySet[Campaign]) -> list[Rehearsal]:
    launched = campaigns.filter(rehearsal=True).exclude(state=Campaign.State.DRAFT)
    counted: QuerySet[Any] = launched.annotate(
        answers=Count("rule_set__answers"),
        listeners=Count("rule_set__answers__listener", distinct=True),
    )
    rows = counted.select_related("rule_set").order_by("pk")
    return [Rehearsal(row, row.answers, row.listeners) for row in rows]


@contextmanager
def _deciding(campaign: Campaign) -> Iterator[RuleSet]:
    with locked(campaign.collection_id):
        if not Campaign.objects.filter(pk=campaign.pk).exists():
            raise InputError(f"“{campaign}” has been discarded.")
        campaign.refresh_from_db()
        if not campaign.rehearsal:
            raise InputError(f"“{campaign}” is not a rehearsal: its listeners are real.")
        if campaign.state == Campaign.State.DRAFT:
            raise InputError(f"“{campaign}” is a draft, so it has no answers.")
        yield campaign.rule_set


def _set_aside(campaign: Campaign, by: User | None) -> None:
    if campaign.live:
        close_campaign(campaign, by=by)
    setting_aside.set_aside_answers(campaign.rule_set)


def _erase(campaign: Campaign) -> None:
    rule_set = RuleSet.objects.get(pk=campaign.rule_set_id)
    theirs = list(campaign.assignments.values_list("listener", flat=True).distinct())
    _delete_whole(Campaign.objects.filter(pk=campaign.pk))
    setting_aside.erase_rule_set(rule_set)
    for part in chunks(theirs):
        gone = Listener.objects.filter(pk__in=part, assignments=None, answers=None)
        AuditEntry.objects.filter(listener__in=gone).update(text="")
        gone.delete()


def _delete_whole(rows: QuerySet[Any]) -> None:
    """Delete them with the rows that protect them, which exist for real money's sake."""
    try:
        rows.delete()
    except ProtectedError as error:
        protecting = defaultdict(list)
        for row in error.protected_objects:
            protecting[type(row)].append(row.pk)
        for model, ids in protecting.items():
            for part in chunks(ids):
                _delete_whole(model._base_manager.filter(pk__in=part))
        rows.delete()

"""Payout sheets, for marketplaces where the requester pays by their own means."""

from collections import Counter

from django.db.models import Q, QuerySet, Sum
from django.utils import timezone

from annotation.audit import record_decision
from annotation.locking import locked
from annotation.models import User
from hits.marketplace import marketplace_of
from hits.models import Assignment, Bonus, Campaign, PayoutSheet
from hits.money import show, to_decimal
from hits.payments.bonuses import mark_bonus_paid
from hits.schedule import request_sync
from hits.work.assignments import mark_approved
from jobs.errors import InputError

__all__ = ["draw_sheet", "settle_sheet", "sheet_rows"]


def unsheeted(campaign: Campaign) -> int:
    """The cents that the next sheet would hold."""
    assignments, bonuses = _payable(campaign)
    rewards = assignments.aggregate(total=Sum("reward", default=0))["total"]
    return rewards + bonuses.aggregate(total=Sum("amount", default=0))["total"]


def unapproved(campaign: Campaign) -> dict[str, int]:
    """The cents that are earned but cannot go on a sheet yet: `working`, and `waiting`."""
    return campaign.assignments.aggregate(
        working=Sum("reward", filter=Q(state=Assignment.State.WORKING), default=0),
        waiting=Sum("reward", filter=Q(needs_review=True), default=0),
    )


def draw_sheet(campaign: Campaign, *, by: User | None) -> PayoutSheet:
    """Fix what is approved and unpaid on a new sheet. Nothing ever stands on two."""
    with locked(campaign.collection_id):
        if not marketplace_of(campaign).pays_by_sheet or not (total := unsheeted(campaign)):
            raise InputError("There is nothing new to pay.")
        sheet = campaign.sheets.create(total=total)
        for rows in _payable(campaign):
            rows.update(sheet=sheet)
        record_decision(campaign.collection, "drew payout sheet", _describe(sheet), by=by)
        return sheet


def settle_sheet(sheet: PayoutSheet, *, by: User | None) -> None:
    """Record that everyone on the sheet has been paid."""
    with locked(sheet.campaign.collection_id):
        if not PayoutSheet.objects.filter(pk=sheet.pk, settled=None).update(settled=timezone.now()):
            return
        for assignment in sheet.assignments.all():
            mark_approved(assignment)
        for bonus in sheet.bonuses.all():
            mark_bonus_paid(bonus)
        record_decision(sheet.campaign.collection, "settled payout sheet", _describe(sheet), by=by)
        request_sync(sheet.campaign)


def sheet_rows(sheet: PayoutSheet) -> list[list[str]]:
    """A header, then one row for each listener."""
    campaign = sheet.campaign
    marketplace = marketplace_of(campaign)
    rewards = Counter({assignment: assignment.reward for assignment in sheet.assignments.all()})
    bonuses: Counter[Assignment] = Counter()
    for bonus in sheet.bonuses.select_related("assignment"):
        bonuses[bonus.assignment] += bonus.amount
    rows = [["payee", "code", "answers", "reward", "bonus", "total", "currency", "simulated"]]
    for each in sorted(rewards | bonuses, key=lambda assignment: assignment.pk):
        amounts = rewards[each], bonuses[each], rewards[each] + bonuses[each]
        rows.append(
            [
                each.payee or f"({each.listener}, withdrawn)",
                marketplace.exit(each).code,
                str(each.done),
                *(str(to_decimal(cents)) for cents in amounts),
                campaign.currency,
                str(campaign.collection.simulated).lower(),
            ]
        )
    return rows


def _payable(campaign: Campaign) -> tuple[QuerySet[Assignment], QuerySet[Bonus]]:
    approved = campaign.assignments.filter(decision=Assignment.Decision.APPROVE, reward__gt=0)
    return (
        approved.filter(sheet=None).exclude(state=Assignment.State.APPROVED),
        Bonus.objects.filter(assignment__campaign=campaign, state=Bonus.State.OWED, sheet=None),
    )


def _describe(sheet: PayoutSheet) -> str:
    return f"{sheet.campaign}, sheet {sheet.pk}: {show(sheet.total, sheet.campaign.currency)}."

"""What campaigns need when clips go: no work or pay that is open, and their books left whole."""

from typing import Any
from uuid import uuid4

from django.db.models import Q, QuerySet
from django.dispatch import receiver
from django.urls import reverse

from annotation.library.removal import Removal
from annotation.models import Clip, Listener, Standing
from annotation.signals import removal_previewed, removing
from annotation.text import counted
from hits.campaigns.rehearsals import _delete_whole
from hits.models import Assignment, Bonus, Campaign, Hit, Slot, Turn
from hits.payments.withdrawal import _awaits_pay, forget_listener

_State = Assignment.State


@receiver(removal_previewed)
def _preview(*, removal: Removal, **_: Any) -> None:
    campaigns = _campaigns(removal)
    for campaign in campaigns:
        place = [removal.collection.slug, campaign.pk]
        if campaign.live or campaign.state == Campaign.State.CLOSING:
            state = "is not closed. Close it first" if campaign.live else "is still closing"
            reason = f"The campaign “{campaign}” {state}."
            removal.forbid(reason, "Open the campaign", reverse("campaign", args=place))
        elif not campaign.rehearsal and (count := _unsettled(campaign, removal)):
            waiting = counted(count, "assignment")
            removal.forbid(
                f"In the campaign “{campaign}”, pay is owed or undecided for {waiting}. "
                "Settle it first.",
                "Open its money",
                reverse("campaign-money", args=place),
            )
    if _with_real_money(campaigns).exists() and not removal.collection.simulated:
        removal.keeps_ledger = True
        removal.consequences.append(
            "The campaigns and their ledger stay, in an archived collection of their own."
            if removal.whole
            else "What was paid for this work stays in the ledger."
        )


@receiver(removing)
def _let_go(*, removal: Removal, **_: Any) -> None:
    if removal.whole:
        campaigns = removal.collection.campaigns.all()
        kept = _with_real_money(campaigns) if removal.keeps_ledger else campaigns.none()
        _delete_whole(campaigns.exclude(pk__in=list(kept.values_list("pk", flat=True))))
    if removal.keeps_clips:
        return
    Slot.objects.filter(clip__in=removal.clips).delete()
    given = [model.objects.filter(clip__in=removal.clips) for model in (Turn, Hit)]
    # Turns and HITs are what was paid for, so each stays, with a blank in place of its clip.
    for clip_id in {pk for rows in given for pk in rows.values_list("clip", flat=True)}:
        blank = Clip.objects.create(collection=removal.collection, key=uuid4().hex, removed=True)
        for model in (Turn, Hit):
            model.objects.filter(clip=clip_id).update(clip=blank)
    if removal.whole:
        paid = Listener.objects.filter(collection=removal.collection).exclude(assignments=None)
        for listener in paid:
            forget_listener(listener)
        Standing.objects.filter(listener__in=paid).delete()
        paid.update(withdrawn=True, tally=None)
        ours = Assignment.objects.filter(campaign__collection=removal.collection)
        ours.update(withdrawn_hash="", contact_hash="")


def _campaigns(removal: Removal) -> QuerySet[Campaign]:
    launched = removal.collection.campaigns.exclude(state=Campaign.State.DRAFT).order_by("pk")
    if removal.whole:
        return launched
    touched = Q(pk__in=Slot.objects.filter(clip__in=removal.clips).values("campaign"))
    touched |= Q(pk__in=Turn.objects.filter(clip__in=removal.clips).values("campaign"))
    if removal.clips.exclude(gold=None, gold_answers=None).exists():  # Any campaign may deal it.
        touched |= ~Q(state=Campaign.State.CLOSED)
    return launched.filter(touched)


def _unsettled(campaign: Campaign, removal: Removal) -> int:
    """Assignments whose answers are still needed, to pay them or to hear an appeal."""
    assignments = campaign.assignments.all()
    if not removal.whole:
        turns = Turn.objects.filter(clip__in=removal.clips)
        assignments = assignments.filter(pk__in=turns.values("assignment"))
    unpaid = Bonus.objects.exclude(state__in=[Bonus.State.PAID, Bonus.State.CANCELLED])
    appealed = Q(appeal__isnull=False, appeal__upheld=None)
    doubtful = assignments.exclude(appealed).filter(
        ~Q(state=_State.APPROVED) | Q(needs_review=True) | Q(pk__in=unpaid.values("assignment"))
    )
    return assignments.filter(appealed).count() + sum(map(_awaits_pay, doubtful))


def _with_real_money(campaigns: QuerySet[Campaign]) -> QuerySet[Campaign]:
    return campaigns.filter(Q(paid__gt=0) | Q(fees__gt=0) | Q(owed__gt=0), rehearsal=False)

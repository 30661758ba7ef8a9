"""Lending slots to the listeners of a sitting, and taking them back."""

import random
from typing import Any

from django.db.models import BigIntegerField, Exists, OuterRef, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from annotation.locking import is_parallel, require_guard, require_lock
from annotation.models import Answer, Clip, GoldAnswer, GoldClip
from annotation.statements import insert, prepared, write
from hits.ledger import OverBudgetError, book, has_uncommitted
from hits.marketplace import marketplace_of
from hits.models import Assignment, Campaign, Slot, Turn
from hits.work.checking import tags_to_check
from hits.work.pricing import GOLD_EVERY
from hits.work.slots import balance_clip

_NO_TRACK = _PAPER = 0  # An ID that no track and no task has.


def lease_turn(
    assignment: Assignment, *, place: int, after: Turn | None, expired: list[Turn]
) -> Turn | None:
    """Lease a clip that the listener has not had, from another track than `after` if possible.

    `place` counts the sitting's clips from 0. A gold clip needs no slot, so that all can have it.
    """
    require_guard(assignment.campaign.collection_id)
    turn, slot = _still_wanted(expired)
    slot = slot or _choose_slot(assignment, after.clip.track_id if after else None)
    if slot is None:
        return None
    try:
        _move_reserve(assignment, "Clip leased", +1)
    except OverBudgetError:
        return None
    gold = None if turn else _gold_clip(assignment, place)
    if gold and (own := _claim_on_clip(assignment.campaign_id, gold.pk)):
        slot = own
    elif gold and not _gold_is_affordable(assignment.campaign):
        gold = None
    turn = turn or Turn(
        campaign=assignment.campaign,
        assignment=assignment,
        listener_id=assignment.listener_id,
        clip=gold or slot.clip,
        task=assignment.campaign.task,
        asked=tags_to_check(assignment.campaign, gold or slot.clip, assignment.listener_id),
    )
    turn.state, turn.expires = Turn.State.LEASED, timezone.now() + assignment.campaign.lease
    if turn.pk:
        write(turn, "state", "expires")
    else:
        insert(turn)
    if turn.clip_id == slot.clip_id:
        slot.state, slot.turn = Slot.State.LEASED, turn
        write(slot, "state", "turn")
        assignment.rank = slot.rank
    return turn


def has_clip_for(assignment: Assignment) -> bool:
    """Whether a listener who is paid by the answer would be dealt a clip now."""
    campaign = assignment.campaign
    price, _ = marketplace_of(campaign).price
    if campaign.state != Campaign.State.RUNNING or price > campaign.uncommitted:
        return False
    left = assignment.turns.filter(state=Turn.State.EXPIRED).values("clip")
    still_wanted = _open_slots(campaign.pk).filter(clip__in=left)
    return still_wanted.exists() or _fresh_slots(*_whose(assignment), _NO_TRACK).exists()


def renew_leases(assignment: Assignment) -> tuple[list[Turn], list[Turn]]:
    """The turns that the listener holds, each for a whole lease now, and those that expired."""
    require_guard(assignment.campaign.collection_id)
    turns = _unanswered_turns(assignment.pk)
    held = [turn for turn in turns if turn.state == Turn.State.LEASED]
    for turn in held:
        turn.expires = timezone.now() + assignment.campaign.lease
        write(turn, "expires")
    return held, [turn for turn in turns if turn.state == Turn.State.EXPIRED]


def end_lease(assignment: Assignment, turn: Turn, state: Turn.State) -> None:
    """Give a leased turn's slot, and its money, back."""
    require_guard(assignment.campaign.collection_id)
    turn.state = state
    turn.save(update_fields=["state"])
    Slot.objects.filter(turn=turn).update(state=Slot.State.OPEN, turn=None)
    _move_reserve(assignment, "Lease ended", -1)
    balance_clip(assignment.campaign, turn.clip_id)


def end_leases(assignment: Assignment, *, overdue_only: bool = False) -> None:
    turns = assignment.turns.filter(state=Turn.State.LEASED)
    for turn in turns.filter(expires__lt=timezone.now()) if overdue_only else turns:
        end_lease(assignment, turn, Turn.State.EXPIRED)


def _move_reserve(assignment: Assignment, reason: str, sign: int) -> None:
    marketplace = marketplace_of(assignment.campaign)
    if marketplace.pays_by_answer:
        cents = sign * marketplace.price[0]
        book(assignment.campaign, reason, assignment=assignment, reserved=cents)
        assignment.reserved += cents


def _still_wanted(expired: list[Turn]) -> tuple[Turn | None, Slot | None]:
    """A listener who comes back gets the clip that they left, if it is still wanted."""
    for turn in (turn for turn in expired if turn.state == Turn.State.EXPIRED):
        if slot := _claim_on_clip(turn.campaign_id, turn.clip_id):
            return turn, slot
    return None, None


def _gold_clip(assignment: Assignment, place: int) -> Clip | None:
    """Every third clip is a gold one, until the listener has had enough to be judged by them."""
    campaign = assignment.campaign
    policy = campaign.rule_set.policy
    due = place % GOLD_EVERY == 1 and place < GOLD_EVERY * policy.min_gold_answers
    if not (due and policy.applies("missed_gold")):
        return None
    if campaign.task:
        rows = _gold_answers(campaign.task.pk, assignment.listener_id)
    else:
        rows = _gold_clips(campaign.collection_id, assignment.listener_id)
    fresh = [clip_id for clip_id, had in rows if not had]
    if not fresh or len(rows) - len(fresh) >= policy.min_gold_answers:
        return None
    return Clip.objects.get(pk=random.choice(fresh))


def _gold_is_affordable(campaign: Campaign) -> bool:
    """Where each answer is paid, gold gives way when the clips on offer need the money."""
    marketplace = marketplace_of(campaign)
    price, _ = marketplace.price
    if campaign.adaptive or not (price and marketplace.pays_by_answer):
        return True
    return has_uncommitted(campaign, price * _open_slots(campaign.pk).count())


@prepared
def _gold_clips(collection: int, listener: int) -> QuerySet[GoldClip, tuple[int, bool]]:
    gold = GoldClip.objects.filter(clip__collection=collection).exclude(clip__audio="")
    turns = Turn.objects.filter(listener=listener, clip=OuterRef("clip"), task=None)
    return gold.annotate(had=Exists(turns)).values_list("clip", "had")


@prepared
def _gold_answers(task: int, listener: int) -> QuerySet[GoldAnswer, tuple[int, bool]]:
    gold = GoldAnswer.objects.filter(task=task, practice=False).exclude(clip__audio="")
    turns = Turn.objects.filter(listener=listener, clip=OuterRef("clip"), task=task)
    return gold.annotate(had=Exists(turns)).values_list("clip", "had")


def _choose_slot(assignment: Assignment, last_track: int | None) -> Slot | None:
    # Each is one seek in the index of (campaign, state, rank, key). Starting at the listener's own
    # rank passes over the waves that they have done and others have not.
    campaign = assignment.campaign
    whose = _whose(assignment)
    rank = 0 if assignment.campaign.adaptive else assignment.rank
    track = last_track or _NO_TRACK
    slots = (
        _in_rank(*whose, track, rank, random.random())
        or _from_rank(*whose, track, rank)
        or _from_rank(*whose, track, 0)
        or _from_rank(*whose, _NO_TRACK, 0)
    )
    if not slots and is_parallel() and _fresh_slots(*whose, _NO_TRACK).exists():
        require_lock(campaign.collection_id)  # Others hold what is left, and may not keep it.
    return slots[0] if slots else None


def _whose(assignment: Assignment) -> tuple[int, int, list[int]]:
    campaign = assignment.campaign
    task = campaign.task.pk if campaign.task else _PAPER
    # Nobody checks the tags of a clip that they tagged themselves.
    return campaign.pk, assignment.listener_id, [task, _PAPER if campaign.asks_per_clip else task]


def _claim_on_clip(campaign: int, clip: int) -> Slot | None:
    return _claiming(_open_slots(campaign).filter(clip=clip)).first()


def _claiming(slots: QuerySet[Slot]) -> QuerySet[Slot]:
    return slots.select_for_update(skip_locked=True, of=["self"])


@prepared
def _in_rank(
    campaign: int, listener: int, tasks: list[int], track: int, rank: int, pivot: float
) -> QuerySet[Slot]:
    slots = _fresh_slots(campaign, listener, tasks, track)
    return _claiming(slots.filter(rank=rank, key__gte=pivot))[:1]


@prepared
def _from_rank(
    campaign: int, listener: int, tasks: list[int], track: int, rank: int
) -> QuerySet[Slot]:
    return _claiming(_fresh_slots(campaign, listener, tasks, track).filter(rank__gte=rank))[:1]


def _fresh_slots(
    campaign: int, listener: int, tasks: list[int], other_than_track: int
) -> QuerySet[Slot]:
    def had(rows: QuerySet[Any]) -> Exists:
        rows = rows.alias(asked_by=Coalesce("task", _PAPER, output_field=BigIntegerField()))
        return Exists(rows.filter(listener=listener, clip=OuterRef("clip"), asked_by__in=tasks))

    return (
        _open_slots(campaign)
        .filter(~had(Turn.objects.all()), ~had(Answer.objects.all()))
        .exclude(clip__track=other_than_track)
        .select_related("clip")
        .order_by("rank", "key")
    )


def _open_slots(campaign: int) -> QuerySet[Slot]:
    return Slot.objects.filter(campaign=campaign, state=Slot.State.OPEN)


@prepared
def _unanswered_turns(assignment: int) -> QuerySet[Turn]:
    states = [Turn.State.LEASED, Turn.State.EXPIRED]
    turns = Turn.objects.filter(assignment=assignment, state__in=states)
    return turns.select_related("clip").order_by("pk")

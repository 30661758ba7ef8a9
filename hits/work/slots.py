"""A campaign's stock of slots: making, releasing and refilling them."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from django.db.models import Count, Max

from annotation.locking import is_parallel, require_guard, require_lock
from hits.models import Campaign, Slot, Turn
from jobs.chunking import chunks

_State = Slot.State
_REPORTS_TO_GIVE_UP = 2  # One listener's word is not enough to take a clip from the others.
_REPORTS = (Turn.State.UNPLAYABLE, Turn.State.NO_MUSIC)


def add_tracks(campaign: Campaign, tracks: Sequence[Sequence[int]]) -> None:
    """Make waiting slots for each track's clip IDs, behind the tracks already there."""
    require_lock(campaign.collection_id)
    last = campaign.slots.aggregate(last=Max("group"))["last"]
    first = 0 if last is None else last + 1
    clips = [(clip_id, group) for group, ids in enumerate(tracks, first) for clip_id in ids]
    _add_slots(campaign, clips, campaign.listeners_per_clip, seed=f"{campaign.seed} {first}")


def add_listeners(campaign: Campaign, more: int) -> None:
    require_lock(campaign.collection_id)
    clips = list(campaign.slots.values_list("clip", "group").distinct().order_by("clip"))
    seed = f"{campaign.seed} {campaign.listeners_per_clip} listeners"
    _add_slots(campaign, clips, more, seed=seed)


def _add_slots(campaign: Campaign, clips: list[tuple[int, int]], each: int, *, seed: str) -> None:
    """`clips` holds each clip's ID and its group."""
    keys = random.Random(seed)
    Slot.objects.bulk_create(
        (
            Slot(
                campaign=campaign,
                clip_id=clip_id,
                group=group,
                rank=group // campaign.wave_tracks,
                key=keys.random(),
            )
            for clip_id, group in clips
            for _ in range(each)
        ),
        batch_size=2000,
    )


def release_tracks(campaign: Campaign, *, affordable: int | None) -> None:
    """Open the next whole tracks, while the money covers `affordable` answers (None: any number).

    Holding the rest back means that a campaign that runs out of money leaves complete tracks.
    """
    require_lock(campaign.collection_id)
    waiting = campaign.slots.filter(state=_State.WAITING)
    if campaign.pilot_tracks:
        waiting = waiting.filter(group__lt=campaign.pilot_tracks)
    if affordable is None or campaign.adaptive:
        waiting.update(state=_State.OPEN)
        return
    last = None
    affordable -= campaign.slots.filter(state=_State.OPEN).count()
    for group, size in waiting.values_list("group").annotate(Count("pk")).order_by("group"):
        if (affordable := affordable - size) < 0:
            break
        last = group
    if last is not None:
        waiting.filter(group__lte=last).update(state=_State.OPEN)


def rank_by_priority(campaign: Campaign) -> None:
    """Send out first the clips that would teach most, one answer for each before any second."""
    require_lock(campaign.collection_id)
    unfilled = campaign.slots.filter(state__in=[_State.WAITING, _State.OPEN])
    rows = unfilled.order_by("-clip__priority", "clip").values_list("pk", "clip", "rank")
    rounds = defaultdict(list)
    seen: Counter[int] = Counter()
    for pk, clip_id, rank in rows:
        rounds[seen[clip_id]].append((pk, rank))
        seen[clip_id] += 1
    moved = defaultdict(list)
    for place, (pk, rank) in enumerate(row for rows in rounds.values() for row in rows):
        # Beyond the first few hundred, the order will have changed before anyone gets there.
        if (wanted := min(place // 5, 100)) != rank:
            moved[wanted].append(pk)
    for rank, pks in moved.items():
        for part in chunks(pks, 2000):
            Slot.objects.filter(pk__in=part).update(rank=rank)


def spare_clips(campaign: Campaign, sure: Iterable[int]) -> None:
    """Ask no more about these clips, and go back to any other that had been spared."""
    require_lock(campaign.collection_id)
    campaign.slots.filter(state=_State.SPARED).update(state=_State.WAITING)
    unfilled = campaign.slots.filter(state__in=[_State.WAITING, _State.OPEN])
    sure = set(sure)
    spared = [pk for pk, clip_id in unfilled.values_list("pk", "clip") if clip_id in sure]
    for start in range(0, len(spared), 2000):
        Slot.objects.filter(pk__in=spared[start : start + 2000]).update(state=_State.SPARED)


def balance_clip(campaign: Campaign, clip_id: int) -> None:
    """Make a clip's filled slots those of its accepted answers.

    A slot whose answer was rejected is reposted, up to the cap. An accepted answer that finds no
    slot is surplus: it is kept and used, and takes the next slot that falls free.
    """
    require_guard(campaign.collection_id)
    every = Slot.objects.filter(clip=clip_id).select_for_update(nowait=is_parallel())
    if not (slots := [slot for slot in every if slot.campaign_id == campaign.pk]):
        return  # A gold clip from elsewhere, which may have any number of answers.
    turns = Turn.objects.filter(clip=clip_id).order_by("pk")
    rows = turns.values_list("campaign", "pk", "state", "answer__accepted")
    ours = [row[1:] for row in rows if row[0] == campaign.pk]
    accepted = [pk for pk, _, is_accepted in ours if is_accepted]
    reported = sum(state in _REPORTS for _, state, _ in ours) >= _REPORTS_TO_GIVE_UP
    before = {slot.pk: (slot.state, slot.turn_id) for slot in slots}

    lost = [slot for slot in slots if slot.state == _State.FILLED and slot.turn_id not in accepted]
    for slot in lost:
        slot.state, slot.turn, slot.hit = _State.GIVEN_UP, None, None
    surplus = [pk for pk in accepted if pk not in {slot.turn_id for slot in slots}]
    free = [slot for slot in slots if slot.state not in (_State.LEASED, _State.FILLED)]
    free.sort(key=lambda slot: slot not in lost)
    for slot, turn_id in zip(free, surplus, strict=False):
        slot.state, slot.turn_id = _State.FILLED, turn_id
    for slot in lost:
        may_repost = sum(each.reposts for each in slots) < campaign.max_reposts
        if slot.state == _State.GIVEN_UP and campaign.live and may_repost:
            slot.state, slot.reposts = _State.OPEN, slot.reposts + 1
    for slot in slots:
        if reported and slot.state in (_State.WAITING, _State.OPEN):
            slot.state = _State.GIVEN_UP
        if before[slot.pk] != (slot.state, slot.turn_id):
            slot.save()


def reopen_clip(campaign: Campaign, clip_id: int) -> None:
    """Offer again a clip that was given up, forgetting its reports and reposts."""
    require_lock(campaign.collection_id)
    campaign.turns.filter(clip=clip_id, state__in=_REPORTS).update(state=Turn.State.DISMISSED)
    slots = campaign.slots.filter(clip=clip_id)
    slots.update(reposts=0)
    slots.filter(state=_State.GIVEN_UP).update(state=_State.OPEN)

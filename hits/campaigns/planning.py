"""What a campaign would cost, what its budget buys, and what it pays by the hour."""

import math
import random
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, replace
from itertools import accumulate, chain
from statistics import median

from django.db.models import (
    Count,
    Exists,
    F,
    FloatField,
    Max,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    Sum,
    Value,
)

from annotation.models import Answer, Clip, GoldAnswer
from annotation.rules import Policy
from hits.marketplace import marketplace_class, marketplace_of
from hits.models import Assignment, Bonus, Campaign, Slot, Turn
from hits.work.checking import checkable
from hits.work.pricing import Cost, cost_of, gold_clips, gold_per_sitting, longest_sitting
from jobs.portable import Bytewise

__all__ = ["Quote", "choose_clips", "measured_pay", "quote_campaign"]

_REPOST_PERCENT = 10  # The paper rejected 305 answers beside 2,566 accepted ones.


@dataclass(frozen=True)
class Quote:
    """Amounts are in cents."""

    tracks: int
    clips: int
    answers: int
    assignments: int
    rewards: int
    fees: int
    hourly: int
    floor: int | None
    affordable_tracks: int
    sitting: int = 1  # Its clips, once it is cut down to those that exist.
    gold: int = 0  # Paid answers to gold clips, besides `answers`.
    first_track: int = 0  # Its clips.
    price: int = 0  # Of the least that can be bought.

    @property
    def total(self) -> int:
        return self.rewards + self.fees

    @property
    def with_reposts(self) -> int:
        return _with_reposts(self.total, self.price)

    @property
    def underpaid(self) -> bool:
        return self.floor is not None and 0 < self.hourly < self.floor


@dataclass(frozen=True)
class Extension:
    """`needed` is the budget that covers it and the work already wanted. Amounts are in cents."""

    tracks: int
    answers: int
    total: int
    needed: int
    price: int = 0

    @property
    def with_reposts(self) -> int:
        return self.needed - self.total + _with_reposts(self.total, self.price)


@dataclass(frozen=True)
class MeasuredPay:
    """Medians of what listeners really took. Amounts are in cents."""

    seconds: float
    hourly: int
    floor: int | None

    @property
    def underpaid(self) -> bool:
        return self.floor is not None and 0 < self.hourly < self.floor


@dataclass(frozen=True)
class Replan:
    """The pay an answer that gives the planned hourly rate, and the tracks that it would buy."""

    hourly: int
    reward: int
    tracks_left: int
    affordable_tracks: int


def default_policy(marketplace: str, *, for_questions: bool = False) -> Policy:
    """The paper's rules were made for the paper's task, and say nothing of other questions."""
    if for_questions:
        return Policy.named("fair")
    if marketplace_class(marketplace).rules_refuse_pay:
        return Policy.named("paper")
    return Policy.named("fair", min_tags=5)


def policy_of(campaign: Campaign) -> Policy:
    """Of a draft that need not be saved."""
    if campaign.rule_set_id:
        return campaign.rule_set.policy
    return default_policy(campaign.marketplace, for_questions=campaign.task is not None)


def choose_clips(campaign: Campaign, count: int | None) -> list[list[int]]:
    """The clip IDs of up to `count` tracks that the campaign lacks, in the order they go out."""
    by_track = defaultdict(list)
    priority = {}
    order = Bytewise("track__key").asc(nulls_first=True), "offset", Bytewise("key")
    rows = _eligible(campaign).order_by(*order).values_list("pk", "track", "priority")
    for pk, track_id, worth in rows:
        priority[pk] = worth
        by_track[track_id or -pk].append(pk)  # A clip with no track stands for itself.
    tracks = list(by_track.values())
    random.Random(campaign.seed).shuffle(tracks)
    if campaign.pick == Campaign.Pick.PRIORITY:
        tracks = [sorted(track, key=lambda pk: -priority[pk]) for track in tracks]
        tracks.sort(key=lambda track: -priority[track[0]])
        return [track[: campaign.clips_per_track] for track in tracks[:count]]
    return [_spread(track, campaign.clips_per_track) for track in tracks[:count]]


def quote_campaign(campaign: Campaign, *, policy: Policy | None = None) -> Quote:
    """The most that a draft costs with no answer rejected. It need not be saved."""
    policy = policy or policy_of(campaign)
    sizes = _track_sizes(campaign)
    ends = [0, *accumulate(sizes)]
    planned, whole = _shortened(campaign, policy, ends[-1])
    gold = gold_per_sitting(planned, policy)
    pilot = ends[min(campaign.pilot_tracks, len(sizes))]

    def cost(clips: int) -> Cost:
        """A pilot is finished before the rest goes out, so each has its own short sittings."""
        spare = min(gold, planned.answers_per_assignment - clips) if whole and not pilot else gold
        listeners = campaign.listeners_per_clip
        first, rest = (
            cost_of(planned, count, listeners, gold=spare, whole=whole)
            for count in (min(clips, pilot), max(0, clips - pilot))
        )
        return first + rest

    marketplace, total = marketplace_of(planned), cost(ends[-1])
    return Quote(
        tracks=len(sizes),
        clips=ends[-1],
        answers=ends[-1] * campaign.listeners_per_clip,
        assignments=total.sittings,
        rewards=total.rewards,
        fees=total.fees,
        hourly=marketplace.hourly,
        floor=marketplace.floors.get(campaign.currency),
        affordable_tracks=bisect_right(ends, campaign.budget, key=lambda n: cost(n).total) - 1,
        sitting=planned.answers_per_assignment,
        gold=total.gold,
        first_track=sizes[0] if sizes else 0,
        price=marketplace.price[0],
    )


def suggest_budget(campaign: Campaign, *, policy: Policy | None = None) -> Quote:
    """Give a draft the budget that covers its plan and its reposts, and quote it so."""
    quote = quote_campaign(campaign, policy=policy)
    campaign.budget = quote.with_reposts
    return replace(quote, affordable_tracks=quote.tracks)


def quote_extension(campaign: Campaign, *, more_tracks: int, more_listeners: int) -> Extension:
    """What Extend would add to a launched campaign, and the budget that would finish it all."""
    gold, listeners = gold_per_sitting(campaign), campaign.listeners_per_clip

    def cost(clips: int, each: int) -> int:
        return cost_of(campaign, clips, each, gold=gold, whole=False).total

    old = campaign.slots.values("clip").distinct().count()
    sizes = _track_sizes(campaign, more_tracks) if more_tracks else []
    new = sum(sizes)
    ended = [Slot.State.FILLED, Slot.State.GIVEN_UP, Slot.State.SPARED]
    unfilled = campaign.slots.exclude(state__in=ended).count()
    added = cost(old, more_listeners) + cost(new, listeners + more_listeners)
    left = max(campaign.reserved, cost(-(-unfilled // listeners), listeners))
    return Extension(
        tracks=len(sizes),
        answers=old * more_listeners + new * (listeners + more_listeners),
        total=added,
        needed=campaign.committed - campaign.reserved + left + added,
        price=marketplace_of(campaign).price[0],
    )


def earnings(campaign: Campaign) -> dict[int, tuple[int, float]]:
    """Cents (bonuses too) and measured seconds, by listener, for work that is or will be paid."""
    unpaid = Q(state=Assignment.State.ABANDONED) | Q(decision__in=["reject", "return"])
    paid = campaign.assignments.exclude(unpaid).exclude(state=Assignment.State.WORKING)
    turns = Turn.objects.filter(assignment=OuterRef("pk"), seconds__gt=0).values("assignment")
    taken = Subquery(turns.annotate(total=Sum("seconds")).values("total"))
    rows = paid.values_list("listener").annotate(
        cents=Sum("reward"), time=Sum(taken + F("preamble"), output_field=FloatField())
    )
    bonuses = dict(
        Bonus.objects.filter(assignment__campaign=campaign)
        .exclude(state=Bonus.State.CANCELLED)
        .values_list("assignment__listener")
        .annotate(Sum("amount"))
    )
    return {
        listener: (cents + bonuses.get(listener, 0), time) for listener, cents, time in rows if time
    }


def measured_pay(campaign: Campaign) -> MeasuredPay | None:
    timed = campaign.turns.filter(state=Turn.State.ANSWERED, seconds__gt=0)
    if not (count := timed.count()):
        return None
    middle = timed.order_by("seconds").values_list("seconds", flat=True)
    seconds = median(each or 0 for each in middle[(count - 1) // 2 : count // 2 + 1])
    rates = [cents * 3600 / time for cents, time in earnings(campaign).values()]
    floor = marketplace_of(campaign).floors.get(campaign.currency)
    return MeasuredPay(
        seconds=seconds,
        hourly=round(median(rates) if rates else campaign.reward * 3600 / seconds),
        floor=floor,
    )


def replan(campaign: Campaign, pay: MeasuredPay) -> Replan:
    """Correct the plan by the time that a pilot measured."""
    marketplace = marketplace_of(campaign)
    planned = campaign.reward * 3600 // campaign.seconds_per_answer
    reward = math.ceil(round(planned * pay.seconds / 3600, 6))
    _, size = marketplace.price
    cost = reward * size + marketplace.fee(reward * size)
    waiting = campaign.slots.filter(state=Slot.State.WAITING).values_list("group")
    sizes = [count for _, count in waiting.annotate(Count("pk")).order_by("group")]
    answers = campaign.uncommitted // cost * size if cost else sum(sizes)
    return Replan(planned, reward, len(sizes), _covered(sizes, answers))


def _with_reposts(cents: int, price: int) -> int:
    """A margin that cannot buy one answer would be no margin."""
    return cents and cents + max(price, -(-cents * _REPOST_PERCENT // 100))


def _eligible(campaign: Campaign) -> QuerySet[Clip]:
    clips = campaign.collection.clips.playable()
    if campaign.pk:
        mine = Slot.objects.filter(campaign=campaign)
        clips = clips.exclude(pk__in=mine.values("clip"))
        clips = clips.exclude(track__in=mine.exclude(clip__track=None).values("clip__track"))
    for word in campaign.matching.split()[:10]:
        names = ("key", "title", "artist__name", "album__name")
        clips = clips.filter(Q(*((f"track__{n}__icontains", word) for n in names), _connector="OR"))
    task = (campaign.task.pk or 0) if campaign.task else None  # An unsaved one has no answers.
    clips = clips.exclude(pk__in=GoldAnswer.objects.filter(task=task, practice=True).values("clip"))
    if campaign.asks_per_clip:
        clips = checkable(campaign, clips)
    if campaign.pick == Campaign.Pick.UNTAGGED:
        answers = Answer.objects.accepted().filter(task=task)
        clips = clips.exclude(Exists(answers.filter(clip__track=OuterRef("track"))))
        clips = clips.exclude(Exists(answers.filter(track=OuterRef("track"))))
    return clips


def _shortened(campaign: Campaign, policy: Policy, clips: int) -> tuple[Campaign, bool]:
    """The draft with a sitting no longer than its clips, and whether one sitting holds them all."""
    if not 0 < clips <= campaign.answers_per_assignment:
        return campaign, False
    longest = clips
    if gold := gold_clips(campaign, policy):
        chosen = list(chain.from_iterable(choose_clips(campaign, campaign.track_count)))
        longest = longest_sitting(chosen, gold, policy.min_gold_answers)
    planned = copy(campaign)
    planned.answers_per_assignment = min(longest, campaign.answers_per_assignment)
    return planned, longest == planned.answers_per_assignment


def _track_sizes(campaign: Campaign, count: int | None = None) -> list[int]:
    """The length of each list that `choose_clips` gives, found without reading every clip."""
    clips = _eligible(campaign)
    loose = clips.filter(track=None).order_by("offset", Bytewise("key"))
    whole = clips.exclude(track=None).values("track__key").order_by(Bytewise("track__key"))
    tracks = [
        *loose.values_list("priority", Value(1)),
        *whole.annotate(top=Max("priority"), n=Count("pk")).values_list("top", "n"),
    ]
    random.Random(campaign.seed).shuffle(tracks)
    if campaign.pick == Campaign.Pick.PRIORITY:
        tracks.sort(key=lambda track: -track[0])
    most = campaign.clips_per_track
    chosen = tracks[: count or campaign.track_count]
    return [size if most is None else min(size, most) for _, size in chosen]


def _covered(sizes: Iterable[int], answers: int) -> int:
    """How many whole tracks, of these sizes and in this order, `answers` answers complete."""
    return sum(total <= answers for total in accumulate(sizes))


def _spread(clip_ids: list[int], count: int | None) -> list[int]:
    """`count` of a track's clips, evenly spaced; one is the middle one."""
    if count is None or count >= len(clip_ids):
        return clip_ids
    return [clip_ids[(2 * index + 1) * len(clip_ids) // (2 * count)] for index in range(count)]

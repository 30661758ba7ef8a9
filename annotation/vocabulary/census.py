"""How often each tag was given in accepted answers.

Counting the commonest tags means reading nearly every triple, which takes seconds in a large
collection. There a worker takes a census now and then, and pages show its counts with their time.
Rare tags, and small collections, are always counted as they stand.
"""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from django.db.models import Case, Count, F, Q, QuerySet, Sum, When
from django.utils import timezone

from annotation.models import Census, Clip, Collection, RuleSet, Tag, Triple
from annotation.questions.summaries import summarise_for_census, wants_census

__all__ = ["TagCounter", "TagCounts", "take_census"]

_FORMAT = 2
_LARGE = 20_000  # Typed tags.
_COUNTED_TAGS = 2_000
_TAGS_WITH_EXAMPLES = 200
_EXAMPLES = 8
_LEAST_WAIT = timedelta(minutes=1)
_WAIT_FACTOR = 50  # So counting takes at most about a fiftieth of one worker's time.
_PLACE = ("answer__clip", "answer__clip__track", "answer__track")
_POOLED = Q(answer__listener=None, answer__task=None)
# An answer uses a tag once, however it spells it; pooled counts add up.
TIMES_GIVEN = Count("answer", distinct=True, filter=~_POOLED) + Sum(
    "count", filter=_POOLED, default=0
)


class TagCounts(NamedTuple):
    given: int
    listeners: int
    clips: int


class TagCounter:
    """A collection's counts, from its census where it has one."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        stored = Census.objects.filter(collection=collection, format=_FORMAT)
        self._census = stored.first() if _is_large(collection) else None

    @property
    def as_of(self) -> datetime | None:
        """When the counts were taken, if the data have changed since."""
        stale = self._census and self._census.data_version != self._collection.data_version
        return self._census.taken if self._census and stale else None

    def triples(self) -> int:
        """The accepted triples whose tags are not hidden."""
        return self._census.triples if self._census else count_triples(self._collection)

    def counts(self, tag_ids: Iterable[int]) -> dict[int, TagCounts]:
        """By tag ID, less the tags that no accepted answer has."""
        wanted = set(tag_ids)
        known = {pk: self._stored[pk] for pk in wanted & self._stored.keys()}
        return known | _count(wanted - known.keys())

    def commonest(self, limit: int) -> list[tuple[Tag, int]]:
        """Tags that are not hidden, with how often each was given."""
        if self._census:
            given = {pk: counts.given for pk, counts in self._stored.items()}
        else:
            rows = _accepted().filter(spelling__collection=self._collection)
            given = dict(rows.values_list("spelling__tag").annotate(given=TIMES_GIVEN))
        hidden = self._collection.tags.filter(hidden=True).values_list("pk", flat=True)
        ranked = sorted(given.keys() - set(hidden), key=lambda pk: (-given[pk], pk))[:limit]
        tags = Tag.objects.in_bulk(ranked)
        return [(tags[pk], given[pk]) for pk in ranked if pk in tags]

    def examples(self, tag_id: int) -> dict[int, int]:
        """The IDs of the clips that were given a tag most, and how often."""
        if self._census and str(tag_id) in self._census.examples:
            return dict(self._census.examples[str(tag_id)])
        return dict(_examples(tag_id))

    @cached_property
    def _stored(self) -> dict[int, TagCounts]:
        rows = self._census.counts if self._census else []
        return {pk: TagCounts(*counts) for pk, *counts in rows}


def count_triples(collection: Collection) -> int:
    """The rows of an export: one for each of a listener's tags, or each form in pooled counts."""
    shown = _accepted().filter(answer__collection=collection, spelling__tag__hidden=False)
    form = Case(When(answer__listener=None, then="spelling"))
    return shown.annotate(form=form).values("answer", "spelling__tag", "form").distinct().count()


def take_census(collection: Collection) -> None:
    """Call it outside a transaction: it is slow."""
    collection.refresh_from_db(fields=["data_version"])
    started = timezone.now()
    typed = collection.spellings.values_list("tag").annotate(n=Sum("uses")).order_by("-n", "tag")
    common = [pk for pk, _ in typed[:_COUNTED_TAGS]]
    found: dict[str, Any] = {
        "triples": count_triples(collection),
        "counts": [[pk, *counts] for pk, counts in _count(common).items()],
        "examples": {pk: _examples(pk) for pk in common[:_TAGS_WITH_EXAMPLES]},
        "questions": summarise_for_census(collection),
    }
    now = timezone.now()
    found |= {"format": _FORMAT, "data_version": collection.data_version, "taken": started}
    found["due"] = now + max(_LEAST_WAIT, _WAIT_FACTOR * (now - started))
    Census.objects.update_or_create(collection=collection, defaults=found)


def take_due_censuses() -> None:
    current = Q(census__data_version=F("data_version")) | Q(census__due__gt=timezone.now())
    for collection in Collection.objects.exclude(current, census__format=_FORMAT):
        if _is_large(collection) or wants_census(collection):
            take_census(collection)


def _is_large(collection: Collection) -> bool:
    return collection.spellings.aggregate(n=Sum("uses", default=0))["n"] > _LARGE


def _accepted() -> QuerySet[Triple]:
    published = Q(answer__batch=None) | Q(answer__batch__published=True)
    aside = Q(answer__rule_set__in=RuleSet.objects.filter(set_aside=True))
    return Triple.objects.filter(published, ~aside, answer__accepted=True)


def _count(tag_ids: Iterable[int]) -> dict[int, TagCounts]:
    triples = _accepted().filter(spelling__tag__in=tag_ids)
    counted = triples.values_list("spelling__tag").annotate(
        given=TIMES_GIVEN,
        listeners=Count("answer__listener", distinct=True),
        clips=Count("answer__clip", distinct=True),
        tracks=Count("answer__track"),
    )
    wide = _clips_reached([pk for pk, *_, tracks in counted if tracks])
    return {
        pk: TagCounts(given, listeners, wide.get(pk, clips))
        for pk, given, listeners, clips, _ in counted
    }


def _clips_reached(tag_ids: list[int]) -> dict[int, int]:
    """An answer for a whole track holds for each of its clips."""
    if not tag_ids:
        return {}
    triples = _accepted().filter(spelling__tag__in=tag_ids)
    tracks = Clip.objects.published().filter(track__in=triples.values("answer__track"))
    sizes = dict(tracks.values_list("track").annotate(Count("pk")))
    places = triples.values_list("spelling__tag", *_PLACE).distinct().order_by("spelling__tag")
    reached = {}
    for pk, group in groupby(places.iterator(10_000), lambda place: place[0]):
        rows = list(group)
        whole = {track for *_, track in rows if track}
        alone = sum(1 for _, clip, its_track, _ in rows if clip and its_track not in whole)
        reached[pk] = alone + sum(sizes.get(track, 0) for track in whole)
    return reached


def _examples(tag_id: int) -> list[tuple[int, int]]:
    rows = _accepted().filter(spelling__tag=tag_id).values_list(*_PLACE).annotate(n=TIMES_GIVEN)
    whole = Counter({track: n for _, _, track, n in rows if track})
    votes = {clip: n + whole[its_track] for clip, its_track, _, n in rows if clip}
    clips = Clip.objects.published().filter(track__in=dict(whole.most_common(_EXAMPLES)))
    votes = {pk: whole[track] for pk, track in clips.values_list("pk", "track")} | votes
    return sorted(votes.items(), key=lambda pair: (-pair[1], pair[0]))[:_EXAMPLES]

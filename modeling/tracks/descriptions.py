"""What listeners and a model say of a few clips, side by side, for a page to show."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from django.db.models import Q, QuerySet

from annotation.models import Answer, Clip, Triple
from annotation.vocabulary.census import TIMES_GIVEN
from modeling.data.asked import read_task_cells
from modeling.training.scores import ModelTag

# An inferred tag is worth showing if one listener in twenty would give it.
MIN_SCORE = 0.05
_MAX_ROWS = 14
#: Seconds. Clips that share less than this only touch.
_TOUCHING = 0.02
_LANE_PIXELS = 24


class Vote(NamedTuple):
    tag_id: int
    label: str
    votes: int
    key: str


class Description(NamedTuple):
    clip: Clip
    given: list[Vote]
    inferred: list[dict[str, Any]]


def count_votes(clips: Sequence[Clip]) -> dict[int, list[Vote]]:
    """By clip ID, the commonest first. An answer for a whole track holds for each of its clips."""
    tags = ("spelling__tag", "spelling__tag__label", "spelling__tag__key")
    rows = _triples(clips).values_list("answer__clip", "answer__track", *tags)
    said: dict[Any, Counter[tuple[int, str, str]]] = defaultdict(Counter)
    for clip_id, track_id, tag, label, key, count in rows.annotate(votes=TIMES_GIVEN):
        said[clip_id, track_id][tag, label, key] = count
    found = {}
    for clip in clips:
        totals = said[clip.pk, None] + said[None, clip.track_id]
        own = (Vote(tag, label, count, key) for (tag, label, key), count in totals.items())
        found[clip.pk] = sorted(own, key=lambda vote: (-vote.votes, vote.label))
    return found


def count_asked(clip: Clip) -> dict[int, int]:
    """For each tag that the clip was given, how many listeners gave it or could have."""
    cells = read_task_cells(clip.collection, _answers([clip]))
    shown = Counter(tag for tags in cells.shown.values() for tag in set(tags))
    # Whoever typed could have given any tag, unless it is known from a list that offered it.
    anything, covered, unasked, vouched = 0, Counter[int](), Counter[int](), set()
    for answer, counts in _counts_by_answer(clip):
        listeners, seen = max(counts.values()), set(cells.shown.get(answer or 0, ()))
        free = answer not in cells.shown or answer in cells.typed
        vouched |= counts.keys() & seen
        unasked.update(dict.fromkeys(counts.keys() - seen, listeners))
        if free:
            anything += listeners
            covered.update(dict.fromkeys(counts.keys() | seen, listeners))
    return {
        tag: shown[tag] + unasked[tag] + (0 if tag in vouched else anything - covered[tag])
        for tag in vouched | unasked.keys()
    }


def _counts_by_answer(clip: Clip) -> list[tuple[int | None, dict[int, int]]]:
    """By tag ID. The clip's pooled counts are an answer with no ID, and so are its track's."""
    said: dict[tuple[int | None, int | None], dict[int, int]] = defaultdict(dict)
    for answer, listener, task, place, tag, count in _triples([clip]).values_list(
        "answer", "answer__listener", "answer__task", "answer__clip", "spelling__tag", "count"
    ):
        if listener is None and task is None:
            said[None, place][tag] = said[None, place].get(tag, 0) + count
        else:
            said[answer, place][tag] = 1
    return [(answer, counts) for (answer, _), counts in said.items()]


def _triples(clips: Sequence[Clip]) -> QuerySet[Triple]:
    return Triple.objects.filter(answer__in=_answers(clips), spelling__tag__hidden=False)


def _answers(clips: Sequence[Clip]) -> QuerySet[Answer]:
    about = Q(clip__in=clips) | Q(track__in={clip.track_id for clip in clips} - {None})
    return Answer.objects.accepted().filter(about)


def describe_clips(
    clips: Sequence[Clip], tags: Sequence[ModelTag], scores: np.ndarray, *, limit: int = 8
) -> list[Description]:
    """Each clip's human tags, and those that are highest in the (clips, tags) `scores`."""
    votes = count_votes(clips)
    return [
        Description(clip, votes[clip.pk], best_tags(tags, row, limit=limit))
        for clip, row in zip(clips, scores, strict=True)
    ]


def best_tags(tags: Sequence[ModelTag], scores: np.ndarray, *, limit: int) -> list[dict[str, Any]]:
    """The highest of one (tags,) row of scores, as ``tag`` and ``score``."""
    likely = [tag for tag in tags if scores[tag.column] >= MIN_SCORE]
    likely.sort(key=lambda tag: -scores[tag.column])
    return [{"tag": tag.label, "score": float(scores[tag.column])} for tag in likely[:limit]]


def summarise(
    tags: Sequence[ModelTag], scores: np.ndarray, *, limit: int = 10
) -> list[dict[str, Any]]:
    """The tags that best sum up (clips, tags) scores, as ``tag`` and mean ``score``.

    A tag's weight is p log(1 + p / q), for its mean p here and q in the whole collection, so one
    that sets these clips apart comes before one that everything has.
    """
    scores = scores[~np.isnan(scores).any(axis=1)]
    if not len(scores):
        return []
    here = scores.mean(axis=0, dtype=float)
    likely = [tag for tag in tags if here[tag.column] >= min(MIN_SCORE, here.max() / 2) > 0]
    likely.sort(key=lambda tag: -here[tag.column] * np.log1p(here[tag.column] / (tag.mean + 1e-3)))
    return [{"tag": tag.label, "score": float(here[tag.column])} for tag in likely[:limit]]


def build_timeline(
    stretches: Sequence[tuple[float | None, float | None]],
    length: float | None,
    tags: Sequence[ModelTag],
    scores: np.ndarray,
) -> dict[str, Any] | None:
    """From (offset, duration) pairs in seconds and (stretches, tags) scores; None if unplaced."""
    placed = {
        at: (start, span or 0) for at, (start, span) in enumerate(stretches) if start is not None
    }
    length = max([length or 0, *(start + span for start, span in placed.values())])
    if not placed or not length:
        return None
    starts, spans = np.array(list(placed.values()), float).T
    ends, lanes = starts + spans, _lanes(starts, starts + spans)
    boxes = [
        {"number": at + 1, "y": lane * _LANE_PIXELS, **_place(start, end, length)}
        for at, lane, start, end in zip(placed, lanes, starts.tolist(), ends.tolist(), strict=True)
    ]
    # Where clips overlap, a cell has their mean. Drawn over each other, they would add up.
    scores = scores[list(placed)].clip(0, 1)
    scored = ~np.isnan(scores).any(axis=1)
    parts = _parts(starts[scored], ends[scored])
    cells = [_place(start, end, length, min(until, length)) for start, end, until, _ in parts]
    means = np.array([scores[scored][over].mean(axis=0) for *_, over in parts])
    likely = [tag for tag in tags if parts and means[:, tag.column].max() >= MIN_SCORE]
    likely.sort(key=lambda tag: -means[:, tag.column].max())
    rows = [
        {
            "tag": tag.label,
            "cells": [
                cell | {"score": score, "opacity": f"{score / means.max():.2f}"}
                for cell, score in zip(cells, means[:, tag.column].tolist(), strict=True)
            ],
        }
        for tag in likely[:_MAX_ROWS]
    ]
    return {"boxes": boxes, "rows": rows, "length": length, "below": max(lanes) * _LANE_PIXELS}


def _place(start: float, end: float, length: float, until: float = np.inf) -> dict[str, Any]:
    """A box is widened to be seen, but not as far as `until`."""
    share = 100 / length
    room = share * (until - start)
    width = min(max(1, share * (end - start) - 0.3), max(room - 0.3, 0.8 * room))
    return {
        "offset": start,
        "x": f"{min(100 - width, share * start):.2f}%",
        "width": f"{width:.2f}%",
    }


def _lanes(starts: np.ndarray, ends: np.ndarray) -> list[int]:
    """For each clip, the first lane in which it overlaps no other."""
    lanes, busy = [0] * len(starts), dict[int, float]()
    for at in np.argsort(starts, kind="stable").tolist():
        lanes[at] = next(
            n for n in range(len(starts)) if busy.get(n, -np.inf) <= starts[at] + _TOUCHING
        )
        busy[lanes[at]] = ends[at]
    return lanes


def _parts(starts: np.ndarray, ends: np.ndarray) -> list[tuple[float, float, float, np.ndarray]]:
    """Each stretch of the same clips: its start and end, the next one's start, and which clips."""
    ends = np.maximum(ends, starts + 2 * _TOUCHING)  # A clip's length may be unknown.
    covered = [
        (start, end, over)
        for start, end in pairwise(np.union1d(starts, ends).tolist())
        if end - start > _TOUCHING and (over := (starts <= start) & (end <= ends)).any()
    ]
    following = [*(start for start, _, _ in covered[1:]), np.inf]
    return [(a, b, until, over) for (a, b, over), until in zip(covered, following, strict=False)]

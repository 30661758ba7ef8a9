"""What many answers to one question say together. It needs no Django."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from annotation.questions import Question, Row, Scene
from annotation.questions.agreement import Alpha, measure_agreement, measure_values


class Given(NamedTuple):
    """One answer's rows for one question, as its own task asked it.

    `track` and `clip` are their IDs in files. Either may be empty, as `listener` is if pooled.
    """

    answer: int
    listener: Hashable
    track: str
    clip: str
    question: Question
    scene: Scene
    rows: Sequence[Row]


class Stretch(NamedTuple):
    """Milliseconds of a track, with how many listeners marked a tag there, of those who could."""

    start: int
    end: int
    marked: int
    of: int


def describe(question: Question, answers: Sequence[Given]) -> dict[str, Any]:
    """A question's figure, as JSON."""
    summary = question.summarise([given.rows for given in answers])
    return {
        "key": question.key,
        "kind": question.kind,
        "prompt": question.prompt,
        "answers": len(answers),
        "mean": summary.mean,
        "bars": [bar._asdict() | {"agreement": None} for bar in summary.bars],
        "quotes": summary.quotes,
        "agreement": None,
    }


def measure(question: Question, answers: Sequence[Given], *, seed: int = 0) -> dict[str, Any]:
    """`describe`, with Krippendorff's alpha for the question and for the tag of each bar."""
    facts, groups = describe(question, answers), _comparable(answers)
    if not (question.level and groups):
        return facts
    labels = [bar["label"] for bar in facts["bars"]]
    tracks: dict[Hashable, int] = {}
    clusters = [tracks.setdefault(g.track or (g.clip,), len(tracks)) for g, *_ in groups]
    alphas = _alphas_of_sets if question.level == "sets" else _alphas_of_values
    overall, *by_tag = alphas(question, groups, np.array(clusters), labels, seed)
    if overall:
        sizes = {"units": len(groups), "answers": sum(map(len, groups))}
        facts["agreement"] = rounded(overall) | {"method": question.alpha_method} | sizes
        for bar, alpha in zip(facts["bars"], by_tag, strict=True):
            bar["agreement"] = alpha and rounded(alpha)
    return facts


def rounded(alpha: Alpha) -> dict[str, Any]:
    return {name: value and round(value, 6) for name, value in alpha._asdict().items()}


def during(rows: Iterable[Row], scene: Scene) -> list[Row]:
    """Less the spans that lie outside a clip, as those of a whole track's answer may."""
    first, last = scene.start, _end(scene) if scene.offset is not None else math.inf
    return [
        r
        for r in rows
        if r.start is None or first <= r.start < last or r.start < first < (r.end or 0)
    ]


def count_marks(answers: Sequence[Given]) -> dict[str, list[Stretch]]:
    """For answers about one track: by tag, the stretches that anyone marked, in order.

    A listener could mark a stretch if they heard it, and were offered the tag or chose their own.
    """
    marks, offers, free = defaultdict(list), defaultdict(list), defaultdict(list)
    for given in answers:
        listener = given.listener or (given.answer,)
        heard = given.scene.start, _end(given.scene), listener
        for row in given.rows:
            if row.start is not None and row.end is not None:
                marks[row.tag].append((row.start, row.end, listener))
        if given.question.vocabulary and given.rows:
            for tag in {row.tag for row in given.rows}:
                offers[tag].append(heard)
        else:
            free[listener].append(heard)
    # Those who chose their own tags could have marked any, so they are counted once for all tags.
    anyone = dict(_sweep([heard for each in free.values() for heard in each]))
    found: dict[str, list[Stretch]] = {}
    for tag, spans in marks.items():
        could = spans + offers[tag]
        own = [heard for listener in {span[2] for span in could} for heard in free[listener]]
        counts = dict(_sweep(spans, could + own, own))
        marked = able = twice = choosers = 0
        found[tag] = []
        for start, end in pairwise(sorted(counts.keys() | anyone.keys())):
            marked, able, twice = counts.get(start, (marked, able, twice))
            (choosers,) = anyone.get(start, (choosers,))
            if marked:
                found[tag].append(Stretch(start, end, marked, choosers + able - twice))
    return {tag: stretches for tag, stretches in found.items() if stretches}


def consensus(stretches: Iterable[Stretch]) -> list[tuple[int, int]]:
    """The spans that more than half of their listeners marked."""
    spans: list[tuple[int, int]] = []
    for start, end, marked, of in stretches:
        if 2 * marked > of:
            spans.append((spans.pop()[0] if spans and spans[-1][1] == start else start, end))
    return spans


def _end(scene: Scene) -> float:
    return scene.start + round(1000 * scene.duration) if scene.duration else math.inf


def _sweep(*layers: Sequence[tuple[int, Any, Any]]) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Each time when a span starts or ends, with how many listeners each layer has from then."""
    changes = defaultdict(list)
    for layer, spans in enumerate(layers):
        for start, end, listener in spans:
            changes[start].append((layer, listener, +1))
            changes[end].append((layer, listener, -1))
    present: list[Counter[Hashable]] = [Counter() for _ in layers]
    for time in sorted(changes):
        for layer, listener, change in changes[time]:
            present[layer][listener] += change
            if not present[layer][listener]:
                del present[layer][listener]
        yield time, tuple(map(len, present))


def _comparable(answers: Sequence[Given]) -> list[list[Given]]:
    """The answers about each clip or track that two listeners answered, in a fixed order."""
    # A listener who answered a clip twice would be agreeing with themselves.
    once = {(g.track, g.clip, g.listener): g for g in reversed(answers) if g.listener}
    in_order = sorted(once.values(), key=lambda given: (given.track, given.clip))
    groups = (list(same) for _, same in groupby(in_order, lambda given: (given.track, given.clip)))
    return [group for group in groups if len(group) > 1]


def _alphas_of_values(
    question: Question, groups: list[list[Given]], clusters: np.ndarray, tags: list[str], seed: int
) -> list[Alpha | None]:
    interval, place = question.level == "interval", {tag: n for n, tag in enumerate(tags)}
    values, units, subjects, topics = array("d"), array("q"), array("q"), array("q")
    codes: dict[Hashable, int] = {}
    for subject, group in enumerate(groups):
        scene = group[0].scene
        if not scene.duration:  # Everyone heard as much as anyone marked.
            last = max(row.end or scene.start for given in group for row in given.rows)
            scene = replace(scene, duration=(last - scene.start) / 1000)
        keys: dict[Any, int] = {}
        for given in group:
            said: dict[Hashable, Any] = question.units(given.rows, scene)
            units.extend([keys.setdefault(key, len(subjects) + len(keys)) for key in said])
            values.extend(v if interval else codes.setdefault(v, len(codes)) for v in said.values())
        subjects.extend([subject] * len(keys))
        topics.extend(place.get(key[0] if isinstance(key, tuple) else key, -1) for key in keys)
    measured = sorted(set(topics) - {-1})
    found = measure_values(
        np.asarray(values),
        np.asarray(units),
        clusters=clusters[np.asarray(subjects)],
        interval=interval,
        subsets=(np.asarray(topics) == n for n in measured),
        seed=seed,
    )
    by_topic = dict(zip(measured, found[1:], strict=True))
    return [found[0], *map(by_topic.get, range(len(tags)))]


def _alphas_of_sets(
    question: Question, groups: list[list[Given]], clusters: np.ndarray, tags: list[str], seed: int
) -> list[Alpha | None]:
    sets = [
        (subject, said)
        for subject, group in enumerate(groups)
        for said in sorted(sorted({row.tag for row in given.rows}) for given in group)
    ]
    column = {tag: n for n, tag in enumerate(tags)}
    rows = [row for row, (_, each) in enumerate(sets) for _ in each]
    columns = [column.setdefault(tag, len(column)) for _, each in sets for tag in each]
    matrix = sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(sets), len(column)))
    units = np.array([subject for subject, _ in sets])
    found = measure_agreement(matrix, units, clusters=clusters[units], seed=seed)
    return [found.overall, *map(found.by_tag.get, range(len(tags)))] if found else [None]

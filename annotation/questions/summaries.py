"""Each question's figure, for a collection or for some of its clips.

Reading every response takes seconds in a large collection, so there the figures are part of the
census. It holds nothing that a listener typed: tags and captions are looked up when shown.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from random import Random
from typing import Any, NamedTuple

from django.db.models import Count, Q
from django.db.models.functions import Coalesce

from annotation.exporting import ShownResponses
from annotation.models import Census, Clip, Collection, Response, Task
from annotation.questions import Question, Row, Scene, by_question
from annotation.questions.actions import answered_tasks, rows_of
from annotation.questions.pooling import Given, measure
from annotation.vocabulary.spellings import find_spellings

_FEW = 5_000  # Responses that are always counted as they stand,
_MOST_LIVE = 50_000  # and those that are until there is a census.
_ANSWERS_AT_ONCE = 5_000
_MOST_FOR_A_CLIP = 500  # Answers to one task that a page of a clip or a track reads.
_LATEST = 20  # Answers from which a figure's quotes are taken.


class Summaries(NamedTuple):
    """Each question with what `measure` gives, or with None until a worker has counted it.

    `as_of` is when they were counted, if the data have changed since.
    """

    questions: list[tuple[Question, dict[str, Any] | None]]
    as_of: datetime | None = None


class Responses:
    """A collection's accepted responses, with merges applied and hidden tags left out."""

    def __init__(self, collection: Collection) -> None:
        self.tasks = answered_tasks(collection)
        self._answers = collection.answers.accepted().filter(task__in=self.tasks)
        self._shown = ShownResponses(collection, real_ids=True) if self.tasks else None
        self.questions = self._shown.pool(self.tasks) if self._shown else {}

    def about(self, clips: Sequence[Clip], track: int | None) -> tuple[dict[str, list[Given]], int]:
        """`read`, for some clips and for the whole of their track.

        A gold clip may have an answer from every listener, so only a sample is read where there are
        many. The number is how many that left out.
        """
        wanted, left_out = Q(clip__in=clips) | (Q(track=track) if track else Q()), 0
        groups = self._answers.filter(wanted).values_list("clip", "task").annotate(size=Count("pk"))
        for clip, task, size in groups.filter(size__gt=_MOST_FOR_A_CLIP) if self.tasks else ():
            crowded = Q(clip=clip, task=task)
            ids = sorted(self._answers.filter(wanted, crowded).values_list("pk", flat=True))
            wanted &= ~crowded | Q(pk__in=Random(0).sample(ids, min(len(ids), _MOST_FOR_A_CLIP)))
            left_out += size - _MOST_FOR_A_CLIP
        return self.read(wanted), left_out

    def read(self, *conditions: Q) -> dict[str, list[Given]]:
        """By question, the oldest first."""
        asked = {(task.pk, q.key): q for task in self.tasks for q in task.questions}
        answers = self._answers.filter(*conditions).order_by("pk")
        columns = answers.values_list(
            *("pk", "task", "listener", Coalesce("clip__track__key", "track__key"), "clip__key"),
            *("clip__offset", Coalesce("clip__duration", "track__duration")),
        )
        found: dict[str, list[Given]] = defaultdict(list)
        alike: dict[tuple[Row, ...], tuple[Row, ...]] = {}  # Most answers have their equals.
        scene, last = cache(Scene), 0
        while self._shown and (page := list(columns.filter(pk__gt=last)[:_ANSWERS_AT_ONCE])):
            shown = self._shown.relabel(rows_of(row[0] for row in page))
            for last, task, listener, track, clip, *times in page:
                for key, each in by_question(row for row, _ in shown.get(last, ())).items():
                    rows, place = tuple(each), (track or "", clip or "")
                    rows = alike.setdefault(rows, rows)
                    found[key].append(
                        Given(last, listener, *place, asked[task, key], scene(*times), rows)
                    )
            if len(page) < _ANSWERS_AT_ONCE:
                break
        return found


def summarise_questions(collection: Collection) -> Summaries:
    responses = Responses(collection)
    questions = responses.questions.values()
    size = _size(responses.tasks, _FEW)
    census = Census.objects.filter(collection=collection).first() if size > _FEW else None
    if census and census.questions:
        stale = census.data_version != collection.data_version
        figures = _from_census(collection, responses, census.questions)
        return Summaries(
            [(q, figures.get(q.key)) for q in questions], census.taken if stale else None
        )
    if size > _FEW and _size(responses.tasks, _MOST_LIVE) > _MOST_LIVE:
        return Summaries([(question, None) for question in questions])
    given = responses.read()
    return Summaries([(question, measure(question, given[question.key])) for question in questions])


def wants_census(collection: Collection) -> bool:
    return _size(list(collection.tasks.all()), _FEW) > _FEW


def summarise_for_census(collection: Collection) -> dict[str, Any]:
    responses = Responses(collection)
    given, figures = responses.read(), {}
    for key, question in responses.questions.items():
        figure = figures[key] = measure(question, given[key])
        figure["quotes"] = [each.answer for each in given[key][-_LATEST:] if figure["quotes"]]
        if "tag" in question.columns:
            known = find_spellings(collection, (bar["label"] for bar in figure["bars"]))
            for bar in figure["bars"]:
                if spelling := known.get(bar["label"]):
                    bar["tag"] = spelling.tag_id
                    bar["label"] *= bar["label"] in question.vocabulary
    return figures


def _from_census(
    collection: Collection, responses: Responses, stored: dict[str, Any]
) -> dict[str, Any]:
    figures = {key: stored[key] for key in responses.questions.keys() & stored.keys()}
    named = {bar.get("tag") for figure in figures.values() for bar in figure["bars"]}
    tags = collection.tags.in_bulk(named - {None})
    latest = responses.read(Q(pk__in=[pk for each in figures.values() for pk in each["quotes"]]))
    for key, figure in figures.items():
        for bar in figure["bars"]:
            if tag := tags.get(bar.pop("tag", None)):
                bar["label"] = "" if tag.hidden else bar["label"] or tag.label
        figure["bars"] = [bar for bar in figure["bars"] if bar["label"]]
        rows = [given.rows for given in latest[key] if given.answer in figure["quotes"]]
        figure["quotes"] = responses.questions[key].summarise(rows).quotes
    return figures


def _size(tasks: list[Task], limit: int) -> int:
    """Their responses, counted no further than one past the limit."""
    return Response.objects.filter(answer__task__in=tasks)[: limit + 1].count()

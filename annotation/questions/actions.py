"""Storing tasks, and reading their responses back."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import QuerySet

from annotation.locking import locked
from annotation.models import Answer, Clip, Collection, Response, Task
from annotation.questions import Question, Row, Scene, by_question, dump_questions
from jobs.errors import InputError

__all__ = ["ensure_task", "rows_of"]


def ensure_task(collection: Collection, questions: Sequence[Question]) -> Task:
    """The task that asks exactly these questions, created if there is none."""
    settings = dump_questions(questions)
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
    with locked(collection.pk):
        answered = answered_questions(collection)
        for question in questions:
            earlier = answered.get(question.key, question)
            if earlier.meaning != question.meaning:
                raise InputError(
                    f"This collection has answers to a question named “{question.key}” of another "
                    f"sort ({earlier.meaning}), which cannot be pooled with this one "
                    f"({question.meaning}). Give this one another name."
                )
        return collection.tasks.get_or_create(digest=digest, defaults={"settings": settings})[0]


def carry_gold_answers(old: Task, new: Task | None) -> None:
    """A draft's questions have changed. Keep the right answers that still answer them in full."""
    if new is None:
        return
    for gold in old.gold_answers.exclude(clip__in=new.gold_answers.values("clip")):
        given, rows = by_question(gold.rows), []
        for question in new.questions:
            scene = scene_of(old.collection, gold.clip, [row.tag for row in given[question.key]])
            try:
                rows += (kept := question.read(question.fill(given[question.key], scene), scene))
            except ValueError:  # Its option has gone.
                break
            if question.faults(kept, scene) or set(kept) - set(given[question.key]):
                break
        else:
            if rows:
                new.gold_answers.create(clip=gold.clip, responses=rows, practice=gold.practice)


def answered_tasks(collection: Collection) -> list[Task]:
    """Those with answers that count, oldest first."""
    tasks = collection.tasks.order_by("pk")
    return [task for task in tasks if task.answers.published().exists()]


def answered_questions(collection: Collection) -> dict[str, Question]:
    """By key. Where tasks share a key, this is the latest wording."""
    return {q.key: q for task in answered_tasks(collection) for q in task.questions}


def rows_of(answers: QuerySet[Answer] | Iterable[int]) -> dict[int, list[Row]]:
    """Each answer's responses, by its ID. An answer to the paper's task has triples only."""
    ids: Any = answers.values("pk") if isinstance(answers, QuerySet) else list(answers)
    responses = Response.objects.filter(answer__in=ids).order_by("pk")
    rows = defaultdict(list)
    for answer, *values in responses.values_list("answer", *Row._fields).iterator(10_000):
        rows[answer].append(Row(*values))
    return rows


def scene_of(collection: Collection, clip: Clip | None, asked: Sequence[str] = ()) -> Scene:
    """With no clip, it is a whole track."""
    offset, duration = (clip.offset, clip.duration) if clip else (None, None)
    return Scene(offset, duration, asked, collection.keyer.split_tags)

"""A member's own answers: one for each clip and task, accepted at once, and theirs to change.

Where a function takes None for a task, that stands for tags in their own words.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from django.db.models import Exists, OuterRef, QuerySet

from annotation.audit import record_decision
from annotation.collections import identify_listener
from annotation.locking import locked
from annotation.models import Answer, Clip, Collection, Response, RuleSet, Task, Triple, User
from annotation.questions import YES, Question, Row, by_question, read_questions
from annotation.questions.actions import ensure_task, rows_of, scene_of
from annotation.rules import RULES, Policy
from annotation.screening import create_rule_set, override_verdict, record_answer
from annotation.text import tidy
from annotation.vocabulary.identity import TagName, find_tags
from annotation.vocabulary.spellings import (
    count_uses,
    drop_unused,
    find_spellings,
    use_options,
    use_spellings,
)
from jobs.errors import InputError
from modeling.data.corrections import STAFF
from modeling.numerics import STAFF_QUESTION

# Not `staff_check`, where a tag that is left out was not asked. Here it counts against the tag, as
# in any listener's typing, and without that a model would have no examples of what a tag is not.
_KEY = "staff_tags"
_TAGS = read_questions(
    [
        {
            "key": _KEY,
            "kind": "tags",
            "prompt": "Tags by staff",
            "hint": "Use commas. Give all that fit, since models also learn from what is left out.",
            "required": False,
        }
    ]
)
_MAX_TAGS, _MAX_TAG_LENGTH = 60, 200


def questions_of(task: Task | None) -> list[Question]:
    return task.questions if task else _TAGS


def open_tasks(collection: Collection) -> list[Task]:
    """Those of campaigns, drafts and imports, oldest first."""
    planned = RuleSet.objects.filter(task=OuterRef("pk"), set_aside=False)
    answered = Answer.objects.published().filter(task=OuterRef("pk"))
    tasks = collection.tasks.filter(Exists(planned) | Exists(answered)).order_by("pk")
    return [task for task in tasks if task.settings[0]["key"] not in (_KEY, STAFF_QUESTION)]


def find_task(collection: Collection, task_id: int | None) -> Task | None:
    if task_id is None:
        return None
    for task in open_tasks(collection):
        if task.pk == task_id:
            return task
    raise InputError(f"This collection has no task {task_id}. Its questions may have been changed.")


def answers_by(collection: Collection, by: User) -> QuerySet[Answer]:
    """The member's answers that count, to any task."""
    own = collection.identities.filter(source=STAFF, external_id=str(by.pk))
    return Answer.objects.accepted().filter(listener__in=own.values("listener"))


def own_answers(collection: Collection, task: Task | None, by: User) -> QuerySet[Answer]:
    answers = answers_by(collection, by)
    tagged = Exists(Response.objects.filter(answer=OuterRef("pk"), question=_KEY))
    return answers.filter(task=task) if task else answers.filter(tagged)


def read_cells(
    clip: Clip, task: Task | None, *, tags: Sequence[str], cells: Mapping[str, str]
) -> list[Row]:
    """A whole answer, from `tags` or else from a table's cell for each question of the task."""
    if cells if task is None else tags:
        raise InputError("Give either tags, or a task and the responses to it.")
    scene = scene_of(clip.collection, clip)
    if task is None:
        return _TAGS[0].read_cell("\n".join(tags), scene)
    if strays := cells.keys() - {question.key for question in task.questions}:
        raise InputError(f"The task has no question “{min(strays)}”. It has {task}.")
    rows = []
    end = scene.start + round(1000 * clip.duration) if clip.duration else float("inf")
    for question in task.questions:
        try:
            cell = tidy(cells.get(question.key, ""))
            rows += (own := question.read_cell(cell, scene) if cell else [])
            if any(not scene.start <= t <= end for row in own for t in row[-2:] if t is not None):
                raise ValueError(
                    "A span lies outside the clip. Times count from the track's start."
                )
            if faults := question.faults(own, replace(scene, asked=[row.tag for row in own])):
                raise ValueError(faults[0])
        except ValueError as error:
            raise InputError(f"{question.key}: {error}") from None
    return rows


def answer_clip(clip: Clip, task: Task | None, rows: Sequence[Row], *, by: User) -> Answer:
    """Make these rows the member's answer, in place of any that they gave before."""
    if not rows:
        raise InputError("The answer is empty. Give a tag or a response, or else remove it.")
    with locked(clip.collection_id):
        collection, questions, given = clip.collection, questions_of(task), by_question(rows)
        collection.current_keyer()
        answer = own_answers(collection, task, by).filter(clip=clip).last()
        before = rows_of([answer.pk])[answer.pk] if answer else []
        if answer and before == list(rows):
            return answer
        typed = {q.key: [row.tag for row in given[q.key]] for q in questions if q.typed}
        _check_typed(collection, [tag for tags in typed.values() for tag in tags], before)
        answer = answer or ensure_answer(
            clip, task or ensure_task(collection, _TAGS), by=by, rules="Staff answers"
        )
        answer.typed = {key: ", ".join(tags) for key, tags in typed.items()}
        answer.asked = [r.tag for q in questions if q.asks_per_clip for r in given[q.key]] or None
        answer.save(update_fields=["typed", "asked"])
        answer.responses.all().delete()
        Response.objects.bulk_create(Response(answer=answer, **row._asdict()) for row in rows)
        offered = [tag for question in questions for tag in question.vocabulary]
        store_triples(collection, answer, [r.tag for r in rows if r.text == YES and r.tag], offered)
        _note(collection, "answered clip", answer, by)
        return answer


def remove_answer(clip: Clip, task: Task | None, *, by: User) -> bool:
    """Return whether the member had one."""
    with locked(clip.collection_id):
        answers = list(own_answers(clip.collection, task, by).filter(clip=clip))
        for answer in answers:
            store_triples(clip.collection, answer, [])
            _note(clip.collection, "removed own answer", answer, by)
            answer.delete()
        return bool(answers)


def ensure_answer(clip: Clip, task: Task, *, by: User, rules: str) -> Answer:
    """The member's answer, made empty if they have none that counts. Hold the collection's lock.

    `rules` names its rule set, if that has to be made too.
    """
    collection = clip.collection
    if answer := own_answers(collection, task, by).filter(clip=clip).last():
        return answer
    listener = identify_listener(collection, source=STAFF, external_id=str(by.pk))
    staffs = collection.rule_sets.filter(task=task, standings__listener__identity__source=STAFF)
    rule_set = staffs.filter(name=rules).first() or create_rule_set(
        collection, Policy(disabled=frozenset(RULES)), name=rules, task=task
    )
    answer = record_answer(listener, clip, {}, rule_set=rule_set)
    override_verdict(answer, True, by=by)  # So that no later screening rejects it.
    return answer


def store_triples(
    collection: Collection, answer: Answer, texts: Iterable[str], offered: Sequence[str] = ()
) -> None:
    """Replace an answer's triples. A merge or a renaming that rests on an old one still holds."""
    old, texts = list(answer.triples.values_list("spelling", flat=True)), list(texts)
    count_uses(Answer.objects.filter(pk=answer.pk), -1)
    answer.triples.all().delete()
    known = [*find_spellings(collection, texts), *(text for text in texts if text in offered)]
    commonest = collection.spellings.order_by("-uses").values_list("key", "text")[:50]
    verbatim = any(key != collection.keyer.canonical(text) for key, text in commonest)
    spellings = use_options(collection, known, offered=offered)
    spellings += use_spellings(collection, [t for t in texts if t not in known], verbatim=verbatim)
    Triple.objects.bulk_create(Triple(answer=answer, spelling=each) for each in spellings)
    drop_unused(collection, old)


def check_size(count: int, texts: Iterable[str]) -> None:
    if count > _MAX_TAGS or any(len(text) > _MAX_TAG_LENGTH for text in texts):
        raise InputError(f"An answer takes {_MAX_TAGS} tags of up to {_MAX_TAG_LENGTH} characters.")


def _check_typed(collection: Collection, texts: list[str], before: Sequence[Row]) -> None:
    """Refuse a new tag that would count nowhere."""
    check_size(len(texts), texts)
    had = {row.tag for row in before}
    new = [TagName(text) for text in texts if text not in had]
    found = find_tags(collection, new)
    for name in new:
        if (tag := found.get(name)) and tag.hidden:
            raise InputError(f"“{tag.label}” is hidden. Show it again under Vocabulary first.")
        if not (tag or collection.keyer.canonical(name.text)):
            raise InputError(f"“{name.text}” has no word in it, so it cannot be a tag.")


def _note(collection: Collection, action: str, answer: Answer, by: User) -> None:
    collection.touch()
    record_decision(collection, action, f"Answer {answer.pk}.", by=by, listener=answer.listener)

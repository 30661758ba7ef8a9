"""Answers, their verdicts, and the listeners who gave them."""

from datetime import datetime
from typing import Any, Literal, Self

from django.db.models import Prefetch, prefetch_related_objects
from django.shortcuts import get_object_or_404
from ninja import Query
from pydantic import Field

from annotation import models, screening
from annotation.access import MemberRequest
from annotation.locking import without_gaps
from annotation.models import Role
from annotation.questions import Row, dump_questions
from annotation.questions.actions import rows_of
from dashboard.api import rehearsals
from dashboard.api._routes import Routes
from dashboard.api._shapes import Body, Id, Page, Paging, Parameters, Reply, Switch, each
from modeling.tagging import actions as tagging

routes = Routes("Answers and verdicts")
routes.router.add_router("", rehearsals.routes.router)

_Verdict = Literal["accepted", "rejected"]
_Standing = Literal["trusted", "excluded"]


class NewVerdict(Body):
    verdict: _Verdict | None = Field(description="Null hands the answer back to the rules.")


class NewStanding(Body):
    standing: _Standing | None = Field(description="Null hands the listener back to the rules.")


class OwnAnswer(Body):
    task_id: Id | None = Field(None, description="Without one, the answer is `tags`.")
    tags: list[str] = []
    responses: dict[str, str] = Field(
        {}, description="By the key of each question of the task, as in an imported table's cell."
    )


class WhichTask(Parameters):
    task_id: Id | None = Field(None, description="Without one, it is your tags.")


class Task(Reply):
    id: int
    questions: list[dict[str, Any]]

    @classmethod
    def of(cls, row: models.Task) -> Self:
        return cls(id=row.pk, questions=dump_questions(row.questions))


class TagUse(Reply):
    tag: str
    typed: str
    count: int = Field(description="Above 1 in pooled data only.")
    hidden: bool = Field(description="The tag is left out of analyses and exports.")


class Response(Reply):
    question: str = Field(description="Its key.")
    tag: str = Field(description="The tag or option as it was shown or typed, or empty.")
    value: float | str = Field(description="Yes, no or unsure for a tag; a number; or a caption.")
    start: float | None = Field(description="Seconds from the start of the track.")
    end: float | None

    @classmethod
    def of(cls, row: Row) -> Self:
        start, end = row.seconds
        return cls(question=row.question, tag=row.tag, value=row.value, start=start, end=end)


class Finding(Reply):
    rule: str
    message: str
    numbers: dict[str, int | float]


class Answer(Reply):
    id: int
    listener_id: int | None = Field(description="Null for pooled counts.")
    clip_id: int | None
    track_id: int | None = Field(description="In place of a clip, for a whole track.")
    tags: list[TagUse]
    responses: list[Response] = Field(description="To its questions, if it was asked any.")
    typed: dict[str, Any] | None = Field(description="Each category's box, exactly as typed.")
    seconds: float | None = Field(description="How long it took.")
    played: float | None = Field(description="Seconds of the clip that were played.")
    verdict: _Verdict
    overridden: bool = Field(description="The verdict is a person's.")
    flagged: bool = Field(description="It waits for a person's review.")
    findings: list[Finding] = Field(description="Every rule that fired.")
    created: datetime
    rehearsal: bool = Field(description="It was given in a sandbox.")

    @classmethod
    def of(cls, row: models.Answer, responses: list[Row]) -> Self:
        derived = {
            "responses": [Response.of(response) for response in responses],
            "tags": [_tag_use(triple) for triple in row.triples.all()],
            "typed": row.typed if row.batch_id is None else None,
            "verdict": "accepted" if row.accepted else "rejected",
            "overridden": row.override is not None,
            "findings": screening.findings_of(row),
            "rehearsal": bool(row.rule_set and row.rule_set.rehearsal),
        }
        return cls.model_validate(vars(row) | derived)


class Identity(Reply):
    source: str
    external_id: str


class Listener(Reply):
    id: int
    standing: _Standing | None = Field(description="What a person has decided, if anything.")
    withdrawn: bool
    identity: Identity | None = Field(description="Their ID elsewhere. For owners only.")

    @classmethod
    def of(cls, row: models.Listener, role: Role) -> Self:
        derived = {
            "standing": "trusted" if row.trusted else "excluded" if row.excluded else None,
            "identity": getattr(row, "identity", None) if role >= Role.OWNER else None,
        }
        return cls.model_validate(vars(row) | derived)


class AnswerQuery(Paging):
    verdict: _Verdict | None = None
    flagged: Switch | None = None
    listener_id: Id | None = None
    clip_id: Id | None = None
    campaign_id: Id | None = None
    rehearsal: Switch | None = None


@routes.add("GET", "/answers")
def list_answers(request: MemberRequest, query: Query[AnswerQuery]) -> Page[Answer]:
    """List answers, with their tags, responses and verdicts."""
    filters = {
        "accepted": query.verdict and query.verdict == "accepted",
        "flagged": query.flagged,
        "listener": query.listener_id,
        "clip": query.clip_id,
        "turn__campaign": query.campaign_id,
    }
    chosen = {name: value for name, value in filters.items() if value is not None}
    rows = request.collection.answers.published().filter(**chosen)
    if query.rehearsal is not None:
        rows = (rows.filter if query.rehearsal else rows.exclude)(rule_set__rehearsal=True)
    return query.page(request, without_gaps(request.collection.pk, rows), _describe)


@routes.add("GET", "/answers/{answer_id}")
def get_answer(request: MemberRequest, answer_id: Id) -> Answer:
    """Get an answer."""
    return _describe([get_object_or_404(request.collection.answers.published(), pk=answer_id)])[0]


@routes.add("PUT", "/answers/{answer_id}/verdict", role=Role.REVIEWER)
def set_verdict(request: MemberRequest, answer_id: Id, body: NewVerdict) -> Answer:
    """Accept or reject an answer, above every rule.

    A verdict decides whether the tags are used. It is not a decision on pay.
    """
    answer = get_object_or_404(request.collection.answers.published(), pk=answer_id)
    accepted = None if body.verdict is None else body.verdict == "accepted"
    screening.override_verdict(answer, accepted, by=request.user)
    return get_answer(request, answer_id)


@routes.add("GET", "/tasks")
def list_tasks(request: MemberRequest, query: Query[Paging]) -> Page[Task]:
    """List the tasks that staff can answer: those of campaigns, drafts and imports."""
    ids = [task.pk for task in tagging.open_tasks(request.collection)]
    return query.page(request, request.collection.tasks.filter(pk__in=ids), each(Task.of))


@routes.add("PUT", "/clips/{clip_id}/answer", role=Role.REVIEWER)
def set_own_answer(request: MemberRequest, clip_id: Id, body: OwnAnswer) -> Answer:
    """Tag a clip, or answer a task about it, as staff.

    It replaces your earlier answer to the same task, and is accepted at once.
    """
    clip = get_object_or_404(request.collection.clips.published(), pk=clip_id)
    task = tagging.find_task(request.collection, body.task_id)
    rows = tagging.read_cells(clip, task, tags=body.tags, cells=body.responses)
    return get_answer(request, tagging.answer_clip(clip, task, rows, by=request.user).pk)


@routes.add("DELETE", "/clips/{clip_id}/answer", role=Role.REVIEWER, status=204)
def remove_own_answer(request: MemberRequest, clip_id: Id, query: Query[WhichTask]) -> None:
    """Remove your tags from a clip, or your answer to a task, if you gave one."""
    clip = get_object_or_404(request.collection.clips.published(), pk=clip_id)
    task = tagging.find_task(request.collection, query.task_id)
    tagging.remove_answer(clip, task, by=request.user)


@routes.add("GET", "/listeners")
def list_listeners(request: MemberRequest, query: Query[Paging]) -> Page[Listener]:
    """List listeners."""
    rows = request.collection.listeners.counted().select_related("identity").defer("tally")
    return query.page(request, rows, each(lambda row: Listener.of(row, request.role)))


@routes.add("PUT", "/listeners/{listener_id}/standing", role=Role.REVIEWER)
def set_standing(request: MemberRequest, listener_id: Id, body: NewStanding) -> Listener:
    """Trust or exclude a listener."""
    listener = get_object_or_404(request.collection.listeners.published(), pk=listener_id)
    if (body.standing or ("trusted" if listener.trusted else "excluded")) == "trusted":
        screening.trust_listener(listener, bool(body.standing), by=request.user)
    else:
        screening.exclude_listener(listener, bool(body.standing), by=request.user)
    return Listener.of(listener, request.role)


def _describe(rows: list[models.Answer]) -> list[Answer]:
    triples = models.Triple.objects.select_related("spelling__tag").order_by("pk")
    prefetch_related_objects(rows, "rule_set", "listener__standings", Prefetch("triples", triples))
    responses = rows_of(row.pk for row in rows if row.task_id)
    return [Answer.of(row, responses[row.pk]) for row in rows]


def _tag_use(triple: models.Triple) -> TagUse:
    spelling, tag = triple.spelling, triple.spelling.tag
    return TagUse(tag=tag.label, typed=spelling.text, count=triple.count, hidden=tag.hidden)

"""From the task page's fields to a stored answer, whichever way they came."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from annotation.locking import require_guard, require_lock
from annotation.models import Answer, Clip, Listener
from annotation.questions import YES, Fault, Fields, Question, Row, Scene, by_question
from annotation.questions.actions import rows_of, scene_of
from annotation.rules import judge_answer
from annotation.screening import record_answer
from annotation.screening._recording import delete_answers
from annotation.statements import prepared_update, write
from annotation.text import Keyer
from hits.models import Assignment, Campaign, Slot, Turn
from hits.wording import sentence
from hits.work.slots import balance_clip


@dataclass(frozen=True)
class Reply:
    """What the task page sent. Anyone can send anything, so reading it never fails.

    `typed` has the boxes of typed tags, or what was ticked in the paper's fixed list.
    """

    typed: dict[str, str | list[str]]
    seconds: float | None
    played: float | None
    pasted: bool
    fields: Fields = field(default_factory=dict)
    length: float | None = None  # Of the clip, as the page found it.

    def tags(self, keyer: Keyer) -> list[str]:
        fields = self.typed.values()
        return [t for f in fields for t in (keyer.split_tags(f) if isinstance(f, str) else f)]

    def rows(self, campaign: Campaign, scene: Scene) -> list[Row]:
        return [row for question in campaign.questions for row in question.read(self.fields, scene)]

    def faults(self, campaign: Campaign, scene: Scene) -> dict[str, list[Fault]]:
        """By each question's name on the page, what keeps the answer from being complete."""
        questions = campaign.task.questions if campaign.task else []
        found = {q.name: q.faults(q.read(self.fields, scene), scene) for q in questions}
        return {name: faults for name, faults in found.items() if faults}


def read_reply(campaign: Campaign, fields: Fields) -> Reply:
    """`fields` has every value that came under each name."""
    fields = {name: list(map(storable, values)) for name, values in fields.items()}
    typed: dict[str, str | list[str]] = {
        question.key: question.field_text(fields)  # type: ignore[attr-defined]
        for question in campaign.questions
        if question.typed
    }
    if campaign.fixed_tags:
        ticked = set(fields.get("tick", ()))
        typed["Tags"] = [tag for n, tag in enumerate(campaign.fixed_tags) if str(n) in ticked]
    return Reply(
        typed=typed,
        seconds=_number(fields.get("seconds", ())),
        played=_number(fields.get("played", ())),
        pasted="1" in fields.get("pasted", ()),
        fields=fields,
        length=_number(fields.get("duration", ())),
    )


def scene_for(campaign: Campaign, clip: Clip | None, asked: Sequence[str] | None) -> Scene:
    return scene_of(campaign.collection, clip, asked or ())


def said(
    campaign: Campaign, clip: Clip | None, rows: Sequence[Row]
) -> list[tuple[Question, list[Row], Scene]]:
    """For `listening/said.html`: each question that these rows answer."""
    given, scene = by_question(rows), scene_for(campaign, clip, None)
    return [(q, given[q.key], scene) for q in campaign.questions if q.key in given]


def said_in(campaign: Campaign, turns: Sequence[Turn]) -> list[tuple[Turn, list[Any]]]:
    """Each turn with `said` of its answer."""
    stored = rows_of(turn.answer_id for turn in turns if turn.answer_id) if campaign.task else {}
    split = campaign.collection.keyer.split_tags

    def rows(answer: Answer | None) -> list[Row]:
        if answer is None or campaign.task:
            return stored[answer.pk] if answer else []
        boxes = (answer.typed or {}).items()
        return [
            Row(key, tag, YES)
            for key, f in boxes
            for tag in (split(f) if isinstance(f, str) else f)
        ]

    return [(turn, said(campaign, turn.clip, rows(turn.answer))) for turn in turns]


def storable(text: str) -> str:
    """Less what a database refuses: NUL, and half of a surrogate pair."""
    whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return whole.replace("\0", "")


def warnings_for(campaign: Campaign, reply: Reply) -> list[str]:
    """What is wrong with an answer's count or lengths. The dictionary is not given away."""
    keyer = campaign.collection.keyer
    tags = reply.tags(keyer)
    if campaign.task and not tags:
        return []
    findings = judge_answer(tags, campaign.rule_set.policy.keyed_by(keyer))
    wording = campaign.wording
    warnings = [wording.reason(f) for f in findings if f.rule in ("too_few_tags", "tag_too_long")]
    count = len(tags if campaign.fixed_tags else keyer.canonical_set(tags))
    if count > campaign.max_tags:
        too_many = sentence("There are {count} tags; we ask for at most {most}.")
        warnings.append(wording.say(too_many, count=count, most=campaign.max_tags))
    return warnings


def timed(campaign: Campaign, reply: Reply, *, elapsed: float) -> float:
    """The answer's seconds. They decide top-ups, so the page's figure is held to the clock's."""
    longest = campaign.lease.total_seconds()
    if not campaign.collection.simulated:  # Simulated listeners only pretend to take their time.
        longest = min(longest, elapsed)
    return max(0.0, min(longest, elapsed if reply.seconds is None else reply.seconds))


def store_answer(turn: Turn, reply: Reply, *, seconds: float, waiting: bool = False) -> None:
    """Record and judge a turn's answer, and settle its slot. Its listener may be `waiting`."""
    require_guard(turn.campaign.collection_id)
    campaign = turn.campaign
    turn.answer = record_answer(
        turn.listener,
        turn.clip,
        reply.typed,
        rule_set=campaign.rule_set,
        verbatim=bool(campaign.fixed_tags),
        responses=_responses(turn, reply),
        asked=turn.asked or (),
        seconds=seconds,
        played=reply.played,
        pasted=reply.pasted,
        derive_later=waiting,
    )
    turn.state, turn.seconds, turn.draft = Turn.State.ANSWERED, seconds, ""
    write(turn, "answer", "state", "seconds", "draft")
    if not (_fill_slot(turn.pk) and turn.answer.accepted):
        balance_clip(campaign, turn.clip_id)


def is_stored(turn: Turn, reply: Reply) -> bool:
    """Whether the turn's answer says what this reply does."""
    if turn.answer is None or turn.answer.typed != reply.typed:
        return False
    return rows_of([turn.answer.pk])[turn.answer.pk] == _responses(turn, reply)


def replace_answer(assignment: Assignment, turn: Turn, reply: Reply) -> bool:
    """Store a later version in its place, unless time has passed or a person has acted on it."""
    campaign, old = turn.campaign, turn.answer
    require_lock(campaign.collection_id)
    if old is None or old.override is not None or timezone.now() - old.created > campaign.lease:
        return False
    judged = assignment.needs_review or assignment.by_person
    if judged or campaign.state == Campaign.State.CLOSED:
        return False
    delete_answers(campaign.collection, Answer.objects.filter(pk=old.pk))
    Listener.objects.filter(pk=turn.listener_id).update(tally=None)
    elapsed = (timezone.now() - turn.created).total_seconds()
    seconds = max(old.seconds or 0, timed(campaign, reply, elapsed=elapsed))
    store_answer(turn, reply, seconds=seconds, waiting=True)
    return True


def _responses(turn: Turn, reply: Reply) -> list[Row]:
    campaign = turn.campaign
    return reply.rows(campaign, scene_for(campaign, turn.clip, turn.asked)) if campaign.task else []


@prepared_update
def _fill_slot(turn_id: int) -> tuple[QuerySet[Slot], dict[str, Any]]:
    return Slot.objects.filter(turn=turn_id), {"state": Slot.State.FILLED}


def _number(values: Sequence[str]) -> float | None:
    try:
        number = float(values[0])
    except (IndexError, ValueError):
        return None
    return number if math.isfinite(number) and number >= 0 else None

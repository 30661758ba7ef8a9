"""What the requester knows to be right: a gold clip's tags, or its answer to a task."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import QuerySet

from annotation.audit import record_decision
from annotation.locking import locked
from annotation.models import Clip, Collection, GoldAnswer, GoldClip, Listener, RuleSet, Task, User
from annotation.questions import YES, Row
from annotation.signals import rules_changed
from annotation.text import tidy
from jobs.errors import InputError


class GoldChange(NamedTuple):
    """A clip's right answer, before it is stored. With no task, the rows are the paper's tags."""

    clip: Clip
    task: Task | None
    rows: Sequence[Row]
    practice: bool = False

    @classmethod
    def of_tags(cls, clip: Clip, tags: Sequence[str]) -> "GoldChange":
        return cls(clip, None, [Row("", tag, YES) for tag in tags])

    @property
    def judging(self) -> Sequence[Row]:
        """Listeners are shown a practice answer, so it judges nobody."""
        return () if self.practice else self.rows

    def rule_sets(self) -> QuerySet[RuleSet]:
        return assessed(self.clip.collection).filter(task=self.task)

    def listeners(self) -> QuerySet[Listener]:
        """Those whom the old answer judged, or the new one will."""
        answers = self.clip.answers.filter(task=self.task)
        stored = (
            self.clip.gold_answers.filter(task=self.task, practice=False)
            if self.task
            else GoldClip.objects.filter(clip=self.clip)
        )
        judged = answers if self.judging or stored.exists() else answers.none()
        return Listener.objects.filter(pk__in=judged.values("listener"))


def assessed(collection: Collection) -> QuerySet[RuleSet]:
    """The rule sets whose verdicts follow the comparison of listeners."""
    return collection.rule_sets.filter(settings__name="fair")


def set_gold(clip: Clip, tags: Sequence[str], *, by: User | None) -> None:
    """Say which tags are known to suit a clip. With none, it stops being a gold clip."""
    set_gold_answer(clip, None, GoldChange.of_tags(clip, tags).rows, practice=False, by=by)


def set_gold_answer(
    clip: Clip, task: Task | None, rows: Sequence[Row], *, practice: bool, by: User | None
) -> None:
    """Say what the right answer to a task is for a clip. No rows remove it.

    A clip is either for practice or a gold clip, never both. With no task, it is the paper's.
    """
    change = GoldChange(clip, task, rows, practice)
    if task and (strays := {row.question for row in rows} - {q.key for q in task.questions}):
        raise InputError(f"The task has no question named “{min(strays)}”.")
    with locked(clip.collection_id):
        listeners, stored = change.listeners(), clip.gold_answers.filter(task=task)
        shown = practice if rows else stored.filter(practice=True).exists()
        stored.delete()
        if task is None:
            GoldClip.objects.filter(clip=clip).delete()
        if rows and (task or practice):
            GoldAnswer.objects.create(clip=clip, task=task, responses=list(rows), practice=practice)
        elif rows:
            GoldClip.objects.create(clip=clip, tags=gold_tags(clip, [row.tag for row in rows]))
        action = f"{'set' if rows else 'removed'} {'practice' if shown else 'gold'} clip"
        text = f"Clip {clip.key}, for {task}." if task else f"Clip {clip.key}."
        record_decision(clip.collection, action, text, by=by)
        clip.collection.rule_sets.filter(task=task).update(assessed_version=None)
        for rule_set in change.rule_sets():
            rules_changed.send(RuleSet, rule_set=rule_set, listeners=listeners)


def gold_tags(clip: Clip, typed: Sequence[str]) -> list[str]:
    kept = list(dict.fromkeys(tidy(tag) for tag in typed if clip.collection.keyer.canonical(tag)))
    if typed and not kept:
        raise InputError("A gold clip needs at least one tag that is more than punctuation.")
    return kept

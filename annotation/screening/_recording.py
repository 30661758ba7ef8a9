"""Judging an answer as it arrives, and its listener from counters."""

from collections.abc import Iterable, Sequence

from django.db.models import Q, QuerySet

from annotation.locking import guarded, locked, require_lock
from annotation.models import (
    Answer,
    Clip,
    Collection,
    Listener,
    Response,
    RuleSet,
    Spelling,
    Standing,
    Task,
    Triple,
)
from annotation.questions import YES, Row
from annotation.rules import LISTENER_RULES, Policy, Tally, judge_listener
from annotation.rules.table import rules_for
from annotation.screening._typed import Fields, Said, read_said, tags_in
from annotation.screening._verdicts import (
    derive,
    judge,
    restate,
    verdict,
)
from annotation.statements import insert, prepared, write
from annotation.vocabulary.spellings import (
    count_uses,
    release_spellings,
    use_options,
    use_spellings,
)
from jobs.chunking import chunks


def create_rule_set(
    collection: Collection, policy: Policy, *, name: str, task: Task | None = None
) -> RuleSet:
    return collection.rule_sets.create(name=name, settings=policy.to_dict(), task=task)


def record_answer(
    listener: Listener,
    clip: Clip,
    typed: Fields,
    *,
    rule_set: RuleSet,
    verbatim: bool = False,
    responses: Sequence[Row] = (),
    asked: Sequence[str] = (),
    seconds: float | None = None,
    played: float | None = None,
    pasted: bool = False,
    derive_later: bool = False,
) -> Answer:
    """Store an answer with its triples and judge it, and its listener.

    `typed` maps each category to its field's text, or to the tags ticked in a fixed list. Where
    the rule set has a task, it holds the questions of typed tags, and `responses` every question.
    `asked` are the tags that were chosen for this clip. If it turns the listener's standing,
    `derive_later` leaves the verdicts of their earlier answers to a worker.
    """
    with guarded(clip.collection_id):
        standings = _standings(listener)
        if rule_set.pk not in standings:
            listener = Listener.objects.get(pk=listener.pk)
            Standing.objects.create(
                listener=listener, rule_set=rule_set, rejected=listener.excluded
            )
            standings = _standings(listener)
        standing = standings[rule_set.pk]
        listener = standing.listener  # As they stand under the lock.
        answer = Answer(
            collection=clip.collection,
            listener=listener,
            clip=clip,
            task=rule_set.task,
            typed=dict(typed),
            asked=list(asked) or None,
            seconds=seconds,
            played=played,
            pasted=pasted,
            rule_set=standing.rule_set,  # Read under the lock, in case the policy has just changed.
        )
        keyer = listener.collection.keyer
        tags = tags_in(typed, keyer)
        said = Said.to_task(answer.task.questions, responses) if answer.task else Said(tags)
        judge(answer, said, standing.rule_set.policy.keyed_by(keyer), duration=clip.duration)
        spellings = use_spellings(listener.collection, tags, verbatim=verbatim)
        if answer.task:
            spellings += _use_picked(listener.collection, answer.task, responses, besides=tags)
        if not standing.rule_set.set_aside:
            counter = standing if answer.task else listener
            tally = _tally(counter)
            said.count(tally, keyer, failed=answer.failed)
            _keep(counter, tally, standings.values(), derive_later=derive_later)

        answer.accepted, answer.flagged = verdict(answer, listener, standing)
        insert(answer)
        insert(*(Triple(answer_id=answer.pk, spelling_id=each.pk) for each in spellings))
        insert(*(Response(answer_id=answer.pk, **row._asdict()) for row in responses))
        if standing.rule_set.set_aside:  # Work that was begun before it closed.
            require_lock(clip.collection_id)
            count_uses(Answer.objects.filter(pk=answer.pk), -1)
            return answer
        if standing.rule_set.rehearsal and not listener.collection.rehearsed:
            require_lock(clip.collection_id)
            clip.collection.rehearsed = True
            write(clip.collection, "rehearsed")
        clip.collection.touch()
        return answer


def can_be_judged(listener: Listener, rule_set: RuleSet) -> bool:
    """Whether the listener rules have seen enough to speak, or a person has spoken."""
    if listener.trusted or listener.excluded:
        return True
    policy = rule_set.policy
    compared = "clip_blind" in rules_for(rule_set.task.questions if rule_set.task else None)
    if compared and policy.applies("clip_blind") and not policy.only_flags("clip_blind"):
        return listener.standings.filter(
            Q(judged=True) | Q(rejected=True), rule_set=rule_set
        ).exists()
    if rule_set.task_id:
        return listener.answers.filter(rule_set=rule_set).count() >= policy.min_answers
    return _tally(listener).answers >= policy.min_answers


def recount_listeners(collection: Collection, listener_ids: Iterable[int]) -> None:
    """Count and judge these listeners afresh, after answers of theirs came or went in bulk."""
    for part in chunks(sorted(listener_ids), 200):
        with locked(collection.pk):
            listeners = Listener.objects.select_related("collection").in_bulk(part)
            Listener.objects.filter(pk__in=part).update(tally=None)
            screened = Standing.objects.filter(listener__in=part).values_list("listener", flat=True)
            for pk in set(screened):
                standings = _standings(listeners[pk]).values()
                _keep(listeners[pk], _count(listeners[pk]), standings)
                for standing in (each for each in standings if each.rule_set.task_id):
                    _keep(standing, _count(standing), standings)
            derive(collection, Answer.objects.filter(listener__in=part, listener__excluded=True))


def erase_answers(listener: Listener) -> None:
    """Erase a withdrawing listener's answers, with all that was counted or copied from them."""
    with locked(listener.collection_id):
        delete_answers(listener.collection, listener.answers.all())
        listener.standings.all().delete()
        listener.tally = None
        listener.save(update_fields=["tally"])


def delete_answers(collection: Collection, answers: QuerySet[Answer]) -> None:
    """Their listeners' counters are left to the caller."""
    require_lock(collection.pk)
    count_uses(answers.filter(rule_set__set_aside=True), +1)  # Releasing takes them off again.
    release_spellings(answers)
    answers.delete()
    restate_collection(collection)


def restate_collection(collection: Collection) -> None:
    """Note that answers came or went in bulk, and whether a rehearsal's are left."""
    rehearsals = collection.rule_sets.filter(rehearsal=True, set_aside=False)
    collection.rehearsed = Answer.objects.filter(rule_set__in=rehearsals).exists()
    collection.save(update_fields=["rehearsed"])
    collection.touch()


@prepared
def _standings_of(listener_id: int) -> QuerySet[Standing]:
    standings = Standing.objects.filter(listener=listener_id)
    return standings.select_related("listener__collection", "rule_set")


def _standings(listener: Listener) -> dict[int, Standing]:
    return {standing.rule_set_id: standing for standing in _standings_of(listener.pk)}


def _use_picked(
    collection: Collection, task: Task, responses: Sequence[Row], *, besides: Sequence[str]
) -> list[Spelling]:
    picked = (row.tag for row in responses if row.text == YES and row.tag not in besides)
    offered = (tag for question in task.questions for tag in question.vocabulary)
    return use_options(collection, filter(None, picked), offered=offered)


def _tally(counter: Listener | Standing) -> Tally:
    return _count(counter) if counter.tally is None else Tally(**counter.tally)


def _count(counter: Listener | Standing) -> Tally:
    """A listener's are of the paper's task, so a rating never counts against their tags."""
    listener = counter if isinstance(counter, Listener) else counter.listener
    own = Q(task=None) if isinstance(counter, Listener) else Q(rule_set=counter.rule_set_id)
    answers = Answer.objects.published().filter(own, listener=listener)
    loaded = list(answers.only("task", "batch", "typed", "failed"))
    said, tally = read_said(listener.collection, answers, loaded), Tally()
    for answer in loaded:
        said[answer.pk].count(tally, listener.collection.keyer, failed=answer.failed)
    return tally


def _keep(
    counter: Listener | Standing,
    tally: Tally,
    standings: Iterable[Standing],
    *,
    derive_later: bool = False,
) -> None:
    """Store the counters, and what follows from them for the standings that go by them."""
    listener = counter if isinstance(counter, Listener) else counter.listener
    counter.tally = vars(tally)
    write(counter, "tally")
    for standing in standings:
        goes_by = standing if standing.rule_set.task_id else listener
        if standing.rule_set.set_aside or goes_by != counter:
            continue  # The counters leave its answers out, so cannot judge them.
        policy, before = standing.rule_set.policy, standing.findings
        findings = judge_listener(tally, policy.keyed_by(listener.collection.keyer))
        turned = restate(standing, listener, policy, findings, of=LISTENER_RULES)
        if turned and derive_later:
            standing.stale_after = 0
        if turned or standing.findings != before:
            write(standing)
        if turned and not derive_later:
            derive(listener.collection, listener.answers.filter(rule_set=standing.rule_set))

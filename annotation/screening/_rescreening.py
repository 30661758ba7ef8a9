"""Judging stored answers under other policies, for real or as a preview."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from django.db.models import Count, Q

from annotation.audit import record_decision
from annotation.locking import locked
from annotation.models import Answer, Collection, Listener, RuleSet, Standing, Task, User
from annotation.rules import LISTENER_RULES, Policy, Tally, judge_listener
from annotation.screening._comparing import compare_listeners
from annotation.screening._crowd import adopt
from annotation.screening._dictionary import ADVICE, chosen_policy, doubts_dictionary, flagging
from annotation.screening._gold import GoldChange
from annotation.screening._typed import Said, read_said
from annotation.screening._verdicts import (
    all_findings,
    announce,
    judge,
    restate,
    update_answers,
    verdict,
)
from annotation.signals import rules_changed, screening_previewed
from jobs.errors import InputError
from jobs.progress import JobCancelled

if TYPE_CHECKING:
    from annotation.rules.crowd import Assessment

IMPORTS_NAME = "Imported answers"
# Listeners are screened a few at a time, so that a live campaign never waits long for the database.
_ANSWERS_AT_ONCE = 1000
_UNSCREENED = Policy()
_JUDGED_FIELDS = ("rule_set_id", "findings", "failed", "accepted", "flagged")
_STANDING_FIELDS = (
    *("findings", "rejected", "flagged", "tally"),
    *("fit", "compared", "judged", "reliability"),
)
#: A rule set's ID, None for all imported answers, or what `imports_key` gives.
Key = int | str | None


@dataclass
class Change:
    """How one listener's verdicts turn, and the rules that reject their answers afterwards."""

    answers: int = 0
    rejected: int = 0
    restored: int = 0
    rules: set[str] = field(default_factory=set)


@dataclass
class Screening:
    """What a screening did, or would do. `verdicts` holds (accepted, rejecting rules, flags)."""

    verdicts: dict[int, tuple[bool, tuple[str, ...], tuple[str, ...]]] = field(default_factory=dict)
    changes: dict[int, Change] = field(default_factory=dict)
    flagged: int = 0
    # By answer ID, where either would change: whether it is then accepted, and whether flagged.
    moved: dict[int, tuple[bool, bool]] = field(default_factory=dict)
    turned: dict[int, bool] = field(default_factory=dict)  # Where acceptance would change.
    consequences: list[str] = field(default_factory=list)  # Of a preview: what follows for pay.
    warnings: list[str] = field(default_factory=list)

    def digest(self) -> str:
        """Equal for two screenings that change the same verdicts in the same way."""
        return hashlib.sha256(json.dumps(sorted(self.moved.items())).encode()).hexdigest()

    def totals(self) -> dict[str, Any]:
        accepted = sum(accepted for accepted, _, _ in self.verdicts.values())
        rules = Counter(r for kept, rules, _ in self.verdicts.values() if not kept for r in rules)
        return {
            "answers": len(self.verdicts),
            "accepted": accepted,
            "rejected": len(self.verdicts) - accepted,
            "flagged": self.flagged,
            "newly_rejected": sum(change.rejected for change in self.changes.values()),
            "newly_accepted": sum(change.restored for change in self.changes.values()),
            "rules": dict(rules.most_common()),
            "warnings": self.warnings,
        }


@dataclass(frozen=True)
class _Target:
    """A rule set, which a preview may leave unsaved, and the policy that it is to have."""

    rule_set: RuleSet
    id: int  # Below 0 if it is unsaved.
    policy: Policy
    crowd: "Mapping[Hashable, Assessment]"


def switched_policy(rule_set: RuleSet | None, name: str, **settings: Any) -> Policy:
    """The policy `name` at its defaults, but for `settings` and what a campaign's task fixes."""
    if rule_set is not None and not rule_set.for_imports:
        kept = ("min_tags", "disabled", "dictionary", "stop_words")
        settings = {setting: getattr(rule_set.policy, setting) for setting in kept} | settings
    return Policy.named(name, **settings)


def screen_answers(
    collection: Collection,
    policies: Mapping[Any, Policy],
    *,
    dry_run: bool = False,
    by: User | None = None,
    progress: Callable[[float, float, str], None] = lambda *_: None,
) -> Screening:
    """Give rule sets new policies and judge their answers again. People's decisions stand.

    `policies` is keyed by rule set ID, and by None for the imported answers, which get a rule set
    for each task. Pooled answers have no listener to judge, and are left as they are.
    """
    wanted: dict[Key, Policy] = {key: policy for key, policy in policies.items() if key is not None}
    if None in policies:
        imported = Q(rule_set=None) | Q(rule_set__for_imports=True)
        answers = collection.answers.published().filter(imported, listener__isnull=False)
        tasks = set(answers.values_list("task", flat=True).distinct())
        tasks |= set(collection.rule_sets.filter(for_imports=True).values_list("task", flat=True))
        for key in sorted(map(imports_key, tasks)) or [imports_key(None)]:
            if _rule_set(collection, key).pk not in wanted:
                wanted[key] = policies[None]
    return _screen(collection, wanted, None, dry_run=dry_run, by=by, progress=progress)


def preview_gold(gold: GoldChange, *, progress: Callable[[float, float, str], None]) -> Screening:
    """What `set_gold_answer` would lead to, once the listeners have been compared again."""
    policies: dict[Key, Policy] = {r.pk: r.policy for r in gold.rule_sets()}
    return _screen(gold.clip.collection, policies, gold, dry_run=True, by=None, progress=progress)


def _screen(
    collection: Collection,
    policies: Mapping[Key, Policy],
    gold: GoldChange | None,
    *,
    dry_run: bool,
    by: User | None,
    progress: Callable[[float, float, str], None],
    rekeyed: bool = False,
) -> Screening:
    named = {key: _rule_set(collection, key) for key in policies}
    doubted = [key for key in named if doubts_dictionary(collection, named[key], policies[key])]
    policies = {**policies, **{key: flagging(policies[key]) for key in doubted}}
    progress(0, 1, "Comparing listeners")
    compared = {(policy, named[key].task) for key, policy in policies.items()}
    crowds = {each: compare_listeners(collection, *each, gold) for each in compared}
    progress(0.3, 1, "Judging answers")
    targets: dict[int | None, _Target] = {}
    unscreened: dict[int | None, _Target] = {}  # By task.
    changed = []
    with locked(collection.pk):
        for key, policy in policies.items():
            rule_set = _rule_set(collection, key)
            changed += [(rule_set, gold.listeners())] if gold else []
            if rekeyed or (rule_set.pk and rule_set.policy.to_dict() != policy.to_dict()):
                changed.append((rule_set, collection.listeners.all()))
            if not dry_run:
                _set_policy(rule_set, policy, doubted=key in doubted, by=by)
            pk, crowd = rule_set.pk or -1 - len(targets), crowds[policy, rule_set.task]
            targets[pk] = _Target(rule_set, pk, policy.keyed_by(collection.keyer), crowd)
            if rule_set.for_imports and not rekeyed:
                unscreened[rule_set.task_id] = targets[pk]
        for rule_set, listeners in [] if dry_run else changed:
            rules_changed.send(RuleSet, rule_set=rule_set, listeners=listeners)
    screening = Screening(warnings=[ADVICE.format(named[key]) for key in doubted])
    parts = list(_listener_parts(collection))
    for done, ids in enumerate(parts):
        # Once the policy is stored it is too late to stop: the verdicts must follow it.
        with nullcontext() if dry_run else suppress(JobCancelled):
            progress(0.3 + 0.7 * done / len(parts), 1, "Judging answers")
        with nullcontext() if dry_run else locked(collection.pk):
            if not dry_run and collection.keyer is not collection.current_keyer():
                raise InputError("The collection's languages changed meanwhile. Screen again.")
            part = _Part(collection, Listener.objects.in_bulk(ids), targets, unscreened)
            if not dry_run:
                part.save()
        part.report(screening)
    if dry_run:
        replies = screening_previewed.send(RuleSet, changed=changed, turned=screening.turned)
        screening.consequences = [sentence for _, reply in replies for sentence in reply or ()]
    else:
        collection.touch()  # Reliabilities may have changed where no verdict did.
        fresh = collection.rule_sets.filter(pk__in=[target.id for target in targets.values()])
        fresh.update(assessed_version=collection.data_version)
    return screening


def judge_again(collection: Collection, **options: Any) -> Screening:
    """Screen every screened answer by the policy that it has, in the collection's languages."""
    policies: dict[Key, Policy] = {
        rule_set.pk: chosen_policy(rule_set)
        for rule_set in collection.rule_sets.filter(standings__isnull=False).distinct()
    }
    if not policies:
        return Screening()
    return _screen(collection, policies, None, rekeyed=True, **options)


def imports_key(task_id: int | None) -> str:
    """Names the imported answers to one task, which may not have a rule set yet."""
    return f"imports:{task_id or ''}"


def imports_rule_set(collection: Collection, task: Task | None) -> RuleSet:
    """It is unsaved until those answers are first screened."""
    stored = collection.rule_sets.filter(for_imports=True, task=task).first()
    name = f"{IMPORTS_NAME}: {task}" if task else IMPORTS_NAME
    return stored or RuleSet(collection=collection, name=name, for_imports=True, task=task)


def _rule_set(collection: Collection, pk: Key) -> RuleSet:
    if isinstance(pk, str):
        task_id = pk.partition(":")[2]
        task = collection.tasks.filter(pk=task_id).first() if task_id else None
        if task_id and not task:
            raise InputError("The import that this policy was for has been undone.")
        return imports_rule_set(collection, task)
    if pk and (stored := collection.rule_sets.filter(pk=pk).first()):
        return stored
    raise InputError("The campaign that this policy was for has been deleted.")


def _set_policy(rule_set: RuleSet, policy: Policy, *, doubted: bool, by: User | None) -> None:
    if doubted and not rule_set.doubted:
        record_decision(rule_set.collection, "doubted dictionary", ADVICE.format(rule_set), by=None)
    rule_set.doubted = doubted
    defaults = Policy.named(policy.name).to_dict()
    rule_set.settings = policy.to_dict()
    vars(rule_set).pop("policy", None)  # It is cached.
    rule_set.save()
    own = [
        f"{name} of {len(value):,} tags"
        if name in ("dictionary", "stop_words")
        else f"{name} {value}"
        for name, value in rule_set.settings.items()
        if value != defaults[name]
    ]
    text = f"{rule_set}: {', '.join([policy.name, *own])}."
    record_decision(rule_set.collection, "applied spam policy", text, by=by)


def _listener_parts(collection: Collection) -> Iterator[list[int]]:
    answers = collection.answers.published().exclude(listener=None)
    ids: list[int] = []
    size = 0
    for pk, count in answers.values_list("listener").annotate(Count("pk")).order_by("listener"):
        ids.append(pk)
        size += count
        if size >= _ANSWERS_AT_ONCE:
            yield ids
            ids, size = [], 0
    if ids:
        yield ids


class _Part:
    """Some listeners and all of their answers, judged afresh in memory."""

    def __init__(
        self,
        collection: Collection,
        listeners: dict[int, Listener],
        targets: Mapping[int | None, _Target],
        unscreened: Mapping[int | None, _Target],
    ) -> None:
        self.collection, self.listeners, self.targets = collection, listeners, targets
        self.unscreened = unscreened
        stored = Standing.objects.filter(listener__in=listeners)
        self.standings: dict[tuple[int | None, int | None], Standing] = {
            (standing.listener_id, standing.rule_set_id): standing for standing in stored
        }
        self.policies: dict[int | None, Policy] = {
            r.pk: r.policy for r in collection.rule_sets.all() if r.pk not in targets
        }
        self.of_tasks = {*collection.rule_sets.exclude(task=None).values_list("pk", flat=True)}
        self.of_imports = {target.id for target in targets.values() if target.rule_set.for_imports}
        self.of_tasks |= {target.id for target in targets.values() if target.rule_set.task_id}
        rows = Answer.objects.published().filter(listener__in=listeners)
        self.answers = list(rows.defer("created").order_by("pk"))
        self.durations = dict(rows.exclude(played=None).values_list("pk", "clip__duration"))
        self.before = {answer.pk: _judged(answer) for answer in self.answers}
        self._judge_answers(read_said(collection, rows, self.answers))
        for answer in self.answers:
            answer.accepted, answer.flagged = verdict(answer, *self._context(answer))

    def _judge_answers(self, said: Mapping[int, Said]) -> None:
        keyer = self.collection.keyer
        # By listener and rule set, which is None for all of the paper's task.
        tallies: dict[tuple[int | None, int | None], Tally] = defaultdict(Tally)
        for answer in self.answers:
            # A later import may have added questions to an answer, and so changed its task.
            by_task = answer.rule_set_id is None or answer.rule_set_id in self.of_imports
            target = self.unscreened.get(answer.task_id) if by_task else None
            if target := target or self.targets.get(answer.rule_set_id):
                answer.rule_set_id = target.id
                judge(
                    answer, said[answer.pk], target.policy, duration=self.durations.get(answer.pk)
                )
                key = answer.listener_id, answer.rule_set_id
                if key not in self.standings:
                    self.standings[key] = Standing(listener_id=key[0], rule_set_id=key[1])
            if answer.rule_set_id or not answer.task_id:
                tally = tallies[answer.listener_id, answer.rule_set_id if answer.task_id else None]
                said[answer.pk].count(tally, keyer, failed=answer.failed)
        for pk, listener in self.listeners.items():
            listener.tally = vars(tallies[pk, None])
        # Other rule sets' standings are judged again too: they count the same failed answers.
        for pair, standing in self.standings.items():
            listener = self.listeners[standing.listener_id]
            policy = self._policy(standing.rule_set_id)
            if target := self.targets.get(standing.rule_set_id):
                adopt(standing, listener, policy, target.crowd.get(listener.pk))
            tally = tallies[listener.pk, None]
            if standing.rule_set_id in self.of_tasks:
                tally = tallies[pair]
                standing.tally = vars(tally)
            findings = judge_listener(tally, policy.keyed_by(keyer))
            restate(standing, listener, policy, findings, of=LISTENER_RULES)

    def _policy(self, rule_set_id: int | None) -> Policy:
        target = self.targets.get(rule_set_id)
        return target.policy if target else self.policies.get(rule_set_id, _UNSCREENED)

    def _context(self, answer: Answer) -> tuple[Listener, Standing | None]:
        assert answer.listener_id is not None
        standing = self.standings.get((answer.listener_id, answer.rule_set_id))
        return self.listeners[answer.listener_id], standing

    def _turned(self, answer: Answer) -> bool:
        return answer.accepted != self.before[answer.pk]["accepted"]

    def report(self, screening: Screening) -> None:
        changes: dict[int, Change] = defaultdict(Change)
        for answer in self.answers:
            if answer.rule_set_id not in self.targets and not self._turned(answer):
                continue
            listener, standing = self._context(answer)
            policy = self._policy(answer.rule_set_id)
            fired = [finding.rule for finding in all_findings(answer, listener, standing)]
            rules = tuple(rule for rule in fired if not policy.only_flags(rule))
            flags = tuple(rule for rule in fired if policy.only_flags(rule))
            screening.verdicts[answer.pk] = answer.accepted, rules, flags
            screening.flagged += answer.flagged
            change = changes[listener.pk]
            change.answers += 1
            if self._turned(answer) or answer.flagged != self.before[answer.pk]["flagged"]:
                screening.moved[answer.pk] = answer.accepted, answer.flagged
            if self._turned(answer):
                screening.turned[answer.pk] = answer.accepted
                change.restored += answer.accepted
                change.rejected += not answer.accepted
                change.rules.update(rules)
        screening.changes |= {pk: c for pk, c in changes.items() if c.rejected or c.restored}

    def save(self) -> None:
        alike = defaultdict(list)  # Findings repeat, so one statement serves many answers.
        for answer in self.answers:
            if (values := _judged(answer)) != self.before[answer.pk]:
                alike[json.dumps(values)].append(answer.pk)
        for stored, ids in alike.items():
            update_answers(ids, **json.loads(stored))
        Listener.objects.bulk_update(self.listeners.values(), ["tally"], batch_size=200)
        standings = list(self.standings.values())
        for standing in standings:
            standing.pk = None  # An upsert by (listener, rule set) serves old and new alike.
        Standing.objects.bulk_create(
            standings,
            update_conflicts=True,
            update_fields=_STANDING_FIELDS,
            unique_fields=["listener", "rule_set"],
        )
        announce(self.collection, [answer.pk for answer in self.answers if self._turned(answer)])


def _judged(answer: Answer) -> dict[str, Any]:
    return {name: getattr(answer, name) for name in _JUDGED_FIELDS}

"""A verdict is derived from an answer's own rules, its listener's standing and any override.

Screening again never undoes what a person has decided.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import Count, QuerySet

from annotation.audit import record_decision
from annotation.locking import locked
from annotation.models import Answer, Collection, Listener, RuleSet, Standing, User
from annotation.questions import Scene
from annotation.rules import RULES, Finding, Policy, judge_answer, judge_conduct, judge_responses
from annotation.rules.table import WORD_RULES
from annotation.screening._typed import Said
from annotation.signals import verdicts_changed
from jobs.chunking import chunks

_VERDICT_FIELDS = ("listener", "rule_set", "findings", "failed", "override", "accepted", "flagged")
_EXCLUDED = Finding.of("excluded")


def findings_of(answer: Answer) -> list[Finding]:
    """Every rule that fired on an answer: its own, then its listener's."""
    return all_findings(answer, answer.listener, _standing_for(answer))


def is_accepted(answer: Answer) -> bool:
    """`answer.accepted`, as it will be once a worker has caught up with its listener's standing."""
    return verdict(answer, answer.listener, _standing_for(answer))[0]


def is_rejected(listener: Listener, rule_set: RuleSet) -> bool:
    """Whether the listener as a whole is rejected, by this rule set or by a person."""
    if listener.trusted or listener.excluded:
        return listener.excluded
    return listener.standings.filter(rule_set=rule_set, rejected=True).exists()


def rejections_by_rule(answers: QuerySet[Answer]) -> dict[str, int]:
    """How many of these answers each rule rejects, most first. One answer may count for several."""
    parts = ("rule_set", "listener", "listener__trusted", "listener__excluded", "findings")
    rejected = answers.filter(accepted=False, override=None)
    alike = list(rejected.values_list(*parts).annotate(Count("pk")))
    policies = {r.pk: r.policy for r in RuleSet.objects.filter(pk__in={row[0] for row in alike})}
    standings = Standing.objects.filter(rule_set__in=policies).exclude(findings=[])
    against = {tuple(key): f for *key, f in standings.values_list(*parts[:2], "findings")}
    counts: Counter[str] = Counter()
    for rule_set, listener, trusted, excluded, own, size in alike:
        stored = (own or []) + ([] if trusted else against.get((rule_set, listener), []))
        for rule in [finding["rule"] for finding in stored] + [_EXCLUDED.rule] * bool(excluded):
            if not (rule_set and policies[rule_set].only_flags(rule)):
                counts[rule] += size
    return dict(counts.most_common())


def all_findings(
    answer: Answer, listener: Listener | None, standing: Standing | None
) -> list[Finding]:
    stored = list(answer.findings or [])
    if listener and standing and not listener.trusted:
        stored += standing.findings
    findings = [Finding.from_dict(finding) for finding in stored]
    return [*findings, _EXCLUDED] if listener and listener.excluded else findings


def judge(answer: Answer, said: Said, policy: Policy, *, duration: float | None) -> None:
    """Set the answer's own findings, unsaved. `duration` is its clip's."""
    conduct: dict[str, Any] = {
        "played_share": answer.played / duration
        if duration and answer.played is not None
        else None,
        "seconds": answer.seconds,
        "pasted": answer.pasted,
    }
    if said.questions is None:
        findings = [] if said.tags is None else judge_answer(said.tags, policy)
        findings += judge_conduct(said.tags or (), policy, **conduct)
    else:
        scene = Scene(asked=answer.asked or ())
        findings = judge_responses(said.questions, said.rows, scene, policy, **conduct)
        # A table's empty cell may be a question that was never put.
        spared = {"incomplete"} if answer.batch_id else set()
        spared |= {*WORD_RULES, "unknown_extras"} if said.fixed else set()
        findings = [finding for finding in findings if finding.rule not in spared]
    answer.findings = [finding.to_dict() for finding in findings] or None
    answer.failed = policy.rejects(findings)


def restate(
    standing: Standing,
    listener: Listener,
    policy: Policy,
    findings: Iterable[Finding],
    *,
    of: Sequence[str],
) -> bool:
    """Replace what the rules `of` had found, unsaved, and say whether any verdict may change."""
    kept = [Finding.from_dict(stored) for stored in standing.findings if stored["rule"] not in of]
    current = sorted([*kept, *findings], key=lambda finding: RULES.index(finding.rule))
    if standing.judged and (standing.fit or 0) >= policy.min_fit:
        # These two only guess that someone is not listening, and the fit shows that they are.
        guesses = policy.flag_only & {"small_vocabulary", "repeated_tags"}
        current = [finding for finding in current if finding.rule not in guesses]
    before = standing.rejected, standing.flagged
    standing.findings = [finding.to_dict() for finding in current]
    standing.rejected = listener.excluded or policy.rejects(current)
    standing.flagged = bool(current) and not standing.rejected
    return before != (standing.rejected, standing.flagged)


def verdict(
    answer: Answer, listener: Listener | None, standing: Standing | None
) -> tuple[bool, bool]:
    """Whether the answer is accepted, and whether it waits for review."""
    if answer.override is not None:
        return answer.override, False
    if listener and listener.trusted:
        standing = None
    if answer.failed or (listener and listener.excluded) or (standing and standing.rejected):
        return False, False
    return True, bool(answer.findings or (standing and standing.flagged))


def derive(collection: Collection, answers: QuerySet[Answer]) -> None:
    """Bring these answers' stored verdicts into line with their parts."""
    standings: dict[tuple[int | None, int | None], Standing] = {
        (standing.listener_id, standing.rule_set_id): standing
        for standing in Standing.objects.filter(listener__in=answers.values("listener"))
    }
    updates, turned = defaultdict(list), []
    listeners = Listener.objects.filter(pk__in=answers.values("listener")).defer("tally").in_bulk()
    # Plain rows: there may be thousands, while others wait.
    rows: Iterable[Any] = answers.values_list("pk", *_VERDICT_FIELDS, named=True)
    for answer in rows:
        standing = standings.get((answer.listener, answer.rule_set))
        accepted, flagged = verdict(answer, listeners.get(answer.listener), standing)
        if (accepted, flagged) != (answer.accepted, answer.flagged):
            updates[accepted, flagged].append(answer.pk)
        if accepted != answer.accepted:
            turned.append(answer.pk)
    for (accepted, flagged), ids in updates.items():
        update_answers(ids, accepted=accepted, flagged=flagged)
    announce(collection, turned)


def update_answers(ids: Sequence[int], **values: Any) -> None:
    for part in chunks(ids):
        Answer.objects.filter(pk__in=part).update(**values)


def announce(collection: Collection, turned: Sequence[int]) -> None:
    """Tell the apps above that these answers went from accepted to rejected, or back."""
    if turned:
        collection.touch()
    for part in chunks(turned):
        verdicts_changed.send(Answer, collection=collection, answer_ids=list(part))


def override_verdict(answer: Answer, accepted: bool | None, *, by: User | None) -> None:
    """Put a person's verdict above the rules, or with None hand the answer back to them."""
    with locked(answer.collection_id):
        row = Answer.objects.filter(pk=answer.pk)
        row.update(override=accepted)
        derive(answer.collection, row)
        action = {True: "accepted answer", False: "rejected answer", None: "undid override"}[
            accepted
        ]
        record_decision(
            answer.collection, action, f"Answer {answer.pk}.", by=by, listener=answer.listener
        )
        answer.refresh_from_db()


def trust_listener(listener: Listener, trusted: bool = True, *, by: User | None) -> None:
    """Exempt a listener from the listener rules. Each answer still meets the answer rules."""
    with locked(listener.collection_id):
        listener.refresh_from_db()
        listener.trusted, listener.excluded = trusted, listener.excluded and not trusted
        _decide(listener, "trusted listener" if trusted else "ended trust", by=by)


def exclude_listener(listener: Listener, excluded: bool = True, *, by: User | None) -> None:
    """Reject all of a listener's answers, later ones too, but for those accepted one by one."""
    with locked(listener.collection_id):
        listener.refresh_from_db()
        listener.trusted, listener.excluded = listener.trusted and not excluded, excluded
        _decide(listener, "excluded listener" if excluded else "ended exclusion", by=by)


def _standing_for(answer: Answer) -> Standing | None:
    standings = answer.listener.standings.all() if answer.listener else []
    return next((s for s in standings if s.rule_set_id == answer.rule_set_id), None)


def _decide(listener: Listener, action: str, *, by: User | None) -> None:
    listener.save(update_fields=["trusted", "excluded"])
    for standing in listener.standings.select_related("rule_set"):
        if restate(standing, listener, standing.rule_set.policy, [], of=()):
            standing.save()
    derive(listener.collection, listener.answers.all())
    listener.collection.touch()  # Trust also restores the weight of their votes.
    record_decision(listener.collection, action, "", by=by, listener=listener)

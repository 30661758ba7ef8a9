"""The fair policy's comparison of listeners, which needs everyone's answers and so runs apart."""

import heapq
from collections.abc import Hashable, Iterable, Mapping
from datetime import timedelta
from typing import TYPE_CHECKING

from django.db.models import F, Min, Q
from django.utils import timezone

from annotation.locking import locked
from annotation.models import (
    Answer,
    Collection,
    Listener,
    PredictedTags,
    RuleSet,
    Standing,
    Task,
)
from annotation.rules import Policy
from annotation.rules.table import of_kind
from annotation.screening._comparing import compare_listeners
from annotation.screening._dictionary import rejects_wrongly
from annotation.screening._gold import assessed
from annotation.screening._verdicts import derive, restate
from jobs.chunking import chunks

if TYPE_CHECKING:
    from annotation.rules.crowd import Assessment

_CROWD_RULES = of_kind("crowd")
_ASSESSED = Q(settings__name="fair")
_PREDICTED_TAGS = 10
_LEAST_WAIT = timedelta(seconds=30)
_WAIT_FACTOR = 20  # So comparing takes at most about a twentieth of one worker's time.
_Scores = Mapping[str, float]


def assess_listeners(collection: Collection) -> None:
    """Bring the fair policy's findings up to date. Call it outside a transaction: it is slow."""
    for rule_set in assessed(collection):
        _assess(rule_set)


def assess_due() -> None:
    """Assess the listeners of each fair rule set whose data have changed, at a decent interval."""
    due = (
        RuleSet.objects.filter(_ASSESSED)
        .filter(Q(next_assessment=None) | Q(next_assessment__lte=timezone.now()))
        .filter(Q(assessed_version=None) | Q(assessed_version__lt=F("collection__data_version")))
    )
    for rule_set in due.select_related("collection"):
        _assess(rule_set)


def reliabilities(collection: Collection, task: Task | None = None) -> dict[int, float]:
    """The weight of each listener's votes in a task, or in the paper's, where it is below 1.

    Only the fair policy sets one.
    """
    lowered = Standing.objects.filter(
        rule_set__collection=collection,
        rule_set__task=task,
        reliability__lt=1,
        listener__trusted=False,
    )
    return dict(lowered.values_list("listener").annotate(Min("reliability")))


def store_predictions(
    collection: Collection, scores: Mapping[int, _Scores] | Iterable[tuple[int, _Scores]]
) -> None:
    """Keep a tagger's likeliest tags for each clip ID, in place of any kept before.

    A clip's scores must come from its sound, by a model that did not learn from its answers:
    otherwise they would vouch for whatever its listeners typed.
    """
    rows = [
        PredictedTags(clip_id=int(clip_id), scores=_likeliest(tags))
        for clip_id, tags in dict(scores).items()
    ]
    stale = PredictedTags.objects.filter(clip__collection=collection)
    gone = set(stale.values_list("clip", flat=True)) - {row.clip_id for row in rows}
    for part in chunks(rows, 2000):
        PredictedTags.objects.bulk_create(
            part, update_conflicts=True, update_fields=["scores"], unique_fields=["clip"]
        )
    for ids in chunks(list(gone)):
        stale.filter(clip__in=ids).delete()
    collection.rule_sets.update(assessed_version=None)


def adopt(
    standing: Standing, listener: Listener, policy: Policy, found: "Assessment | None"
) -> bool:
    """Put an assessment into a standing, unsaved, and say whether any verdict may change."""
    standing.fit = found.fit if found and found.judged else None
    standing.compared = found.compared if found else 0
    standing.judged = found.judged if found else False
    standing.reliability = found.reliability if found else 1.0
    return restate(standing, listener, policy, found.findings if found else (), of=_CROWD_RULES)


def _assess(rule_set: RuleSet) -> None:
    collection, started = rule_set.collection, timezone.now()
    collection.refresh_from_db()
    if rejects_wrongly(rule_set):
        from annotation.screening._rescreening import screen_answers  # It imports this module.

        screen_answers(collection, {rule_set.pk: rule_set.policy})  # Which assesses them too.
        return
    unchanged = RuleSet.objects.filter(pk=rule_set.pk, settings=rule_set.settings)
    version = collection.data_version
    listener_ids = list(rule_set.standings.order_by("listener").values_list("listener", flat=True))
    found = compare_listeners(collection, rule_set.policy, rule_set.task) if listener_ids else {}
    for part in chunks(listener_ids, 200):
        with locked(collection.pk):
            listeners = Listener.objects.in_bulk(part)
            if not unchanged.exists():  # The screening under the new policy does this itself.
                return
            _store(rule_set, listeners, found)
    now = timezone.now()
    wait = max(_LEAST_WAIT, _WAIT_FACTOR * (now - started))
    unchanged.update(assessed_version=version, next_assessment=now + wait)


def _store(
    rule_set: RuleSet, listeners: dict[int, Listener], found: "Mapping[Hashable, Assessment]"
) -> None:
    turned, reweighted = [], False
    for standing in rule_set.standings.filter(listener__in=listeners):
        pk, before = standing.listener_id, dict(vars(standing))
        if adopt(standing, listeners[pk], rule_set.policy, found.get(pk)):
            turned.append(pk)
        if vars(standing) != before:
            standing.save()
            reweighted |= standing.reliability != before["reliability"]
    derive(rule_set.collection, Answer.objects.filter(rule_set=rule_set, listener__in=turned))
    if reweighted:
        rule_set.collection.touch()


def _likeliest(scores: _Scores) -> dict[str, float]:
    best = heapq.nlargest(_PREDICTED_TAGS, scores, key=scores.__getitem__)
    return {str(tag): round(float(scores[tag]), 3) for tag in best if scores[tag] > 0}

"""Taking one rule set's answers out of everything that counts them. Call these under the lock.

`Answer.objects.published()` leaves them out. Their verdicts stay, so their pay does too.
"""

from django.utils import timezone

from annotation.locking import require_lock
from annotation.models import Census, RuleSet
from annotation.screening._recording import (
    delete_answers,
    recount_listeners,
    restate_collection,
)
from annotation.screening._typed import read_said
from annotation.screening._verdicts import derive, judge
from annotation.vocabulary.spellings import count_uses


def set_aside_answers(rule_set: RuleSet) -> None:
    _move(rule_set, aside=True)


def bring_back_answers(rule_set: RuleSet) -> None:
    """They are judged again, since screening passed them over and the policy may have changed."""
    policy = rule_set.policy.keyed_by(rule_set.collection.current_keyer())
    answers = list(rule_set.answers.select_related("clip"))
    said = read_said(rule_set.collection, rule_set.answers.all(), answers)
    for answer in answers:
        before = answer.findings, answer.failed
        duration = answer.clip.duration if answer.clip else None
        judge(answer, said[answer.pk], policy, duration=duration)
        if (answer.findings, answer.failed) != before:
            answer.save(update_fields=["findings", "failed"])
    _move(rule_set, aside=False)
    derive(rule_set.collection, rule_set.answers.all())


def erase_rule_set(rule_set: RuleSet) -> None:
    """Erase one that is set aside, with its answers and the tags that only they held."""
    delete_answers(rule_set.collection, rule_set.answers.all())
    rule_set.delete()


def _move(rule_set: RuleSet, *, aside: bool) -> None:
    collection = rule_set.collection
    require_lock(collection.pk)
    rule_set.set_aside = aside
    rule_set.save(update_fields=["set_aside"])
    count_uses(rule_set.answers.all(), -1 if aside else +1)
    recount_listeners(collection, rule_set.standings.values_list("listener", flat=True))
    restate_collection(collection)
    # What is counted in the background need not wait for its usual interval.
    collection.rule_sets.update(next_assessment=None)
    Census.objects.filter(collection=collection).update(due=timezone.now())

"""Earlier verdicts follow a standing that turned during its listener's request."""

from typing import Any

from django.db.models import QuerySet

from annotation.locking import locked
from annotation.models import Answer, Standing
from annotation.screening._verdicts import derive

_ANSWERS_AT_ONCE = 50  # Other listeners wait for that many slots to be reposted.


def stale_standings() -> QuerySet[Standing]:
    return Standing.objects.filter(stale_after__isnull=False)


def catch_up(**which: Any) -> None:
    """Derive the verdicts of the stale standings that `which` selects. It can be cut short."""
    for standing in stale_standings().filter(**which).select_related("rule_set__collection"):
        while _advance(standing):
            pass


def _advance(standing: Standing) -> bool:
    collection, row = standing.rule_set.collection, stale_standings().filter(pk=standing.pk)
    with locked(collection.pk):
        after = row.values_list("stale_after", flat=True).first()
        if after is None:
            return False
        theirs = Answer.objects.filter(listener=standing.listener_id, rule_set=standing.rule_set_id)
        rest = theirs.filter(pk__gt=after).order_by("pk").values_list("pk", flat=True)
        ids = list(rest[:_ANSWERS_AT_ONCE])
        derive(collection, Answer.objects.filter(pk__in=ids))
        more = len(ids) == _ANSWERS_AT_ONCE
        row.update(stale_after=ids[-1] if more else None)
        return more

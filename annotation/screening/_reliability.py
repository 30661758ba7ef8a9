"""What the latest model learned about each listener."""

from collections.abc import Sequence

from django.db.models import Q, QuerySet

from annotation.locking import locked
from annotation.models import Collection, Listener, Reliability, Standing

#: Their answers tell next to nothing, and no person has yet decided about them.
DOUBTED = Q(learned__doubted=True, trusted=False, excluded=False)


def store_reliabilities(collection: Collection, learned: Sequence[Reliability]) -> None:
    """Keep these unsaved rows, in place of any kept before. No verdict follows from them."""
    with locked(collection.pk):
        Reliability.objects.filter(listener__collection=collection).delete()
        here = set(collection.listeners.filter(withdrawn=False).values_list("pk", flat=True))
        Reliability.objects.bulk_create((r for r in learned if r.listener_id in here), 500)


def doubted_listeners(collection: Collection) -> QuerySet[Listener]:
    """The least reliable first, without those whom a rule has rejected since."""
    rejected = Standing.objects.filter(rule_set__collection=collection, rejected=True)
    doubted = collection.listeners.filter(DOUBTED).exclude(pk__in=rejected.values("listener"))
    return doubted.select_related("learned").defer("tally").order_by("learned__share", "pk")


def confusions(learned: Reliability) -> list[tuple[str, str, int]]:
    """The tag that they gave, the option that was true if it is of a choice, and how often."""
    ids = {tag for *tags, _ in learned.confusions for tag in tags if tag}
    shown = learned.listener.collection.tags.filter(pk__in=ids, hidden=False)
    labels = dict(shown.values_list("pk", "label"))
    return [
        (labels[given], labels.get(true, ""), count)
        for given, true, count in learned.confusions
        if given in labels
    ]

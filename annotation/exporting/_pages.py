"""A collection's accepted answers, a few thousand at a time, with their rows' shared cells."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import Q

from annotation.exporting._listeners import listener_names
from annotation.locking import without_gaps
from annotation.models import Answer, Collection

HEAD = ("user", "clip", "track", "offset", "duration")
_ANSWERS_AT_ONCE = 5_000


@dataclass(frozen=True)
class Page:
    """By answer ID. `chosen` finds their triples or responses, and perhaps some others."""

    heads: dict[int, tuple[Any, ...]]
    tails: dict[int, tuple[str, ...]]
    tasks: dict[int, int | None]
    chosen: Q


class AnswerPages:
    """Whatever arrives after this is made is left out, so every row finds its listener and tag."""

    def __init__(self, collection: Collection, *, real_ids: bool) -> None:
        accepted = Answer.objects.filter(collection=collection).accepted()
        self._answers = without_gaps(collection.pk, accepted)
        self._names = listener_names(collection, real_ids=real_ids)
        collection.refresh_from_db(fields=["rehearsed"])
        simulated, rehearsed = collection.simulated, collection.rehearsed
        self.marks = ("simulated",) * simulated + ("rehearsal",) * rehearsed
        self._real = ("true",) * simulated + ("false",) * rehearsed
        rehearsals = collection.rule_sets.filter(rehearsal=True).values_list("pk", flat=True)
        self._rehearsed = dict.fromkeys(rehearsals, ("true",) * len(self.marks))

    def __iter__(self) -> Iterator[Page]:
        answers = self._answers.order_by("pk").values_list(
            *("pk", "listener", "clip__key", "clip__track__key", "track__key"),
            *("clip__offset", "clip__duration", "rule_set", "task"),
        )
        last, names = 0, self._names
        while rows := list(answers.filter(pk__gt=last)[:_ANSWERS_AT_ONCE]):
            heads = {
                pk: (names[listener] if listener else "", clip, track or whole, offset, duration)
                for pk, listener, clip, track, whole, offset, duration, _, _ in rows
            }
            tails = dict.fromkeys(heads, self._real)
            if rehearsed := self._rehearsed:
                tails.update((row[0], rehearsed[row[-2]]) for row in rows if row[-2] in rehearsed)
            first, last = rows[0][0], rows[-1][0]
            # A range is much cheaper to ask for than a list, unless other answers crowd it.
            dense = last - first < 2 * len(rows)
            chosen = Q(answer__gte=first, answer__lte=last) if dense else Q(answer__in=heads)
            yield Page(heads, tails, {row[0]: row[-1] for row in rows}, chosen)

"""Limits on a result's length and tempo."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from django.db.models import F, QuerySet
from django.db.models.functions import Floor

from annotation.models import Collection, Track
from jobs.actions import start_job
from jobs.errors import InputError
from jobs.models import Job

MEASURE, MEASURE_TITLE = "measure-tempos", "Measure tempos"


@dataclass(frozen=True)
class Limits:
    """Of the whole track, in seconds and in beats per minute. A track with no value is left out."""

    min_length: float | None = None
    max_length: float | None = None
    min_tempo: float | None = None
    max_tempo: float | None = None

    def __post_init__(self) -> None:
        for (least, most), fault in (
            ((self.min_length, self.max_length), "The shortest length is above the longest."),
            (self._tempos, "The slowest tempo is above the fastest."),
        ):
            if least is not None and most is not None and least > most:
                raise InputError(fault)

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        """From text, in which a length may also be written as 3:30."""
        return cls(*(_number(each.name, str(given.get(each.name) or "")) for each in fields(cls)))

    def __bool__(self) -> bool:
        return any(value is not None for value in vars(self).values())

    @property
    def on_tempo(self) -> bool:
        return self._tempos != (None, None)

    def tracks(self, collection: Collection) -> QuerySet[Track]:
        # A length in whole seconds is as pages show it, so 0:55 takes in 55.9 seconds.
        whole = self.max_length is not None and self.max_length == int(self.max_length)
        lookups = ("duration__gte", "longest__lte", "tempo__gte", "tempo__lte")
        bounds = zip(lookups, vars(self).values(), strict=True)
        tracks = collection.tracks.alias(longest=Floor("duration") if whole else F("duration"))
        tracks = tracks.filter(*(each for each in bounds if each[1] is not None))
        return tracks.filter(tempo__gt=0) if self.on_tempo else tracks

    @property
    def _tempos(self) -> tuple[float | None, float | None]:
        return self.min_tempo, self.max_tempo


def unmeasured(collection: Collection) -> QuerySet[Track]:
    """Tracks that have audio, and no tempo yet."""
    return collection.tracks.filter(tempo=None, pk__in=collection.clips.playable().values("track"))


def start_measuring(collection: Collection, *, search: str = "") -> Job:
    """`search` is the query string of the search that its result leads back to."""
    job: dict[str, Any] = {"title": MEASURE_TITLE, "scope": collection.pk, "search": search}
    return start_job(MEASURE, collection_id=collection.pk, **job)


def _number(name: str, text: str) -> float | None:
    if not text.strip():
        return None
    is_length, value = name.endswith("length"), 0.0
    try:
        for part in text.split(":", 2) if is_length else [text]:
            if not 0 <= (number := float(part)) < 1e9:
                raise ValueError
            value = 60 * value + number
    except ValueError:
        form = "a length, such as 90 or 1:30" if is_length else "a tempo, such as 120"
        raise InputError(f"“{text[:40]}” is not {form}.") from None
    return value

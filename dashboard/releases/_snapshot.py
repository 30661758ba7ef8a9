"""Reading a collection as it stands at one moment, a page of answers at a time."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
from django.db import connection, transaction
from django.db.models import Q
from django.utils import timezone

from annotation.exporting import ShownResponses, listener_names
from annotation.models import Collection, Task, Triple
from annotation.questions import dump_questions
from annotation.questions.actions import answered_tasks, rows_of
from annotation.screening import findings_of
from annotation.text import Keyer, split_tags
from dashboard.releases.contents import Clip, Contents, Form, Track, numbered
from dashboard.releases.options import ReleaseOptions
from dashboard.releases.shards import ANSWER, Shards, lists

_PAGE = 10_000
_FIELDS = (
    *("pk", "clip", "track", "task", "listener", "rule_set"),
    *("accepted", "override", "seconds", "played", "typed"),
)


@contextmanager
def snapshot() -> Iterator[None]:
    """A transaction that sees nothing that others do meanwhile, and keeps nobody waiting."""
    if connection.in_atomic_block:
        yield
        return
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("BEGIN DEFERRED")  # `atomic` would take SQLite's lock for writing.
        try:
            yield
        finally:
            connection.rollback()


def read_contents(
    collection: Collection,
    name: str,
    options: ReleaseOptions,
    *,
    folder: Path,
    scrub: Callable[[Any], Any],
) -> tuple[Contents, set[int]]:
    """With the listeners who gave its answers. Those are kept in `folder`.

    They are ordered by clip and name, which says nothing of who answered when.
    """
    salt = f"release {name} {collection.data_version}"
    names = listener_names(collection, real_ids=options.real_ids, salt=salt)
    tasks, shown = answered_tasks(collection), ShownResponses(collection, real_ids=options.real_ids)
    reader = _Reader(collection, names, tasks, shown, scrub)
    keys = [(clip.track or clip).key for clip in reader.clips]
    starts = [n for n, key in enumerate(keys) if not n or key != keys[n - 1]]
    questions = shown.pool(tasks)
    contents = Contents(
        collection=collection.name,
        name=name,
        date=timezone.localdate().isoformat(),
        options=options,
        simulated=collection.simulated,
        tracks=reader.tracks,
        clips=reader.clips,
        users=reader.users,
        forms=reader.forms,
        shards=Shards(reader.pages(), folder, clips=len(keys), starts=starts),
        questions=questions,
        settings=scrub(dump_questions(questions.values())),
        tasks=[scrub(dump_questions(shown.pool([task]).values())) for task in tasks],
    )
    return contents, reader.listeners - {None}


class _Reader:
    """Turns the database's IDs into places in its lists of tracks, clips, users and forms."""

    def __init__(
        self,
        collection: Collection,
        names: Mapping[int, str],
        tasks: Sequence[Task],
        shown: ShownResponses,
        scrub: Callable[[Any], Any],
    ) -> None:
        self._collection, self._shown = collection, shown
        self.listeners: set[Any] = set()
        tracks, self.clips = _catalogue(collection)
        self.tracks = list(tracks.values())
        self._track_at, self._clip_at = _places(tracks), _places(clip.pk for clip in self.clips)
        numbers = _places(self.tracks)
        self._track_of = np.array([*(numbers.get(clip.track, -1) for clip in self.clips), -1])
        self._first_of = np.array([*((track.clips or [-1])[0] for track in self.tracks), -1])
        self.users = sorted({"", *names.values()})
        numbers = _places(self.users)
        self._user_at = {None: 0} | {pk: numbers[name] for pk, name in names.items()}
        forms = [Form(text, label) for _, label, text in shown.spellings.values()]
        self.forms = sorted(set(forms))
        numbers = _places(self.forms)
        self._spellings = pd.Index(list(shown.spellings), dtype=np.int64)
        self._form_of = np.array([numbers[form] for form in forms], np.int32)
        self._tag_of = numbered(form.tag for form in self.forms)
        self._task_at = _places([None, *(task.pk for task in tasks)])
        self._campaigns = scrub(dict(collection.campaigns.values_list("rule_set", "name")))
        rehearsals = collection.rule_sets.filter(rehearsal=True)
        self._rehearsals = set(rehearsals.values_list("pk", flat=True))
        self._rules = dict(_rules(collection))

    def pages(self) -> Iterator[pyarrow.RecordBatch]:
        rows = self._collection.answers.published().order_by("pk").values_list(*_FIELDS)
        last, clips, tracks = 0, self._clip_at, self._track_at
        while page := list(rows.filter(pk__gt=last)[:_PAGE]):
            last = page[-1][0]
            if page := [row for row in page if row[1] in clips or row[2] in tracks]:
                yield self._page(dict(zip(_FIELDS, zip(*page, strict=True), strict=True)))

    def _page(self, read: dict[str, Sequence[Any]]) -> pyarrow.RecordBatch:
        pks = read["pk"]
        self.listeners.update(read["listener"])
        clip = np.array([self._clip_at.get(pk, -1) for pk in read["clip"]])
        whole = np.array([self._track_at.get(pk, -1) for pk in read["track"]])
        user = np.array([self._user_at[pk] for pk in read["listener"]])
        uses = self._uses(pks, pooled=user == 0)
        asked = [pk for pk, task in zip(pks, read["task"], strict=True) if task]
        responses = self._shown.relabel(rows_of(asked)) if asked else {}
        columns = {
            "place": np.where(clip < 0, self._first_of[whole], clip),
            "user": user,
            "clip": clip,
            "track": np.where(clip < 0, whole, self._track_of[clip]),
            "task": [self._task_at[pk] for pk in read["task"]],
            "accepted": read["accepted"],
            "overridden": [verdict is not None for verdict in read["override"]],
            "rehearsal": [pk in self._rehearsals for pk in read["rule_set"]],
            "work_time": read["seconds"],
            "played": read["played"],
            "campaign": [self._campaigns.get(pk) or None for pk in read["rule_set"]],
            "rules": [self._rules.get(pk) or None for pk in pks],
            "categories": self._categories(read["typed"], uses),
            "uses": uses,
            "responses": [
                [(*row, typed) for row, typed in responses[pk]] if pk in responses else ()
                for pk in pks
            ],
        }
        return pyarrow.RecordBatch.from_pydict(columns, ANSWER)

    def _uses(self, pks: Sequence[int], *, pooled: np.ndarray) -> pyarrow.ListArray:
        # A range is much cheaper to ask for than a list, unless other answers crowd it.
        dense = pks[-1] - pks[0] < 2 * len(pks)
        triples = Triple.objects.filter(
            Q(answer__gte=pks[0], answer__lte=pks[-1]) if dense else Q(answer__in=pks)
        )
        rows = triples.order_by("answer", "pk").values_list("answer", "spelling", "count")
        ids, spelling, count = np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, 3).T
        answer = pd.Index(np.array(pks)).get_indexer(pd.Index(ids))
        spelling = self._spellings.get_indexer(pd.Index(spelling))
        shown = (answer >= 0) & (spelling >= 0)
        answer, form = answer[shown], self._form_of[spelling[shown]]
        _, first, same = np.unique(answer * len(self.forms) + form, True, True)
        count = np.bincount(same, count[shown]).astype(np.int64)[first.argsort()]
        answer, form = answer[np.sort(first)], form[np.sort(first)]
        counted = pooled[answer]
        counted[np.unique(answer * len(self.forms) + self._tag_of[form], True)[1]] = True
        fields = ANSWER.field("uses").type.value_type
        uses = pyarrow.StructArray.from_arrays([form, count, counted], type=fields)
        return lists(uses, answer, len(pks))

    def _categories(self, boxes: Sequence[Any], uses: pyarrow.ListArray) -> list[str | None]:
        found: list[str | None] = [None] * len(boxes)
        forms, ends = uses.values.field("form").to_numpy(), uses.offsets.to_numpy()
        for n, typed in enumerate(boxes):
            if typed:
                shown = {self.forms[form].typed for form in forms[ends[n] : ends[n + 1]].tolist()}
                found[n] = _categories(typed, shown, self._collection.keyer)
        return found


def _places(things: Iterable[Any]) -> dict[Any, int]:
    return {thing: n for n, thing in enumerate(things)}


def _catalogue(collection: Collection) -> tuple[dict[int, Track], list[Clip]]:
    names = ("key", "title", "artist__name", "album__name", "album__artist__name")
    tracks = {
        pk: Track(*(text or "" for text in texts), duration=duration)  # type: ignore[misc, arg-type]
        for pk, duration, *texts in collection.tracks.values_list("pk", "duration", *names)
    }
    fields = ("pk", "key", "track", "offset", "duration", "fold", "audio")
    clips = [
        Clip(pk, key, tracks.get(track), *rest)
        for pk, key, track, *rest in collection.clips.published().values_list(*fields).iterator()
    ]
    clips.sort(key=lambda clip: ((clip.track or clip).key, clip.offset or 0, clip.key))
    for place, clip in enumerate(clips):
        if clip.track:
            clip.track.clips.append(place)
    return tracks, clips


def _rules(collection: Collection) -> Iterator[tuple[int, str]]:
    """Every rule that fired, for each answer that can have any."""
    judged = collection.answers.filter(Q(accepted=False) | Q(flagged=True) | Q(override=True))
    judged = judged.select_related("listener").prefetch_related("listener__standings")
    for answer in judged.iterator(2_000):
        yield answer.pk, " ".join(finding.rule for finding in findings_of(answer))


def _categories(typed: Mapping[str, Any], shown: set[str], keyer: Keyer) -> str:
    """Which box each form was typed in. The raw text stays here: it may hold a hidden tag."""

    def forms(box: str | list[str]) -> list[str]:
        if not isinstance(box, str):
            return box
        # What was typed before the languages were chosen was not split at their separators.
        return [
            t for tag in split_tags(box) for t in ([tag] if tag in shown else keyer.split_tags(tag))
        ]

    boxes = {name: [tag for tag in forms(box) if tag in shown] for name, box in typed.items()}
    return json.dumps({name: tags for name, tags in boxes.items() if tags}, ensure_ascii=False)

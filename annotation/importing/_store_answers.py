"""Storing an import's listeners, answers and triples, less whatever is already there."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, compress, pairwise, starmap
from typing import Any, NamedTuple

import numpy as np
from django.db.models import Max, Q

from annotation.importing._bulk import add_to, insert, insert_columns
from annotation.importing._drafts import ClipDraft
from annotation.importing._plan import NO_TAG, Author, Plan
from annotation.importing._responses import weighed
from annotation.importing._store_responses import ResponseWriter, Stored
from annotation.importing._store_spellings import SpellingWriter
from annotation.importing._undo import count_uses
from annotation.importing._withdrawals import SOURCE, Roll
from annotation.models import Answer, Identity, Listener, Response, Spelling, Triple
from annotation.models.imports import Amendment, ImportedAssignment
from annotation.questions import Row
from annotation.questions.actions import rows_of
from annotation.screening import recount_listeners
from jobs.chunking import chunks
from jobs.reporting import Report

_TRIPLES_AT_ONCE = 30_000
_CLIPS_AT_ONCE = 20_000
_MOST_COUNTED = 2**31 - 1


class _Given(NamedTuple):
    """One answer of the file."""

    listener: int | None
    clip: int | None
    track: int | None
    author: Author
    seconds: float | None
    tags: dict[int, int]  # The plan's spellings, and their counts.
    may_be_stored: bool
    rows: list[Row] | None  # None for the paper's task.


class AnswerWriter:
    def __init__(self, plan: Plan, roll: Roll, added: Counter[str], *, verbatim: bool) -> None:
        self.plan, self.roll, self.added = plan, roll, added
        self.lease, self.batch = plan.lease, plan.lease.batch
        self.collection = self.batch.collection
        self.spellings = SpellingWriter(plan, verbatim=verbatim)
        self.responses = ResponseWriter(plan)
        self.listeners: dict[str, int] = {}
        self.withdrawn: dict[str, int] = {}
        self._audited: int | None = None
        self.returning: set[int] = set()
        #: Stored answers, with the tags, higher counts and responses that the file adds to each.
        self.longer: list[tuple[int, _Given]] = []

    def write(self, report: Report) -> None:
        """Store what is new, under the batch."""
        self._write_listeners()
        chunk: list[_Given] = []
        size = done = 0
        for answer in self._answers():
            chunk.append(answer)
            done += len(answer.tags)
            size += len(answer.rows or answer.tags) + 1
            if size >= _TRIPLES_AT_ONCE:
                self._write_answers(self._new(chunk))
                chunk, size = [], 0
                report(done, len(self.plan.spelling), "Storing tags")
        self._write_answers(self._new(chunk))

    def take_stock(self) -> None:
        """Count again what a withdrawal has thinned. Call it in the transaction that publishes."""
        if not (gone := self._follow_withdrawals()):
            return
        self.spellings.uses = count_uses(self.lease)
        answers = self.batch.answers
        self.added["answer"] = answers.count()
        self.added["rejected"] = answers.filter(accepted=False).count()
        self.added["triple"] = Triple.objects.filter(answer__batch=self.batch).count()
        self.added["response"] = Response.objects.filter(answer__batch=self.batch).count()
        self.added["listener"] = self.batch.listeners.count()
        self.added["extended"] = sum(more.listener not in gone for _, more in self.longer)

    def amend(self) -> None:
        """Add to the answers that were there before. This shows at once, so it comes last."""
        for chunk in chunks(self.longer, 200):
            with self.lease.writing():
                gone = self._follow_withdrawals()
                kept = [(answer, more) for answer, more in chunk if more.listener not in gone]
                self.spellings.store(n for _, more in kept for n in more.tags)
                for answer, more in kept:
                    for n, count in more.tags.items():
                        self._raise_count(answer, self.spellings.ids[n], count)
                    if more.rows:
                        self.responses.amend(answer, more.rows)
        for ids in chunks(self.returning, 200):
            recount_listeners(self.collection, ids)
            self.lease.keep()
        self.spellings.relabel()

    def _follow_withdrawals(self) -> set[int]:
        """The listeners who have withdrawn since the import began. Hold the lock."""
        # Each withdrawal is audited, and looking there spares each chunk a scan of the listeners.
        latest = self.collection.audit.aggregate(latest=Max("pk", default=0))["latest"]
        if latest != self._audited and (withdrawn := self.roll.withdrawn()) != self.withdrawn:
            self.withdrawn = withdrawn
            self.listeners.update(withdrawn)
            self.spellings.look_again()
        self._audited = latest
        return set(self.withdrawn.values())

    def _raise_count(self, answer: int, spelling: int, count: int) -> None:
        triple, _ = Triple.objects.get_or_create(
            answer_id=answer, spelling_id=spelling, defaults={"count": 0}
        )
        before, after = {"count": triple.count}, {"count": count}
        Triple.objects.filter(pk=triple.pk).update(**after)
        add_to(Spelling, "uses", [(spelling, count - triple.count)])
        Amendment.objects.create(
            batch=self.batch, model="Triple", row=triple.pk, before=before, after=after
        )

    def _write_listeners(self) -> None:
        identities = self.collection.identities.filter(source=SOURCE)
        for users in chunks(dict.fromkeys(a.user for a in self.plan.authors if a.user)):
            with self.lease.writing():
                self._follow_withdrawals()
                known = identities.filter(external_id__in=users)
                self.listeners.update(known.values_list("external_id", "listener"))
                self.returning.update(self.listeners[u] for u in users if u in self.listeners)
                new = [user for user in users if user not in self.listeners]
                rows = [(self.batch.pk,)] * len(new)
                ids = insert(Listener, ["batch"], rows, collection=self.collection)
                made = dict(zip(new, ids, strict=True))
                names = ["external_id", "listener"]
                insert(Identity, names, made.items(), collection=self.collection, source=SOURCE)
            self.listeners.update(made)
            self.roll.listeners.update({u: self.listeners[u] for u in users})
            self.added["listener"] += len(made)

    def _answers(self) -> Iterator[_Given]:
        """The file's answers, wherever their rows stood.

        They come listener by listener within each run of clips, so that a transaction touches few
        pages of either index, however large the file is.
        """
        plan = self.plan
        places, authors = list(plan.places), list(plan.authors)
        plan.places.clear()  # The sort needs its memory.
        listeners = [self.listeners.get(author.user) for author in authors]
        batch, work_time, responses = self.batch.pk, plan.work_time, plan.responses
        for key, spellings, counts in self._runs(np.array(listeners, bool)):
            place, author, listener = places[key[0]], authors[key[1]], listeners[key[1]]
            tags = dict(zip(spellings, counts))  # noqa: B905 - asking costs more than the zipping
            if not (listener or author.has_task) and len(tags) < len(spellings):
                tags = dict.fromkeys(tags, 0)
                for n, count in zip(spellings, counts, strict=True):
                    tags[n] = min(tags[n] + count, _MOST_COUNTED)
            tags.pop(NO_TAG, None)
            clip, track = (place.pk, None) if isinstance(place, ClipDraft) else (None, place.pk)
            old = place.batch != batch and (not listener or listener in self.returning)
            said = responses.of(key) if author.has_task else None
            yield _Given(listener, clip, track, author, work_time.get(key), tags, old, said)

    def _runs(self, named: np.ndarray) -> Iterator[tuple[tuple[int, int], list[int], list[int]]]:
        """Each place and author, with its spellings and their counts: 1 if the author is named."""
        plan = self.plan
        place, author, spelling, count = (
            np.frombuffer(c, np.intc) for c in (plan.place, plan.author, plan.spelling, plan.count)
        )
        run, within = np.divmod(place, _CLIPS_AT_ONCE)
        keys = (run.astype(np.int64) * len(named) + author) * _CLIPS_AT_ONCE + within
        del run, within
        order = np.argsort(keys, kind="stable")
        keys.sort()
        starts = np.append(np.flatnonzero(np.diff(keys, prepend=-1)), len(keys))
        del keys
        for first in range(0, len(starts) - 1, 10_000):
            bounds = starts[first : first + 10_001]
            rows, heads = order[bounds[0] : bounds[-1]], order[bounds[:-1]]
            spellings = spelling[rows].tolist()
            counts = np.where(named[author[rows]], 1, count[rows]).tolist()
            parts = list(starmap(slice, pairwise((bounds - bounds[0]).tolist())))
            yield from zip(
                zip(place[heads].tolist(), author[heads].tolist(), strict=True),
                map(spellings.__getitem__, parts),
                map(counts.__getitem__, parts),
                strict=True,
            )

    def _new(self, chunk: list[_Given]) -> list[_Given]:
        """The answers that are not stored yet. What the others would add is noted for later."""
        earlier = self._earlier([answer for answer in chunk if answer.may_be_stored])
        if not earlier:
            return chunk
        new, texts = [], self.spellings.texts
        for answer in chunk:
            assignment = answer.author.assignment
            same = [
                each
                for each in earlier.get(answer[:3], [])
                if not each.assignment or not assignment or each.assignment == assignment
            ]
            if answer.rows is not None:
                found = self.responses.find(answer.rows, same, pooled=not answer.listener)
                same = [found] if found else []
            if not same:
                new.append(answer)
                continue
            self.plan.catalogue.builds_on.update(each.batch for each in same)
            tags = {
                n: count
                for n, count in answer.tags.items()
                if count > max(each.tags.get(texts[n], 0) for each in same)
            }
            first = min(same, key=lambda each: each.task is not None)
            rows = weighed(first.rows + answer.rows) if answer.rows else []
            more = answer._replace(tags=tags, rows=[row for row in rows if row not in first.rows])
            if tags and first.task and answer.rows is None:  # No question there asked for them.
                new.append(answer._replace(tags=tags))
            elif tags or more.rows:
                self.longer.append((first.pk, more))
                self.added["extended"] += 1
            else:
                self.added["repeated"] += 1
        return new

    def _earlier(self, answers: list[_Given]) -> dict[tuple[int | None, ...], list[Stored]]:
        """What other imports hold for these listeners and places."""
        if not (wanted := {answer[:3] for answer in answers}):
            return {}
        stored = Answer.objects.filter(
            Q(clip__in={a.clip for a in answers}) | Q(track__in={a.track for a in answers})
        ).exclude(batch=self.batch)
        earlier: dict[tuple[int | None, ...], list[Stored]] = defaultdict(list)
        by_pk = {}
        for listener, clip, track, pk, batch, key, task in stored.order_by("pk").values_list(
            "listener", "clip", "track", "pk", "batch", "imported_assignment__key", "task"
        ):
            if (listener, clip, track) in wanted:
                by_pk[pk] = Stored(pk, batch, key, task, {}, [])
                earlier[listener, clip, track].append(by_pk[pk])
        triples = Triple.objects.filter(answer__in=by_pk)
        for pk, text, count in triples.values_list("answer", "spelling__text", "count"):
            by_pk[pk].tags[text] = count
        for pk, rows in rows_of(pk for pk, each in by_pk.items() if each.task).items():
            by_pk[pk].rows.extend(rows)
        return earlier

    def _write_answers(self, answers: list[_Given]) -> None:
        with self.lease.writing():
            if gone := self._follow_withdrawals():
                answers = [answer for answer in answers if answer.listener not in gone]
            if not answers:
                return
            listeners, clips, tracks, authors, seconds, tags, _, said = zip(*answers, strict=True)
            accepted = [author.status.lower() != "rejected" for author in authors]
            columns: dict[str, Sequence[Any]] = {
                "listener": listeners,
                "clip": clips,
                "track": tracks,
                "seconds": seconds,
                "accepted": accepted,
                "override": [None if each else False for each in accepted],
            }
            if self.responses.questions:
                fields = map(self.responses.fields, said)
                columns["task"], columns["typed"] = zip(*fields, strict=True)
            ids = insert_columns(Answer, columns, collection=self.collection, batch=self.batch)
            self.added["triple"] += self._write_triples(ids, tags)
            responses = compress(zip(ids, said, strict=True), said)
            self.added["response"] += self.responses.write(responses)
            facts = [
                (pk, author.assignment, author.status)
                for pk, author in zip(ids, authors, strict=True)
                if author.assignment or author.status
            ]
            insert(ImportedAssignment, ["answer", "key", "status"], facts)
        self.added.update(answer=len(ids), rejected=accepted.count(False))

    def _write_triples(self, answers: list[int], tags: Sequence[dict[int, int]]) -> int:
        self.spellings.store(chain.from_iterable(tags))
        stored = self.spellings.ids
        if self.spellings.shared:
            tags = [{stored[n]: count for n, count in each.items()} for each in tags]
            spellings = list(chain.from_iterable(tags))
        else:
            spellings = [stored[n] for n in chain.from_iterable(tags)]
        owners = np.repeat(answers, list(map(len, tags))).tolist()
        counts = list(chain.from_iterable(map(dict.values, tags)))
        columns: dict[str, Sequence[Any]] = {
            "answer": owners,
            "spelling": spellings,
            "count": counts,
        }
        insert_columns(Triple, columns, returning=False)
        self.spellings.count(spellings, counts)
        return len(owners)

"""Reading and checking every row of an import before anything is stored."""

import os
import re
import shlex
from array import array
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from annotation.importing import _notes
from annotation.importing._catalogue import Catalogue
from annotation.importing._drafts import ClipDraft, Draft, TrackDraft
from annotation.importing._lease import BatchLease
from annotation.importing._responses import Responses
from annotation.importing.features import VECTOR_TYPE, feature_names
from annotation.questions.actions import answered_questions
from annotation.tables import (
    BadRowsError,
    FeatureRow,
    Kind,
    MergeRow,
    Problems,
    ReadOptions,
    RowError,
    Table,
    TagRow,
    TagUse,
    read_clips,
    read_features,
    read_merges,
    read_tags,
)
from annotation.tables._columns import names_ids
from annotation.tables._files import members
from annotation.tables._opening import open_tables
from annotation.tables._remedies import blame
from annotation.tables._responses import tag_parser
from annotation.tables._tags import Place
from jobs.errors import InputError
from jobs.reporting import Report, part_of

READERS: dict[str, Callable[[Table, Problems], Iterator[Any]]] = {
    "tags": read_tags,
    "clips": read_clips,
    "features": read_features,
    "merges": read_merges,
}
#: Stands where a spelling's number would, for an answer with no tags.
NO_TAG = -1
_LABELS = re.compile(r"[ ._-](labels?|annotations?|events)$", re.IGNORECASE)
_MOST_REMARKS = 20


@dataclass(frozen=True)
class Source:
    """One file to import, or a folder of tags. `name` is what to call it, if not its own name."""

    path: str | os.PathLike[str]
    kind: Kind = "tags"
    options: ReadOptions = field(default_factory=ReadOptions)
    name: str = ""

    def __str__(self) -> str:
        return self.name or Path(self.path).name


class Author(NamedTuple):
    """Who gave an answer, and on which occasion. With a clip or a track it names one answer."""

    user: str
    assignment: str
    status: str
    has_task: bool
    occasion: int


class Plan:
    """An import, held compactly: four integers a triple, each an index into a table here."""

    def __init__(self, lease: BatchLease, *, has_tags: bool) -> None:
        self.lease, self._has_tags = lease, has_tags
        self.catalogue = Catalogue(lease)
        self.places: dict[Draft, int] = {}
        self.authors: dict[Author, int] = {}
        #: Each typed form, with what the file calls its tag.
        self.spellings: dict[tuple[str, str], int] = {}
        self.place, self.author, self.spelling, self.count = (array("i") for _ in range(4))
        self.work_time: dict[tuple[int, int], float] = {}
        self.names_tags = self.simulated = self.only_ticks = False
        #: Its tags are from a data set's list; a file's name said which recording it is for.
        self.listed = self.used_names = False
        self.responses = Responses()
        #: The titles of the formats that were recognised.
        self.formats: dict[str, None] = {}
        self.feature_names: list[str] = []
        self.encodings: dict[str, str] = {}
        self.features: dict[ClipDraft, bytes] = {}
        self.merges: dict[str, MergeRow] = {}
        #: What the tags' IDs stand for, where the list of merges gives names to IDs.
        self.tag_names: dict[str, str] = {}
        self.tag_columns: list[str] = []
        self.problems: list[Problems] = []
        self.notes: list[str] = []
        self._unnamed: set[str] = set()
        self._first_rows: dict[str, int] = {}
        self._whole_rows = array("i")
        self._feature_order: list[int] = []
        self._last: tuple[object, Draft] | None = None

    def read(self, source: Source, report: Report, *, skip_bad_rows: bool) -> None:
        path, options = Path(source.path), source.options
        files = len(members(path, options.limits)) if source.kind == "tags" else 0
        known = len(self.catalogue.clips), len(self.catalogue.tracks.by_key)
        remarks: dict[str, None] = {}
        rows = 0
        with closing(open_tables(path, source.kind, options=options, name=str(source))) as tables:
            for n, table in enumerate(tables):
                self._name_recording(table, alone=files < 2 and not path.is_dir())
                step = part_of(report, n, max(files, 1))
                rows += self._read_table(table, step, skip_bad_rows=skip_bad_rows)
                remarks |= dict.fromkeys(_notes.guesses(table))
                self.lease.keep()
                if files:
                    step(1, 1, "Checking tags")
        if not rows:
            if table.layout.title:
                causes = "".join(f"; {note}" for note in table.layout.notes)
                raise InputError(f"{source} ({table.layout.title}) holds no labels{causes}.")
            raise InputError(f"{source} has a header but no rows.")
        if source.kind == "tags" and self._is_empty():
            raise InputError(f"{source}: none of its rows has a tag.")
        notes = [*list(remarks)[:_MOST_REMARKS], *self._remarks(table, *known)]
        self.notes += [f"{source}: {note}." for note in notes]

    def _read_table(self, table: Table, report: Report, *, skip_bad_rows: bool) -> int:
        takers: dict[str, Callable[[Any], None]] = {
            "tags": self._add_tags,
            "clips": self.catalogue.describe,
            "features": self._add_features,
            "merges": self._add_merge,
        }
        read = self._read_tags if table.kind == "tags" else READERS[table.kind]
        add = takers[table.kind]
        self._table, problems = table, Problems(table.name)
        self.problems.append(problems)
        total, done, refused = table.estimate_rows(), 0, 0
        for done, row in enumerate(read(table, problems), 1):
            if row is not None:
                try:
                    add(row)
                except RowError as error:
                    problems.add(row.row, error)
                    refused += 1
            if done % 1_000 == 0:
                self.lease.keep()
                report(min(done, total), total, f"Checking {table.kind}")
        fault = blame(table, problems, done - refused + problems.count)
        useless = not done or (table.kind == "tags" and self._is_empty())
        if problems.count and (useless or not skip_bad_rows):
            raise BadRowsError(_refusal(problems, fault, can_skip=not useless))
        self.notes += [fault] if fault else []
        if table.encoding and not table.encoding.startswith("utf-8"):
            self.encodings[table.kind] = table.encoding.upper().replace("CP125", "Windows-125")
        if table.kind == "tags":
            self.tag_columns = list(dict.fromkeys(self.tag_columns + _notes.tag_columns(table)))
            self.formats |= dict.fromkeys(filter(None, [table.layout.title]))
            self.names_tags |= "typed" in table.roles
            self.only_ticks |= {"tick", "tag", "tags"}.intersection(table.roles) == {"tick"}
            self.listed |= table.layout.fixed
            self.responses.take_questions(table)
        elif table.kind == "merges":
            self._take_names(table)
        return done

    def _read_tags(self, table: Table, problems: Problems) -> Iterator[TagRow | None]:
        """Each row to add, or None for a triple that was added here.

        In a large table most rows have the listener of an earlier row and the tag of another, and
        many have the clip of a third. Those cells are not read again.
        """
        parser = tag_parser(table)
        if not (parts := parser.parts()):
            yield from table.records(parser.parse, problems)
            return
        who, where, what = parts
        authors: dict[Hashable, tuple[int, int]] = {}
        places: dict[Hashable, int] = {}
        spellings: dict[Hashable, int] = {}
        for number, cells in table.rows(problems):
            author, spelling = authors.get(who(cells)), spellings.get(what(cells))
            try:
                if author is None or spelling is None:
                    row, before = parser.parse(number, cells), len(self.place)
                    yield row
                    if row.tags and len(self.place) > before:  # Or else it was refused.
                        authors[who(cells)] = self.author[-1], self.count[-1]
                        spellings[what(cells)] = self.spelling[-1]
                    continue
                if (place := places.get(where(cells))) is None:
                    named = parser.place(cells)
                    draft = self._draft(number, named, author[0])
                    place = self.places.setdefault(draft, len(self.places))
                    if named[0] or (named[2] is None and len(self._whole_rows) > _notes.MOST_ROWS):
                        places[where(cells)] = place  # What an offset means may yet change.
                else:
                    self._last = None
            except RowError as error:
                problems.add(number, error)
                continue
            self.place.append(place)
            self.author.append(author[0])
            self.count.append(author[1])
            self.spelling.append(spelling)
            yield None

    def _draft(self, row: int, named: Place, author: int) -> Draft:
        if not self._last or self._last[0] != (named, author):  # An answer's rows come together.
            self._last = (named, author), self.catalogue.place(*named)
            if isinstance(self._last[1], TrackDraft):
                self._whole_rows.append(row)
        return self._last[1]

    def _is_empty(self) -> bool:
        return not self.spellings and not self.responses.says_anything

    def _name_recording(self, table: Table, *, alone: bool) -> None:
        """A file that names no recording is matched to one by its own name."""
        if table.options.recording or not (name := table.layout.recording):
            return
        self.used_names = True
        names = [name, name.rpartition("/")[2]]
        names += [_LABELS.sub("", each) for each in names]
        try:
            found = next((each for each in names if self.catalogue.tracks.find(each)), None)
        except RowError as error:
            raise InputError(f"{table.name}: {error}. Name its track (--recording).") from None
        if not found and alone and not table.layout.adds_recording:
            raise InputError(
                f"{table.name} covers one recording, and no track here is called {name!r}. Name "
                f"its track, which may be a new one (--recording {shlex.quote(name)})."
            )
        table.recording = found or name

    def finish(self) -> None:
        self.catalogue.finish([place for place in self.places if isinstance(place, TrackDraft)])
        if self.responses.questions:
            self.notes += self.responses.settle(answered_questions(self.lease.batch.collection))

    def options(self) -> list[str]:
        """The tags that were offered on one list. A wide table's are counted as typed forms are."""
        if self.listed:
            return [typed for typed, _ in self.spellings]
        questions = [] if self.only_ticks else self.responses.questions.values()
        return [tag for question in questions for tag in question.vocabulary]

    def commonest_tags(self) -> list[tuple[str, int]]:
        spelling = np.frombuffer(self.spelling, np.intc) - NO_TAG
        uses = np.bincount(spelling, np.frombuffer(self.count, np.intc))[1:]
        tags: Counter[str] = Counter()
        for (_, tag), times in zip(self.spellings, uses.tolist(), strict=True):
            tags[tag] += int(times)
        return tags.most_common(_notes.COMMONEST)

    def _take_names(self, table: Table) -> None:
        """Merges chain, but names must not: tag 5 may be called “1999” while 1999 is “polka”."""
        rows, column = self.merges.values(), table.header[table.roles.index("tag")]
        if not names_ids(column) or all(row.into.isdigit() for row in rows):
            return
        if self._has_tags:
            self.tag_names = {row.tag: row.into for row in rows}
            self.merges = {}
        elif chained := [row for row in rows if row.into in self.merges and row.into != row.tag]:
            raise InputError(
                f"{table.name}, row {chained[0].row}: {chained[0].into!r} is both a name and an "
                "ID. Undo the import of the tags, then import both files with one command."
            )

    def _remarks(self, table: Table, clips: int, tracks: int) -> Iterator[str]:
        """`clips` and `tracks` are how many there were before the table was read."""
        if table.kind != "clips":
            if "clip" in table.roles:
                yield from _notes.unmatched("clips", self.catalogue.clips, clips)
            else:
                yield from _notes.unmatched("tracks", self.catalogue.tracks.by_key, tracks)
        if table.kind == "tags":
            yield from _notes.lookalike_listeners(self._first_rows)
            yield from _notes.missing_values("tag", (typed for typed, _ in self.spellings))
            yield from _notes.missing_values("listener", self._first_rows)
            yield from _notes.missing_values("clip or track", (p.key for p in self.places))
            yield from _notes.unnamed_ids(self._unnamed)
            yield from _notes.unlabelled(self.spellings)
            if "offset" in table.roles and "question" not in table.roles:
                yield from _notes.whole_tracks(self._whole_rows)

    def _add_tags(self, row: TagRow) -> None:
        who = Author(row.user, row.assignment, row.status, row.responses is not None, row.occasion)
        author, last = self.authors.get(who, len(self.authors)), self._last
        draft = self._draft(row.row, row[2:6], author)
        if not (row.tags or row.user) and row.responses is None and self._last is not last:
            self._last = last  # It names a clip, but is no answer.
            return
        place = self.places.setdefault(draft, len(self.places))
        if author == len(self.authors):
            self.authors[who] = author
            self._first_rows.setdefault(row.user, row.row)
        self.simulated |= row.simulated
        if row.work_time is not None:
            self.work_time[place, author] = row.work_time
        if row.responses is not None:
            said = row.responses
            if self.tag_names:
                said = tuple(r._replace(tag=self.tag_names.get(r.tag, r.tag)) for r in said)
            self.responses.add((place, author), said)
        for typed, tag, times in row.tags or [TagUse("", "", 0)]:
            if self.tag_names and tag:
                if tag not in self.tag_names:
                    self._unnamed.add(tag)
                name = self.tag_names.get(tag, tag)
                typed, tag = name if typed == tag else typed, name
            self.place.append(place)
            self.author.append(author)
            self.count.append(times)
            self.spelling.append(
                self.spellings.setdefault((typed, tag), len(self.spellings)) if typed else NO_TAG
            )

    def _add_merge(self, row: MergeRow) -> None:
        first = self.merges.setdefault(row.tag, row)
        if first.into != row.into:
            raise RowError(f"row {first.row} already merges {row.tag!r} into {first.into!r}")

    def _add_features(self, row: FeatureRow) -> None:
        if not self.feature_names:
            self._name_features(len(row.values))
        vector = np.array(row.values, VECTOR_TYPE)[self._feature_order].tobytes()
        for clip in self.catalogue.with_features(row.clip):
            if self.features.setdefault(clip, vector) != vector:
                raise RowError(f"clip {clip.key!r} has other features in an earlier row")

    def _name_features(self, width: int) -> None:
        """Line the file's columns up with those that the collection already has."""
        names = [self._table.header[n] for n in self._table.columns("feature")]
        if len(names) != width:
            names = [f"{names[0]} {n}" for n in range(width)]
        self.feature_names = feature_names(self.lease.batch.collection) or names
        column = {name.casefold(): n for n, name in enumerate(names)}
        if names == self.feature_names:
            self._feature_order = list(range(width))
        elif sorted(column) == sorted(name.casefold() for name in self.feature_names):
            self._feature_order = [column[name.casefold()] for name in self.feature_names]
        else:
            raise InputError(
                f"{self._table.name} has other features ({width}) than this collection "
                f"({len(self.feature_names)}). Undo the import that brought those first."
            )


def _refusal(problems: Problems, fault: str, *, can_skip: bool) -> str:
    if fault:  # Skipping would drop most of the file.
        return f"{fault} Nothing was imported."
    skipping = ", or choose to skip bad rows (--skip-bad-rows)" if can_skip else ""
    return f"{problems.describe()} Nothing was imported. Mend the file{skipping}."

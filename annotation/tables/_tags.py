"""Tables of tags: triples, answers with several tags in a cell, wide tables and batch files."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Hashable
from operator import itemgetter
from typing import NamedTuple

from annotation.questions import Row
from annotation.tables._grid import as_text
from annotation.tables._mturk import ticked_tag
from annotation.tables._numbers import as_tick, is_not_asked
from annotation.tables._options import CellError, RowError, quoted
from annotation.tables._table import Table, nowhere, refuse_totals
from jobs.errors import InputError

Part = Callable[[list[str]], Hashable]
#: A row's clip, track, offset and duration.
Place = tuple[str, str, float | None, float | None]


class TagUse(NamedTuple):
    typed: str
    #: What the file calls the tag. It differs from ``typed`` only if the file has both.
    tag: str
    times: int


class TagRow(NamedTuple):
    """One row. ``user`` is empty for pooled data; times are in seconds."""

    row: int
    user: str
    clip: str
    track: str
    offset: float | None
    duration: float | None
    tags: list[TagUse]
    assignment: str = ""
    status: str = ""
    work_time: float | None = None
    simulated: bool = False
    #: What it says to the table's questions; None where it only gives tags. Each yes is a tag too.
    responses: tuple[Row, ...] | None = None
    #: Tells apart a listener's answers about one clip, where they cannot be one answer.
    occasion: int = 0


class TagParser:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.user, self.clip, self.track, self.assignment, self.status, self.simulated = map(
            table.text_reader, ("user", "clip", "track", "assignment", "status", "simulated")
        )
        self.span, self.work_time = table.span_reader(), table.seconds_reader("work_time")
        self.single, self.lists, self.typed, self.counts, self.present = map(
            table.columns, ("tag", "tags", "typed", "count", "present")
        )
        name = ticked_tag if table.is_batch else str
        ticked = ((n, table.header[n]) for n in table.columns("tick"))
        self.ticks = [(n, table.layout.tags.get(column) or name(column)) for n, column in ticked]
        self.has_users = "user" in table.roles
        self.has_extras = bool({"assignment", "status", "work_time", "simulated"} & {*table.roles})
        self.needs_tag = len(self.single) == 1 and not (self.lists or self.ticks or table.is_batch)
        self.longest = table.options.limits.tag_bytes
        self.first_track = ""

    def parse(self, row: int, cells: list[str]) -> TagRow:
        user, (clip, track) = self.user(cells), self.names(cells)
        times = 1
        if self.counts and (cells[self.counts[0]] or not user):
            times = self.count(cells[self.counts[0]])
        elif self.has_users and not user and not any(cells[n][:2] == '{"' for n in self.lists):
            raise CellError("it names no listener", "user")
        offset, duration = self.span(cells)
        tags = self.tags(cells, times, user)
        if not self.has_extras:
            return TagRow(row, user, clip, track, offset, duration, tags)
        extras = self.assignment(cells), self.status(cells), self.work_time(cells)
        simulated = as_tick(self.simulated(cells)) == 1
        return TagRow(row, user, clip, track, offset, duration, tags, *extras, simulated)

    def parts(self) -> tuple[Part, Part, Part] | None:
        """For a table of triples, the cells of a row that say who (and how often), where and what.

        Each of the three is read, or refused, without regard to the others.
        """
        table = self.table
        if type(self) is not TagParser or not self.needs_tag or "work_time" in table.roles:
            return None

        def part(*roles: str) -> Part:
            columns = [n for role in roles for n in table.columns(role)]
            return itemgetter(*columns) if columns else lambda cells: None

        return (
            part("user", "count", "assignment", "status", "simulated"),
            part("clip", "track", "offset", "duration", "end"),
            part("tag", "typed"),
        )

    def place(self, cells: list[str]) -> Place:
        """What `parse` makes of the second of a row's `parts`."""
        return *self.names(cells), *self.span(cells)

    def names(self, cells: list[str]) -> tuple[str, str]:
        clip, track = self.clip(cells), self.track(cells)
        if self.table.recording:
            track = self.recording(track)
        if not clip and not track:
            raise nowhere(self.table)
        return clip, track

    def recording(self, named: str) -> str:
        self.first_track = self.first_track or named
        if named and named != self.first_track:
            raise InputError(
                f"{self.table.name} covers more than one recording, such as "
                f"{quoted(self.first_track)} and {quoted(named)}. Leave out --recording."
            )
        return self.table.recording

    def count(self, cell: str) -> int:
        tick = as_tick(cell) if cell.isalpha() else None
        try:
            return self.table.count(cell, "count") if tick is None else tick
        except RowError as error:
            raise CellError(error, "count") from None

    def tags(self, cells: list[str], times: int, user: str) -> list[TagUse]:
        typed = cells[self.typed[0]] if self.typed else ""
        tags = [TagUse(typed or cells[n], cells[n], times) for n in self.single if cells[n]]
        if self.needs_tag and not tags:
            raise CellError("its tag is empty", "tag")
        if self.ticks:
            refuse_totals(cells)
        try:
            for n in self.lists:
                tags += [TagUse(t, t, times * k) for t, k in self.split(cells[n]) if t and k]
            for n, tag in self.ticks:
                if cells[n] != "0" and (k := self.tick(cells[n], tag, user)):
                    tags.append(TagUse(tag, tag, times * k))
        except RowError as error:
            raise CellError(error, column=n) from None
        for use in tags:
            if "\n" in use.tag:
                self.table.refuse_swallowed_rows(use.tag)
            if len(use.typed.encode()) > self.longest or len(use.tag.encode()) > self.longest:
                cause = f"tag {quoted(use.typed)} is over {self.longest:,} bytes"
                source = [n for n in self.single + self.lists if use.tag in cells[n]]
                raise CellError(cause, column=source[0]) if source else RowError(cause)
        return tags if times else []

    def tick(self, cell: str, tag: str, user: str) -> int:
        times = as_tick(cell)
        if times is None:
            times = 0 if is_not_asked(cell) else self.table.count(cell, f"under {quoted(tag)},")
        if user and times > 1:
            raise RowError(f"under {quoted(tag)}, {quoted(cell)} is neither 0 nor 1")
        return times

    def split(self, cell: str) -> list[tuple[str, int]]:
        """``a, b``, ``["a", "b"]``, ``['a', 'b']`` or ``{"a": 2}``, as tags with counts."""
        value = _literal(cell) if cell[:1] in ("[", "{") else None
        if isinstance(value, dict):
            return [(_text(tag), self.tick(as_text(n), _text(tag), "")) for tag, n in value.items()]
        if isinstance(value, set):
            value = sorted(value, key=str)
        if isinstance(value, list):
            return [(_text(tag), 1) for tag in value]
        return [(tag, 1) for tag in self.table.options.keyer.split_tags(cell.replace("|", ","))]


def _literal(cell: str) -> object:
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        pass
    # NumPy prints a list without commas, and Python would glue such strings into one.
    cell = re.sub(r"""(?<=['"])\s+(?=['"])""", ", ", cell)
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(cell)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def _text(value: object) -> str:
    if isinstance(value, list | tuple | dict | set):
        raise RowError(f"{quoted(str(value))} is not a tag")
    return as_text(value).encode(errors="replace").decode()

"""Tables that say more than which tags were given: noes, spans, and answers to questions."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

from annotation.questions import NO, UNSURE, YES, Question, Row, Scene, read_questions
from annotation.tables._columns import role_of
from annotation.tables._inferring import CHECKS, EVENTS, PAPER, TICKS, UNLABELLED, Seen
from annotation.tables._numbers import as_tick, is_not_asked, is_number
from annotation.tables._options import CellError, Problems, RowError, quoted
from annotation.tables._table import Table
from annotation.tables._tags import TagParser, TagRow, TagUse
from jobs.errors import InputError

_HEAD = ("user", "clip", "track", "offset", "assignment")
_UNSURE = {UNSURE, "not sure", "maybe", "?"}
_MISSING = {"na", "n/a", "<na>", "#n/a", "nan", "null", "none", "-"}


def read_tags(
    table: Table, problems: Problems | None = None, *, verdicts: bool = False
) -> Iterator[TagRow]:
    """Each row's tags. Bad rows go to ``problems``, or else raise at the end of the table.

    In a table of ``verdicts``, a 0 is a no even where no listener is named.
    """
    return table.records(tag_parser(table, verdicts=verdicts).parse, problems)


def tag_parser(table: Table, *, verdicts: bool = False) -> TagParser:
    table.check_roles()
    roles = set(table.roles)
    if "question" in roles:
        return _RowPerResponse(table)
    if "answer" in roles:
        return _ColumnPerQuestion(table)
    if "span_start" in roles:
        return _Spans(table)
    if "present" in roles or _has_listeners_verdicts(table, verdicts):
        return _Checks(table)
    only_ticks = roles & {"tick", "tag", "tags", "count"} == {"tick"}
    if only_ticks and (verdicts or "user" in roles or table.given or _says_not_asked(table)):
        return _Ticks(table)
    return TagParser(table)


def _has_listeners_verdicts(table: Table, anyones: bool) -> bool:
    """Beside a listener and a tag, a `value` of 0 or 1 is read as a count, and means no or yes."""
    counts = table.columns("count")
    if not counts or not (anyones or "user" in table.roles) or table.roles.count("tag") != 1:
        return False
    return (role_of(table.header[counts[0]], "tags") or [""])[0] != "count" and all(
        as_tick(row[counts[0]]) is not None for row in table.sample
    )


def _tick_cells(table: Table) -> Iterator[set[str]]:
    columns = table.columns("tick")
    return ({cells[n] for n in columns} for _, cells in table.rows(Problems(table.name)))


def _says_not_asked(table: Table) -> bool:
    """With no listeners, only a -1 shows that the cells are verdicts and not pooled counts."""
    seen: set[str] = set()
    for cells in _tick_cells(table):
        if any(cell.isdigit() and as_tick(cell) is None for cell in cells - seen):
            return False
        seen |= cells
    return any(map(is_not_asked, seen))


class _Responder(TagParser):
    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self.questions = table.questions
        self.scene = Scene(split=table.options.keyer.split_tags)
        self.times = table.seconds_reader("span_start"), table.seconds_reader("span_end")
        self.occasions: dict[Hashable, tuple[int, dict[Hashable, Row]]] = {}

    def sole_question(self, settings: dict[str, str]) -> Question:
        (question,) = self.table.given or read_questions([settings], verify=False)
        if self.table.given and (question.one_row or question.typed):
            raise InputError(f"{self.table.name} has no column {quoted(question.key)}.")
        self.questions[question.key] = question
        return question

    def complete(self, question: Question, cells: Iterable[str]) -> None:
        """Take what its settings leave out from the table."""
        readable = []
        for cell in filter(None, cells):
            with suppress(RowError):  # It is reported with its row.
                readable.append(self.plain(question, cell))
        try:
            whole = question.completed(readable, self.scene)
            # Options that the data gives may be too few to ask, and are still all that was said.
            if question.vocabulary or not hasattr(question, "options"):
                whole.verify()
        except ValueError as error:
            cause = error if type(error) is ValueError else "Its cells are not a list of options."
            raise InputError(f"{self.table.name}, question “{question.key}”: {cause}") from None
        self.questions[question.key] = whole

    def plain(self, question: Question, cell: str) -> str:
        """A number as Python writes it, whatever the file's decimal mark."""
        if question.level == "interval" and is_number(cell):
            return repr(self.table.number(cell, quoted(question.key))).removesuffix(".0")
        return cell

    def read(self, question: Question, row: Row) -> list[Row]:
        try:
            return question.read_row(row, self.scene)
        except ValueError as error:
            raise RowError(str(error).rstrip(".")) from None

    def span_in(self, cells: list[str]) -> tuple[int, int] | tuple[None, None]:
        start, end = (read(cells) for read in self.times)
        if start is None and end is None:
            return None, None
        if start is None or end is None:
            missing = "start" if start is None else "end"
            raise CellError(f"its span has no {missing}", f"span_{missing}")
        if end < start:
            raise CellError(f"its span ends at {end:g} s, before its start", "span_end")
        return round(1000 * start), round(1000 * end)

    def verdict(self, cell: str, role: str) -> str:
        """Yes, no or unsure, or "" if it was not asked. A share of at least a half is a yes."""
        if not cell or is_not_asked(cell):
            return ""
        if cell.lower() in _UNSURE:
            return UNSURE
        share: float | None = as_tick(cell)
        if share is None:
            what = f"under {quoted(self.table.header[self.table.roles.index(role)])},"
            try:
                share = self.table.number(cell, what)
            except RowError as error:
                raise CellError(error, role) from None
            if not -1 <= share <= 1:
                raise CellError(f"{what} {quoted(cell)} is not between -1 and 1", role)
        return YES if share >= 0.5 else NO

    def answer(self, row: TagRow, said: Sequence[Row], *, label: str = "") -> TagRow:
        """The row with these responses, and a tag for each yes."""
        for each in said:
            if len(each.tag.encode()) > self.longest:
                raise RowError(f"tag {quoted(each.tag)} is over {self.longest:,} bytes")
        uses = {use.typed: use for use in row.tags}
        yeses = dict.fromkeys(each.tag for each in said if each.text == YES and each.tag)
        tags = [uses.get(tag) or TagUse(tag, label or tag, 1) for tag in yeses]
        return row._replace(tags=tags, responses=tuple(said), occasion=self.occasion(row, said))

    def occasion(self, row: TagRow, said: Sequence[Row]) -> int:
        """Rows make one answer until one says again what an answer can say only once."""
        exact, slots = self.table.layout.exact, dict[Hashable, Row]()
        for each in said:
            question = self.questions[each.question]
            if question.one_row:
                slots[each.question] = each
            elif exact or not (row.user or "start" in question.columns):
                slots[each.question, each.tag, each.start, each.end] = each
        if exact and not said:
            slots[""] = Row("")
        head = row[1:6], row.assignment
        number, held = self.occasions.get(head) or (0, {})
        again = [slot for slot in slots if slot in held]
        if exact and held and ("" in held or "" in slots):
            again.append("")  # An empty answer stands alone.
        if again and (exact or not row.user or any(held[n] != slots[n] for n in again)):
            number, held = number + 1, {}
        if slots:
            held.update(slots)
            self.occasions[head] = number, held
        return number


class _Ticks(_Responder):
    """1 is yes, 0 is no and -1 is not asked. So is an empty cell, if the noes are written."""

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self.question = self.sole_question(TICKS)
        self.rows_for = lru_cache(maxsize=2**16)(self._rows_for)

    @cached_property
    def writes_noes(self) -> bool:
        return any(cell and as_tick(cell) == 0 for row in _tick_cells(self.table) for cell in row)

    def parse(self, row: int, cells: list[str]) -> TagRow:
        found = super().parse(row, cells)
        said = [each for n, tag in self.ticks for each in self.rows_for(tag, cells[n])]
        return self.answer(found, said)

    def _rows_for(self, tag: str, cell: str) -> list[Row]:
        if is_not_asked(cell) or (not cell and self.writes_noes):
            return []
        value = YES if self.tick(cell, tag, "") else NO
        return self.read(self.question, Row(self.question.key, tag, value))


class _Checks(_Responder):
    """Each row says whether its tags hold."""

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self.question = self.sole_question(CHECKS)

    def tags(self, cells: list[str], times: int, user: str) -> list[TagUse]:
        self.denied = not times
        return super().tags(cells, times or 1, user)

    def parse(self, row: int, cells: list[str]) -> TagRow:
        found = super().parse(row, cells)
        value = self.verdict(cells[self.present[0]], "present") if self.present else YES
        value = NO if self.denied and value else value
        rows = [Row(self.question.key, use.typed, value) for use in found.tags if value]
        return self.answer(found, [each for row in rows for each in self.read(self.question, row)])


class _Spans(_Responder):
    """Each row is a span. One with no tag and no times says that there was nothing to mark."""

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self.question, self.needs_tag = self.sole_question(EVENTS), False

    def parse(self, row: int, cells: list[str]) -> TagRow:
        found, key = super().parse(row, cells), self.question.key
        start, end = self.span_in(cells)
        tags = [use.typed for use in found.tags]
        if not tags and start is not None and not (self.ticks or self.counts):
            tags = [UNLABELLED]
        if self.present and self.verdict(cells[self.present[0]], "present") != YES:
            tags = []
        rows = [Row(key, tag, YES, start=start, end=end) for tag in tags]
        # Where the answer has a span for a tag, it outweighs that tag's no.
        rows += [Row(key, tag, NO) for tag in self.question.vocabulary or [""]]
        return self.answer(found, [each for row in rows for each in self.read(self.question, row)])


class _ColumnPerQuestion(_Responder):
    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self.columns = table.answer_columns
        cells: dict[str, set[str]] = defaultdict(set)
        for _, row in table.rows(Problems(table.name)):
            for key, n in self.columns.items():
                cells[key].add(row[n])
        for question in table.given:
            self.complete(question, cells[question.key])

    def parse(self, row: int, cells: list[str]) -> TagRow:
        found, said = super().parse(row, cells), []
        for key, n in self.columns.items():
            question, cell = self.questions[key], cells[n]
            if "\n" in cell:
                self.table.refuse_swallowed_rows(cell)
            try:
                said += self.read(question, Row(key, text=self.plain(question, cell)))
            except RowError as error:
                if cell.lower() not in _MISSING:
                    raise CellError(error, column=n, advises=True) from None
        return self.answer(found, said)


class _RowPerResponse(_Responder):
    """As `export --format responses` writes it, and as other tools' files are recast."""

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self.has_users = self.needs_tag = False
        self.key = table.text_reader("question")
        self.values = table.columns("value")
        asked, starts = table.roles.index("question"), table.columns("span_start")
        heads = [n for n, role in enumerate(table.roles) if role in _HEAD]
        seen: dict[str, Seen] = defaultdict(Seen)
        for _, cells in table.rows(Problems(table.name)):
            if key := cells[asked]:
                head = tuple(cells[n] for n in heads)
                timed = any(cells[n] for n in starts)
                seen[key].add(head, self._tag(cells), self._value(cells), timed=timed)
        given = {question.key: question for question in table.given}
        hinted = {settings["key"]: settings for settings in table.layout.questions}
        if given and seen and given.keys().isdisjoint(seen):
            keys = ", ".join(map(quoted, list(seen)[:12]))
            raise InputError(f"{table.name} answers none of the questions. Its own are {keys}.")
        for key, found in seen.items():
            if key == PAPER and key not in given and key not in hinted and found.only_yeses:
                continue
            question = given.get(key) or self._question(hinted.get(key) or found.settings(key))
            texts = found.values | found.tags if question.one_row else set()
            self.complete(question, texts)

    def _question(self, settings: Any) -> Question:
        try:
            return read_questions([dict(settings)], verify=False)[0]
        except InputError:
            key = quoted(settings["key"])
            raise InputError(f"{self.table.name}: {key} cannot be a question's name.") from None

    def _tag(self, cells: list[str]) -> str:
        return next((cells[n] for n in self.typed + self.single if cells[n]), "")

    def _value(self, cells: list[str]) -> str:
        return cells[self.values[0]] if self.values else ""

    def parse(self, row: int, cells: list[str]) -> TagRow:
        found = super().parse(row, cells)
        key, tag, value = self.key(cells), self._tag(cells), self._value(cells)
        if not key and (tag or value):
            raise CellError("it names no question", "question")
        if key not in self.questions:
            return found if key or not self.questions else self.answer(found, [])
        question = self.questions[key]
        if tag and not (value := self.verdict(value or YES, "value")):
            return self.answer(found, [])
        start, end = self.span_in(cells)
        said = Row(key, tag, self.plain(question, value), start=start, end=end)
        label = found.tags[0].tag if found.tags and found.tags[0].tag != tag else ""
        return self.answer(found, self.read(question, said), label=label)

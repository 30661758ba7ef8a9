"""Delimited text and JSON Lines, as grids."""

import csv
import json
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from annotation.tables._columns import role_of
from annotation.tables._grid import Grid, RawRow, as_text, check_fields, spreadsheet_cell
from annotation.tables._options import Limits, ReadOptions, RowError, size_in_words
from annotation.text import decode
from jobs.errors import InputError

_SEPARATORS = ",;\t|"
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\s]*', re.IGNORECASE)
_JSON_START = re.compile(r'\{\s*("|$)|\[\s*(\{|$)')
_MOST_KEYS = 100_000


def text_grids(path: Path, name: str, options: ReadOptions) -> list[Grid]:
    try:
        _, encoding = decode(_sample(path), options.encoding)
    except InputError as error:
        raise InputError(f"{name} is not a table that Earmark can read. {error}") from None
    lines = partial(_lines, path, name, encoding, options.limits)
    opening = _opening(path, encoding)
    if _JSON_START.match(opening):
        return _json_grids(path, name, encoding, options, is_array=opening[0] == "[")
    start = [line for line in islice(lines(), 200) if not _is_decoration(line)]
    if not start:
        raise InputError(f"{name} is empty.")
    if declared := _SEP_LINE.fullmatch(start[0].rstrip("\r\n")):
        separators = declared[1]
    else:
        separators = "".join(s for s in _SEPARATORS if any(s in line for line in start)) or ","

    def grid(separator: str) -> Grid:
        return Grid(
            rows=lambda: _split(lines(), separator, name, options.limits),
            count_rows=partial(_count_lines, path),
            format="TSV" if separator == "\t" else "CSV",
            separator=separator,
            encoding=encoding,
        )

    return [grid(separator) for separator in separators]


def json_document(path: Path, name: str, options: ReadOptions, sign: re.Pattern[str]) -> Any:
    """The file as one JSON value, or None unless it is one whose start holds the `sign`."""
    with path.open("rb") as file:
        start = file.read(2**20)
    plain = start.replace(b"\0", b"").decode("ascii", "ignore")
    if not re.match(r"\s*(```\w*\s*|// .*\s*)*[\[{]", plain) or not sign.search(plain):
        return None
    try:
        return _json_document(
            path, name, decode(_sample(path), options.encoding)[1], options.limits
        )
    except InputError:
        return None  # It may be JSON Lines. If not, reading it as a table gives the cause.


def plain_lines(path: Path, name: str, encoding: str, limits: Limits) -> Iterator[RawRow]:
    """Each line as one cell, whatever separators it holds."""
    for number, line in enumerate(_lines(path, name, encoding, limits), 1):
        text = line.strip().rstrip(_SEPARATORS)
        if not _is_decoration(text) and not _SEP_LINE.fullmatch(line.strip()):
            if re.fullmatch(r'"([^"]|"")*"', text):
                text = text[1:-1].replace('""', '"')
            yield number, [spreadsheet_cell(text)]


def _sample(path: Path) -> bytes:
    """The first block that is not plain ASCII, or else the last, since the file may be huge."""
    sample = b""
    with path.open("rb") as file:
        while sample.isascii() and (block := file.read(2**20)):
            sample = sample[-1024:] + block
        if rest := file.read(2**20):
            sample += rest.splitlines(keepends=True)[0]
            sample += bytes(-len(sample) % 4)  # The other half of a line's end in UTF-16 or 32.
    return sample


def _opening(path: Path, encoding: str) -> str:
    """The start of the first line that holds anything. JSON may be one line of any length."""
    with path.open(encoding=encoding, errors="replace") as file:
        lines = (line.lstrip("\ufeff") for line in iter(partial(file.readline, 2**16), ""))
        return next((line.strip() for line in islice(lines, 200) if not _is_decoration(line)), "")


def _count_lines(path: Path) -> int:
    with path.open("rb") as file:
        blocks = iter(partial(file.read, 2**20), b"")
        return sum(block.count(b"\n") or block.count(b"\r") for block in blocks)


def _is_decoration(line: str) -> bool:
    return not line.strip() or re.fullmatch(r"```\w*|// .*", line.strip()) is not None


def _lines(path: Path, name: str, encoding: str, limits: Limits) -> Iterator[str]:
    number = 0
    try:
        with path.open(encoding=encoding, newline="") as file:
            read = partial(file.readline, limits.row_length + 1)
            for number, line in enumerate(iter(read, ""), 1):
                if len(line) > limits.row_length:
                    raise InputError(
                        f"{name}, row {number}: the row is longer than the limit of "
                        f"{limits.row_length:,} characters."
                    )
                # Joined files leave a byte-order mark at each seam, and DOS tools a Ctrl-Z.
                yield "" if line == "\x1a" else line.lstrip("\ufeff")
    except UnicodeDecodeError as error:
        number += 1 + error.object[: error.start].count(b"\n")
        raise InputError(
            f"{name}, row {number}: this row is not {encoding} though earlier ones are, as "
            "happens when files are joined or cut short. Save the whole file as UTF-8."
        ) from None


def _split(lines: Iterator[str], separator: str, name: str, limits: Limits) -> Iterator[RawRow]:
    again: deque[str] = deque()
    number = 0
    while (line := again.popleft() if again else next(lines, None)) is not None:
        number += 1
        if '"' in line:
            try:
                cells = _quoted_row(line, again, lines, separator, limits)
            except RowError as error:
                if separator != "\t":
                    yield number, error
                    continue
                cells = line.split(separator)  # Plain TSV has no quoting, so the mark is text.
            check_fields(cells, number, name, limits)
            yield number, [spreadsheet_cell(cell) for cell in cells]
            continue
        cells = line.split(separator)
        if len(line) > limits.field_length:
            check_fields(cells, number, name, limits)
        if line.isascii() and "'" not in line and "\0" not in line:
            yield number, [*map(str.strip, cells)]
        else:
            yield number, [spreadsheet_cell(cell) for cell in cells]


def _quoted_row(
    line: str, again: deque[str], lines: Iterator[str], separator: str, limits: Limits
) -> list[str]:
    """Parse a row that may span lines. If its quotes are wrong, the later lines are put back."""
    taken = [line]

    def feed() -> Iterator[str]:
        yield line
        size = len(line)
        while size <= limits.row_length:
            if (more := again.popleft() if again else next(lines, None)) is None:
                return
            taken.append(more)
            size += len(more)
            yield more

    try:
        cells = next(csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        if cells := _padded_row("".join(taken), separator):
            return cells
        again.extendleft(reversed(taken[1:]))
        if "field limit" in str(error) and len(taken) == 1:
            return [line]  # Past the csv module's limit, and so past ours.
        raise RowError("a quotation mark is not closed where its cell ends") from None
    return cells


def _padded_row(text: str, separator: str) -> list[str]:
    """The cells of a row whose only fault is spaces after a closing quote."""
    text = re.sub(rf'" +(?={re.escape(separator)}|[\r\n]*\Z)', '"', text)
    try:
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return []


def _json_grids(
    path: Path, name: str, encoding: str, options: ReadOptions, *, is_array: bool
) -> list[Grid]:
    limits = options.limits
    if is_array:
        lists = {"": _json_document(path, name, encoding, limits)}
    elif not (lists := _wrapped_lists(path, name, encoding, limits)):
        return [
            _json_grid(partial(_json_lines, path, name, encoding, limits), name, encoding, limits)
        ]
    elif options.sheet:
        known = ", ".join(lists)
        lists = {k: v for k, v in lists.items() if k.casefold() == options.sheet.casefold()}
        if not lists:
            raise InputError(f"{name} has no list {options.sheet!r}. It has: {known}.")
    return [
        replace(
            _json_grid(partial(enumerate, records, 1), name, encoding, limits),
            format="JSON",
            sheet=_mend(key),
        )
        for key, records in lists.items()
    ]


def _wrapped_lists(path: Path, name: str, encoding: str, limits: Limits) -> dict[str, list[Any]]:
    """If the file is one object, and not itself a row, its lists of objects. Each is a sheet."""
    with path.open(encoding=encoding, errors="replace") as file:
        first, second = (file.readline(limits.row_length) for _ in range(2))
    if first.rstrip().endswith("}") and second.lstrip().startswith("{"):
        return {}  # JSON Lines, which may be too large to load.
    try:
        document = _json_document(path, name, encoding, limits)
    except InputError:
        if first.lstrip("\ufeff").strip() == "{" or not second:
            raise
        return {}
    if not isinstance(document, dict) or any(
        (role_of(key, "clips") or [""])[0] in ("clip", "track") and isinstance(value, str | int)
        for key, value in document.items()
    ):
        return {}
    return {
        key: value
        for key, value in document.items()
        if isinstance(value, list) and value and isinstance(value[0], dict) and value[0]
    }


def _json_grid(
    records: Callable[[], Iterable[tuple[int, object]]], name: str, encoding: str, limits: Limits
) -> Grid:
    keys: dict[str, object] = {}
    last = 0
    for number, record in records():  # A key may first appear on the last line.
        last = number
        if isinstance(record, dict) and not record.keys() <= keys.keys():
            keys.update(dict.fromkeys(record))
            if len(keys) > _MOST_KEYS:
                raise InputError(f"{name} has more than {_MOST_KEYS:,} different keys.")
    if not keys:
        raise InputError(f"{name} is not JSON Lines: no line is a whole JSON object.")

    def rows() -> Iterator[RawRow]:
        for number, record in records():
            if isinstance(record, dict):
                cells = [_mend(as_text(record.get(key))) for key in keys]
                check_fields(cells, number, name, limits)
                yield number, cells
            else:
                yield number, RowError("it is not a JSON object")

    header = tuple(_mend(key) for key in keys)
    return Grid(
        rows=rows, count_rows=lambda: last, format="JSON Lines", encoding=encoding, header=header
    )


def _mend(text: str) -> str:
    """JSON can spell half of an emoji, which no database stores."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _json_lines(
    path: Path, name: str, encoding: str, limits: Limits
) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(_lines(path, name, encoding, limits), 1):
        try:
            yield number, json.loads(line)
        except (ValueError, RecursionError):
            if not _is_decoration(line):
                yield number, None


def _json_document(path: Path, name: str, encoding: str, limits: Limits) -> Any:
    if path.stat().st_size > limits.in_memory_bytes:
        raise InputError(
            f"{name} is one JSON value of more than {size_in_words(limits.in_memory_bytes)}. "
            "Save it as JSON Lines."
        )
    try:
        lines = path.read_text(encoding).lstrip("\ufeff").split("\n")
        return json.loads("\n".join("" if _is_decoration(line) else line for line in lines))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON: {error}.") from None

"""CSV that a spreadsheet shows as text and that our reader gives back unchanged.

A cell that a spreadsheet would run gets an apostrophe in front. So does one that already looks
guarded, which is what lets the reader take exactly one apostrophe off again.
"""

import csv
import io
import re
from collections.abc import Collection, Iterable, Sequence
from types import SimpleNamespace
from typing import IO

from jobs.chunking import chunks

LINE_END = csv.excel.lineterminator
_IDS = ("user", "clip", "track")
_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]")
# Without brackets, bars or quotes a leading minus can call nothing, and YouTube IDs start so.
_HARMLESS_ID = re.compile(r"-[\w./-]*")


def guard(text: str) -> str:
    return "'" + text if _FORMULA.match(text) else text


def unguard(text: str) -> str:
    return text[1:] if text[:1] == "'" and _FORMULA.match(text) else text


def write_csv(
    file: IO[str],
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    ids: Collection[str] = _IDS,
) -> int:
    """Write a table to a text file opened with ``newline=""``, and return its number of rows.

    Strings are guarded, numbers are not, and ``None`` is an empty cell. In the ``ids`` columns a
    harmless ID such as ``-0Gj8-vB1q4`` is left bare, so that scripts can join on it.
    """
    writer = csv.writer(file)
    writer.writerow([guard(name) for name in header])
    written = 0
    for batch in chunks(rows, 2_000):
        writer.writerows(_guarded(header, batch, ids))
        written += len(batch)
    return written


def csv_parts(header: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
    """Two or more neighbouring cells of each row, as `write_csv` writes them, to join with commas.

    Cells that many lines share are then guarded and quoted only once.
    """
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append)).writerows(_guarded(header, rows, _IDS))
    return [line.removesuffix(LINE_END) for line in lines]


def _guarded(
    header: Sequence[str], rows: Sequence[Sequence[object]], ids: Collection[str]
) -> Iterable[Sequence[object]]:
    # Cells repeat and few need a guard, so each is looked at once.
    texts = {cell for row in rows for cell in row if isinstance(cell, str)}
    if not (risky := set(filter(_FORMULA.match, texts))):
        return rows
    anywhere = {text: guard(text) for text in risky}
    as_id = {text: safe for text, safe in anywhere.items() if not _HARMLESS_ID.fullmatch(text)}
    id_columns = {n for n, name in enumerate(header) if name in ids}
    return (
        [
            (as_id if n in id_columns else anywhere).get(cell, cell)
            if isinstance(cell, str)
            else cell
            for n, cell in enumerate(row)
        ]
        for row in rows
    )


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """A small table as UTF-8, for a download."""
    buffer = io.StringIO(newline="")
    write_csv(buffer, header, rows)
    return buffer.getvalue().encode()

"""Writing many rows quickly, in SQL that SQLite and PostgreSQL both take."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from django.db import OperationalError, connection
from django.db.backends.utils import CursorWrapper
from django.db.models import Model

from jobs.chunking import chunks

_Columns = dict[str, Sequence[Any]]
# A chunk dirties thousands of index pages. These keep them in memory until it commits, and let
# several chunks share a checkpoint. The commit that publishes the batch syncs them all.
_PRAGMAS = {"cache_size": -200_000, "temp_store": 2, "wal_autocheckpoint": 40_000, "synchronous": 1}


@contextmanager
def tuned_for_bulk() -> Iterator[None]:
    """Set SQLite up for writing rows that are not yet published."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        yield
        return
    with connection.cursor() as cursor:
        usual = {name: cursor.execute(f"PRAGMA {name}").fetchone()[0] for name in _PRAGMAS}
        try:
            for name, value in _PRAGMAS.items():
                cursor.execute(f"PRAGMA {name} = {value}")
            yield
        finally:
            for name, value in usual.items():
                cursor.execute(f"PRAGMA {name} = {value}")


def empty_log() -> None:
    """Let SQLite start its log again, between two transactions of bulk work.

    It does so only if a checkpoint has finished since the last write. Another connection's, such
    as that of the job's heartbeat, never finishes in time, and the log would grow to gigabytes.
    """
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        # It is refused while this connection streams a query, and the work can go on without it.
        with connection.cursor() as cursor, suppress(OperationalError):
            for _ in range(100):
                if not cursor.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()[0]:
                    return
                time.sleep(0.05)


def insert(
    model: type[Model],
    names: Sequence[str],
    rows: Iterable[tuple[Any, ...]],
    *,
    returning: bool = True,
    **shared: Any,
) -> list[int]:
    """Insert rows of plain values for the fields in `names`, `returning` their IDs in order.

    Other fields take their values from `shared`, or their defaults. This is `bulk_create`
    without a model instance for each row, which would take most of an import's time. Call it in
    a transaction.
    """
    ids = []
    for part in chunks(rows):
        columns: _Columns = dict(zip(names, zip(*part, strict=True), strict=True))
        ids += insert_columns(model, columns, returning=returning, **shared)
    return ids


def insert_columns(
    model: type[Model], given: _Columns, *, returning: bool = True, **shared: Any
) -> list[int]:
    """`insert`, from each field's values."""
    blank, quote = model(**shared), connection.ops.quote_name
    columns: _Columns = {}
    same: dict[str, Any] = {}
    for field in model._meta.concrete_fields:
        if field.name in given:
            columns[quote(str(field.column))] = given[field.name]
        elif not field.primary_key:
            value = field.get_db_prep_save(field.pre_save(blank, True), connection)
            same |= {} if value is None else {quote(str(field.column)): value}
    if not (size := len(next(iter(columns.values())))):
        return []
    table = quote(model._meta.db_table)
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor != "sqlite":
            columns |= {name: [value] * size for name, value in same.items()}
            return _insert_on_postgresql(cursor, table, columns, returning=returning)
        last = _insert_on_sqlite(table, columns, same)
    return list(range(last - size + 1, last + 1)) if returning else []


def _insert_on_postgresql(
    cursor: CursorWrapper, table: str, columns: _Columns, *, returning: bool
) -> list[int]:
    ids = []
    for slots, values in _statements(columns, "%s", 1_000):
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES {slots}"
        cursor.execute(sql + " RETURNING id" * returning, values)
        ids += sorted(pk for (pk,) in cursor.fetchall()) if returning else []
    return ids


def _insert_on_sqlite(table: str, columns: _Columns, same: dict[str, Any]) -> int:
    """Return the last ID. Since there is one writer, the others run up to it."""
    for name, column in list(columns.items()):
        # A value that all rows share is passed once, since a None or a bool is slow to pass.
        if len(columns) > 1 and column[0] == column[-1] and column.count(column[0]) == len(column):
            same[name] = columns.pop(name)[0]
    # OR FAIL leaves the undoing to the transaction, or each statement would copy the pages that it
    # changes. Statements are short, since the last one of each call has to be compiled.
    start = f"INSERT OR FAIL INTO {table} ({', '.join([*same, *columns])})"
    cursor = connection.connection.cursor()  # Django's would search the SQL for marks to convert.
    for slots, values in _statements(columns, "?", 200):
        sql = f"{start} SELECT {'?, ' * len(same)}* FROM (VALUES {slots})"
        cursor.execute(sql, [*same.values(), *values])
    return int(cursor.lastrowid)


def _statements(columns: _Columns, mark: str, rows: int) -> Iterator[tuple[str, list[Any]]]:
    """The marks and the values of so many rows at a time."""
    width = len(columns)
    values = [None] * sum(map(len, columns.values()))
    for n, column in enumerate(columns.values()):
        values[n::width] = column
    row = f"({', '.join([mark] * width)})"
    for first in range(0, len(values), rows * width):
        part = values[first : first + rows * width]
        yield ", ".join([row] * (len(part) // width)), part


def add_to(model: type[Model], column: str, amounts: Iterable[tuple[int, int]]) -> None:
    """Add each (ID, amount) to a counter, which never falls below nought."""
    table, column = map(connection.ops.quote_name, (model._meta.db_table, column))
    larger = "MAX" if connection.vendor == "sqlite" else "GREATEST"
    with connection.cursor() as cursor:
        cursor.executemany(
            f"UPDATE {table} SET {column} = {larger}(0, {column} + %s) WHERE id = %s",
            [(amount, pk) for pk, amount in sorted(amounts)],
        )

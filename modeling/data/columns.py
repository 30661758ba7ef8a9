"""Reading many rows of numbers from the database into arrays."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import QuerySet

CHUNK = 20_000
_JOINS = {
    "sqlite": "group_concat(coalesce({}, -1))",
    "postgresql": "string_agg(coalesce({}, -1)::text, ',')",
}


def read_columns(rows: QuerySet[Any], fields: Sequence[str]) -> np.ndarray:
    """Numeric fields as a (fields, rows) array, sorted by the first. NULL becomes NaN."""
    cells = chain.from_iterable(rows.values_list(*fields).iterator(CHUNK))
    table = np.fromiter(cells, float).reshape(-1, len(fields))
    return table[np.argsort(table[:, 0], kind="stable")].T


def read_ids(rows: QuerySet[Any], fields: Sequence[str]) -> list[np.ndarray]:
    """`read_columns` for whole numbers. NULL becomes -1."""
    columns = unsorted_ids(rows, fields)
    if (columns[0][1:] >= columns[0][:-1]).all():
        return columns
    order = np.argsort(columns[0], kind="stable")
    return [column[order] for column in columns]


def unsorted_ids(rows: QuerySet[Any], fields: Sequence[str]) -> list[np.ndarray]:
    """The database joins each column into one text, since a tuple for each row takes far longer.

    A text holds a gigabyte, which is over 100 million rows.
    """
    try:
        select, parameters = rows.values_list(*fields).query.sql_with_params()
    except EmptyResultSet:
        return [np.empty(0, np.int64) for _ in fields]
    names = [f"c{n}" for n in range(len(fields))]
    join = _JOINS[connection.vendor]
    texts = ", ".join(join.format(name) for name in names)
    with connection.cursor() as cursor:
        sql = f"WITH chosen ({', '.join(names)}) AS ({select}) SELECT {texts} FROM chosen"
        cursor.execute(sql, parameters)
        return [np.fromstring(text or "", np.int64, sep=",") for text in cursor.fetchone()]


def as_ids(table: np.ndarray) -> np.ndarray:
    return np.nan_to_num(table, nan=-1, copy=False).astype(np.int64, order="C")


def find_rows(ascending: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each of `wanted` first stands in `ascending`, or -1."""
    if not len(ascending):
        return np.full(len(wanted), -1)
    low, high = ascending[0], ascending[-1]
    if ascending.dtype.kind == wanted.dtype.kind == "i" and high - low < len(wanted):
        # Looking each up in a table is several times quicker than searching for it.
        firsts = np.flatnonzero(np.diff(ascending, prepend=low - 1))
        table = np.full(high - low + 3, -1)
        table[ascending[firsts] - (low - 1)] = firsts
        return table.take(wanted - (low - 1), mode="clip")
    rows = np.searchsorted(ascending, wanted).clip(max=len(ascending) - 1)
    return np.where(ascending[rows] == wanted, rows, -1)

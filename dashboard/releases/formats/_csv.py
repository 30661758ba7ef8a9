"""What `write_csv` writes, made a column at a time."""

from collections.abc import Collection
from types import SimpleNamespace
from typing import Any

import pyarrow
from pyarrow import compute

from annotation.tables import write_csv

_END = "\r\n"


def csv_lines(rows: pyarrow.RecordBatch, *, ids: Collection[str]) -> bytes:
    """As UTF-8, with no header. There must be two columns or more."""
    *cells, last = (_cells(rows[name], name, ids) for name in rows.schema.names)
    join = {"null_handling": "replace"}
    last = compute.binary_join_element_wise(last, _END, "", **join)
    lines = compute.binary_join_element_wise(*cells, last, ",", **join)
    return bytes(lines.buffers()[2][: compute.sum(compute.binary_length(lines)).as_py() or 0])


def _cells(column: pyarrow.Array, name: str, ids: Collection[str]) -> pyarrow.Array:
    if column.null_count == len(column) or pyarrow.types.is_integer(column.type):
        return column.cast(pyarrow.string())
    coded = column.dictionary_encode()
    values = coded.dictionary
    if not pyarrow.types.is_string(column.type):
        return _written(values, name, ids).take(coded.indices)
    cells = values
    if compute.any(special := compute.match_substring_regex(values, '[",\r\n]')).as_py():
        doubled = compute.replace_substring(values, '"', '""')
        quoted = compute.binary_join_element_wise('"', doubled, '"', "")
        cells = compute.if_else(special, quoted, values)
    # No formula starts with a letter, a digit or a bracket. Other text is left to the guard.
    odd = compute.match_substring_regex(values, r"^[^\pL\pN\[{]")
    cells = compute.replace_with_mask(cells, odd, _written(values.filter(odd), name, ids))
    return cells.take(coded.indices)


def _written(values: pyarrow.Array, name: str, ids: Collection[str]) -> pyarrow.Array:
    lines: list[str] = []
    file: Any = SimpleNamespace(write=lines.append)
    write_csv(file, [name], zip(values.to_pylist()), ids=ids)
    return pyarrow.array([line.removesuffix(_END) for line in lines[1:]], pyarrow.string())

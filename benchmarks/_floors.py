"""The least that bulk work could cost: the same rows, moved by SQLite with no checks.

Each function runs in a process of its own, and returns the CPU seconds of the moving alone.
"""

import csv
import sqlite3
import time
from contextlib import closing
from itertools import chain, compress
from pathlib import Path

_IMPORTED = [
    f"annotation_{name}"
    for name in ("clip", "listener", "identity", "tag", "spelling", "answer", "triple")
]
#: Each triple's listener, clip and tag. NumPy joins these more quickly than SQLite does.
_TRIPLES = {
    "annotation_triple": ["answer_id", "spelling_id"],
    "annotation_answer WHERE accepted": ["id", "listener_id", "clip_id"],
    "annotation_spelling": ["id", "tag_id"],
}
_EXPORTED = """
    SELECT identity.external_id, clip.key, coalesce(track.key, whole.key), clip."offset",
        clip.duration, tag.label, spelling.text, triple.count
    FROM annotation_answer answer
    LEFT JOIN annotation_identity identity ON identity.listener_id = answer.listener_id
    LEFT JOIN annotation_clip clip ON clip.id = answer.clip_id
    LEFT JOIN annotation_track track ON track.id = clip.track_id
    LEFT JOIN annotation_track whole ON whole.id = answer.track_id
    CROSS JOIN annotation_triple triple ON triple.answer_id = answer.id
    CROSS JOIN annotation_spelling spelling ON spelling.id = triple.spelling_id
    CROSS JOIN annotation_tag tag ON tag.id = spelling.tag_id
    WHERE answer.accepted AND NOT tag.hidden
"""


def _connect(database: Path) -> closing[sqlite3.Connection]:
    connection = sqlite3.connect(database)
    connection.execute("PRAGMA mmap_size = 100000000000")  # The quickest way to read it.
    return closing(connection)


def stream_join(database: Path, out: Path) -> float:
    """Stream the rows of an export into `csv.writer`."""
    started = time.process_time()
    with _connect(database) as connection, out.open("w", newline="") as file:
        csv.writer(file).writerows(connection.execute(_EXPORTED))
    return time.process_time() - started


def insert_rows(database: Path, copy: Path) -> float:
    """Insert an import's rows into empty tables with the same indexes, in one transaction.

    The rows are made beforehand, the whole file stays in the cache, and no foreign key is checked.
    """
    spent = 0.0
    with _connect(database) as source, closing(sqlite3.connect(copy)) as target:
        target.execute("PRAGMA journal_mode = WAL")
        target.execute("PRAGMA cache_size = -4000000")
        target.execute("PRAGMA temp_store = MEMORY")
        for table in _IMPORTED:
            definitions = "SELECT sql FROM sqlite_master WHERE tbl_name = ? AND sql IS NOT NULL"
            for (sql,) in source.execute(definitions, [table]):
                target.execute(sql)
        for table in _IMPORTED:
            names = [f'"{name}"' for _, name, *_ in source.execute(f"PRAGMA table_info({table})")]
            counts = ", ".join(f"count({name})" for name in names)
            filled = source.execute(f"SELECT {counts} FROM {table}").fetchone()
            names = list(compress(names, filled))  # Python is slow to pass a None.
            columns, marks = ", ".join(names), ", ".join("?" * len(names))
            stored = source.execute(f"SELECT {columns} FROM {table} ORDER BY id")
            while rows := stored.fetchmany(100_000):
                started = time.process_time()
                target.executemany(f"INSERT INTO {table} ({columns}) VALUES ({marks})", rows)
                spent += time.process_time() - started
        started = time.process_time()
        target.commit()
    return spent + time.process_time() - started


def read_triples(database: Path, *, as_text: bool = False) -> float:
    """Read each triple's listener, clip and tag into arrays.

    They come through a cursor, or `as_text` that SQLite joins, as Earmark itself reads them.
    """
    import numpy as np

    def read(table: str, names: list[str]) -> np.ndarray:
        if as_text:
            texts = ", ".join(f"group_concat({name})" for name in names)
            row = connection.execute(f"SELECT {texts} FROM {table}").fetchone()
            return np.stack([np.fromstring(text, np.int64, sep=",") for text in row])
        rows = connection.execute(f"SELECT {', '.join(names)} FROM {table}")
        return np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, len(names)).T

    started = time.process_time()
    with _connect(database) as connection:
        triples, *tables = (read(table, names) for table, names in _TRIPLES.items())
    arrays = []
    for wanted, (ids, *columns) in zip(triples, tables, strict=True):
        for column in columns:
            by_id = np.zeros(ids.max() + 1, np.int64)
            by_id[ids] = column
            arrays.append(by_id[wanted])
    return time.process_time() - started

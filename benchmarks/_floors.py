"""The least that bulk work could cost: the same rows, moved by SQLite with no checks.

Each function runs in a process of its own, and returns the CPU seconds of the moving alone.
"""

import csv
import sqlite3
import time
from contextlib import closing
from pathlib import Path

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

"""A folder that Hugging Face `datasets` loads, and that can be uploaded to the Hub as it is."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import compress, pairwise
from pathlib import Path

import numpy as np
import pyarrow
from pyarrow.parquet import ParquetWriter

from annotation.questions import Question, Row, Scene, by_question
from annotation.questions.pooling import during
from dashboard.releases.contents import Clip, Contents, Pooled, or_null
from dashboard.releases.licences import hub_fields
from dashboard.releases.options import SPLITS
from dashboard.releases.shards import Shard, lists

# Parquet, since a schema inferred from JSON would differ between splits where one has no offsets.
_SCHEMA = pyarrow.schema(
    [
        ("clip", pyarrow.string()),
        ("track", pyarrow.string()),
        ("offset", pyarrow.float64()),
        ("duration", pyarrow.float64()),
        ("tags", pyarrow.list_(pyarrow.string())),
        ("counts", pyarrow.list_(pyarrow.int64())),
        ("answers", pyarrow.int64()),
        ("simulated", pyarrow.bool_()),
    ]
)
# What each field of a `Row` is called here, and its type.
_FIELDS = {
    "tag": ("tag", pyarrow.string()),
    "text": ("value", pyarrow.string()),
    "number": ("number", pyarrow.float64()),
    "start": ("start", pyarrow.float64()),
    "end": ("end", pyarrow.float64()),
}
# The names of the other columns, and those to which an audio folder gives a meaning.
_TAKEN = {*_SCHEMA.names, "rehearsal", "audio", "label", "split"}


def write_huggingface(
    contents: Contents, folder: Path, *, card: str, read_audio: Callable[[Clip], bytes]
) -> None:
    """One row a clip. With audio it is an audio folder, of the clips that have some."""
    with_audio, root = contents.options.audio, folder / "huggingface"
    root.mkdir()
    writers, written = {}, dict.fromkeys(SPLITS, 0)
    with ExitStack() as files:
        for shard in contents.shards:
            table = _table(contents, shard)
            clips = contents.clips[shard.clips.start : shard.clips.stop]
            for split in SPLITS:
                kept = [c.split == split and bool(c.audio or not with_audio) for c in clips]
                if not any(kept):
                    continue
                (root / split).mkdir(exist_ok=True)
                rows = table.filter(pyarrow.array(kept))
                if with_audio:
                    names = [f"{written[split] + n + 1:06}.mp3" for n in range(len(rows))]
                    for name, clip in zip(names, compress(clips, kept), strict=True):
                        (root / split / name).write_bytes(read_audio(clip))
                    rows = rows.add_column(0, "file_name", [names])
                if split not in writers:
                    path = root / split / f"{'metadata' if with_audio else 'clips'}.parquet"
                    writers[split] = files.enter_context(ParquetWriter(path, rows.schema))
                writers[split].write(rows)
                written[split] += len(rows)
    data_files = [{"split": split, "path": f"{split}/*"} for split in SPLITS if written[split]]
    (folder / "huggingface/README.md").write_bytes(
        (_front_matter(contents, data_files) + card).encode()
    )
    licence = contents.options.license
    if hub_fields(licence).get("license_link") == "LICENSE":
        (folder / "huggingface/LICENSE").write_bytes(f"{licence}\n".encode())


def question_columns(contents: Contents) -> dict[str, str]:
    """Each question's column is named by its key, unless that name is taken."""
    names: dict[str, str] = {}
    for key in contents.questions:
        name = key
        while (
            name in _TAKEN
            or name.endswith(("file_name", "file_names"))
            or (name != key and name in {*contents.questions, *names.values()})
        ):
            name += "_responses"
        names[key] = name
    return names


def _table(contents: Contents, shard: Shard) -> pyarrow.Table:
    pooled, clips = contents.pool(shard), np.array(shard.clips, int)
    row, tag, count = pooled.ranked()
    columns = [
        *(contents.cells(name, clips) for name in ("clip", "clip's track", "offset", "duration")),
        lists(contents.cells("tag", tag), row, len(clips)),
        lists(pyarrow.array(count), row, len(clips)),
        or_null(pooled.listeners),
        np.full(len(clips), contents.simulated),
    ]
    table = pyarrow.table(columns, schema=_SCHEMA)
    said = list(_responses(contents, shard, pooled)) if contents.questions else []
    for key, name in question_columns(contents).items():
        column = _column(contents.questions[key], [rows[key] for rows in said])
        table = table.append_column(name, column)
    if contents.rehearsal_answers:
        table = table.append_column("rehearsal", [pooled.rehearsed])
    return table


def _responses(contents: Contents, shard: Shard, pooled: Pooled) -> Iterator[dict[str, list[Row]]]:
    held, whole = pooled.answers.sorted_indices(), shard["clip"] < 0
    for place, (start, end) in zip(shard.clips, pairwise(held.indptr), strict=True):
        scene = Scene(contents.clips[place].offset, contents.clips[place].duration)
        rows: list[Row] = []
        for answer in held.indices[start:end].tolist():
            own = [row for row, _ in shard.responses[answer]]
            rows += during(own, scene) if whole[answer] else own
        yield by_question(rows)


def _column(question: Question, cells: list[list[Row]]) -> pyarrow.Array:
    """For each clip, a list of its responses: plain values, or records if they have several."""
    fields = [_FIELDS[name] for name in question.columns]
    plain = len(fields) == 1

    def item(row: Row) -> object:
        start, end = row.seconds
        values = row._asdict() | {"tag": row.tag or None, "start": start, "end": end}
        chosen = tuple(values[name] for name in question.columns)
        return chosen[0] if plain else chosen

    kind = pyarrow.list_(fields[0][1] if plain else pyarrow.struct(fields))
    return pyarrow.array([[item(row) for row in rows] for rows in cells], kind)


def _front_matter(contents: Contents, data_files: list[dict[str, str]]) -> str:
    fields = {
        "pretty_name": f"{contents.collection} {contents.name}",
        **hub_fields(contents.options.license),
        "task_categories": ["audio-classification"],
        "annotations_creators": ["machine-generated" if contents.simulated else "crowdsourced"],
        "configs": [{"config_name": "default", "data_files": data_files}],
    }
    lines = (f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in fields.items())
    return f"---\n{''.join(lines)}---\n\n"  # JSON is YAML.

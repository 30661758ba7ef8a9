"""A release's tables, each as CSV and as Parquet."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow
import pyarrow.parquet
from pyarrow import compute

from annotation.questions import PAPER_QUESTION, YES, Row
from annotation.tables import csv_bytes
from dashboard.releases.contents import Contents, numbered, or_null
from dashboard.releases.formats._csv import csv_lines
from dashboard.releases.shards import Shard, lists
from jobs.chunking import chunks

#: Inferred scores below this are left out of the table.
LEAST_SCORE = 0.01

#: Some rows, as a list or an array for each column.
_Columns = Sequence[Any]
_ROWS_AT_ONCE = 100_000
_TYPES = {
    "text": pyarrow.string(),
    "integer": pyarrow.int64(),
    "float": pyarrow.float64(),
    "boolean": pyarrow.bool_(),
}


class Column(NamedTuple):
    name: str
    type: Literal["text", "integer", "float", "boolean"]
    meaning: str


@dataclass(frozen=True)
class Table:
    name: str
    meaning: str
    columns: list[Column]
    rows: Callable[[Contents], Iterator[_Columns]]


def _place(contents: Contents, shard: Shard, answers: np.ndarray) -> _Columns:
    user, clip, track = (shard[name][answers] for name in ("user", "clip", "track"))
    places = {"user": user, "clip": clip, "track": track, "offset": clip, "duration": clip}
    return [contents.cells(*each) for each in places.items()]


def _tail(contents: Contents, shard: Shard, answers: np.ndarray) -> _Columns:
    return contents.cells("split", shard["place"][answers]), shard["rehearsal"][answers]


def _columns(rows: Iterable[tuple[Any, ...]]) -> Iterator[_Columns]:
    return (list(zip(*some, strict=True)) for some in chunks(rows, _ROWS_AT_ONCE))


def _triples(contents: Contents) -> Iterator[_Columns]:
    for shard in contents.shards:
        answer, form, times, _ = shard.triples
        yield (
            *_place(contents, shard, answer),
            contents.cells("tag", contents.label_of[form]),
            contents.cells("typed", form),
            times,
            *_tail(contents, shard, answer),
        )


def _answers(contents: Contents) -> Iterator[_Columns]:
    typed = [json.dumps(form.typed, ensure_ascii=False) for form in contents.forms]
    as_json, text_of = pyarrow.array(typed, pyarrow.string()), numbered(typed)
    join = partial(compute.binary_join_element_wise, null_handling="skip")
    for shard in contents.shards:
        rows, pooled, uses = np.arange(len(shard)), shard["user"] == 0, shard.uses
        # One text is two forms if it was typed, and was also an option with a tag of its own.
        uses = uses.where(
            np.sort(np.unique(uses.answer * len(typed) + text_of[uses.form], True)[1])
        )
        counts = pyarrow.array(uses.times, mask=~pooled[uses.answer]).cast(pyarrow.string())
        items = lists(join(as_json.take(uses.form), counts, ": "), uses.answer, len(shard))
        opening, closing = (compute.if_else(pooled, *brackets) for brackets in ("{[", "}]"))
        yield (
            shard.before + 1 + rows,
            *_place(contents, shard, rows),
            join(opening, compute.binary_join(items, ", "), closing, ""),
            shard.answers["categories"],
            compute.if_else(shard.answers["accepted"], "accepted", "rejected"),
            *shard.answers.select(
                ["rules", "overridden", "work_time", "played", "campaign"]
            ).columns,
            *_tail(contents, shard, rows),
        )


def _responses(contents: Contents, *, accepted: bool) -> Iterator[_Columns]:
    for shard in contents.shards:
        for numbers, *cells in _columns(_response_rows(contents, shard, accepted)):
            rows = np.array(numbers)
            task = pyarrow.array(shard["task"][rows], mask=shard["task"][rows] == 0)
            ids = shard.before + 1 + rows
            yield (*_place(contents, shard, rows), *cells, ids, task, *_tail(contents, shard, rows))


def _response_rows(contents: Contents, shard: Shard, accepted: bool) -> Iterator[tuple[Any, ...]]:
    """Each starts with its answer's place in the shard, whichever task that is to."""
    chosen = shard["accepted"] == accepted
    said = {
        n: [(row, typed, 1) for row, typed in shard.responses[n]]
        for n in np.flatnonzero(chosen).tolist()
    }
    uses = shard.uses
    uses = uses.where(uses.counted & (chosen & (shard["task"] == 0))[uses.answer])
    for n, form, count, _ in zip(*(each.tolist() for each in uses), strict=True):
        typed, tag = contents.forms[form]
        said[n].append((Row(PAPER_QUESTION, tag, YES), typed, count))
    for n, responses in said.items():
        for row, typed, count in responses or [(Row(""), "", 1)]:
            texts = (row.question or None, row.tag or None, str(row.value) or None)
            yield (n, *texts, *row.seconds, typed or None, count, row.number)


def _questions(contents: Contents) -> Iterator[_Columns]:
    return _columns(
        (each["key"], each["kind"], each["prompt"], json.dumps(each, ensure_ascii=False), False)
        for each in contents.settings
    )


def _counts(contents: Contents) -> Iterator[_Columns]:
    for shard in contents.shards:
        pooled = contents.pool(shard)
        row, tag, count = pooled.ranked()
        clip = shard.clips.start + row
        yield (
            *(contents.cells(name, clip) for name in ("clip", "clip's track")),
            *(contents.cells("tag", tag), count, or_null(pooled.listeners[row])),
            *(contents.cells("split", clip), pooled.rehearsed[row]),
        )


def _clips(contents: Contents) -> Iterator[_Columns]:
    for shard in contents.shards:
        pooled, places = contents.pool(shard), np.array(shard.clips, int)
        clips = [contents.clips[place] for place in shard.clips]
        tracks = [clip.track for clip in clips]
        yield (
            *(contents.cells(name, places) for name in ("clip", "clip's track")),
            *(
                [track and (getattr(track, name) or None) for track in tracks]
                for name in ("title", "album", "artist", "album_artist")
            ),
            *(contents.cells(name, places) for name in ("offset", "duration")),
            [track and track.duration for track in tracks],
            [clip.fold or None for clip in clips],
            *(or_null(pooled.listeners), contents.cells("split", places), pooled.rehearsed),
        )


def _merges(contents: Contents) -> Iterator[_Columns]:
    times, rehearsed = np.zeros(len(contents.forms), np.int64), np.zeros(len(contents.forms), bool)
    for shard in contents.shards:
        uses = shard.uses.where(shard["accepted"][shard.uses.answer])
        np.add.at(times, uses.form, uses.times)
        rehearsed[uses.form[shard["rehearsal"][uses.answer]]] = True
    order = np.lexsort((-times, contents.label_of))
    order = order[times[order] > 0]
    tags = contents.cells("tag", contents.label_of[order])
    yield contents.cells("typed", order), tags, times[order], rehearsed[order]


def _inferred(contents: Contents) -> Iterator[tuple[Any, ...]]:
    if inferred := contents.inferred:
        rows = {clip: n for n, clip in enumerate(inferred.clips)}
        rehearsed = any(
            contents.clips[shard.clips[n]].split == "train"
            for shard in contents.shards
            for n in np.flatnonzero(contents.pool(shard).rehearsed)
        )
        for clip in filter(rows.__contains__, contents.clips):
            scores = inferred.scores[rows[clip]].astype(float).round(4)
            true = inferred.probability[rows[clip]].astype(float).round(4).tolist()
            label, order = inferred.label[rows[clip]], np.argsort(-scores, kind="stable")
            for n in order[((scores >= LEAST_SCORE) | label)[order]]:
                spread = inferred.spread
                sd = None if spread is None else round(float(spread[rows[clip], n]), 4)
                yield (
                    clip.key,
                    inferred.tags[n],
                    float(scores[n]),
                    sd,
                    clip.split,
                    true[n],
                    int(label[n]),
                    rehearsed,
                )


_CLIP = Column("clip", "text", "The clip's ID.")
_TRACK = Column("track", "text", "The track's ID.")
_OFFSET = Column("offset", "float", "Seconds from the start of the track.")
_DURATION = Column("duration", "float", "The clip's length in seconds.")
_TAG = Column("tag", "text", "The canonical tag, after merges.")
_TYPED = Column("typed", "text", "The tag as it was typed.")
_SPLIT = Column("split", "text", "train, validation or test.")
_ANSWERS = Column("answers", "integer", "The clip's accepted answers. Empty if some are pooled.")
_PLACE = [
    Column("user", "text", "The listener. Empty for pooled counts."),
    Column("clip", "text", "The clip's ID. Empty for an answer about a whole track."),
    _TRACK,
    _OFFSET,
    _DURATION,
]
_COUNT = Column("count", "integer", "Above 1 only if pooled.")
_RESPONSE = [
    *_PLACE,
    Column("question", "text", "The question's key. Empty for an answer that said nothing."),
    Column("tag", "text", "The tag or option, after merges."),
    Column("value", "text", "For a tag, yes, no or unsure. Or else a number or a caption."),
    Column("start", "float", "Where a span starts, in seconds from the start of the track."),
    Column("end", "float", "Where it ends."),
    Column("typed", "text", "The tag as it was shown or typed."),
    _COUNT,
    Column("number", "float", "The value, where it is a number."),
    Column("answer_id", "integer", "The answer's number in the answers table."),
    Column("task", "integer", "Which of the tasks in release.json was asked, counting from 1."),
    _SPLIT,
]
_SIMULATED = Column("simulated", "boolean", "The collection holds simulated answers.")
_REHEARSAL = Column("rehearsal", "boolean", "The row rests on an answer given in a sandbox.")

# Each has one more column, for `_marked`: whether the row rests on a rehearsal.
_TABLES = [
    Table(
        "triples",
        "Each tag of each accepted answer.",
        [*_PLACE, _TAG, _TYPED, _COUNT, _SPLIT],
        _triples,
    ),
    Table(
        "responses",
        "Each response of each accepted answer, to every kind of question.",
        _RESPONSE,
        partial(_responses, accepted=True),
    ),
    Table(
        "rejected_responses",
        "The responses of the rejected answers.",
        _RESPONSE,
        partial(_responses, accepted=False),
    ),
    Table(
        "questions",
        "What was asked. Where tasks share a question's key, this is the latest wording.",
        [
            Column("question", "text", "Its key."),
            Column("kind", "text", "What sort of response it takes."),
            Column("prompt", "text", "What listeners read."),
            Column("settings", "text", "A JSON object, with its options or its scale."),
        ],
        _questions,
    ),
    Table(
        "answers",
        "Every answer, accepted or not, with its verdict.",
        [
            Column("answer_id", "integer", "The answer's number in this release."),
            *_PLACE,
            Column(
                "tags", "text", "A JSON list of the tags that it gave; if pooled, their counts."
            ),
            Column("categories", "text", "A JSON object: the tags typed in each box."),
            Column("verdict", "text", "accepted or rejected."),
            Column("rules", "text", "The spam rules that fired, joined by spaces."),
            Column("overridden", "boolean", "A person, not a rule, gave the verdict."),
            Column("work_time", "float", "Seconds that the answer took."),
            Column("played", "float", "Seconds of the clip that were played."),
            Column("campaign", "text", "The campaign that collected it. Empty if imported."),
            _SPLIT,
        ],
        _answers,
    ),
    Table(
        "counts",
        "How many listeners gave each clip each tag. A whole track's answer counts for each clip.",
        [_CLIP, _TRACK, _TAG, Column("count", "integer", "Accepted uses."), _ANSWERS, _SPLIT],
        _counts,
    ),
    Table(
        "clips",
        "Every clip, tagged or not, with its split.",
        [
            _CLIP,
            _TRACK,
            Column("title", "text", "The track's title."),
            Column("album", "text", "The track's album."),
            Column("artist", "text", "The track's artist."),
            Column("album_artist", "text", "The album's artist."),
            _OFFSET,
            _DURATION,
            Column("track_duration", "float", "The track's length in seconds."),
            Column("fold", "text", "The fold that was imported with the clip, if any."),
            _ANSWERS,
            _SPLIT,
        ],
        _clips,
    ),
    Table(
        "merges",
        "The tag under which each typed form is counted.",
        [
            _TYPED,
            Column("into", "text", _TAG.meaning),
            Column("uses", "integer", "Uses of the form in accepted answers."),
        ],
        _merges,
    ),
    Table(
        "inferred",
        f"A model's labels, fitted on the training split alone: every true one, and "
        f"the others with scores of {LEAST_SCORE} or more.",
        [
            _CLIP,
            _TAG,
            Column("score", "float", "About the share of listeners who would give the tag."),
            Column("sd", "float", "Its standard deviation, where the model gives one."),
            _SPLIT,
            Column("probability", "float", "That the tag is true of the clip."),
            Column("label", "integer", "1 if the tag was decided to be true, and 0 if not."),
        ],
        lambda contents: _columns(_inferred(contents)),
    ),
]


def tables_of(contents: Contents) -> list[Table]:
    """The tables that this release has. Simulated and rehearsed data say so on every row."""
    optional = {
        "inferred": contents.inferred,
        "responses": contents.questions,
        "rejected_responses": contents.questions and contents.accepted < contents.answers,
        "questions": contents.questions,
    }
    tables = [table for table in _TABLES if optional.get(table.name, True)]
    return [
        _marked(table, contents.simulated, bool(contents.rehearsal_answers)) for table in tables
    ]


def _marked(table: Table, simulated: bool, rehearsed: bool) -> Table:
    def rows(contents: Contents) -> Iterator[_Columns]:
        for *cells, rehearsal in table.rows(contents):
            yield cells + [np.ones(len(rehearsal), bool)] * simulated + [rehearsal] * rehearsed

    columns = table.columns + [_SIMULATED] * simulated + [_REHEARSAL] * rehearsed
    return Table(table.name, table.meaning, columns, rows)


def write_table(table: Table, contents: Contents, folder: Path) -> int:
    """Write `csv/NAME.csv` and `parquet/NAME.parquet`, and return their number of rows."""
    schema = pyarrow.schema([(column.name, _TYPES[column.type]) for column in table.columns])
    for kind in ("csv", "parquet"):
        (folder / kind).mkdir(exist_ok=True)
    with (
        (folder / f"csv/{table.name}.csv").open("wb") as text,
        pyarrow.parquet.ParquetWriter(folder / f"parquet/{table.name}.parquet", schema) as parquet,
    ):
        text.write(csv_bytes(schema.names, ()))
        written = 0
        for columns in table.rows(contents):
            if rows := pyarrow.record_batch(list(columns), schema=schema):
                parquet.write(rows)
                # A rating such as -2 is text here, and must get no apostrophe.
                text.write(csv_lines(rows, ids=("user", "clip", "track", "value")))
                written += len(rows)
        return written

"""JAMS: a file for each track, with an annotation for each listener and question.

Readers take every observation as present, so noes and unsures are in the annotation's sandbox.
"""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from annotation.questions import YES, Question, Row, by_question
from dashboard.releases.contents import Clip, Contents, Track
from dashboard.releases.shards import Shard, offsets

_JAMS_VERSION = "0.3.5"
_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9]+")
_NO_TRACK = Track("")
_json = json.JSONEncoder().encode


class _Answer(NamedTuple):
    user: str
    clip: Clip | None
    track: Track | None
    rehearsal: bool
    #: The end of each tag's observation, as JSON. None unless it is to the paper's task.
    tags: list[str] | None
    responses: Sequence[tuple[Row, str]]


def jams_files(contents: Contents) -> Iterator[tuple[str, bytes]]:
    """Each one's path and bytes. A clip whose place in a track is unknown has one of its own."""
    alone = np.array([*(clip.offset is None or not clip.track for clip in contents.clips), False])

    def filed(shard: Shard) -> tuple[np.ndarray, np.ndarray]:
        """The accepted answers file by file, and how many each file has."""
        rows = np.flatnonzero(shard["accepted"])
        subjects = np.where(alone[shard["clip"]], shard["clip"], -1 - shard["track"])
        file = pd.factorize(subjects[rows])[0]
        return rows[file.argsort(kind="stable")], np.bincount(file)

    digits = len(str(sum(len(filed(shard)[1]) for shard in contents.shards)))
    writer, numbers = _Writer(contents), count(1)
    for shard in contents.shards:
        rows, sizes = filed(shard)
        in_order = writer.answers(shard, rows)
        for size in sizes.tolist():
            answers = list(islice(in_order, size))
            clip, track = answers[0].clip, answers[0].track
            subject: Any = clip if clip and (clip.offset is None or not track) else track
            # The number keeps names apart on any file system, whatever the IDs are.
            plain = unicodedata.normalize("NFKD", subject.key).encode("ascii", "ignore").decode()
            name = f"{next(numbers):0{digits}}-{_NOT_IN_NAMES.sub('-', plain)[:60]}".rstrip("-")
            yield f"jams/{name}.jams", writer.document(subject, answers).encode()


class _Writer:
    """Joins pieces of JSON that were each encoded once, which is several times faster."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._values = [f'"value": {_json(tag)}, "confidence": ' for tag in contents.labels]
        self._named = np.array([f"{value}null}}" for value in self._values], object)
        self._source = lru_cache(100_000)(self._describe)

    def answers(self, shard: Shard, rows: np.ndarray) -> Iterator[_Answer]:
        labels, times = self._contents.label_of[shard.triples.form], shard.triples.times
        named, ends = (
            self._named[labels].tolist(),
            offsets(shard.triples.answer, len(shard)).tolist(),
        )
        rehearsal, task = shard["rehearsal"].tolist(), shard["task"].tolist()
        for n, user, clip, track in self._contents.subjects(shard, rows):
            if task[n]:
                yield _Answer(user, clip, track, rehearsal[n], None, shard.responses[n])
            else:
                own = slice(ends[n], ends[n + 1])
                tags = named[own] if user else self._pooled(labels[own], times[own])
                yield _Answer(user, clip, track, rehearsal[n], tags, ())

    def _pooled(self, labels: np.ndarray, times: np.ndarray) -> list[str]:
        counts: Counter[int] = Counter()
        for label, more in zip(labels.tolist(), times.tolist(), strict=True):
            counts[label] += more
        return [f"{self._values[label]}{total}}}" for label, total in counts.items()]

    def document(self, subject: Track | Clip, answers: list[_Answer]) -> str:
        if isinstance(subject, Clip):
            track, clips, length = subject.track, [subject], subject.duration or 0.0
            # Spans count from the start of the track, and a clip's own file starts with the clip.
            ids, origin = [f'"clip": {_json(subject.key)}'], round(1000 * (subject.offset or 0))
        else:
            track, clips = subject, [self._contents.clips[place] for place in subject.clips]
            ends = [(clip.offset or 0) + (clip.duration or 0) for clip in clips]
            ids, origin, length = [], 0, max([subject.duration or 0.0, *ends])
        last = max([0, *(row.end or 0 for answer in answers for row, _ in answer.responses)])
        length = max(length, (last - origin) / 1000)
        names = track or _NO_TRACK
        ids += [f'"track": {_json(track.key)}'] if track else []
        annotations = ", ".join(self._annotations(subject, answers, length, origin))
        return (
            f'{{"file_metadata": {{"title": {_json(names.title)}, '
            f'"artist": {_json(names.artist)}, "release": {_json(names.album)}, '
            f'"duration": {length}, "identifiers": {{{", ".join(ids)}}}, '
            f'"jams_version": "{_JAMS_VERSION}"}}, "annotations": [{annotations}], '
            f'"sandbox": {{"split": {_json(clips[0].split) if clips else "null"}, '
            f'"simulated": {"true" if self._contents.simulated else "false"}}}}}'
        )

    def _annotations(
        self, subject: Track | Clip, answers: list[_Answer], length: float, origin: int
    ) -> Iterator[str]:
        questions, duration = self._contents.questions, str(length)
        data: dict[tuple[str, str], list[str]] = defaultdict(list)
        aside: dict[tuple[str, str], dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
        for user, clip, _, _, tags, responses in answers:
            time, lasts = 0.0, length
            if clip and clip is not subject:
                time, lasts = clip.offset or 0.0, clip.duration or 0.0
            if tags is not None:
                start = f'{{"time": {time}, "duration": {lasts}, '
                data[user, ""] += [start + f", {start}".join(tags)] if tags else []
                continue
            heard = {"time": time, "duration": lasts}
            for key, rows in by_question(row for row, _ in responses).items():
                parts = aside[user, key]
                parts["heard"].append(heard)
                for row in rows:
                    part, observation = _observe(questions[key], row, heard, origin)
                    parts[part] += [observation] if observation else []
        for key_of, parts in aside.items():
            data[key_of] = [_json(parts.pop("data", []))[1:-1]]
        rehearsers = {answer.user for answer in answers if answer.rehearsal}
        for user, key in sorted(data):
            namespace, metadata = self._source(user, key, user in rehearsers)
            sandbox: dict[str, Any] = (
                {"question": key, "kind": questions[key].kind, **aside[user, key]} if key else {}
            )
            if user in rehearsers:
                sandbox["rehearsal"] = True
            yield (
                f'{{"namespace": "{namespace}", "time": 0, "duration": {duration}, '
                f'"annotation_metadata": {metadata}, "data": [{", ".join(data[user, key])}], '
                f'"sandbox": {_json(sandbox) if sandbox else "{}"}}}'
            )

    def _describe(self, user: str, key: str, rehearsal: bool) -> tuple[str, str]:
        """An annotation's namespace, and its metadata as JSON. The paper's task has no `key`."""
        contents = self._contents
        question = contents.questions.get(key)
        source = "Crowdsourced" if user else "Pooled from a crowd"
        source += "; confidence is a count of listeners" * (not user and not question)
        source = "A rehearsal in a sandbox" if rehearsal else source
        metadata = {
            "corpus": contents.collection,
            "version": contents.name,
            "curator": {"name": contents.options.creator, "email": ""},
            "annotator": {"id": user} if user else {},
            "annotation_tools": "Earmark",
            "data_source": "Simulated listeners" if contents.simulated else source,
        }
        return question.jams_namespace if question else "tag_open", _json(metadata)


def _observe(
    question: Question, row: Row, heard: dict[str, float], origin: int
) -> tuple[str, dict[str, Any] | None]:
    """Whether a row is `data`, `no` or `unsure`, and its observation. "Nothing" needs none."""
    when = heard
    if row.start is not None and row.end is not None:
        start, end = (max(time - origin, 0) for time in (row.start, row.end))
        when = {"time": start / 1000, "duration": (end - start) / 1000}
    observation = when | {"value": question.jams_value(row), "confidence": None}
    if "tag" not in question.columns or row.text == YES:
        return "data", observation
    return row.text, observation if row.tag else None

"""A release's answers, kept on disk in the order of their clips and read a shard at a time."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow
import pyarrow.compute

from annotation.questions import Row

#: A shard holds about this many clips, answers, triples and responses, and never part of a track.
SHARD_SIZE = 100_000

_INDEX, _TEXT, _FLAG, _FLOAT = pyarrow.int32(), pyarrow.string(), pyarrow.bool_(), pyarrow.float64()
_USE = [("form", _INDEX), ("count", pyarrow.int64()), ("counted", _FLAG)]
_RESPONSE = [
    *zip(Row._fields, (_TEXT, _TEXT, _TEXT, _FLOAT, _INDEX, _INDEX), strict=True),
    ("typed", _TEXT),
]
#: An answer. The numbers are places in the lists of `Contents`, or -1 for none.
ANSWER = pyarrow.schema(
    [
        ("place", _INDEX),  # Its clip, or its track's first.
        ("user", _INDEX),  # 0 if it is pooled.
        ("clip", _INDEX),  # None if it is for the whole track.
        ("track", _INDEX),
        ("task", _INDEX),  # From 1. The paper's task is 0, and has uses but no responses.
        ("accepted", _FLAG),
        ("overridden", _FLAG),
        ("rehearsal", _FLAG),
        ("work_time", _FLOAT),
        ("played", _FLOAT),
        ("campaign", _TEXT),
        ("rules", _TEXT),
        ("categories", _TEXT),  # The typed forms of each, as JSON.
        ("uses", pyarrow.list_(pyarrow.struct(_USE))),
        ("responses", pyarrow.list_(pyarrow.struct(_RESPONSE))),
    ]
)


class Uses(NamedTuple):
    """Typed forms in a shard's answers, in their order.

    A listener who typed one tag in two ways used it once, so only the first is `counted`.
    """

    answer: np.ndarray
    form: np.ndarray
    times: np.ndarray
    counted: np.ndarray

    def where(self, chosen: np.ndarray) -> "Uses":
        return Uses(*(each[chosen] for each in self))


class Shard:
    """The answers about some of the clips, after `before` others."""

    def __init__(self, answers: pyarrow.RecordBatch, clips: range, before: int) -> None:
        self.answers, self.clips, self.before = answers, clips, before

    def __len__(self) -> int:
        return len(self.answers)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.answers[name].to_numpy(zero_copy_only=False)

    @cached_property
    def uses(self) -> Uses:
        uses = self.answers["uses"]
        columns = (uses.value_parent_indices(), *uses.flatten().flatten())
        return Uses(*(column.to_numpy(zero_copy_only=False) for column in columns))

    @cached_property
    def triples(self) -> Uses:
        """The counted uses of the accepted answers."""
        return self.uses.where(self.uses.counted & self["accepted"][self.uses.answer])

    @cached_property
    def responses(self) -> list[Sequence[tuple[Row, str]]]:
        """Each answer's rows under their tags' labels, beside the text that was shown or typed."""
        responses = self.answers["responses"]
        *fields, typed = (column.to_pylist() for column in responses.flatten().flatten())
        pairs = list(zip(map(Row, *fields), typed, strict=True))
        return [pairs[start:end] for start, end in pairwise(responses.offsets.to_numpy().tolist())]


class Shards:
    """Sorts pages of answers into files in `folder`: by place, by user, and then as they came.

    A shard may begin at any of the clips `starts`.
    """

    def __init__(
        self, pages: Iterable[pyarrow.RecordBatch], folder: Path, *, clips: int, starts: list[int]
    ) -> None:
        read, dealt, self._path = (folder / f"{name}.arrow" for name in ("read", "dealt", "sorted"))
        sizes = np.ones(clips + 1, np.int64)
        _write(read, _weighed(pages, sizes))
        bounds = np.array(starts or [0])
        bounds = bounds[np.unique((sizes.cumsum() - sizes)[bounds] // SHARD_SIZE, True)[1]]
        self._clips = [range(*ends) for ends in pairwise([*bounds.tolist(), clips])]
        pieces: list[list[int]] = [[] for _ in bounds]
        _write(dealt, _deal(_read(read), bounds, pieces))
        read.unlink()
        _write(self._path, (_sorted(_read(dealt, numbers)) for numbers in pieces))
        dealt.unlink()

    def __iter__(self) -> Iterator[Shard]:
        before = 0
        for answers, clips in zip(_read(self._path), self._clips, strict=True):
            yield Shard(answers, clips, before)
            before += len(answers)


def offsets(owners: np.ndarray, size: int) -> np.ndarray:
    """(size + 1,) Where each one's run begins in `owners`, which are in order, and their end."""
    return np.append(0, np.bincount(owners, minlength=size).cumsum())


def lists(values: pyarrow.Array, owners: np.ndarray, size: int) -> pyarrow.ListArray:
    """For each of `size` owners, a list of its values."""
    return pyarrow.ListArray.from_arrays(offsets(owners, size).astype(np.int32), values)


def _weighed(
    pages: Iterable[pyarrow.RecordBatch], sizes: np.ndarray
) -> Iterator[pyarrow.RecordBatch]:
    for page in pages:
        rows = sum(page[name].value_lengths().to_numpy() for name in ("uses", "responses"))
        np.add.at(sizes, page["place"].to_numpy().clip(0), 1 + rows)
        yield page


def _deal(
    pages: Iterable[pyarrow.RecordBatch], bounds: np.ndarray, pieces: list[list[int]]
) -> Iterator[pyarrow.RecordBatch]:
    """Each page's piece of each shard. `pieces` is given their numbers, by shard."""
    number = 0
    for page in pages:
        shard = bounds.searchsorted(page["place"].to_numpy().clip(0), side="right") - 1
        in_order, ends = page.take(shard.argsort(kind="stable")), offsets(shard, len(bounds))
        for each in np.unique(shard):
            pieces[each].append(number)
            number += 1
            yield in_order[ends[each] : ends[each + 1]]


def _sorted(pieces: Iterable[pyarrow.RecordBatch]) -> pyarrow.RecordBatch:
    answers = pyarrow.concat_batches([pyarrow.RecordBatch.from_pylist([], ANSWER), *pieces])
    return answers.sort_by([("place", "ascending"), ("user", "ascending")])


def _write(path: Path, batches: Iterable[pyarrow.RecordBatch]) -> None:
    with pyarrow.OSFile(str(path), "wb") as file, pyarrow.ipc.new_file(file, ANSWER) as writer:
        for batch in batches:
            writer.write(batch)


def _read(path: Path, numbers: Iterable[int] | None = None) -> Iterator[pyarrow.RecordBatch]:
    with pyarrow.OSFile(str(path)) as file, pyarrow.ipc.open_file(file) as reader:
        for number in range(reader.num_record_batches) if numbers is None else numbers:
            yield reader.get_batch(number)

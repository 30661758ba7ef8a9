"""A collection's accepted answers as arrays, for the numerical code. Light enough for a page."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from django.db.models import Max
from scipy import sparse

from annotation.models import Answer, Collection, Spelling, Triple
from annotation.screening import reliabilities
from modeling.data.asked import TaskCells, read_task_cells
from modeling.data.columns import CHUNK, as_ids, find_rows, read_columns, read_ids, unsorted_ids
from modeling.data.spans import place_spans
from modeling.models import TrainedModel
from modeling.numerics.answers import UNKNOWN, Answers
from modeling.numerics.asked import PAPER_QUESTION, Asked
from modeling.numerics.cooccurrence import clip_positions
from modeling.numerics.cooccurrence._answers import renumber
from modeling.numerics.folds import clip_groups
from modeling.training.recipes import MAX_TAGS
from modeling.training.scores import model_tags

__all__ = ["CollectionArrays", "load_arrays"]


@dataclass(frozen=True)
class CollectionArrays:
    """`answers`, and the database rows behind its rows and columns.

    Attributes:
        clip_ids, track_ids: (clips,) Ascending clips, and the track of each or `UNKNOWN`.
        position: (clips,) Each clip's centre as a percentage of its track, or NaN.
        tag_ids, tag_keys: (tags,) The most used first.
        answer_ids: (answers,) A clip's pooled answers are one row, named after the first.
        weights: (answers,) The listener's reliability: 1, or less under the fair policy.
    """

    collection: Collection
    data_version: int
    answers: Answers
    clip_ids: np.ndarray
    track_ids: np.ndarray
    position: np.ndarray
    tag_ids: np.ndarray
    tag_keys: tuple[str, ...]
    answer_ids: np.ndarray
    weights: np.ndarray

    def limited(self, *, max_tags: int = MAX_TAGS, min_uses: int = 1) -> "CollectionArrays":
        """Only the most used tags, and the answers that speak of one of them."""
        enough = np.count_nonzero(self.answers.tags.sum(axis=0) >= min_uses)
        columns = np.arange(min(max_tags, int(enough)))
        return self._with_columns(columns, [self.tag_keys[column] for column in columns])

    def for_model(self, model: TrainedModel) -> "CollectionArrays":
        """With a model's tags as its columns, whether or not anybody here has given them."""
        column_of = {pk: column for column, pk in enumerate(self.tag_ids.tolist())}
        columns = np.full(len(model.tags), UNKNOWN)
        for tag in model_tags(model):
            columns[tag.column] = column_of.get(tag.tag_id, UNKNOWN)
        return self._with_columns(columns, [tag["key"] for tag in model.tags])

    def with_answers(self, kept: np.ndarray) -> "CollectionArrays":
        """Only the answers where the mask is true, with the tags ordered by their use in those."""
        some = self._with_rows(kept)
        order = _by_use(some.answers.tags, self.tag_keys)
        return some._with_columns(order, [self.tag_keys[column] for column in order])

    def _with_rows(self, kept: np.ndarray) -> "CollectionArrays":
        answers, ids, weights = self.answers.select(kept), self.answer_ids[kept], self.weights[kept]
        return replace(self, answers=answers, answer_ids=ids, weights=weights)

    def _with_columns(self, columns: np.ndarray, keys: list[str]) -> "CollectionArrays":
        """An `UNKNOWN` column is empty. Answers that are left with nothing to say are dropped."""
        answers = self.answers._with_tags(columns)
        tag_ids = np.append(self.tag_ids, UNKNOWN)[columns]
        narrow = replace(self, answers=answers, tag_ids=tag_ids, tag_keys=tuple(keys))
        return narrow._with_rows(answers._speaking())

    def groups(self) -> np.ndarray:
        """(clips,) What a split must keep whole: the artist, or else the track, or the clip."""
        return clip_groups(self.answers)

    def clip_keys(self) -> list[str]:
        return self._clip_text("key")

    def track_keys(self) -> list[str]:
        """For each clip, its track's ID in files, or an empty string."""
        keys = dict(self.collection.tracks.values_list("pk", "key").iterator(CHUNK))
        return [keys.get(pk, "") for pk in self.track_ids.tolist()]

    def folds(self) -> list[str]:
        """For each clip, the fold that was imported with it, or an empty string."""
        return self._clip_text("fold")

    def _clip_text(self, field: str) -> list[str]:
        text = dict(self.collection.clips.values_list("pk", field).iterator(CHUNK))
        return [text.get(pk) or "" for pk in self.clip_ids.tolist()]


def load_arrays(collection: Collection, *, spans_by_clip: bool = True) -> CollectionArrays:
    """Read the accepted answers, with merges applied and hidden tags left out.

    An answer to a task is left out if it speaks of no tag, as a rating does. With
    `spans_by_clip`, time spans that were given for a whole track count for the clips they reach.

    No transaction is held. Each table is read before those that it points to, so an answer that
    arrives meanwhile is whole or absent, and the data version is never newer than the data.
    """
    collection.refresh_from_db(fields=["data_version"])
    version = collection.data_version
    answer_ids, listeners, clips, tracks, tasks = read_ids(
        collection.answers.accepted(), ["pk", "listener", "clip", "track", "task"]
    )
    cells = read_task_cells(collection, collection.answers.accepted())
    catalogue = Catalogue(collection)
    whole = clips == UNKNOWN
    clip = find_rows(catalogue.clip_ids, clips)
    if whole.any():
        clip[whole] = catalogue.centre_clips(tracks[whole])
    kept = clip != UNKNOWN
    answer_ids, listeners, clip, whole, paper = (
        part[kept] for part in (answer_ids, listeners, clip, whole, tasks == UNKNOWN)
    )

    pooled = (listeners == UNKNOWN) & paper
    firsts = row_of = np.arange(len(clip))
    if pooled.any():
        same_row = np.where(pooled, -1 - (2 * clip + whole), row_of)
        _, firsts, row_of = np.unique(same_row, return_index=True, return_inverse=True)
    tags, tag_ids = _tag_matrix(collection, answer_ids, row_of, pooled[firsts])
    keys, labels = _names(collection, tag_ids)
    order = _by_use(tags, keys)
    answers = Answers.from_arrays(
        sparse.csr_array((tags.data, np.argsort(order)[tags.indices], tags.indptr), tags.shape),
        clip=clip[firsts],
        user=_codes(listeners[firsts]),
        whole_track=whole[firsts],
        track=_codes(catalogue.track_ids),
        album=_codes(catalogue.album_ids),
        artist=_codes(catalogue.artist_ids),
        tag_names=labels[order].tolist(),
    )
    arrays = CollectionArrays(
        collection=collection,
        data_version=version,
        answers=answers,
        clip_ids=catalogue.clip_ids,
        track_ids=catalogue.track_ids,
        position=catalogue.position,
        tag_ids=tag_ids[order],
        tag_keys=tuple(keys[order].tolist()),
        answer_ids=answer_ids[firsts],
        weights=_weights(collection, listeners[firsts]),
    )
    if paper.all():
        return arrays
    arrays = _with_asked(arrays, cells, paper[firsts])
    return _with_spans_placed(arrays) if spans_by_clip else arrays


def _with_spans_placed(arrays: CollectionArrays) -> CollectionArrays:
    ids = {name: getattr(arrays, name) for name in ("answer_ids", "clip_ids", "tag_ids")}
    answers, rows = place_spans(arrays.collection, arrays.answers, **ids)
    return replace(
        arrays, answers=answers, answer_ids=arrays.answer_ids[rows], weights=arrays.weights[rows]
    )


def _with_asked(arrays: CollectionArrays, cells: TaskCells, paper: np.ndarray) -> CollectionArrays:
    column_of = {pk: column for column, pk in enumerate(arrays.tag_ids.tolist())}
    ids = arrays.answer_ids.tolist()
    columns = [[column_of[t] for t in cells.shown.get(pk, ()) if t in column_of] for pk in ids]
    starts = np.cumsum([0, *map(len, columns)])
    indices = np.fromiter(chain.from_iterable(columns), np.int64)
    shown = sparse.csr_array((np.ones(len(indices)), indices, starts), arrays.answers.tags.shape)
    kept = paper | (np.diff(starts) > 0) | (np.diff(arrays.answers.tags.indptr) > 0)
    own_words = frozenset([PAPER_QUESTION])
    typed = [
        own_words if paper[row] else frozenset(cells.typed.get(ids[row], ()))
        for row in np.flatnonzero(kept)
    ]
    arrays = arrays._with_rows(kept)
    asked = Asked.of(shown[kept], typed, np.isin(arrays.tag_ids, list(cells.listed)))
    options = (np.flatnonzero(np.isin(arrays.tag_ids, [*ids])) for ids in cells.choices.values())
    asked = asked and replace(asked, choices=tuple(tuple(own.tolist()) for own in options))
    # Numbered afresh, so that those who only gave ratings change nothing.
    answers = replace(arrays.answers, user=_codes(arrays.answers.user), asked=asked)
    return replace(arrays, answers=answers)


class Catalogue:
    def __init__(self, collection: Collection) -> None:
        clips = collection.clips.published()
        ids = read_ids(clips, ["pk", "track", "track__album", "track__artist"])
        self.clip_ids, self.track_ids, self.album_ids, self.artist_ids = ids
        fields = ["pk", "offset", "duration", "track__duration"]
        times = read_columns(clips.filter(offset__isnull=False), fields)
        rows = find_rows(self.clip_ids, as_ids(times[0]))
        rows, (_, offset, duration, length) = rows[rows != UNKNOWN], times[:, rows != UNKNOWN]
        self.position = np.full(len(self.clip_ids), np.nan)
        self.position[rows] = clip_positions(
            track=self.track_ids[rows], offset=offset, duration=duration, track_duration=length
        )

    def centre_clips(self, track_ids: np.ndarray) -> np.ndarray:
        """The row of the clip nearest the middle of each track, or `UNKNOWN`."""
        order = np.lexsort((np.abs(self.position - 50), self.track_ids))
        return np.append(order, UNKNOWN)[find_rows(self.track_ids[order], track_ids)]


def _tag_matrix(
    collection: Collection, answer_ids: np.ndarray, row_of: np.ndarray, pooled: np.ndarray
) -> tuple[sparse.csr_array, np.ndarray]:
    """The (rows, tags) counts, and the ID of each column's tag."""
    triples = Triple.objects.all()
    # Where most answers are these, reading the others' triples too costs less than a join.
    if 2 * len(answer_ids) < Answer.objects.aggregate(last=Max("pk", default=0))["last"]:
        triples = triples.filter(answer__collection=collection)
    columns = ["answer", "spelling", "count"][: 3 if pooled.any() else 2]
    answer, spelling, *count = unsorted_ids(triples, columns)
    shown = Spelling.objects.filter(collection=collection, tag__hidden=False)
    spelling_ids, tag_of = read_ids(shown, ["pk", "tag"])
    answer, spelling = find_rows(answer_ids, answer), find_rows(spelling_ids, spelling)
    used = (answer != UNKNOWN) & (spelling != UNKNOWN)
    if not used.all():
        answer, spelling, *count = (part[used] for part in (answer, spelling, *count))
    tag_ids = np.unique(tag_of[np.bincount(spelling, minlength=len(tag_of)) > 0])
    uses = count[0].astype(np.float32) if count else np.ones(len(answer), np.float32)
    cells = (uses, (row_of[answer], find_rows(tag_ids, tag_of)[spelling]))
    matrix = sparse.csr_array(cells, shape=(len(pooled), len(tag_ids)))
    # Two spellings of a tag are one use by a listener, but in pooled counts they add up.
    matrix.data[np.repeat(~pooled, np.diff(matrix.indptr))] = 1
    return matrix, tag_ids


def _names(collection: Collection, tag_ids: np.ndarray) -> np.ndarray:
    """(2, tags) Their keys and labels, which are empty for a tag that has just gone."""
    rows = collection.tags.order_by("pk").values_list("pk", "key", "label").iterator(CHUNK)
    table = np.fromiter(chain(chain.from_iterable(rows), (0, "", "")), object).reshape(-1, 3)
    return table[find_rows(table[:-1, 0].astype(np.int64), tag_ids), 1:].T


def _by_use(tags: sparse.csr_array, keys: Iterable[str]) -> np.ndarray:
    texts = list(keys)
    by_key = np.array(sorted(range(len(texts)), key=texts.__getitem__), np.int64)
    return by_key[np.argsort(-tags.sum(axis=0)[by_key], kind="stable")]


def _weights(collection: Collection, listeners: np.ndarray) -> np.ndarray:
    lowered = dict(sorted(reliabilities(collection).items()))
    return np.array([*lowered.values(), 1.0])[find_rows(np.array(list(lowered)), listeners)]


def _codes(ids: np.ndarray) -> np.ndarray:
    """IDs renumbered from 0 in their order, so that results do not depend on the database."""
    return renumber(np.append(ids, UNKNOWN))[:-1] - 1

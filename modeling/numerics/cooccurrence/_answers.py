"""The analysis's input, and the groupings of answers that everything else counts within."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from jobs.errors import InputError

STEP = 5  # Positions are rounded to this many percent of a track,
SPOTS = 100 // STEP + 1  # which leaves this many of them.


@dataclass(frozen=True, kw_only=True)
class TaggedAnswers:
    """Answers as arrays, one row an answer.

    `tags` is an (answers, tags) matrix, dense or sparse, whose non-zero cells are the tags given.
    `listener`, `clip`, `track`, `album` and `artist` are integer codes of shape (answers,). A
    negative code, or an array left out, is unknown and matches nothing: an answer with no listener
    is pooled, and one with no clip is about its whole track. `position` is the clip's centre as a
    percentage of its track (see `clip_positions`), NaN where unknown.

    Where listeners marked time spans, `heard` is (answers, 2): the start and end of what each one
    heard, or NaN if they were not asked for spans. `spans` is (spans, 4): an answer's row, a tag's
    column, a start and an end. Their times are percentages of the track too.
    """

    tags: Any
    listener: ArrayLike | None = None
    clip: ArrayLike | None = None
    track: ArrayLike | None = None
    album: ArrayLike | None = None
    artist: ArrayLike | None = None
    position: ArrayLike | None = None
    tag_names: Sequence[str] | None = None
    heard: ArrayLike | None = None
    spans: ArrayLike | None = None


def clip_positions(
    *, track: ArrayLike, offset: ArrayLike, duration: ArrayLike, track_duration: ArrayLike
) -> np.ndarray:
    """Each clip's centre as a percentage of its track, from (clips,) arrays in seconds.

    NaN is unknown. A track of unknown length ends with its last clip, a clip of unknown duration
    is a point, and a clip of unknown offset has no position.
    """
    start, span = np.asarray(offset, float), np.nan_to_num(np.asarray(duration, float))
    group = _fill_unknown(np.asarray(track, np.int64), np.arange(len(start)))
    last_end = np.zeros(len(start))
    np.fmax.at(last_end, group, start + span)
    length = np.asarray(track_duration, float)
    length = np.where(length > 0, length, last_end[group])
    return 100 * (start + span / 2) / np.where(length > 0, length, np.nan)


@dataclass(frozen=True)
class Groups:
    """Answers with no unknowns: what was unknown is a group of its own.

    So every clip lies in one track, and every track in one album and with one artist. An album
    may still span artists, as a compilation does.
    """

    tags: sparse.csr_array
    pooled: np.ndarray
    listener: np.ndarray
    clip: np.ndarray
    track: np.ndarray
    album: np.ndarray
    artist: np.ndarray
    spot: np.ndarray  # 0 to SPOTS - 1, or -1

    @classmethod
    def of(cls, answers: TaggedAnswers) -> "Groups":
        tags = sparse.csr_array(sparse.csr_array(answers.tags) != 0)
        size = tags.shape[0]
        alone = np.arange(size)

        def column(name: str, unknown: float) -> np.ndarray:
            given = getattr(answers, name)
            values = np.full(size, unknown) if given is None else np.asarray(given, type(unknown))
            if values.shape != (size,):
                raise InputError(
                    f"There are {size} answers, but `{name}` has {values.size} values."
                )
            return values

        def level(name: str, finer: np.ndarray) -> np.ndarray:
            codes = np.maximum(column(name, -1), -1)
            if codes.max(initial=-1) < 0:
                return finer
            one_of_each = np.empty(size, np.int64)
            one_of_each[finer] = codes
            if (one_of_each[finer] != codes).any():
                raise InputError(f"Answers about the same music differ in their `{name}`.")
            return _fill_unknown(codes, finer)

        clip = level("clip", alone)
        track = level("track", clip)
        spot = spot_of(column("position", np.nan))
        pooled = column("listener", -1) < 0
        album, artist = level("album", track), level("artist", track)
        return cls(tags, pooled, level("listener", alone), clip, track, album, artist, spot)

    def take(self, rows: np.ndarray) -> "Groups":
        """The answers where the mask `rows` is true."""
        return self if rows.all() else Groups(*(values[rows] for values in vars(self).values()))


def spot_of(position: np.ndarray) -> np.ndarray:
    # Halves round up, whatever floating point made of them, so even clips stay evenly spaced.
    spot = np.floor(np.clip(position, 0, 100) / STEP + 0.5 + 1e-9)
    return np.nan_to_num(spot, nan=-1).astype(np.int64)


def renumber(codes: np.ndarray) -> np.ndarray:
    """The same grouping, numbered from 0 without gaps."""
    codes = codes - codes.min(initial=0)
    largest, place_bits = int(codes.max(initial=0)), len(codes).bit_length()
    if largest <= 8 * len(codes):  # A table of them beats sorting, where it fits.
        used = np.zeros(largest + 1, bool)
        used[codes] = True
        return (np.cumsum(used) - 1)[codes]
    if largest.bit_length() + place_bits > 64:
        return np.unique(codes, return_inverse=True)[1]
    # Sorting codes that carry their places in their low bits is several times faster than argsort.
    packed = codes.astype(np.uint64) << place_bits | np.arange(len(codes), dtype=np.uint64)
    packed.sort()
    places = (packed & (1 << place_bits) - 1).view(np.int64)
    packed >>= place_bits
    numbers = np.zeros(len(codes), np.int64)
    numbers[places[1:]] = np.cumsum(packed[1:] != packed[:-1])
    return numbers


def rows_by_spot(spot: np.ndarray) -> dict[int, np.ndarray]:
    """The rows at each spot that has any."""
    used = np.flatnonzero(np.bincount(spot)).tolist()
    return {place: np.flatnonzero(spot == place) for place in used}


def both(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The grouping in which two answers meet only if they meet in each of two groupings."""
    return renumber(first * (second.max(initial=0) + 1) + second)


def cells(tags: sparse.csr_array, group: np.ndarray) -> sparse.csr_array:
    """An (answers, cells) 0/1 matrix, a cell being one tag in one group.

    Two rows overlap in as many cells as the answers share tags if they are in one group, and
    otherwise in none.
    """
    cell = both(np.repeat(group, np.diff(tags.indptr)), tags.indices)
    shape = (tags.shape[0], cell.max(initial=0) + 1)
    return sparse.csr_array((np.ones(len(cell)), cell, tags.indptr), shape=shape)


def shared_within(tags: sparse.csr_array, group: np.ndarray) -> np.ndarray:
    """(answers,) How many tags each shares with the answers of its group, itself among them."""
    lengths, groups = np.diff(tags.indptr), int(group.max(initial=0)) + 1
    if groups == 1:
        return tags @ np.bincount(tags.indices, minlength=tags.shape[1])
    if np.bincount(group).max() == 1:
        return lengths
    # A triple is one number, so that sorting them puts those of a group and a tag together.
    row_bits, tag_bits = len(group).bit_length(), tags.shape[1].bit_length()
    if row_bits + tag_bits + groups.bit_length() > 64:
        member = cells(tags, group)
        return member @ member.sum(axis=0)
    packed = np.repeat(group << (tag_bits + row_bits) | np.arange(len(group)), lengths)
    packed |= tags.indices.astype(np.int64) << row_bits
    packed.sort()
    rows = packed & (1 << row_bits) - 1
    packed >>= row_bits
    starts = np.flatnonzero(packed[1:] != packed[:-1]) + 1
    sizes = np.diff(starts, prepend=0, append=len(packed))
    return np.bincount(rows, np.repeat(sizes, sizes), len(group))


def one_tag_each(size: int) -> sparse.csr_array:
    """Answers that all give the same single tag, so that counting shared tags counts pairs."""
    return sparse.csr_array(np.ones((size, 1), bool))


def _fill_unknown(codes: np.ndarray, fallback: np.ndarray) -> np.ndarray:
    return renumber(np.where(codes >= 0, codes, -1 - fallback))

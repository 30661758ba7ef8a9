"""Summed similarities between sets of tags, without comparing every two of them.

Two sets of a and b tags that share j have the Jaccard similarity

    j / (a + b − j) = Σ_{k≥1} C(j, k) / C(a + b − 1, k).

So each subset of k tags that they share adds 1 / C(a + b − 1, k), and it is enough to count how
many sets of each size hold each subset. MASI is a third of that, and a third more for each set
that is itself the shared subset. A set that has more subsets than rivals is compared with those
instead, so one of a tags costs the lesser of 2^a and their number.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

_AT_ONCE = 100_000  # Tags, pairs or subsets.
#: Few of a set's subsets are shared and so counted. A pair costs about as much as this many.
_SUBSETS_PER_PAIR = 4


def similarity(both: np.ndarray, one: np.ndarray, other: np.ndarray, *, masi: bool) -> np.ndarray:
    """Of pairs of sets, from the sizes of their intersections and their own."""
    score = both / (one + other - both)
    return score * ((1 + (both == one).astype(int) + (both == other)) / 3) if masi else score


def summed_similarities(sets: sparse.csr_array, unit: np.ndarray, *, masi: bool) -> np.ndarray:
    """(answers,) Each answer's similarity to the others of its unit, summed.

    Args:
        sets: (answers, tags) Ones, with at least one in each row.
        unit: (answers,) Numbers from 0, in order.
    """
    runs = _runs(np.diff(sets.indptr), np.flatnonzero(np.diff(unit, prepend=-1)))
    return np.concatenate([_summed(sets[run], unit[run], masi) for run in runs])


def _summed(sets: sparse.csr_array, unit: np.ndarray, masi: bool) -> np.ndarray:
    # With a column for each (unit, tag), answers about different units share nothing.
    keys = np.repeat(unit, np.diff(sets.indptr)) * sets.shape[1] + sets.indices
    apart = sparse.csr_array((sets.data, np.unique(keys, return_inverse=True)[1], sets.indptr))
    first, same, copies = _distinct(apart)
    apart, rivals = apart[first], np.bincount(unit[first])[unit[first]]
    size = np.diff(apart.indptr)
    shared = apart[:, np.flatnonzero(apart.sum(axis=0) > 1)]
    shared.sort_indices()
    counted = np.diff(shared.indptr) <= np.log2(rivals * _SUBSETS_PER_PAIR)
    sums = copies - 1.0
    sums[counted] += _Subsets(shared[counted], size[counted], copies[counted], masi).sums()
    long, holders = np.flatnonzero(~counted), shared.T.tocsr()
    for run in _runs(rivals[long], np.arange(len(long))):
        pairs = (shared[long[run]] @ holders).tocoo()
        i, j = long[run][pairs.row], pairs.col
        score = similarity(pairs.data, size[i], size[j], masi=masi) * (i != j)
        np.add.at(sums, i, score * copies[j])
        np.add.at(sums, j, score * copies[i] * counted[j])
    return sums[same]


def _distinct(sets: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first of all equal rows, which of those each row equals, and how many equal each."""
    sets = sets.sorted_indices()
    data, ends = sets.indices.tobytes(), sets.indptr.astype(np.int64) * sets.indices.itemsize
    seen: dict[bytes, int] = {}
    same = [seen.setdefault(data[a:b], len(seen)) for a, b in pairwise(ends.tolist())]
    return np.unique(same, return_index=True, return_inverse=True, return_counts=True)[1:]


class _Held(NamedTuple):
    """Subsets of one size, as they occur in the sets. Equal ones lie together, under one number."""

    subset: np.ndarray
    row: np.ndarray
    #: Where the tags that come after the subset's last start, in the matrix's `indices`.
    rest: np.ndarray


class _Subsets:
    """Counts the subsets that distinct sets share. One that is not shared is never extended."""

    def __init__(
        self, sets: sparse.csr_array, size: np.ndarray, copies: np.ndarray, masi: bool
    ) -> None:
        self._sets, self._copies, self._masi = sets, copies, masi
        self._sizes, self._size = np.unique(size, return_inverse=True)
        self._sums = np.zeros(len(size))

    def sums(self) -> np.ndarray:
        rows = np.arange(len(self._sums))
        self._extend(_Held(np.zeros_like(rows), rows, self._sets.indptr[:-1]), 1)
        return self._sums

    def _extend(self, held: _Held, k: int) -> None:
        """Count the subsets of k tags that start with these, and then the longer ones."""
        more = self._sets.indptr[held.row + 1] - held.rest
        for run in _runs(more, np.flatnonzero(np.diff(held.subset, prepend=-1))):
            subset, row, rest = (np.repeat(each[run], more[run]) for each in held)
            at = rest + np.arange(len(row)) - np.repeat(np.cumsum(more[run]) - more[run], more[run])
            keys = subset * self._sets.shape[1] + self._sets.indices[at]
            order = np.argsort(keys)
            repeats = np.diff(keys[order], prepend=-1, append=-1) == 0
            common = repeats[:-1] | repeats[1:]
            if common.any():
                numbers, order = np.cumsum(~repeats[:-1][common]) - 1, order[common]
                self._count(longer := _Held(numbers, row[order], at[order] + 1), k)
                self._extend(longer, k + 1)

    def _count(self, held: _Held, k: int) -> None:
        a, b = self._sizes[:, None], self._sizes
        worth = 1 / np.maximum(special.binom(a + b - 1, k), 1)
        if self._masi:
            worth = (worth + (a == k) * a / b + (b == k) * b / a) / 3
        size, copies = self._size[held.row], self._copies[held.row]
        holders = sparse.csr_array((copies, (held.subset, size)), (held.subset[-1] + 1, len(b)))
        gained = (holders @ worth)[held.subset, size] - copies * worth[size, size]
        np.add.at(self._sums, held.row, gained)


def _runs(work: np.ndarray, starts: np.ndarray) -> Iterator[slice]:
    """Runs of about `_AT_ONCE` work. Each begins at one of `starts`."""
    before = (np.cumsum(work) - work)[starts]
    cuts = starts[np.unique(before // _AT_ONCE, return_index=True)[1]]
    return (slice(*ends) for ends in pairwise([*cuts.tolist(), len(work)]))

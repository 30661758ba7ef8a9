"""Whether a listener's tags fit their clips better than they fit that listener's other clips."""

import zlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from annotation.rules._cells import cells

Terms = Mapping[str, float]

_BLOCK = 100  # Answers are compared in blocks, which keeps the time linear in their number.
SMALLEST_BLOCK = 4
_POOLED_CLIPS = 500
# The least spread that chance is taken to have. Without it, one lucky word among answers that
# otherwise match nothing would be infinitely surprising.
_LEAST_SPREAD = 0.02


@dataclass(frozen=True)
class Fit:
    """`z` standard deviations above chance, over `answers` that had something to compare with."""

    answers: int = 0
    z: float = 0.0

    @property
    def effect(self) -> float:
        """The fit of a single answer; z grows as the square root of their number."""
        return self.z / self.answers**0.5 if self.answers else 0.0


def measure_fits(
    answers: Mapping[tuple[Hashable, Hashable], Terms],
    expected: Mapping[Hashable, Terms],
    *,
    fewest: int,
) -> tuple[dict[Hashable, Fit], Fit]:
    """The fit of each listener, and that of a sample of everyone's answers taken together.

    `answers` maps (listener, clip) to terms. `expected` maps a clip to terms from any other source,
    weighted in listeners. An answer is compared with all that is said of its clip but itself.
    Fewer than `fewest` comparable answers are counted, but not measured.
    """
    keys = sorted(answers, key=scrambled)
    clip_rows = {clip: row for row, clip in enumerate(dict.fromkeys(clip for _, clip in keys))}
    if not keys:
        return {}, Fit()
    stacked = _matrix([answers[key] for key in keys] + [expected.get(c, {}) for c in clip_rows])
    own, outside = stacked[: len(keys)], stacked[len(keys) :]
    clips = np.array([clip_rows[clip] for _, clip in keys])
    membership = sparse.csr_array((np.ones(len(keys)), (clips, np.arange(len(keys)))))
    totals = membership @ own + outside
    rarity = np.log1p(len(clip_rows) / np.maximum((totals > 0).sum(axis=0), 1))
    comparable = totals.sum(axis=1)[clips] - own.sum(axis=1) > 1e-6
    squares = totals.power(2) @ rarity**2

    def fit(rows: Sequence[int]) -> Fit:
        if len(rows) < max(fewest, SMALLEST_BLOCK):
            return Fit(len(rows))
        excess = variance = 0.0
        for block in np.array_split(np.array(rows), -(-len(rows) // _BLOCK)):
            used = np.unique(own[block].indices)
            mine = cells(own, block, used) * rarity[used]
            said = cells(totals, clips[block], used) * rarity[used]
            unused = np.maximum(squares[clips[block]] - (said**2).sum(axis=1), 0)
            cosines = _cosines(mine, said - mine, unused)
            # The root keeps a few perfect matches from outweighing many fair ones.
            block_excess, block_variance = _against_chance(np.sqrt(cosines))
            excess += block_excess
            variance += block_variance
        return Fit(len(rows), excess / variance**0.5)

    by_listener: dict[Hashable, list[int]] = defaultdict(list)
    by_clip: dict[Hashable, int] = {}
    for row in np.flatnonzero(comparable).tolist():
        listener, clip = keys[row]
        by_listener[listener].append(row)
        by_clip.setdefault(clip, row)
    pooled = fit(list(by_clip.values())[:_POOLED_CLIPS])
    return {listener: fit(rows) for listener, rows in by_listener.items()}, pooled


def _against_chance(similarity: NDArray[np.float64]) -> tuple[float, float]:
    """How far the trace of an (answers, their clips) matrix exceeds chance, and chance's variance.

    Chance is the off-diagonal: the same answers, given for the wrong clips. Row and column means
    are taken out first, for tags that fit every clip and for clips that every tag fits.
    """
    n = len(similarity)
    wrong = ~np.eye(n, dtype=bool)
    mean = similarity[wrong].mean()
    filled = np.where(wrong, similarity, mean)
    residual = filled - filled.mean(axis=0) - filled.mean(axis=1, keepdims=True) + mean
    variance = (residual[wrong] ** 2).sum() / (n * n - 3 * n + 1)
    return float(np.trace(similarity) - n * mean), float(n * (variance + _LEAST_SPREAD**2))


def _cosines(
    left: NDArray[np.float64], right: NDArray[np.float64], beyond: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The cosine between every two rows; 0 for an empty one.

    `beyond` is each right row's sum of squares in the columns that were left out.
    """
    lengths = np.sqrt(np.outer((left**2).sum(axis=1), (right**2).sum(axis=1) + beyond))
    return np.maximum(left @ right.T, 0) / np.maximum(lengths, 1e-9)


def _matrix(rows: Iterable[Terms]) -> sparse.csr_array:
    columns: dict[str, int] = {}
    indices: list[int] = []
    weights: list[float] = []
    ends = [0]
    for row in rows:
        for term, weight in sorted(row.items()):
            indices.append(columns.setdefault(term, len(columns)))
            weights.append(weight)
        ends.append(len(indices))
    shape = (len(ends) - 1, max(len(columns), 1))
    return sparse.csr_array((weights, indices, ends), shape=shape, dtype=np.float64)


def scrambled(key: Hashable) -> tuple[int, str]:
    """A fixed order that owes nothing to the order of arrival, nor to neighbouring names."""
    return zlib.crc32(repr(key).encode()), repr(key)

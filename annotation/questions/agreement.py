"""Krippendorff's alpha for sets of tags and for single values, overall and by tag.

With n answers in units of m_u ≥ 2 answers each, and a distance δ between two answers,

    α = 1 − D_o / D_e,
    D_o = (1/n) Σ_u Σ_{i≠j in u} δ(i, j) / (m_u − 1),
    D_e = Σ_{i≠j} δ(i, j) / (n (n − 1)).

For sets, δ is 1 − MASI: their Jaccard similarity, times 1 if they are equal, 2/3 if one holds the
other and 1/3 if they only overlap. For one tag, δ is 1 if just one answer has it. For nominal
values δ is 1 if they differ, and for interval values it is their squared difference.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from annotation.questions._overlaps import similarity, summed_similarities

__all__ = ["Agreement", "Alpha", "measure_agreement"]

Distance = Literal["masi", "jaccard"]

_RESAMPLES = 1_000
_FEWEST = 5  # Clusters that are worth resampling.
_MOST_BUNDLES = 2_000
_BLOCK = 1_000
#: Pairs of answers compared for D_e. Up to its square root, about 4,500 answers, it is exact.
_MOST_PAIRS = 20_000_000


class Alpha(NamedTuple):
    """An estimate and its 95% interval, which is None if there is too little to resample."""

    alpha: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Agreement:
    """`by_tag` maps a column to its alpha and `uses` to its uses, in the answers that count."""

    overall: Alpha
    by_tag: dict[int, Alpha]
    uses: dict[int, int]
    units: int
    answers: int


def measure_agreement(
    tags: sparse.sparray,
    units: np.ndarray,
    *,
    clusters: np.ndarray | None = None,
    distance: Distance = "masi",
    max_tags: int = 200,
    seed: int = 0,
) -> Agreement | None:
    """Alpha, or None if no unit has two answers or all answers are the same.

    Args:
        tags: Sparse (answers, tags). Any positive value means that the answer has the tag.
        units: (answers,) What each answer is about. A listener answers a unit at most once.
        clusters: (answers,) What the bootstrap resamples, such as tracks, since the clips of one
            track are not independent. By default, units.
        max_tags: How many of the commonest tags get an alpha of their own.
    """
    _, unit, size = np.unique(units, return_inverse=True, return_counts=True)
    rows = np.flatnonzero(size[unit] > 1)
    if not len(rows):
        return None
    rows = rows[np.argsort(unit[rows], kind="stable")]
    sets = (sparse.csr_array(tags)[rows] > 0).astype(np.int32)
    others, unit = size[unit[rows]] - 1, np.unique(unit[rows], return_inverse=True)[1]
    random = np.random.default_rng(seed)
    observed, expected = _disagreements(sets, unit, others, distance, random)
    if expected.mean() < 1e-12:
        return None
    cluster = np.unique(unit if clusters is None else clusters[rows], return_inverse=True)[1]
    sums = _Bootstrap(cluster, random)
    n, d_o, d_e = sums(np.column_stack([np.ones(len(rows)), observed, expected])).T
    # Both answers of a pair are resampled, so D_e moves twice as far as its answers' mean does.
    overall = _alpha(d_o / n, 2 * d_e / n - expected.mean())

    uses = sets.sum(axis=0)
    top = np.argsort(-uses, kind="stable")[:max_tags]
    top = top[(uses[top] > 1) & (uses[top] < len(rows))]
    ones, lone = (sums(values) for values in _by_tag(sets[:, top], unit, others))
    n = n[:, None]
    d_o, d_e = 2 * lone / n, 2 * ones * (n - ones) / (n * (n - 1))
    return Agreement(
        overall=overall,
        by_tag={int(tag): _alpha(d_o[:, k], d_e[:, k]) for k, tag in enumerate(top)},
        uses={int(tag): int(uses[tag]) for tag in top},
        units=int(unit.max()) + 1,
        answers=len(rows),
    )


def measure_values(
    values: np.ndarray,
    units: np.ndarray,
    *,
    clusters: np.ndarray,
    interval: bool,
    subsets: Iterable[np.ndarray] = (),
    seed: int = 0,
) -> list[Alpha | None]:
    """Alpha over all units, and then within each of `subsets`. None where it is undefined.

    Args:
        values: (values,) Numbers if `interval`, or else codes from 0.
        units: (values,) Indices into `clusters`.
        clusters: (units,) What the bootstrap resamples.
        subsets: Each is a (units,) mask.
    """
    size = np.bincount(units, minlength=len(clusters))
    paired = np.flatnonzero(size > 1)
    if not len(paired):
        return [None for _ in (None, *subsets)]
    # Both disagreements follow from sums: of x and x², or of each code's uses.
    if interval:
        shifted = values - values[size[units] > 1][0]  # So equal values differ by exactly 0.
        sums = sparse.csr_array(np.column_stack([np.bincount(units, shifted**n) for n in (1, 2)]))
    else:
        sums = sparse.csr_array((np.ones(len(units)), (units, values.astype(np.int64))))

    def apart(n: np.ndarray, sums: np.ndarray | sparse.csr_array) -> np.ndarray:
        """Σ_{i≠j} δ(i, j), for each row's n values."""
        if interval:
            return 2 * (n * (sums @ np.array([0, 1])) - (sums @ np.array([1, 0])) ** 2)
        return n**2 - (sums * sums).sum(axis=1)

    size, sums = size[paired].astype(float), sums[paired]
    within = sparse.csr_array(np.column_stack([size, apart(size, sums) / (size - 1)]))
    table = sparse.csr_array(sparse.hstack([within, sums]))
    cluster = np.unique(clusters[paired], return_inverse=True)[1]
    resample = _Bootstrap(cluster, np.random.default_rng(seed))

    def alpha(chosen: np.ndarray) -> Alpha | None:
        totals = resample(sparse.diags_array(chosen.astype(float)) @ table)
        n, observed = totals[:, 0], totals[:, 1]
        expected = apart(n, totals[:, 2:]) / np.maximum(n - 1, 1)
        if expected[0] <= 0:
            return None
        found = _alpha(observed, expected)
        return found if len(np.unique(cluster[chosen])) >= _FEWEST else Alpha(found[0], None, None)

    return [alpha(np.ones(len(paired), bool)), *(alpha(each[paired]) for each in subsets)]


class _Bootstrap:
    """Sums (answers, k) values: over all answers in row 0, and over a resample in each other."""

    def __init__(self, cluster: np.ndarray, random: np.random.Generator) -> None:
        bundle = (random.permutation(cluster.max() + 1) % _MOST_BUNDLES)[cluster]
        size = bundle.max() + 1
        self.member = sparse.csr_array((np.ones(len(bundle)), (bundle, np.arange(len(bundle)))))
        draws = random.multinomial(
            size, np.full(size, 1 / size), _RESAMPLES if size >= _FEWEST else 0
        )
        self.draws = np.vstack([np.ones(size), draws])

    def __call__(self, values: np.ndarray | sparse.sparray) -> np.ndarray:
        return np.asarray(self.draws @ (self.member @ values))


def _alpha(observed: np.ndarray, expected: np.ndarray) -> Alpha:
    defined = expected > 0  # A resample may hold no use of a rare tag.
    alphas = 1 - observed[defined] / expected[defined]
    if len(alphas) < _RESAMPLES / 2:
        return Alpha(float(alphas[0]), None, None)
    low, high = np.quantile(alphas[1:], [0.025, 0.975])
    return Alpha(float(alphas[0]), float(low), float(high))


def _by_tag(
    sets: sparse.csr_array, unit: np.ndarray, others: np.ndarray
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """(answers, tags) Each use, and the share of its unit's other answers that lack the tag."""
    row, column = sets.nonzero()
    _, cell, uses = np.unique(
        unit[row] * sets.shape[1] + column, return_inverse=True, return_counts=True
    )
    lacking = 1 - (uses[cell] - 1) / others[row]
    return sets, sparse.csr_array((lacking, (row, column)), shape=sets.shape)


def _disagreements(
    sets: sparse.csr_array,
    unit: np.ndarray,
    others: np.ndarray,
    distance: Distance,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """(answers,) twice: each answer's mean distance to its unit's others, and to all others."""
    empty = (sets.sum(axis=1) == 0).astype(np.int32)  # Two empty answers agree.
    sets = sparse.csr_array(sparse.hstack([sets, empty[:, None]]))
    n, length, masi = len(unit), sets.sum(axis=1), distance == "masi"
    observed, expected = 1 - summed_similarities(sets, unit, masi=masi) / others, np.empty(n)
    for block in _blocks(random.permutation(n)):
        sample = random.choice(n, min(n, max(200, _MOST_PAIRS // n)), replace=False)
        # Only pairs that share a tag have any similarity, so a sparse product finds them all.
        shared = (sets[block] @ sets[sample].T).tocoo()
        i, j = block[shared.row], sample[shared.col]
        score = similarity(shared.data, length[i], length[j], masi=masi) * (i != j)
        compared = len(sample) - np.isin(block, sample)
        expected[block] = 1 - np.bincount(shared.row, score, len(block)) / compared
    return observed, expected


def _blocks(rows: np.ndarray) -> Iterator[np.ndarray]:
    return (rows[start : start + _BLOCK] for start in range(0, len(rows), _BLOCK))

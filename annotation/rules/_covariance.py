"""Whether a listener's responses rise and fall with other people's, from clip to clip."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from annotation.rules._cells import cells
from annotation.rules._fit import SMALLEST_BLOCK, scrambled

_Array = NDArray[np.float64]

_BLOCK = 200
_POOLED = 1000
_TINY = 1e-9
_CROWDED = 100  # The weight of listeners at one place,
_MOST_FAINT = 500  # and the things that few of them said, above which those are summed once.


class Point(NamedTuple):
    """Where a response lies. `about` is its tag, if each clip is asked about other tags."""

    listener: Hashable
    clip: Hashable
    about: str = ""


class Covariance(NamedTuple):
    """Of `points` that had something to compare with, in `answers` answers.

    `z` is in standard deviations of what shuffling them would give. On `telling` points the others
    said something else than they mostly did, and on `against` something else than the listener.
    """

    answers: int = 0
    points: int = 0
    z: float = 0.0
    correlation: float = 0.0
    telling: int = 0
    against: int = 0

    @property
    def effect(self) -> float:
        return self.z / self.points**0.5 if self.points else 0.0


class Responses:
    """Everyone's responses to one question, as vectors: of 0 and 1, or else of `numbers`."""

    def __init__(self, vectors: Mapping[Point, Mapping[Hashable, float]], *, numbers: bool) -> None:
        self._numbers = numbers
        self._points = sorted(vectors, key=scrambled)
        columns: dict[Hashable, int] = {}
        places: dict[Hashable, int] = {}
        entries = [
            (value, row, columns.setdefault(name, len(columns)))
            for row, point in enumerate(self._points)
            for name, value in vectors[point].items()
        ]
        values, *at = np.array(entries).reshape(-1, 3).T
        if numbers and entries:
            values = values / (values.std() or 1)
        shape = len(vectors), max(len(columns), 1)
        self._own = sparse.csr_array((values, np.array(at, dtype=int)), shape=shape)
        self._places = np.array([places.setdefault(p[1:], len(places)) for p in self._points])

    def measure(
        self, weights: Mapping[Hashable, float], *, fewest: int
    ) -> tuple[dict[Hashable, Covariance], Covariance]:
        """Each listener against the others' weighted mean, and a sample of everyone together.

        It takes a weight of 1 to make a point telling, or to stand against it.
        """
        if not self._points:
            return {}, Covariance()
        weight = np.array([weights[point.listener] for point in self._points])
        totals = sparse.csr_array((weight, (self._places, np.arange(len(weight))))) @ self._own
        masses = np.bincount(self._places, weight)
        others, crowd = masses[self._places] - weight, _Totals(totals, masses)

        def measure(rows: list[int]) -> Covariance:
            answers = len({self._points[row].clip for row in rows})
            if answers < max(fewest, SMALLEST_BLOCK):
                return Covariance(answers, len(rows))
            rows.sort(key=lambda row: self._points[row].about)
            sums = np.zeros(6)
            for block in np.array_split(np.array(rows), -(-len(rows) // _BLOCK)):
                places, mass = self._places[block], others[block, None]
                used = np.union1d(self._own[block].indices, crowd.strong[places].indices)
                own, said = cells(self._own, block, used), cells(totals, places, used)
                theirs = (said - weight[block, None] * own) / mass
                usual = theirs.mean(axis=0) if self._numbers else theirs.mean(axis=0) > 0.5
                strata = _strata([self._points[row].about for row in block])
                sums += [
                    *_moments(_centred(own, strata), _centred(theirs, strata)),
                    *(_departures(theirs - each, mass) for each in (usual, own)),
                ]
                sums[3] += crowd.spread_beyond(places, said, mass, strata)
            product, variance, spread, their_spread, telling, against = sums.tolist()
            if min(variance, spread, their_spread) < _TINY:
                return Covariance(answers, len(rows), 0, 0, int(telling), int(against))
            z, correlation = product / variance**0.5, product / (spread * their_spread) ** 0.5
            return Covariance(answers, len(rows), z, correlation, int(telling), int(against))

        by_listener: dict[Hashable, list[int]] = defaultdict(list)
        by_place: dict[int, int] = {}
        for row in np.flatnonzero(others > _TINY).tolist():
            by_listener[self._points[row].listener].append(row)
            by_place.setdefault(self._places[row], row)
        pooled = measure(list(by_place.values())[:_POOLED])
        return {listener: measure(rows) for listener, rows in by_listener.items()}, pooled


class _Totals:
    """What everyone said at each place, less the long tail of a crowded one.

    Where listeners name their own tags, a gold clip gathers thousands that few gave. For a listener
    who did not, those can neither match nor contradict, and only add to the others' spread.
    """

    def __init__(self, totals: sparse.csr_array, masses: np.ndarray) -> None:
        place = np.repeat(np.arange(len(masses)), np.diff(totals.indptr))
        faint = (masses[place] > _CROWDED) & (abs(totals.data) < masses[place] / 4)
        self._cut = np.bincount(place[faint], minlength=len(masses)) > _MOST_FAINT
        self.strong = totals.copy()
        self.strong.data[faint & self._cut[place]] = 0
        self.strong.eliminate_zeros()
        self._products = (totals[self._cut] @ totals[self._cut].T).toarray()
        self._number = np.cumsum(self._cut) - 1

    def spread_beyond(
        self, places: np.ndarray, said: _Array, mass: _Array, strata: np.ndarray
    ) -> float:
        """The others' centred sum of squares, in the columns that `said` lacks."""
        cut = self._cut[places]
        if not cut.any():
            return 0.0
        numbers = self._number[places[cut]]
        products = self._products[np.ix_(numbers, numbers)] - said[cut] @ said[cut].T
        together = strata[cut, None] == strata
        centring = np.eye(len(numbers)) - together[:, cut] / together.sum(axis=1)
        return float((products / (mass[cut] * mass[cut].T) * centring).sum())


def _strata(about: Sequence[str]) -> np.ndarray:
    counts = Counter(about)
    return np.array([tag if counts[tag] >= SMALLEST_BLOCK else "" for tag in about])


def _centred(vectors: _Array, strata: np.ndarray) -> _Array:
    """Less the mean for their tag: knowing which tags are usually true takes no listening."""
    centred = vectors.copy()
    for stratum in np.unique(strata):
        centred[strata == stratum] -= vectors[strata == stratum].mean(axis=0)
    return centred


def _moments(own: _Array, theirs: _Array) -> tuple[float, float, float, float]:
    """Their product, its variance over all shuffles of the rows, and each one's sum of squares."""
    variance = ((own @ theirs.T) ** 2).sum() / (len(own) - 1)
    return (own * theirs).sum(), variance, (own**2).sum(), (theirs**2).sum()


def _departures(gaps: _Array, mass: _Array) -> int:
    far = (abs(gaps) > 0.5 + _TINY) & (abs(gaps) * mass > 1 - _TINY)
    return int(far.any(axis=1).sum())

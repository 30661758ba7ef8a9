from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import sparse

from annotation.questions import _overlaps, agreement
from annotation.questions.agreement import measure_agreement
from tests.dashboard.releases.readers import reader


def crowd(units, *, noise, seed, tags=6, listeners=3):
    random = np.random.default_rng(seed)
    truth = np.repeat(random.random((units, tags)) < 0.4, listeners, axis=0)
    given = np.where(random.random(truth.shape) < noise, random.random(truth.shape) < 0.4, truth)
    return sparse.csr_array(given), np.repeat(np.arange(units), listeners)


answers = st.lists(
    st.tuples(st.integers(0, 4), st.frozensets(st.integers(0, 3), min_size=1)),
    min_size=4,
    max_size=14,
)


@settings(max_examples=60)
@given(answers, st.sampled_from(["masi", "jaccard"]))
def test_alpha_equals_nltks(answers, distance):
    metrics = reader("nltk.metrics")
    matrix = sparse.csr_array([[tag in tags for tag in range(4)] for _, tags in answers])
    found = measure_agreement(matrix, np.array([unit for unit, _ in answers]), distance=distance)
    assume(found)

    def theirs(value, distance):
        data = [(n, unit, value(tags)) for n, (unit, tags) in enumerate(answers)]
        return metrics.AnnotationTask(data, distance).alpha()

    expected = theirs(frozenset, getattr(metrics, f"{distance}_distance"))
    assert found.overall.alpha == pytest.approx(expected)
    for tag, alpha in found.by_tag.items():
        expected = theirs(lambda tags, tag=tag: tag in tags, metrics.binary_distance)
        assert alpha.alpha == pytest.approx(expected)


def pairwise_alpha(answers, distance):
    def apart(one, other):
        if one == other:
            return 0
        weight = 1 if distance == "jaccard" else 2 / 3 if one < other or other < one else 1 / 3
        return 1 - weight * len(one & other) / len(one | other)

    def total(sets):
        return sum(apart(one, other) for one in sets for other in sets) / (len(sets) - 1)

    units = [[tags for at, tags in answers if at == unit] for unit in dict(answers)]
    units = [sets for sets in units if len(sets) > 1]
    chance = total([tags for sets in units for tags in sets]) if units else 0
    return pytest.approx(1 - sum(map(total, units)) / chance, abs=1e-9) if chance else None


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.frozensets(st.integers(0, 8))), min_size=2, max_size=40
    ),
    st.sampled_from(["masi", "jaccard"]),
    st.sampled_from([0.01, 1, 4, 1000]),  # From comparing every pair to counting every subset.
    st.sampled_from([20, 1000]),
)
def test_alpha_equals_its_definition_over_every_pair(answers, distance, subsets, at_once):
    matrix = sparse.csr_array([[tag in tags for tag in range(9)] for _, tags in answers])
    units = np.array([unit for unit, _ in answers])
    with patch.multiple(_overlaps, _SUBSETS_PER_PAIR=subsets, _AT_ONCE=at_once):
        found = measure_agreement(matrix, units, distance=distance, max_tags=0)
    assert (found and found.overall.alpha) == pairwise_alpha(answers, distance)


def test_long_answers_that_nearly_match_are_not_taken_apart_into_subsets():
    answers = [(0, frozenset(range(n, 60 + n))) for n in range(4)] + [(0, frozenset([9]))]
    answers += [(1, frozenset([70])), (1, frozenset([70, 9]))]
    matrix = sparse.csr_array([[tag in tags for tag in range(71)] for _, tags in answers])
    found = measure_agreement(matrix, np.array([unit for unit, _ in answers]))
    assert found.overall.alpha == pairwise_alpha(answers, "masi")


def test_empty_answers_agree_with_each_other_alone():
    tags = sparse.csr_array([[0], [0], [1], [1]])
    assert measure_agreement(tags, np.array([0, 0, 1, 1])).overall == (1, None, None)
    assert measure_agreement(tags, np.array([0, 1, 0, 1])).overall.alpha == pytest.approx(-0.5)


def test_alpha_is_undefined_without_pairs_or_without_variety():
    assert measure_agreement(sparse.csr_array(np.eye(3)), np.arange(3)) is None
    assert measure_agreement(sparse.csr_array(np.ones((4, 2))), np.array([0, 0, 1, 1])) is None


def test_intervals_cover_the_truth_about_as_often_as_they_say():
    truth = measure_agreement(*crowd(3_000, noise=0.3, seed=99)).overall.alpha
    found = [measure_agreement(*crowd(60, noise=0.3, seed=seed), max_tags=1) for seed in range(40)]
    assert sum(each.overall.low < truth < each.overall.high for each in found) >= 34
    # Two answers carry one tag's truth with probability 0.7², which is then its alpha.
    assert sum(a.low < 0.49 < a.high for each in found for a in each.by_tag.values()) >= 34
    widths = [each.overall.high - each.overall.low for each in found]
    spread = np.std([each.overall.alpha for each in found])
    assert np.mean(widths) == pytest.approx(2 * 1.96 * spread, rel=0.3)


def test_copies_within_a_cluster_do_not_narrow_the_interval():
    tags, units = crowd(40, noise=0.3, seed=0)
    copies, apart = sparse.vstack([tags] * 9), np.concatenate([units + 40 * n for n in range(9)])
    _, low, high = measure_agreement(copies, apart, clusters=apart % 40).overall
    _, naive_low, naive_high = measure_agreement(copies, apart).overall
    assert (high - low) / (naive_high - naive_low) == pytest.approx(3, rel=0.2)


def test_sampling_the_chance_pairs_barely_moves_alpha(monkeypatch):
    data = crowd(500, noise=0.3, seed=1)
    exact = measure_agreement(*data).overall.alpha
    monkeypatch.setattr(agreement, "_MOST_PAIRS", 1)
    sampled = measure_agreement(*data).overall.alpha
    assert sampled != exact
    assert sampled == pytest.approx(exact, abs=0.005)

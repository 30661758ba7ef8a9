"""The shortcuts that keep a gold clip cheap, against the sums that they stand for."""

from collections import Counter
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.rules import _covariance
from annotation.rules._covariance import Point, Responses
from annotation.rules._fit import _against_chance, measure_fits

seeds = st.integers(0, 2**32 - 1)


def crowd(seed, *, listeners, clips=6):
    """Everyone answers the first half of the clips, and the first two listeners answer all."""
    random = np.random.default_rng(seed)
    return {
        (who, clip): {f"w{(clip + word) % 40}": 1.0 for word in random.zipf(1.5, 3)}
        for who in range(listeners)
        for clip in range(clips if who < 2 else clips // 2)
    }


@settings(max_examples=25)
@given(seeds, st.integers(2, 12))
def test_a_fit_is_that_of_the_cosines_with_all_that_the_others_said(seed, listeners):
    answers, gold = crowd(seed, listeners=listeners), {0: {"w1": 3.0, "other": 3.0}}
    words = sorted({word for terms in [*answers.values(), gold[0]] for word in terms})

    def vector(terms):
        return np.array([terms.get(word, 0) for word in words])

    totals = [Counter(gold.get(clip)) for clip in range(6)]
    for (_, clip), terms in answers.items():
        totals[clip].update(terms)
    rarity = np.log1p(6 / sum(vector(total) > 0 for total in totals))
    mine = np.array([vector(answers[0, clip]) for clip in range(6)])
    sides = [side * rarity for side in (mine, np.array(list(map(vector, totals))) - mine)]
    left, right = (side / np.linalg.norm(side, axis=1, keepdims=True) for side in sides)
    excess, variance = _against_chance(np.sqrt(left @ right.T))
    fit = measure_fits(answers, gold, fewest=4)[0][0]
    assert fit.z == pytest.approx(excess / variance**0.5, abs=1e-9)


@settings(max_examples=25)
@given(seeds, st.integers(14, 30), st.sampled_from([[""], ["", "", "dog"]]))
def test_summing_a_crowded_clips_rare_tags_once_changes_no_covariance(seed, listeners, about):
    said = crowd(seed, listeners=listeners, clips=14)
    vectors = {Point(*key, about[key[1] % len(about)]): terms for key, terms in said.items()}
    weights = {who: [3.0, 0.5, 1.0, 1.0, 1.0, 0.0][who % 6] for who in range(listeners)}

    def measured():
        found, pooled = Responses(vectors, numbers=False).measure(weights, fewest=4)
        return np.array([*found.values(), pooled])

    plain = measured()
    with patch.multiple(_covariance, _CROWDED=6, _MOST_FAINT=0):
        assert measured() == pytest.approx(plain, abs=1e-9)

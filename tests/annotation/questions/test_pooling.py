"""Alpha against the krippendorff package's, and the consensus of spans against a count by hand."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.questions import Row, Scene, read_questions
from annotation.questions.pooling import Given, consensus, count_marks, measure
from tests.dashboard.releases.readers import reader
from tests.factories import EVERY_KIND

QUESTIONS = {question.key: question for question in read_questions(EVERY_KIND)}
SCENE = Scene(offset=20, duration=4)


def answers_to(question, cells, scene=SCENE):
    """From a cell for each (listener, clip)."""
    return [
        Given(n, f"u{user}", "", f"c{clip}", question, scene, rows)
        for n, ((user, clip), cell) in enumerate(cells.items())
        if (rows := question.read_cell(cell, scene))
    ]


def theirs(values, level):
    """From a number for each (listener, unit). None where the package finds alpha undefined."""
    users, units = (sorted({key[at] for key in values}) for at in (0, 1))
    table = np.array(
        [[values.get((user, unit), np.nan) for unit in units] for user in users], float
    )
    try:
        with np.errstate(invalid="ignore"):
            alpha = reader("krippendorff").alpha(table, level_of_measurement=level)
    except ValueError:
        return None
    return None if np.isnan(alpha) else pytest.approx(alpha, abs=1e-6)


def alpha_of(figure):
    return figure["agreement"] and figure["agreement"]["alpha"]


def crowds(values):
    return st.dictionaries(st.tuples(st.integers(0, 3), st.integers(0, 6)), values, min_size=1)


@settings(max_examples=50)
@given(crowds(st.sampled_from([-2, -1, 0, 0.1, 2])))
def test_a_scales_alpha_is_the_interval_one(numbers):
    question = QUESTIONS["valence"]
    answers = answers_to(question, {key: str(number) for key, number in numbers.items()})
    assert alpha_of(measure(question, answers)) == theirs(numbers, "interval")


@settings(max_examples=50)
@given(crowds(st.integers(0, 2)))
def test_a_choices_alpha_is_the_nominal_one(picks):
    (question,) = read_questions([{"key": "q", "kind": "choice", "options": [0, 1, 2]}])
    answers = answers_to(question, {key: str(pick) for key, pick in picks.items()})
    assert alpha_of(measure(question, answers)) == theirs(picks, "nominal")


@settings(max_examples=40)
@given(crowds(st.tuples(*[st.sampled_from(["yes", "no", "unsure", "-1"])] * 2)))
def test_a_checks_alpha_is_by_tag_and_leaves_out_unsure_and_not_asked(said):
    question = QUESTIONS["is"]
    cells = {key: "live={}; loud={}".format(*pair) for key, pair in said.items()}
    values = {
        (user, (clip, tag)): word == "yes"
        for (user, clip), pair in said.items()
        for tag, word in zip(question.vocabulary, pair, strict=True)
        if word in ("yes", "no")
    }
    figure = measure(question, answers_to(question, cells))
    assert alpha_of(figure) == theirs(values, "nominal")
    for bar in figure["bars"]:
        own = {key: value for key, value in values.items() if key[1][1] == bar["label"]}
        assert alpha_of(bar) == theirs(own, "nominal")


spans = st.lists(
    st.tuples(st.sampled_from(["dog", "car"]), st.integers(0, 6), st.integers(1, 2)), max_size=3
).map(lambda found: [(tag, 20 + at / 2, 20 + (at + length) / 2) for tag, at, length in found])


def cell_of(marks):
    return "; ".join(f"{tag} {start}-{end}" for tag, start, end in marks) or "none"


@settings(max_examples=40)
@given(crowds(spans))
def test_the_alpha_of_spans_is_by_second(marked):
    question = QUESTIONS["events"]
    values = {
        (user, (clip, tag, second)): any(
            t == tag and a < second + 1 and b > second for t, a, b in m
        )
        for (user, clip), m in marked.items()
        for tag in question.vocabulary
        for second in range(20, 24)
    }
    answers = answers_to(question, {key: cell_of(marks) for key, marks in marked.items()})
    assert alpha_of(measure(question, answers)) == theirs(values, "nominal")


def test_a_listener_does_not_agree_with_themselves_and_pooled_answers_do_not_count():
    question = QUESTIONS["valence"]
    first, second = answers_to(question, {(0, 0): "1", (0, 1): "2"})
    pooled = [each._replace(listener=None) for each in (first, first, second, second)]
    figure = measure(question, [first, first, second, second, *pooled])
    assert (figure["answers"], figure["agreement"]) == (8, None)


def test_intervals_cover_a_scales_true_alpha_about_as_often_as_they_say():
    (question,) = read_questions([{"key": "q", "kind": "scale", "min": -20, "max": 20}])
    covered = 0
    for seed in range(40):  # Clips and listeners vary alike, so alpha is 0.5.
        random = np.random.default_rng(seed)
        numbers = random.normal(size=(3, 80)) + random.normal(size=80)
        cells = {key: str(number) for key, number in np.ndenumerate(numbers)}
        found = measure(question, answers_to(question, cells))["agreement"]
        covered += found["low"] < 0.5 < found["high"]
        assert found["high"] - found["low"] < 0.35
    assert covered >= 34


@given(st.lists(spans, min_size=1, max_size=4))
def test_the_consensus_is_where_more_than_half_marked_a_tag(marked):
    answers = answers_to(QUESTIONS["events"], {(n, 0): cell_of(m) for n, m in enumerate(marked)})
    found = {tag: consensus(stretches) for tag, stretches in count_marks(answers).items()}
    for tag, agreed in found.items():
        assert all(one[1] < following[0] for one, following in pairwise(agreed))
        for time in np.arange(20.25, 24, 0.5):
            votes = sum(any(t == tag and a < time < b for t, a, b in marks) for marks in marked)
            assert any(a < 1000 * time < b for a, b in agreed) == (votes > len(marked) / 2)
    assert set(found) == {tag for marks in marked for tag, _, _ in marks}


def test_only_those_who_heard_a_stretch_and_were_offered_its_tag_count_against_it():
    question = QUESTIONS["events"]
    (marker,) = answers_to(question, {(0, 0): "dog 21-23"})
    (later,) = answers_to(question, {(1, 1): "none"}, Scene(22, 4))
    not_offered = marker._replace(listener="u2", rows=[Row("events", "car", "no")])
    assert count_marks([marker, later, not_offered]) == {
        "dog": [(21_000, 22_000, 1, 1), (22_000, 23_000, 1, 2)]
    }


@given(st.lists(st.tuples(st.integers(0, 3), st.booleans(), st.integers(19, 22), spans)))
def test_each_stretch_counts_its_listeners_once_whatever_they_were_asked(said):
    (free,) = read_questions([{"key": "events", "kind": "spans"}])
    answers = [
        answers_to(
            free if chose else QUESTIONS["events"], {(user, at): cell_of(marks)}, Scene(at, 2)
        )[0]
        for user, chose, at, marks in said
    ]
    found = count_marks(answers)
    for tag in ("dog", "car"):
        for time in np.arange(19.25, 25, 0.5):
            marked = {
                user
                for user, *_, marks in said
                if any(t == tag and a < time < b for t, a, b in marks)
            }
            could = marked | {user for user, _, at, _ in said if at < time < at + 2}
            counts = [s[2:] for s in found.get(tag, ()) if s.start < 1000 * time < s.end]
            assert counts == [(len(marked), len(could))] * bool(marked)

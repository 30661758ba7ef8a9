from collections import Counter
from unittest.mock import Mock, patch

from hypothesis import given
from hypothesis import strategies as st

from modeling.data.asked import TaskCells
from modeling.tracks import descriptions
from modeling.tracks.descriptions import count_asked

tags = st.sets(st.integers(1, 4))
pooled = st.dictionaries(st.integers(1, 4), st.integers(1, 9))


@given(st.lists(st.tuples(tags, tags, st.booleans())), pooled)
def test_a_tag_was_asked_of_whoever_was_shown_it_gave_it_or_could_have_typed_it(said, pooled):
    cells, answers = TaskCells(), [(None, Counter(pooled))] * bool(pooled)
    for answer, (gave, shown, typed) in enumerate(said, 1):
        answers += [(answer, Counter(gave))] * bool(gave)
        cells.shown |= {answer: shown} if shown else {}
        cells.typed |= {answer: {"words"}} if typed else {}
    listed_only, expected = cells.shown.keys() - cells.typed.keys(), {}
    for tag in {tag for _, counts in answers for tag in counts}:
        shown = {answer for answer, tags in cells.shown.items() if tag in tags}
        vouched = any(answer in shown and counts[tag] for answer, counts in answers)
        expected[tag] = len(shown) + sum(
            max(counts.values())
            for answer, counts in answers
            if answer not in shown and (counts[tag] or not (vouched or answer in listed_only))
        )
    readers = {"read_task_cells": lambda *_: cells, "_counts_by_answer": lambda _: answers}
    with patch.multiple(descriptions, _answers=Mock(), **readers):
        assert count_asked(Mock()) == expected

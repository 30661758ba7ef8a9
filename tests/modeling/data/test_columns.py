import numpy as np
from django.db.models import Count
from hypothesis import given
from hypothesis import strategies as st

from annotation.collections import create_collection
from annotation.models import Clip
from modeling.data.arrays import load_arrays
from modeling.data.columns import find_rows, read_ids
from tests.annotation.importing.helpers import load


@given(st.lists(st.integers(-1, 9)).map(sorted), st.lists(st.integers(-3, 12), max_size=30))
def test_each_is_found_where_it_first_stands(ascending, wanted):
    rows = find_rows(np.array(ascending, np.int64), np.array(wanted, np.int64))
    assert rows.tolist() == [ascending.index(n) if n in ascending else -1 for n in wanted]


def test_ids_come_sorted_and_whole_from_any_query(collection):
    load(collection, "user,clip,track,tag\nann,a,,x\nann,b,t,x\nbob,b,t,x")
    Clip.objects.create(pk=2**53 + 1, collection=collection, key="c")
    a, b, c = collection.clips.order_by("pk")
    clips = collection.clips.order_by("-key").annotate(n=Count("answers"))
    assert np.array(read_ids(clips, ["pk", "n", "track"])).tolist() == [
        [a.pk, b.pk, c.pk],
        [1, 2, 0],
        [-1, b.track_id, -1],
    ]
    for nothing in clips.none(), clips.filter(key="%s"):
        assert np.shape(read_ids(nothing, ["pk", "track"])) == (2, 0)


def test_a_collection_gets_its_own_triples_whether_it_has_most_of_the_answers_or_few(collection):
    other = create_collection("Other")
    load(collection, "user,clip,tag\n" + "".join(f"u{n},a,x\n" for n in range(5)))
    load(other, "clip,tag,count\na,y,3")
    assert load_arrays(collection).answers.tags.toarray().tolist() == [[1]] * 5
    assert load_arrays(other).answers.tags.toarray().tolist() == [[3]]

import pytest

from annotation.importing import Source
from annotation.importing.experts import read_truth
from modeling.data.arrays import load_arrays
from tests.annotation.importing.helpers import load


@pytest.mark.parametrize(
    ("start", "end", "reached"),
    [
        (1, 4.35, "a"),
        (4.35, 5, "b"),
        (4.349, 4.351, "ab"),
        (4.35, 4.35, "b"),
        (7, 8, "b"),
        (90, 91, "c"),
    ],
)
def test_a_listeners_span_and_an_experts_reach_the_same_clips(
    collection, tmp_path, start, end, reached
):
    load(collection, clips="clip,track,offset,duration\na,t,0,4.35\nb,t,4.35,3.65\nc,t,8,")
    path = tmp_path / "spans.csv"
    path.write_text(f"user,track,question,tag,value,start,end\nann,t,q,dog,yes,{start},{end}")
    keys = dict(collection.clips.values_list("pk", "key"))
    verdicts = read_truth(collection, Source(path)).verdicts
    assert "".join(keys[pk] for pk in sorted(verdicts) if verdicts[pk]["dog"]) == reached
    load(collection, path.read_text())
    arrays = load_arrays(collection)
    clips = arrays.clip_ids[arrays.answers.clip[arrays.answers.tags.nonzero()[0]]]
    assert "".join(keys[pk] for pk in sorted(clips)) == reached

"""A release is read at one moment, and written a shard at a time."""

import io
import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pyarrow
import pyarrow.parquet
import pytest
from django.db import connection
from hypothesis import given
from hypothesis import strategies as st

from annotation.models import Artist, Clip, Spelling, Tag, Track
from annotation.screening import exclude_listener, override_verdict
from annotation.tables import csv_bytes, write_csv
from annotation.vocabulary import hide_tags, merge_tags, split_tag
from annotation.withdrawal import withdraw_listener
from dashboard.models import Release
from dashboard.releases import _snapshot, jobs, shards
from dashboard.releases.formats._csv import csv_lines
from tests.annotation.importing.helpers import load
from tests.dashboard.releases.readers import QUICK, facts, table
from tests.factories import make_answer, make_clips, make_responses

WORDS = ["rock", "Guitars", "guitar", "jazz", "=1+1", 'a "b"', "爵士", "secret", "slow", "calm"]


@pytest.fixture
def mixed(collection):
    """Answers of every sort, which arrive in no order of their clips."""
    clips = make_clips(collection, tracks=7, clips=2)
    for n, track in enumerate(Track.objects.order_by("key")):
        track.artist, _ = Artist.objects.get_or_create(collection=collection, name=f"Band {n // 2}")
        track.save()
    for n in range(30):
        clip, user = clips[5 * n % 12], f"u{n % 7}"
        make_answer(clip, user, ", ".join(WORDS[(n + step) % 10] for step in (0, 1, n % 4)))
        if n % 2:
            start = clip.offset + n / 10
            cells = {"words": WORDS[n % 3], "heard": "piano", "mood": ["joy", "sadness"][n % 3 > 0]}
            cells |= {"is": "live=no; loud=unsure", "valence": str(n % 5 - 2)}
            make_responses(
                clip, user, **cells, caption=f"- says {n}, too", events=f"dog {start}-{start + 2}"
            )
    rows = ["ann,,t0,live,1", "bo,,t0,rock,1", "ann,,t6,rock,1", "bo,,t6,jazz,1"]
    rows += [",t1,,rock,4", ",t1,,rocks,2", ",,t2,calm,3", "cy,-nowhere,t3,rock,1"]
    load(collection, "\n".join(["user,clip,track,tag,count", *rows]))
    Clip.objects.filter(track__key="t6").delete()
    override_verdict(make_responses(clips[3], "spammer", valence="0"), False, by=None)
    exclude_listener(make_answer(clips[0], "u5", "junk").listener, by=None)
    withdraw_listener(make_answer(clips[1], "u6", "polka").listener)
    hide_tags([Tag.objects.get(label="secret")], by=None)
    merge_tags(Tag.objects.get(label="slow"), [Tag.objects.get(label="calm")], by=None)
    rocks = Spelling.objects.get(text="rocks")
    split_tag(rocks.tag, [rocks], by=None)
    return collection


def read(folder):
    """Each file, but for checksums and for how Parquet's rows are grouped."""
    return {
        path.relative_to(folder): pyarrow.parquet.read_table(path).to_pylist()
        if path.suffix == ".parquet"
        else re.sub(rb"[0-9a-f]{64}", b"", path.read_bytes())
        for path in folder.rglob("*")
        if path.is_file()
    }


@pytest.mark.parametrize("options", [(), ("--audio", "--real-ids")])
def test_a_release_is_the_same_however_finely_it_is_cut(mixed, release, monkeypatch, options):
    whole = release(*QUICK, *options)
    Release.objects.all().delete()
    monkeypatch.setattr(shards, "SHARD_SIZE", 1)
    monkeypatch.setattr(_snapshot, "_PAGE", 4)
    cut = release(*QUICK, *options)
    assert pyarrow.parquet.read_metadata(cut / "parquet/clips.parquet").num_row_groups >= 6
    assert read(cut) == read(whole)
    for path in whole.glob("jams/*"):  # They are joined from pieces.
        assert json.dumps(json.loads(path.read_text())) == path.read_text()


def test_a_collection_with_whole_tracks_and_no_clip_is_released(collection, release):
    make_clips(collection, tracks=2, clips=2)
    load(collection, "user,clip,track,tag\nann,,t0,rock\nbo,,t0,jazz\nbo,,t1,rock")
    Clip.objects.all().delete()
    folder = release(*QUICK)
    assert sorted(table(folder, "triples").track) == ["t0", "t0", "t1"]
    assert (facts(folder)["rows"]["counts"], len(list(folder.glob("jams/*")))) == (0, 2)


def test_answers_whose_tags_are_all_hidden_are_released_without_them(collection, release):
    load(collection, "user,clip,tag\nann,a,rock\nbo,a,rock")
    hide_tags(list(Tag.objects.all()), by=None)
    assert list(table(release(*QUICK), "answers").tags) == ["[]", "[]"]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("frozen", [True, False], ids=["snapshot", "control"])
def test_what_happens_while_the_answers_are_read_stays_out(
    collection, release, monkeypatch, frozen
):
    clips = make_clips(collection, tracks=4)
    ann = [make_answer(clip, "ann", "rock") for clip in clips].pop().listener
    make_answer(clips[0], "bo", "jazz")
    pages = _snapshot._Reader.pages

    def meanwhile():
        make_answer(clips[0], "ann", "rock, polka")
        exclude_listener(ann, by=None)
        connection.close()

    def interrupted(self):
        for number, page in enumerate(pages(self)):
            yield page
            if number == 1:
                with ThreadPoolExecutor(1) as pool:
                    pool.submit(meanwhile).result()

    monkeypatch.setattr(_snapshot, "_PAGE", 1)
    monkeypatch.setattr(_snapshot._Reader, "pages", interrupted)
    if not frozen:
        monkeypatch.setattr(jobs, "snapshot", nullcontext)
    counts = facts(release(*QUICK))["counts"]
    assert (counts["accepted"], counts["rejected"]) == ((5, 0) if frozen else (3, 3))
    assert collection.answers.filter(accepted=False).count() == 5


_TEXT = (
    st.none() | st.text("a1 \t\r\n,\"'=-+@[{＝\u00a0\u2003é./", max_size=5) | st.text(max_size=3)
)


@given(
    st.lists(
        st.tuples(_TEXT, _TEXT, st.none() | st.floats(), st.integers(-9, 2**40), st.booleans()),
        min_size=1,
    )
)
def test_a_table_written_by_columns_has_the_bytes_of_one_written_by_rows(rows):
    types = {"clip": "string", "tag": "string", "offset": "double", "n": "int64", "yes": "bool"}
    batch = pyarrow.record_batch(list(zip(*rows, strict=True)), pyarrow.schema(types))
    write_csv(plain := io.StringIO(newline=""), list(types), rows)
    assert csv_bytes(list(types), ()) + csv_lines(batch, ids=["clip"]) == plain.getvalue().encode()

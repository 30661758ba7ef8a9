import gzip

import pytest
from django.db import transaction
from hypothesis import example, given, settings
from hypothesis import strategies as st

from annotation.collections import create_collection
from annotation.exporting import triple_rows
from annotation.models import Answer, Spelling, Tag
from annotation.screening import override_verdict
from annotation.tables import csv_bytes
from annotation.tables._grid import tidy
from annotation.vocabulary import merge_tags, rename_tag
from tests.annotation.importing.helpers import exported, exported_text, load
from tests.factories import make_answer, make_clips


def test_only_accepted_and_shown_tags_leave_and_each_once_an_answer(collection):
    (clip,) = make_clips(collection)
    make_answer(clip, "ann", "guitar, guitars, secret, =1+1")
    override_verdict(make_answer(clip, "bob", "junk"), False, by=None)
    Tag.objects.filter(label="secret").update(hidden=True)
    assert exported_text(collection).splitlines() == [
        "user,clip,track,offset,duration,tag,typed,count",
        "ann,t0-0,t0,45.0,10.0,guitar,guitar,1",
        "ann,t0-0,t0,45.0,10.0,'=1+1,'=1+1,1",
    ]


def test_the_command_gives_steady_pseudonyms_unless_asked_for_real_ids(
    collection, command, tmp_path
):
    load(collection, "user,clip,tag\nWORKER1,a,x\nWORKER2,a,x\nWORKER1,b,x")
    command("export", "-c", "Songs", "--format", "triples", "--out", tmp_path / "a.csv.gz")
    text = gzip.decompress((tmp_path / "a.csv.gz").read_bytes()).decode()
    assert "WORKER" not in text
    assert text == exported_text(collection, real_ids=False)
    assert len(set(exported(collection, "user", real_ids=False))) == 2
    command("export", "-c", "Songs", "--real-ids", "--out", tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_text().count("WORKER1") == 2


@pytest.mark.parametrize("worker", ["A3X9QZ71KD2F0", "AXKQZWTDMFRVB", "7c9e-07fc1f90ae7d"])
def test_a_marketplace_id_that_was_pasted_as_a_tag_does_not_leave(collection, worker):
    load(collection, f"user,clip,tag\n{worker},a,id_{worker.lower()}\nelectronica,a,electronica")
    assert exported(collection, "tag", real_ids=False) == [("electronica",)]
    assert len(exported(collection, "tag")) == 2


@pytest.mark.parametrize(
    ("held", "typed", "leaves_if_another_types_it"),
    [
        ("ann.lee@example.org", "pay ANN.LEE@example.org.", False),
        ("ann.lee@example.org", "ａｎｎ.lee＠example.org", False),
        ("ann.lee@example.org", "ann lee", True),
        ("+44 (0)7700 900-123", "07700900123", False),
        ("participant-7f3a", "I am participant-7f3a", False),
        ("NO9386011117947", "NO93 8601 1117 947", True),
        ("Zoë Müller", "thanks zoë müller", True),
        ("paypal.me/zed", "Zed", True),
        ("李小龍", "李小龍", True),
    ],
)
def test_a_name_leaves_only_as_a_tag_that_others_use_and_an_address_never(
    collection, held, typed, leaves_if_another_types_it
):
    (clip,) = make_clips(collection)
    make_answer(clip, held, f"{typed}, amazed, 1980-1990")
    assert exported(collection, "typed", real_ids=False) == [("1980-1990",), ("amazed",)]
    make_answer(clip, "other", typed)
    assert ((typed,) in exported(collection, "typed", real_ids=False)) == leaves_if_another_types_it


def test_an_address_leaves_neither_as_a_label_nor_merged_into_another_tag(collection):
    make_answer(make_clips(collection)[0], "Ann Lee <a@example.org>", "rock, pop, Ann Lee")
    make_answer(collection.clips.get(), "bob", "rock")
    rock, pop, name = (Tag.objects.get(label=label) for label in ("rock", "pop", "Ann Lee"))
    merge_tags(rock, [name], by=None)
    rename_tag(pop, "a@example.org", by=None)
    assert exported(collection, "tag", "typed", real_ids=False) == [("rock", "rock")] * 2


def test_simulated_data_is_marked_and_stays_so_when_imported(db):
    demo, copy = create_collection("Demo", simulated=True), create_collection("Copy")
    load(demo, "clip,tag\na,x")
    assert exported(demo, "simulated") == [("true",)]
    load(copy, exported_text(demo))
    copy.refresh_from_db()
    assert copy.simulated


awkward = ["007", "NA", "null", "=1+1", "'-x", "tag", "Rock", "rock", "rocks", 'a,"b', "1,5", "?"]
texts = (st.sampled_from(awkward) | st.text(max_size=5).map(tidy)).filter(bool)
places = st.one_of(
    st.tuples(texts.map("c{}".format), st.just(""), st.none()),
    st.tuples(st.just(""), texts, st.sampled_from([None, 0, 1.234, 83.5, 1 / 3])),
)
rows = st.tuples(st.just("") | texts, places, texts, st.integers(1, 2_000))


@pytest.mark.django_db
@settings(max_examples=40)
@given(st.lists(rows, min_size=1, max_size=8), st.booleans(), st.booleans())
def test_export_then_import_is_lossless(table, verbatim, tidied):
    header = ["user", "clip", "track", "offset", "tag", "count"]
    text = csv_bytes(header, [(user, *place, tag, n) for user, place, tag, n in table]).decode()
    with transaction.atomic():
        first, second = create_collection("First"), create_collection("Second")
        # In a few bytes, a control character can make UTF-8 look like Windows-1252.
        load(first, text, verbatim=verbatim, encoding="utf-8")
        assert set(Spelling.objects.values_list("text", flat=True)) == {row[2] for row in table}
        if tidied:
            kept, last = Tag.objects.first(), Tag.objects.last()
            last.spellings.update(tag=kept)
            Tag.objects.filter(pk=kept.pk).update(label="a new name", renamed=True)
        load(second, exported_text(first), encoding="utf-8")
        assert exported(second) == exported(first)
        assert Answer.objects.filter(collection=second).count() == first.answers.count()
        transaction.set_rollback(True)


@pytest.mark.django_db
@settings(max_examples=25)
@given(st.lists(rows, min_size=1, max_size=8), st.booleans())
@example([("-a_b", ("-0Gj8", "", None), "-0Gj8", 1), ("=u", ("", "-(", 1 / 3), 'a\n"b', 2)], True)
def test_the_file_is_its_rows_as_any_other_table_is_written(table, simulated):
    header = ["user", "clip", "track", "offset", "tag", "count"]
    text = csv_bytes(header, [(user, *place, tag, n) for user, place, tag, n in table]).decode()
    with transaction.atomic():
        collection = create_collection("First", simulated=simulated)
        load(collection, text)
        expected = csv_bytes(*triple_rows(collection, real_ids=True))
        assert exported_text(collection).encode() == expected
        transaction.set_rollback(True)

import gc
import json
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.db import connection
from django.utils import timezone

from annotation.importing import _importer, _lease, _store_answers, undo_import
from annotation.importing._lease import BatchLease, LeaseLostError
from annotation.importing.features import load_imported_features
from annotation.models import Answer, Clip, Collection, ImportBatch, Spelling, Track
from jobs.errors import InputError
from tests.annotation.importing.helpers import everything, exported, load
from tests.factories import make_answer, make_clips

TRIPLES = "user,clip,tag\nann,a,Hip-Hop\nbob,a,hip hop\nann,b,hip hop\nann,a,drums\n"


def undo(result):
    undo_import(ImportBatch.objects.get(pk=result.batch))


def test_rows_of_one_listener_and_clip_are_one_answer_with_canonical_tags(collection):
    result = load(collection, TRIPLES)
    assert str(result) == "Imported 4 triples, 3 answers, 2 listeners, 2 clips."
    assert exported(collection, "user", "clip", "tag", "typed") == [
        ("ann", "a", "drums", "drums"),
        ("ann", "a", "hip hop", "Hip-Hop"),
        ("ann", "b", "hip hop", "hip hop"),
        ("bob", "a", "hip hop", "hip hop"),
    ]
    assert Spelling.objects.get(text="hip hop").uses == 2


def test_verbatim_tags_stay_apart_and_bare_punctuation_is_kept(collection):
    load(collection, "clip,tag\na,vocal\na,vocals", verbatim=True)
    load(collection, "clip,tag\nb,???")
    assert exported(collection, "tag") == [("???",), ("vocal",), ("vocals",)]


def test_pooled_counts_add_up_within_a_file(collection):
    load(collection, "clip,tag,count\na,rock,2\nb,pop,0\na,rock,3")
    assert exported(collection, "user", "clip", "count") == [("", "a", "5")]
    assert collection.clips.count() == 2


@pytest.mark.parametrize("again", [TRIPLES, TRIPLES.replace(",", ";"), TRIPLES[:28]])
def test_importing_again_changes_nothing(collection, again):
    files = {"clips": "clip,track,artist\na,t,X", "features": "clip,f\na,1"}
    load(collection, TRIPLES, **files)
    before, version = everything(), collection.data_version
    assert str(load(collection, again, **files)).startswith("Nothing changed")
    collection.refresh_from_db()
    assert (everything(), collection.data_version) == (before, version)


def test_a_longer_file_adds_only_what_is_new_and_can_be_undone(collection):
    first = load(collection, "user,clip,tag,count\nann,a,rock,1\n,a,pop,2")
    before = everything()
    second = load(collection, "user,clip,tag,count\nann,a,rock,1\nann,a,loud,1\n,a,pop,5\ncy,b,x,1")
    assert (second.answers, second.extended, Answer.objects.count()) == (1, 2, 3)
    assert exported(collection, "tag", "count") == [
        ("loud", "1"),
        ("pop", "5"),
        ("rock", "1"),
        ("x", "1"),
    ]
    with pytest.raises(InputError, match="Undo that first"):
        undo(first)
    undo(second)
    assert everything() == before


def test_a_bad_row_stores_nothing_unless_it_is_skipped(collection):
    before, table = everything(), "user,track,offset,tag\nann,t,1,a\nann,t,soon,b\nann,t,1,c"
    with pytest.raises(InputError, match=r"tags.csv, row 3: offset 'soon' .* Nothing was imported"):
        load(collection, table, clips="clip,artist\nc,X")
    assert everything() == before
    result = load(collection, table, skip_bad_rows=True)
    assert (result.triples, result.skipped_rows) == (2, 1)
    assert "row 3 was skipped" in result.notes[-1]


def test_tracks_are_found_by_any_form_of_their_files_names(collection):
    clip = make_clips(collection)[0]
    Track.objects.update(key="jazz/so what", path="/music/jazz/so what.mp3")
    names = [
        "jazz/so what",
        "jazz/so what.MP3",
        r"jazz\so what.wav",
        "so what.mp3",
        "https://example.org/a/jazz/so%20what.mp3?x=1",
    ]
    rows = "".join(f"u{n},{name},0:45.02,x\n" for n, name in enumerate(names))
    assert load(collection, "user,track,start,tag\n" + rows).clips == 0
    assert clip.answers.count() == len(names)
    Track.objects.create(collection=collection, key="live/so what", path="x")
    with pytest.raises(InputError, match="row 2: track 'so what' could be 'jazz/so what' or"):
        load(collection, "track,tag\nso what,x")


def test_new_tracks_lose_their_extensions_unless_only_that_tells_them_apart(collection):
    load(collection, "track,offset,tag\na.mp3,1.5,x\na,1.50,y\na.wav,1.5,z")
    assert exported(collection, "clip", "tag") == [
        ("a.wav@1.5", "z"),
        ("a@1.5", "x"),
        ("a@1.5", "y"),
    ]


def test_each_of_a_long_recordings_clips_is_found_by_its_offset(collection):
    clips = "clip,track,offset\n" + "".join(f"c{n},t,{n / 2}\n" for n in range(60))
    load(collection, "track,offset,tag\nt,0,a\nt,29.5,b\nt,99,c\nt,99,d", clips=clips)
    assert exported(collection, "clip") == [("c0",), ("c59",), ("t@99",), ("t@99",)]


def test_clips_with_offsets_and_the_same_title_share_a_track(collection):
    load(
        collection, clips="clip,artist,title,start\n1,X,Aria,0\n2,X,Aria,29\n3,Y,Aria,0\n4,X,Aria,"
    )
    tracks = Clip.objects.order_by("key").values_list("track__key", flat=True)
    assert list(tracks) == ["X - Aria", "X - Aria", "Y - Aria", "4"]


@pytest.mark.parametrize(
    ("table", "note"),
    [
        ("user,clip,tag\nann,12.0,x", "added 1 to the 1 known clips, such as '12.0' beside '12'"),
        ("user,track,tag\nann,T,x", "added 1 to the 1 known tracks, such as 'T' beside 't'"),
        ("user,clip,tag\nann,12,x\nANN,12,x", "rows 2 and 3 differ only in letter case"),
        ("user,track,start,tag\nann,t,5,x\nann,t,,y", "holds for its whole track (row 3)"),
    ],
)
def test_what_may_hide_a_mistake_is_noted(collection, table, note):
    (found,) = load(collection, table, clips="clip,track,offset\n12,t,5").notes
    assert note in found


def test_a_file_with_no_tag_at_all_is_refused(collection):
    with pytest.raises(InputError, match="none of its rows has a tag"):
        load(collection, "user,clip,tags\nann,a,\nbob,a,")


def test_a_clip_cannot_be_in_two_tracks(collection):
    with pytest.raises(InputError, match="row 3: clip '1' is in track 'a', not 'b'"):
        load(collection, "track,clip,tag\na,1,x\nb,1,y")


def test_a_whole_track_is_one_answer_with_a_stand_in_until_it_has_clips(collection):
    load(collection, "user,track,tag\nann,t,a\nann,t,b", clips="track,fold\nt,3")
    assert (Answer.objects.get().track.key, Clip.objects.get().key) == ("t", "t")
    later = load(collection, clips="track,offset\nt,0\nt,10")
    assert sorted(Clip.objects.values_list("key", "fold")) == [("t@0", "3"), ("t@10", "3")]
    undo(later)
    assert Clip.objects.get().key == "t"


def test_a_catalogue_describes_clips_that_are_there_and_undoing_restores_them(collection):
    make_clips(collection, tracks=2)
    before = everything()
    result = load(collection, clips="track,artist,album,fold\nt0,A,Hits,1\nt1,B,Hits,2")
    clip = Clip.objects.get(key="t1-0")
    assert (clip.fold, clip.track.artist.name, clip.track.album.artist.name) == ("2", "B", "B")
    assert collection.albums.count() == 2
    with pytest.raises(InputError, match="starts at 45 s, not 7 s"):
        load(collection, clips="clip,offset\nt0-0,7")
    undo(result)
    assert everything() == before


def test_features_are_lined_up_by_name_and_the_latest_count(collection):
    load(collection, features="clip,x,y\na,1,2\nb,3,4")
    second = load(collection, features="clip,Y,X\nb,6,5")
    assert load_imported_features(collection).values.tolist() == [[1, 2], [5, 6]]
    undo(second)
    assert load_imported_features(collection).values.tolist() == [[1, 2], [3, 4]]
    with pytest.raises(InputError, match=r"other features \(1\) than this collection \(2\)"):
        load(collection, features="clip,z\na,1")


def test_a_batch_file_keeps_each_assignments_status_and_work_time(collection):
    load(
        collection,
        "AssignmentId,WorkerId,AssignmentStatus,WorkTimeInSeconds,Input.clip,Answer.tags\n"
        'A1,W,Rejected,4,c,junk\nA2,W,Approved,61,c,"rock, loud"',
    )
    fields = ("imported_assignment__status", "seconds", "accepted")
    assert list(Answer.objects.order_by("pk").values_list(*fields)) == [
        ("Rejected", 4, False),
        ("Approved", 61, True),
    ]
    assert exported(collection, "tag") == [("loud",), ("rock",)]


def test_a_merge_list_joins_chains_and_takes_new_names(collection):
    load(collection, "clip,tag\na,rap\nb,hiphop\nc,urban\nd,gtr\ne,axe")
    merges = "from,to\nRap,Hip Hop\nhip-hop,urban\ngtr,guitar\naxe,guitar\npolka,urban"
    result = load(collection, merges=merges)
    assert [tag for _, tag in exported(collection, "clip", "tag")] == 3 * ["urban"] + 2 * ["guitar"]
    assert (result.merges, result.notes) == (4, ["Nobody has used 1 of the tags to merge: polka."])
    assert str(load(collection, merges=merges)).startswith("Nothing changed")
    with pytest.raises(InputError, match="row 3: row 2 already merges 'a' into 'b'"):
        load(collection, merges="tag,into\na,b\na,c")


def test_a_merge_list_finds_a_tag_by_the_name_that_it_was_given(collection):
    load(collection, "clip,tag\na,gtr\nb,axe\nc,strings")
    load(collection, merges="from,to\ngtr,guitar")
    assert not load(collection, merges="from,to\naxe,guitar").notes
    assert exported(collection, "tag") == [("guitar",), ("guitar",), ("strings",)]
    assert not load(collection, merges="from,to\nguitar,strings").notes
    assert exported(collection, "tag") == [("strings",)] * 3


def test_undoing_leaves_what_others_have_come_to_use(collection):
    empty = everything()
    first = load(collection, TRIPLES, clips="clip,track,artist,album\na,t,X,Y")
    second = load(collection, "user,clip,tag\nbob,b,Hip-Hop")
    undo(first)
    assert exported(collection, "user", "clip", "tag") == [("bob", "b", "Hip-Hop")]
    undo(second)
    assert everything() == empty
    third = load(collection, TRIPLES)
    make_answer(Clip.objects.get(key="a"), "live", "drums")
    undo(third)
    assert exported(collection, "user", "clip", "tag") == [("live", "a", "drums")]


def test_readers_see_nothing_until_the_end_and_cancelling_leaves_nothing(collection, monkeypatch):
    monkeypatch.setattr(_store_answers, "_TRIPLES_AT_ONCE", 1)
    before = everything()

    def cancel(done, total, message):
        if Answer.objects.count() == 2:
            assert [*collection.answers.published(), *collection.clips.published()] == []
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        load(collection, TRIPLES, report=cancel)
    assert everything() == before


def test_the_next_import_clears_away_one_that_was_killed(collection, monkeypatch):
    with monkeypatch.context() as killed:
        killed.setattr(_importer, "_publish", lambda *args: 1 / 0)
        killed.setattr(_importer, "discard", lambda *args: None)
        with pytest.raises(ZeroDivisionError):
            load(collection, TRIPLES)
    assert (Answer.objects.count(), exported(collection)) == (3, [])
    ImportBatch.objects.update(heartbeat=timezone.now() - timedelta(minutes=1))
    stalled = BatchLease(ImportBatch.objects.get())
    assert load(collection, TRIPLES).triples == 4
    assert (Answer.objects.count(), Spelling.objects.get(text="hip hop").uses) == (3, 2)
    with pytest.raises(LeaseLostError), stalled.writing():
        pass


@pytest.mark.embedded
def test_an_import_leaves_sqlite_as_durable_as_it_found_it(transactional_db, collection):
    def synchronous(*progress):
        with connection.cursor() as cursor:
            seen.append(cursor.execute("PRAGMA synchronous").fetchone()[0])

    seen = []
    synchronous()
    load(collection, TRIPLES, report=synchronous)
    synchronous()
    assert seen[0] == seen[-1] != seen[1]


def test_an_import_leaves_the_garbage_collector_as_it_found_it(collection):
    usual = gc.get_threshold()
    with pytest.raises(InputError):
        load(collection, "clip,tag\n,x")
    assert gc.get_threshold() == usual


def test_an_import_can_run_while_its_caller_streams_a_query(
    transactional_db, collection, monkeypatch
):
    monkeypatch.setattr(_lease, "_WRITES_IN_LOG", 1)
    load(collection, "clip,tag\na,x\nb,x\nc,x")
    streamed = collection.clips.iterator(1)
    next(streamed)
    assert load(collection, "user,clip,tag\nann,d,y").triples == 1
    streamed.close()


def test_an_import_waits_for_one_in_progress(collection):
    first = BatchLease.take(ImportBatch(collection=collection))
    messages = []

    def report(done, total, message):
        if not messages:
            first.release(published=True)
        messages.append(message)

    assert load(collection, TRIPLES, report=report).triples == 4
    assert messages[0] == "Waiting for another import to finish"


def test_the_command_takes_corrections_and_a_failure_leaves_no_collection(command, tmp_path):
    tags, clips = tmp_path / "t.csv", tmp_path / "c.csv"
    tags.write_text("who,clip,said\nann,a,rock")
    clips.write_text("clip,band\na,X")
    with pytest.raises(CommandError, match=r"t.csv: no column holds tags"):
        command("import_tags", tags, "-c", "New")
    assert not Collection.objects.exists()
    fixes = ["--column", "who=user", "--column", "said=tag", "--column", "clips:band=artist"]
    result = json.loads(command("import_tags", tags, "--clips", clips, "-c", "N", "--json", *fixes))
    assert (result["listeners"], Track.objects.get().artist.name) == (1, "X")
    assert "t.csv, c.csv" in command("undo_import", "-c", "N")
    command("undo_import", result["batch"], "-c", "N")
    command("import_tags", tags, "-c", "N", "--background", *fixes[:4])
    assert (Answer.objects.count(), Track.objects.count()) == (1, 0)
    assert not Collection.objects.get().table_uploads.exists()


@pytest.mark.parametrize(
    ("saved", "named", "tag", "said"),
    [
        ("utf-8", "", "café", ""),
        ("utf-8-sig", "utf-8-sig", "café", ""),
        ("utf-16", "", "café", "Read the tags as UTF-16."),
        ("cp1252", "", "café", "Read the tags as Windows-1252."),
        ("cp1252", "cp1251", "cafй", "Read the tags as Windows-1251."),
    ],
)
def test_the_summary_names_an_encoding_other_than_utf_8(command, tmp_path, saved, named, tag, said):
    (tmp_path / "t.csv").write_text("user,clip,tag\nann,a,café\n", encoding=saved)
    summary = command("import_tags", tmp_path / "t.csv", "-c", "New", f"--encoding={named}")
    between = summary.partition(".")[2].partition("Tags were taken")[0]
    assert (Spelling.objects.get().text, between.strip()) == (tag, said)

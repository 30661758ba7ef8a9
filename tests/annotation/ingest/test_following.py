import io
import json
import shutil

import pytest
from django.core.management import CommandError
from django.urls import reverse

from annotation.ingest import ingest_folder
from annotation.library.actions import edit_track
from annotation.models import Collection
from tests.annotation.ingest.test_ingest import problems, song, upload_form
from tests.factories import make_answer


@pytest.fixture
def root(collection, tmp_path):
    for number, name in enumerate(["A/01", "A/02", "B/01", "disk/C/01"]):
        song(tmp_path / f"music/{name}.flac", 300 + 7 * number, 1, title=name, artist="Ann")
    ingest_folder(collection, tmp_path / "music")
    return tmp_path / "music"


def paths(collection):
    return dict(collection.tracks.values_list("key", "path"))


def test_tracks_follow_their_audio_and_keep_their_ids(collection, root):
    (root / "A/01.flac").rename(root / "held.flac")
    (root / "A/02.flac").rename(root / "A/01.flac")
    song(root / "A/02.flac", 900, 1)
    shutil.copy(root / "B/01.flac", root / "A/copy.flac")
    report = ingest_folder(collection, root, sync=True)
    assert (report.moved, report.tracks, report.gone) == (2, 1, [])
    assert problems(report) == {"A/copy.flac": "duplicate"}
    assert paths(collection) == {
        "A/01": "held.flac",
        "A/02": "A/01.flac",
        "A/02 (2)": "A/02.flac",
        "B/01": "B/01.flac",
        "disk/C/01": "disk/C/01.flac",
    }
    assert ingest_folder(collection, root).unchanged == 5


def test_a_files_new_tags_are_taken_and_a_persons_edit_stands(collection, root):
    track = collection.tracks.get(key="A/01")
    edit_track(track, {"title": "Mine"}, by=None)
    song(root / "A/01.flac", 300, 1, title="A/01", artist="Anne", album="First")
    assert ingest_folder(collection, root).retagged == 0
    assert ingest_folder(collection, root, sync=True).retagged == 1
    track.refresh_from_db()
    assert (track.title, track.artist.name, track.album.name) == ("Mine", "Anne", "First")
    assert ingest_folder(collection, root, sync=True).retagged == 0


def test_other_audio_in_the_same_file_is_not_taken_silently(collection, root):
    song(root / "A/01.flac", 900, 1)
    report = ingest_folder(collection, root, sync=True)
    assert (problems(report), report.gone) == ({"A/01.flac": "conflict"}, [])


@pytest.mark.parametrize("before", ["in place", "moved", "from version 0.1"])
def test_pruning_removes_only_this_folders_deleted_files(collection, root, command, before):
    if before == "from version 0.1":
        collection.tracks.update(folder="", file_tags=None)
    ingest_folder(collection, song(root.parent / "elsewhere/x.wav", 900, 1))
    shutil.rmtree(root.parent / "elsewhere")
    make_answer(collection.clips.get(track__key="B/01"), "kim", "piano")
    (root / "B/01.flac").unlink()
    if before == "moved":
        root = root.rename(root.with_name("moved"))
    assert "Gone: 1 file." in command("ingest", root, "-c", "Songs", "--sync")
    with pytest.raises(CommandError, match="add --yes"):
        command("ingest", root, "-c", "Songs", "--sync", "--prune")
    command("ingest", root, "-c", "Songs", "--sync", "--prune", "--yes")
    assert set(paths(collection)) == {"A/01", "A/02", "disk/C/01", "x"}


@pytest.mark.parametrize("absence", ["empty mount", "dead link", "all but a stray", "all"])
def test_a_disk_that_is_not_mounted_prunes_nothing(collection, root, command, capsys, absence):
    disk = root if absence.startswith("all") else root / "disk"
    shutil.rmtree(disk)
    disk.symlink_to(root / "nowhere") if absence == "dead link" else disk.mkdir()
    if absence == "all but a stray":
        song(root / "stray.wav", 900, 1)
    try:
        command("ingest", root, "-c", "Songs", "--prune", "--yes")
        assert "not mounted" in capsys.readouterr().err
    except CommandError:
        assert absence == "all"
    assert collection.tracks.exclude(key="stray").count() == 4


def test_a_subfolder_moves_and_prunes_nothing_outside_it(collection, root):
    before = paths(collection)
    (root / "B/01.flac").unlink()
    report = ingest_folder(collection, root / "A", sync=True)
    assert (report.moved, report.gone, paths(collection)) == (0, [], before)


def test_a_name_that_the_disk_spells_otherwise_has_not_gone(collection, root):
    song(root / "Cafe\u0301/Noe\u0308l.wav", 900, 1)
    assert ingest_folder(collection, root, sync=True).gone == []


def test_a_second_album_with_the_same_file_names_goes_in(owner_client, collection, tmp_path):
    def upload(hertz, **tags):
        form = upload_form(files=[song(tmp_path / "01.flac", hertz, 1, **tags).open("rb")])
        return owner_client.post(reverse("upload", args=["songs"]), form, follow=True).text

    upload(300, album="First")
    assert "its track ID is “Second/01”" in upload(400, album="Second")
    assert "Already in: 1 file." in upload(400, album="Second")
    upload(500)
    assert set(paths(collection)) == {"01", "Second/01", "01 (2)"}


def test_a_dry_run_names_what_would_go_and_changes_nothing(collection, root, command, capsys):
    (root / "B/01.flac").unlink()
    (root / "A/01.flac").rename(root / "moved.flac")
    song(root / "A/02.flac", 307, 1, title="Retitled", artist="Bo")
    song(root / "new.wav", 900, 1)
    before = list(collection.tracks.values()), list(collection.artists.values())
    said = command("ingest", root, "-c", "Songs", "--sync", "--prune", "--dry-run")
    assert said == (
        "Would add up to 1 track. Already in: 3 files. Moved: 1 file. Retagged: 1 file. "
        "Gone: 1 file. Nothing changed.\n"
    )
    assert "stored audio:\n  “B/01” by Ann (B/01.flac)\n" in capsys.readouterr().err
    assert json.loads(command("ingest", root, "-c", "New", "--dry-run", "--json"))["tracks"] == 4
    assert (list(collection.tracks.values()), list(collection.artists.values())) == before
    assert Collection.objects.count() == 1
    real = command("ingest", root, "-c", "Songs", "--sync")
    assert real.partition("clip. ")[2].strip() in said
    assert "Gone: “B/01” by Ann (B/01.flac)." in capsys.readouterr().err


def test_a_person_is_asked_before_even_a_track_without_answers_is_pruned(
    collection, root, command, monkeypatch
):
    (root / "B/01.flac").unlink()
    monkeypatch.setattr("sys.stdin", terminal := io.StringIO("n\ny\n"))
    terminal.isatty = lambda: True
    with pytest.raises(CommandError, match="Nothing changed"):
        command("ingest", root, "-c", "Songs", "--prune")
    assert collection.tracks.count() == 4
    assert "Removed 1 track" in command("ingest", root, "-c", "Songs", "--prune")


def test_an_old_name_starts_no_new_collection_unnoticed(collection, root, command, capsys):
    command("collection", "-c", "Songs", "--rename", "Tunes")
    with pytest.raises(CommandError, match="“Songs” is now called “Tunes”"):
        command("ingest", root, "-c", "Songs", "--sync")
    assert Collection.objects.count() == 1
    command("ingest", root / "B", "-c", "Songs")
    assert "“Songs” is now called “Tunes”" in capsys.readouterr().err
    command("ingest", root / "B", "-c", "Tnues", "--sync")
    assert "no collection named “Tnues” yet" in capsys.readouterr().err
    command("collection", "-c", "Tunes", "--rename", "Airs")
    (table := root / "tags.csv").write_text("user,clip,tag\nann,a,rock\n")
    command("import_tags", table, "-c", "Tunes")
    assert "“Tunes” is now called “Airs”" in capsys.readouterr().err

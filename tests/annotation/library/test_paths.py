import csv
import io

import pytest

from annotation.ingest import ingest_folder
from annotation.library.paths import distinct_paths
from modeling.search.playlists import write_playlist
from modeling.search.track_tags import write_sheet
from tests.annotation.ingest.test_ingest import song, upload_form


@pytest.mark.parametrize("route", ["files", "folders", "command"])
def test_two_albums_with_the_same_file_names_keep_paths_of_their_own(
    collection, owner_client, tmp_path, route
):
    titles = {"Dawn/01.wav": "Air", "Dawn/02.wav": "Water", "Neon/01.wav": "Drive"}
    for number, (path, title) in enumerate(titles.items()):
        album = "Hits" if route != "files" else path[:4]
        song(tmp_path / path, 300 + 50 * number, 1, title=title, album=album)
    for folder in (tmp_path / "Dawn", tmp_path / "Neon"):
        form, files = upload_form(), [path.open("rb") for path in folder.iterdir()]
        if route == "command":
            ingest_folder(collection, folder)
            continue
        for file in files if route == "folders" else ():
            owner_client.post("/c/songs/upload/file/", form | {"file": file, "top": folder.name})
        owner_client.post("/c/songs/upload/", form | {"files": files * (route == "files")})

    text, lacking = write_playlist(collection, list(collection.clips.values_list("pk", flat=True)))
    lines = text.splitlines()
    played = dict(zip(lines[2::2], (line.partition(",")[2] for line in lines[1::2]), strict=True))
    assert (played, lacking) == (titles, 0)
    write_sheet(collection, sheet := io.StringIO())
    rows = list(csv.DictReader(sheet.getvalue().splitlines()))
    assert {row["path"]: row["title"] for row in rows} == titles
    assert {"01", "02"} < {row["track"] for row in rows}


def test_a_path_that_could_be_another_tracks_is_not_given(collection):
    def add(path, folder="uploaded", album=None):
        album = album and collection.albums.create(name=album)
        key = str(collection.tracks.count())
        return collection.tracks.create(key=key, path=path, folder=folder, album=album)

    first, alone = add("01.mp3"), add("09.mp3")
    assert distinct_paths(collection) == {first.pk: "01.mp3", alone.pk: "09.mp3"}
    add("01.mp3", album="Two discs"), add("01.mp3", album="Two discs")
    outer, inner = add("a.mp3", "/disk/music"), add("a.mp3", "/disk/music/Live")
    assert distinct_paths(collection) == {
        alone.pk: "09.mp3",
        outer.pk: "music/a.mp3",
        inner.pk: "music/Live/a.mp3",
    }
    clip = collection.clips.create(key="c", track=first)
    assert write_playlist(collection, [clip.pk]) == ("#EXTM3U\n", 1)


def test_a_form_with_two_files_of_one_name_drops_neither_in_silence(
    collection, owner_client, tmp_path
):
    files = [song(tmp_path / f"{hertz}/01.wav", hertz, 1).open("rb") for hertz in (300, 400)]
    page = owner_client.post("/c/songs/upload/", upload_form(files=files)).text
    assert ("Several files are called 01.wav" in page, collection.tracks.count()) == (True, 0)

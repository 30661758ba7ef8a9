import hashlib
import json
import os
import shutil
from uuid import uuid4

import numpy as np
import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.urls import reverse

from annotation.audio import read_audio, write_audio
from annotation.ingest import clips_ingested, ingest_folder
from annotation.models import Clip, Collection, Membership, Role, Track
from dashboard.security.limits import MAX_STRANGER_BYTES
from jobs.models import Job

RATE = 22_050


def song(path, hertz=440, seconds=3, **tags):
    """A tone that steps up by 100 Hz each second."""
    path.parent.mkdir(parents=True, exist_ok=True)
    time = np.arange(seconds * RATE) / RATE
    write_audio(path, 0.3 * np.sin(2 * np.pi * (hertz + 100 * (time // 1)) * time), RATE, tags=tags)
    return path


def pitch_of(clip):
    with clip.audio.open() as file:
        return np.abs(np.fft.rfft(read_audio(file.read(), sample_rate=RATE), RATE)).argmax()


def problems(report):
    return {remark.file: remark.problem for remark in report.left_out}


def test_the_command_makes_a_collection_of_tracks_and_clips(command, tmp_path):
    song(tmp_path / "A/Vol. 1/01. One.FLAC", title="One", artist="Ann", album="Hits")
    song(tmp_path / "007.mp3", 500, artist="Bo", album="Hits")
    (tmp_path / "cover.jpg").write_bytes(b"x")
    (tmp_path / "._007.mp3").write_bytes(b"x")
    output = command("ingest", tmp_path, "-c", "New", "--clips", 3, "--seconds", 1)
    assert output == "Added 2 tracks and 6 clips.\n"
    track = Track.objects.get(collection__name="New", key="A/Vol. 1/01. One")
    assert (track.title, track.artist.name, track.album.name) == ("One", "Ann", "Hits")
    assert (track.duration, track.path) == (3, "A/Vol. 1/01. One.FLAC")
    assert track.album != Track.objects.get(key="007").album
    clips = list(track.clips.order_by("offset"))
    assert [clip.key.split("@")[1] for clip in clips] == ["0", "1", "2"]
    assert [pitch_of(clip) for clip in clips] == [440, 540, 640]
    assert (
        clips[0].digest
        == hashlib.sha256(default_storage.open(clips[0].audio.name).read()).hexdigest()
    )


def test_a_compilation_is_one_album(collection, tmp_path):
    for hertz, artist in [(300, "Ann"), (400, "Bo")]:
        song(tmp_path / f"{artist}.flac", hertz, artist=artist, album="Hits", album_artist="Many")
    ingest_folder(collection, tmp_path)
    assert collection.albums.get().tracks.count() == 2


def test_running_it_again_adds_and_announces_only_what_is_new(collection, tmp_path):
    heard = []

    def listen(clip_ids, **_):
        heard.append(clip_ids)

    clips_ingested.connect(listen)
    song(tmp_path / "a.wav")
    ingest_folder(collection, tmp_path)
    version = collection.data_version
    assert ingest_folder(collection, tmp_path, seconds=1).unchanged == 1
    assert collection.data_version == version
    song(tmp_path / "b.wav", 600)
    report = ingest_folder(collection, tmp_path)
    assert report.summary == "Added 1 track and 1 clip. Already in: 1 file."
    assert heard == [[clip.pk] for clip in collection.clips.order_by("pk")]


def test_bad_files_are_named_and_the_rest_go_in(collection, tmp_path):
    shutil.copy(song(tmp_path / "a.wav"), tmp_path / "copy.wav")
    song(tmp_path / "lossless.flac", title="The same sound")
    song(tmp_path / "b.flac", 700)
    song(tmp_path / "b.wav", 800)
    write_audio(tmp_path / "silent.wav", np.zeros(RATE), RATE)
    (tmp_path / "empty.mp3").touch()
    (tmp_path / "text.mp3").write_text("Not found")
    (tmp_path / "old.wma").write_text("Something else")
    (tmp_path / "gone.mp3").symlink_to(tmp_path / "nowhere")
    (tmp_path / "loop").symlink_to(tmp_path)
    report = ingest_folder(collection, tmp_path)
    assert problems(report) == {
        "b.wav": "conflict",
        "copy.wav": "duplicate",
        "empty.mp3": "empty",
        "gone.mp3": "unreadable",
        "lossless.flac": "duplicate",
        "old.wma": "unsupported",
        "silent.wav": "silent",
        "text.mp3": "corrupt",
    }
    assert "Left out copy.wav (duplicate): it has the same audio as a.wav." in report.lines
    assert sorted(collection.tracks.values_list("key", flat=True)) == ["a", "b"]
    assert problems(ingest_folder(collection, tmp_path)) == problems(report)


def test_the_papers_filter_is_off_unless_asked_for(collection, tmp_path):
    song(tmp_path / "thin.mp3")
    assert problems(ingest_folder(collection, tmp_path, paper_filter=True)) == {
        "thin.mp3": "filtered"
    }
    assert ingest_folder(collection, tmp_path).tracks == 1


def test_names_from_other_systems_give_ordinary_ids(collection, tmp_path):
    song(tmp_path / "...And More/Cafe\u0301.wav")
    song(tmp_path / "b.wav", 600).rename(tmp_path / os.fsdecode(b"No\xebl.wav"))
    ingest_folder(collection, tmp_path)
    assert {track.key for track in collection.tracks.all()} == {"...And More/Café", "Noël"}


@pytest.mark.parametrize("uploaded", [False, True])
def test_names_that_differ_only_in_composition_are_both_accounted_for(
    owner_client, collection, tmp_path, uploaded
):
    paths = [song(tmp_path / "Caf\u00e9.wav"), song(tmp_path / "Cafe\u0301.wav", 600)]
    if len(list(tmp_path.iterdir())) == 1:
        pytest.skip("This file system cannot hold both.")
    if uploaded:
        form = upload_form(files=[path.open("rb") for path in paths])
        said = owner_client.post(reverse("upload", args=["songs"]), form, follow=True).text
    else:
        said = " ".join(ingest_folder(collection, tmp_path).lines)
    assert "Left out Café.wav (conflict)" in said
    assert collection.tracks.get().key == "Café"


def test_videos_are_tried_after_the_audio_files_and_none_is_passed_over(collection, tmp_path):
    for hertz, name in enumerate(["a.mkv", "a.wav", "b.MOV", "c.m4v", "d.sph"], 3):
        song(tmp_path / "new.m4a", 100 * hertz).rename(tmp_path / name)
    (tmp_path / "e.avi").write_text("Something else")
    report = ingest_folder(collection, tmp_path)
    assert problems(report) == {"a.mkv": "conflict", "e.avi": "unsupported"}
    assert {track.path for track in collection.tracks.all()} == {"a.wav", "b.MOV", "c.m4v", "d.sph"}


def test_half_a_file_goes_in_with_a_warning(collection, tmp_path):
    for hertz, name in [(300, "a.wav"), (600, "b.mp3")]:
        data = song(tmp_path / name, hertz).read_bytes()
        (tmp_path / name).write_bytes(data[: len(data) // 2])
    assert ingest_folder(collection, tmp_path).lines == [
        f"Kept {name}, but it ends sooner than its header says." for name in ("a.wav", "b.mp3")
    ]


def test_imported_clips_get_their_audio(collection, tmp_path):
    song(tmp_path / "a.wav", title="From the file", artist="Ann")
    track = Track.objects.create(collection=collection, key="a", title="Imported")
    for key, offset in [("x", 2), ("beyond", 50)]:
        Clip.objects.create(collection=collection, track=track, key=key, offset=offset)
    ingest_folder(collection, tmp_path)
    track.refresh_from_db()
    assert (track.title, track.artist.name) == ("Imported", "Ann")
    clip = collection.clips.playable().get()
    assert (clip.key, clip.duration, pitch_of(clip)) == ("x", 1, 640)


def test_the_clip_that_holds_a_whole_tracks_tags_becomes_its_centre(collection, tmp_path):
    song(tmp_path / "a.wav")
    track = Track.objects.create(collection=collection, key="a")
    Clip.objects.create(collection=collection, track=track, key="a", fold="2")
    ingest_folder(collection, tmp_path, seconds=1)
    found = collection.clips.playable().order_by("offset").values_list("key", "fold")
    assert list(found) == [("a@0", "2"), ("a", "2"), ("a@2", "2")]


def test_an_interrupted_ingest_keeps_whole_tracks_and_can_go_on(collection, tmp_path):
    for number in range(3):
        song(tmp_path / f"{number}.wav", 300 + 50 * number)

    def stop(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ingest_folder(collection, tmp_path, seconds=1, progress=stop)
    assert collection.clips.playable().count() == 3
    assert ingest_folder(collection, tmp_path, seconds=1).tracks == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "no such folder"),
        (["bare"], "no audio files"),
        (["music", "--clips", 0], "at least 1 clip"),
        (["music", "--seconds", -1], "at least 0.1 seconds"),
    ],
)
def test_bad_input_leaves_no_collection(command, tmp_path, arguments, message):
    song(tmp_path / "music/a.wav")
    (tmp_path / "bare").mkdir()
    with pytest.raises(CommandError, match=message):
        command("ingest", tmp_path / arguments[0], *arguments[1:], "-c", "New")
    assert not Collection.objects.exists()


def test_the_command_fails_only_when_no_file_can_be_used(command, tmp_path, capsys):
    (tmp_path / "empty.mp3").touch()
    with pytest.raises(CommandError, match="None of the files"):
        command("ingest", tmp_path, "-c", "New")
    assert "empty.mp3" in capsys.readouterr().err
    song(tmp_path / "a.wav")
    result = json.loads(command("ingest", tmp_path, "-c", "New", "--json"))
    assert (result["clips"], result["left_out"][0]["file"]) == (1, "empty.mp3")


def test_the_background_option_leaves_it_to_a_worker(command, tmp_path, settings):
    settings.JOBS_EAGER = False
    command("ingest", song(tmp_path / "a.wav"), "-c", "New", "--background")
    assert Job.objects.get().state == Job.State.QUEUED
    assert not Clip.objects.exists()


def upload_form(**changes):
    return {"upload": uuid4(), "clips": 5, "seconds": 10} | changes


@pytest.mark.parametrize("backend", ["FileSystemStorage", "InMemoryStorage"])
def test_the_form_works_without_a_script_on_any_storage(
    owner_client, collection, tmp_path, settings, backend
):
    default = {"BACKEND": f"django.core.files.storage.{backend}"}
    settings.STORAGES = settings.STORAGES | {"default": default}
    files = [song(tmp_path / "a.ogg").open("rb"), SimpleUploadedFile("empty.mp3", b"")]
    url = reverse("upload", args=[collection.slug])
    page = owner_client.post(url, upload_form(files=files), follow=True).text
    assert "Added 1 track and 1 clip." in page
    assert "Left out empty.mp3" in page
    assert default_storage.listdir(f"audio-uploads/{collection.pk}") == ([], [])
    assert "Choose some audio files" in owner_client.post(url, upload_form()).text


def test_a_name_from_the_browser_is_never_a_path(owner_client, collection, tmp_path):
    form = upload_form()
    sent = form | {"name": "../../up/a.wav", "file": song(tmp_path / "a.wav").open("rb")}
    url = reverse("upload-file", args=[collection.slug])
    assert owner_client.post(url, sent).status_code == 204
    assert owner_client.post(url, form).status_code == 400
    owner_client.post(reverse("upload", args=[collection.slug]), form)
    assert collection.tracks.get().key == "up/a"


@pytest.mark.parametrize("route", ["upload", "upload-file"])
def test_only_owners_upload(owner_client, collection, route):
    Membership.objects.update(role=Role.REVIEWER)
    assert owner_client.post(reverse(route, args=[collection.slug])).status_code == 403


def test_an_upload_goes_on_after_logging_in_again(owner_page, live_server, collection, tmp_path):
    from playwright.sync_api import expect

    write_audio(large := tmp_path / "large.wav", np.sin(np.arange(30 * 48_000) / 9), 48_000)
    assert large.stat().st_size > MAX_STRANGER_BYTES
    owner_page.goto(live_server.url + reverse("upload", args=[collection.slug]))
    owner_page.get_by_label("Files", exact=True).set_input_files(large)
    owner_page.context.clear_cookies()
    owner_page.get_by_role("button", name="Upload").click()
    expect(owner_page.locator("#status")).to_contain_text("you were logged out")

    (tab := owner_page.context.new_page()).goto(live_server.url)
    tab.get_by_label("Username").fill("owner")
    tab.get_by_label("Password").fill("correct horse")
    tab.get_by_role("button", name="Log in").click()
    expect(tab.get_by_role("button", name="Log out")).to_be_visible()
    owner_page.get_by_role("button", name="Upload").click()
    expect(owner_page.get_by_role("link", name="See the result")).to_be_visible()
    assert collection.tracks.get().key == "large"


def test_a_folder_is_uploaded_in_a_browser(owner_page, live_server, collection, tmp_path):
    from playwright.sync_api import expect

    song(tmp_path / "Ann/01.m4a", title="First light")
    song(tmp_path / "Bo/01.aiff", 600)
    (tmp_path / "Bo/02.mp3").write_text("Not found")
    (tmp_path / "Bo/cover.jpg").write_text("A picture")
    owner_page.goto(live_server.url + reverse("upload", args=[collection.slug]))
    owner_page.get_by_label("Or a folder").set_input_files(tmp_path)
    expect(owner_page.locator("#status")).to_have_text("3 audio files chosen.")
    owner_page.get_by_role("button", name="Upload").click()
    expect(owner_page.get_by_text("Bo/02.mp3 (corrupt)")).to_be_visible()
    owner_page.get_by_role("link", name="See the result").click()
    expect(owner_page.get_by_text("First light")).to_be_visible()
    assert {track.key for track in collection.tracks.all()} == {"Ann/01", "Bo/01"}
    assert collection.tracks.get(key="Ann/01").path == f"{tmp_path.name}/Ann/01.m4a"
    with owner_page.expect_response("**/audio/**") as played:
        owner_page.get_by_role("button", name="Play Ann/01").click()
    assert played.value.status == 206

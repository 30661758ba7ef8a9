import subprocess
import zipfile

import numpy as np
import pytest
from django.core.files.storage import default_storage
from django.core.management import CommandError
from django.test import Client

from annotation.audio import probe, read_audio, write_audio
from annotation.ingest import ingest_folder
from annotation.library.kept import stored_source
from annotation.models import Role
from annotation.web.playback import audio_url
from dashboard.releases.actions import start_release
from dashboard.releases.options import ReleaseOptions
from earmark.backups._creating import _stored_files
from earmark.backups._databases import named_files
from modeling.data.features import clip_features
from modeling.models.features import CachedFeatures
from modeling.training.actions import start_training
from tests.annotation.ingest.test_ingest import RATE, pitch_of, problems, song
from tests.browsing import Member
from tests.dashboard.api.caller import Caller
from tests.factories import make_answer
from tests.hits.tools import launch
from tests.support import chromium_options, find_program, wait_for


def stored():
    return set(_stored_files(""))


@pytest.fixture
def track(collection, tmp_path, command):
    """Six seconds, kept whole, with clips of a second at 1 s and 4 s."""
    song(tmp_path / "m/a.flac", 300, 6)
    command("ingest", tmp_path / "m", "-c", "Songs", "--keep-audio", "--clips", 2, "--seconds", 1)
    return collection.tracks.get()


def test_a_clip_is_encoded_when_it_is_first_needed_and_holds_only_its_stretch(
    track, collection, owner, tmp_path
):
    from django.db import connection

    (tmp_path / "m/a.flac").unlink()
    first, second = track.clips.order_by("offset")
    ids = [first.pk, second.pk]
    before = clip_features(collection, ids, kind="paper").X
    assert stored() == named_files(connection) == {track.audio.name}

    heard = Client().get(audio_url(second.pk)).content
    assert (probe(heard).duration, pitch_of(second)) == (pytest.approx(1, abs=0.06), 700)
    assert stored() == {track.audio.name, second.audio.name}
    CachedFeatures.objects.all().delete()
    assert np.array_equal(clip_features(collection, ids, kind="paper").X, before)
    assert not np.array_equal(*before)

    make_answer(first, "kim", "piano")
    start_release(collection, "1", ReleaseOptions(extras=["huggingface"], audio=True), by=owner)
    with zipfile.ZipFile(collection.releases.get().archive.open()) as archive:
        clips = [archive.read(name) for name in archive.namelist() if name.endswith(".mp3")]
    assert (len(clips), heard in clips) == (2, True)


def test_members_alone_get_the_whole_track_and_in_parts(track, collection, tmp_path, monkeypatch):
    path, whole = f"/c/songs/tracks/{track.pk}/audio/", (tmp_path / "m/a.flac").read_bytes()
    assert Client().get(path).status_code == 302
    viewer = Member(collection, Role.VIEWER).client
    assert viewer.get(path, headers={"Range": "bytes=10-19"}).content == whole[10:20]
    assert viewer.get(path, headers={"Range": f"bytes={len(whole)}-"}).status_code == 416
    monkeypatch.setattr("annotation.web.playback._LONGEST_PART", 100)
    part = viewer.get(path, headers={"Range": "bytes=5-"})
    assert (part.content, part["Content-Range"]) == (whole[5:105], f"bytes 5-104/{len(whole)}")
    reply = Caller.with_role(collection, Role.REVIEWER).send("GET", f"tracks/{track.pk}/audio")
    assert reply.getvalue() == whole


@pytest.mark.parametrize("name", ["a.mp3", "a.ogg", "a.m4a", "a.wav", "a.aiff", "a.mkv"])
def test_each_format_is_kept_in_one_that_browsers_play(collection, tmp_path, name):
    path = song(tmp_path / name.replace("mkv", "wav"), 300, 4)
    if name == "a.mkv":
        ffmpeg = find_program("ffmpeg", advice="Install ffmpeg.")
        pictures = ["-f", "lavfi", "-i", "color=s=16x16:d=4:r=1", "-c:v", "ffv1", "-c:a", "copy"]
        subprocess.run([ffmpeg, "-i", path, *pictures, path := tmp_path / name], check=True)
    ingest_folder(collection, path, keep_audio=True, seconds=1)
    track = collection.tracks.get()
    assert track.audio.name.endswith(".flac" if name in ("a.aiff", "a.mkv") else path.suffix)
    assert [pitch_of(clip) for clip in track.clips.order_by("offset")] == [300, 400, 500, 600]
    kept = read_audio(stored_source(track.audio.name), sample_rate=RATE)
    assert np.array_equal(kept, read_audio(path, sample_rate=RATE))


def test_keeping_the_audio_lets_in_no_file_that_would_be_left_out(owner, tmp_path):
    from annotation.collections import create_collection

    noise = np.random.default_rng(0)
    for suffix in ("ogg", "flac", "m4a", "mp3"):
        write_audio(
            path := tmp_path / f"holed {suffix}.{suffix}", noise.normal(0, 0.1, 9 * RATE), RATE
        )
        data = bytearray(path.read_bytes())
        data[len(data) // 3 : len(data) // 2] = bytes(len(data) // 2 - len(data) // 3)
        path.write_bytes(data)
    write_audio(tmp_path / "silent.mp3", np.zeros(RATE), RATE)
    write_audio(tmp_path / "brief.mp3", np.r_[noise.normal(0, 0.1, 999), np.zeros(RATE)], RATE)
    song(tmp_path / "a.flac"), song(tmp_path / "twin.wav")
    plain, kept = (
        ingest_folder(create_collection(str(keep)), tmp_path, keep_audio=keep)
        for keep in (False, True)
    )
    assert {"corrupt", "silent", "duplicate"} == set(problems(plain).values())
    assert (problems(kept), kept.warnings) == (problems(plain), plain.warnings)


def test_a_track_that_is_in_can_be_kept_later(collection, tmp_path, command):
    ingest_folder(collection, song(tmp_path / "a.wav"))
    clips = list(collection.clips.values())
    with pytest.raises(CommandError, match="kept whole"):
        command("recut", "-c", "Songs")
    assert "Now kept whole: 1 track." in command("ingest", tmp_path, "-c", "Songs", "--keep-audio")
    assert list(collection.clips.values()) == clips
    assert default_storage.exists(collection.tracks.get().audio.name)


@pytest.mark.django_db(transaction=True)
def test_cutting_again_spares_clips_in_use_and_removal_leaves_nothing(
    track, collection, command, tmp_path
):
    def clips():
        return list(track.clips.order_by("offset", "duration").values_list("key", flat=True))

    answered, other = track.clips.order_by("offset")
    make_answer(answered, "kim", "piano")
    pitch_of(other)
    said = command("recut", "-c", "Songs", "--cover", "--seconds", 2.5)
    assert said.startswith(
        "Added 3 clips and removed 1. Clips that stay because they are in use: 1"
    )
    assert (clips(), stored()) == (["a@0", "a@1", "a@2.5", "a@3.5"], {track.audio.name})
    owner = Member(collection, Role.OWNER)
    owner.press(f"/c/songs/tracks/recut/?track={track.pk}", "Cut", clips=1, seconds=4)
    assert clips() == ["a@1", "a@1+4"]

    command(
        "edit_track",
        "-c",
        "Songs",
        "a",
        "--audio",
        song(tmp_path / "b.wav", 900, 6),
        "--answers",
        "keep",
    )
    track.refresh_from_db()
    assert stored() == {track.audio.name}
    assert pitch_of(track.clips.get(pk=answered.pk)) == 1000
    assert owner.client.get(f"/c/songs/tracks/{track.pk}/waveform.svg").text.count("M") == 400
    command("remove_track", "-c", "Songs", "a", "--yes")
    assert stored() == set()


def test_a_campaigns_clips_are_not_cut_away(track, collection):
    launch(collection, "link")
    body = {"clips": None, "seconds": 3}
    Caller.with_role(collection, Role.OWNER)("POST", "recut", body, status=202)
    assert {clip.key for clip in track.clips.all()} == {"a@0", "a@1", "a@3", "a@4"}


def test_an_upload_is_found_and_plays_past_its_clip_and_across_pages(
    owner_page, live_server, collection, tmp_path
):
    from playwright.sync_api import expect

    page, player = owner_page, owner_page.get_by_role("complementary", name="Player")

    def passes(seconds):
        script = (
            "(audio, t) => new Promise(r => setInterval(() => audio.currentTime > t && r(), 20))"
        )
        player.locator("audio").evaluate(script, seconds)

    page.goto(f"{live_server.url}/c/songs/upload/")
    page.get_by_label("Files", exact=True).set_input_files(
        song(tmp_path / "a.flac", seconds=41, title="First light")
    )
    page.locator("[name=clips]").fill("1")
    page.locator("[name=seconds]").fill("1")
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_text("Added 1 track")).to_be_visible()
    page.goto(f"{live_server.url}/c/songs/search/?q=light")
    page.get_by_role("button", name="Play a@20").click()
    player.get_by_role("button", name="Play on").click()
    passes(21.3)
    player.get_by_role("link", name="First light").click()
    wave = page.get_by_role("button", name="Play the whole track")
    expect(wave).to_be_visible()
    assert player.locator("audio").evaluate("audio => audio.src.split('#t=')[1]") > "21.3"
    passes(22)
    assert wave.locator("img").evaluate("img => img.decode().then(() => true)")
    wave.click(position={"x": wave.bounding_box()["width"] * 0.9, "y": 9})
    assert 36 < player.locator("audio").evaluate("audio => audio.currentTime") < 41
    page.get_by_role("button", name="Play a@20").first.click()
    assert player.locator("audio").evaluate("audio => audio.paused")
    player.get_by_role("button", name="Close").click()
    page.goto(f"{live_server.url}/c/songs/search/?q=light")
    expect(player).to_be_hidden()
    page.get_by_role("button", name="Play on").click()
    passes(20.1)


@pytest.mark.parametrize("cached", [True, False])
def test_the_player_goes_on_after_back(
    browser, live_server, collection, owner_client, tmp_path, cached
):
    """A usual browser keeps the page for Back, or else loads it afresh and wants a press."""
    from playwright.sync_api import Error

    ingest_folder(collection, song(tmp_path / "a.flac", seconds=100), keep_audio=True, clips=1)
    options = chromium_options() | {"args": ["--autoplay-policy=document-user-activation-required"]}
    options["ignore_default_args"] = ["--disable-back-forward-cache"] * cached
    with browser.browser_type.launch(**options) as usual:
        page, session = usual.new_page(), owner_client.cookies["sessionid"].value
        page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
        page.goto(live_server.url + collection.tracks.get().get_absolute_url())
        devtools = page.context.new_cdp_session(page)

        def run(script):
            """Playwright's own way counts as a press, and loses a page that was kept."""
            script = f"(audio => {script})(document.querySelector('#whole audio'))"
            try:
                return devtools.send("Runtime.evaluate", {"expression": script})["result"].get(
                    "value"
                )
            except Error:  # It is between pages.
                return None

        page.get_by_role("button", name="Play track").click()
        wait_for(lambda: run("audio.currentTime > 0"), seconds=30)
        run("window.kept = true")
        page.get_by_role("link", name="Overview").click()
        wait_for(lambda: run("!window.kept && audio.currentTime > 0 && !audio.paused"), seconds=30)
        run("audio.currentTime = 50")
        wait_for(lambda: run("audio.currentTime > 50.3"), seconds=30)
        history = devtools.send("Page.getNavigationHistory")
        devtools.send("Page.navigateToHistoryEntry", {"entryId": history["entries"][-2]["id"]})
        wait_for(lambda: run("!!document.querySelector('.wave')"), seconds=30)
        assert bool(run("window.kept")) == cached
        if not cached:
            wait_for(
                lambda: run("audio.parentElement.innerText.includes('next press')"), seconds=30
            )
            page.get_by_role("heading", level=1).click()
        wait_for(lambda: run("!audio.paused && audio.currentTime > 50.3"), seconds=30)


def test_on_a_phone_tags_stay_whole_and_the_player_has_a_row_to_itself(
    owner_page, live_server, track, collection
):
    page, (clip, other) = owner_page, track.clips.all()
    make_answer(clip, "kim", "rock, alternative"), make_answer(other, "kim", "rock, folk")
    start_training(collection, model="cosine")
    page.set_viewport_size({"width": 375, "height": 740})
    page.goto(live_server.url + track.get_absolute_url())
    page.get_by_role("button", name="Play track").click()
    assert page.locator("#whole audio").bounding_box()["width"] > 350
    assert (
        page.locator(".wave").bounding_box()["y"]
        < page.locator("th .tag").first.bounding_box()["y"]
    )
    for path in (track.get_absolute_url(), f"/c/songs/tracks/clips/{clip.pk}/"):
        page.goto(live_server.url + path)
        heights = [tag.bounding_box()["height"] for tag in page.locator("table .tag").all()]
        assert max(heights) < 35
        assert page.evaluate("document.documentElement.scrollWidth") == 375

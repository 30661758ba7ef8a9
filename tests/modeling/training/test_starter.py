import hashlib
import json
import os

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.urls import reverse
from playwright.sync_api import expect

from annotation.ingest import ingest_folder
from annotation.models import Role
from annotation.tables import read_rows
from dashboard.steering.checks import start_planning_checks
from jobs.models import Job
from modeling.models.features import CachedFeatures
from modeling.search.ranking import Searcher
from modeling.training.actions import activate_model, active_model, start_training
from tests.dashboard.api.caller import Caller
from tests.factories import make_answer
from tests.modeling.musicnn import tiny_wheel
from tests.modeling.search.test_new_files import save, sound

TAGS = {"rock", "vocals", "mellow", "female vocals", "jazz"}


@pytest.fixture
def wheel(tmp_path, monkeypatch):
    """pip has no index, and looks only in this wheel's folder."""
    path = tmp_path / "index" / "musicnn-0.1.0-py3-none-any.whl"
    path.parent.mkdir()
    path.write_bytes(content := tiny_wheel())
    monkeypatch.setattr("modeling.data.weights._SHA256", hashlib.sha256(content).hexdigest())
    for name, value in {
        "NO_INDEX": 1,
        "FIND_LINKS": path.parent,
        "CONFIG_FILE": os.devnull,
    }.items():
        monkeypatch.setenv(f"PIP_{name}", str(value))
    return path


def add_music(collection, folder, seeds):
    for seed in seeds:
        kind = ["hum", "hiss"][seed % 2]
        save(folder / f"{kind}-{seed}.wav", sound(kind, 2, seed))
    ingest_folder(collection, folder, keep_audio=True)


@pytest.fixture
def untagged(collection, tmp_path):
    add_music(collection, tmp_path / "music", range(6))
    return collection


@pytest.fixture
def started(untagged, wheel, command):
    command("train", "-c", "Songs", "--model", "starter", "--weights", wheel)
    return untagged


@pytest.fixture
def search(command):
    return lambda text: json.loads(command("search", "-c", "Songs", text, "--json"))


def names(tags):
    return {one["tag"] for one in tags}


def kinds(response):
    return [row["clip"].key.split("-")[0] for row in response.context["rows"]]


def test_one_button_fetches_the_weights_and_every_page_says_whose_tags_they_are(
    untagged, wheel, owner_client, tmp_path
):
    for page in ("", "search/", "models/"):
        assert "/c/songs/models/starter/" in owner_client.get(f"/c/songs/{page}").text
    owner_client.post("/c/songs/models/starter/")
    model, clip = active_model(untagged), untagged.clips.first()
    assert {tag["label"] for tag in model.tags} == TAGS
    assert "/c/songs/models/starter/" not in owner_client.get("/c/songs/").text
    upload = SimpleUploadedFile("new.wav", (tmp_path / "music" / "hum-0.wav").read_bytes())
    owner_client.post("/c/songs/search/files/", {"file": upload})
    rows = {"clip": [clip.pk], "track": [clip.track_id], "model": [1], "model-tag": [1, 0]}
    rows |= {"search": [], "tagged-file": [untagged.tagged_files.get().pk]}
    for name, arguments in rows.items():
        text = owner_client.get(reverse(name, args=["songs", *arguments])).text
        assert "Jordi Pons" in text, name
        assert text.count("tag inferred") == text.count("tag inferred starter") > 0, name
    assert "Starter: </span>jazz" in owner_client.get("/c/songs/search/?q=jazz").text
    assert (
        kinds(owner_client.get(f"/c/songs/search/?clip={clip.pk}")) == [clip.key.split("-")[0]] * 2
    )


def test_without_the_right_weights_it_says_what_to_do(untagged, wheel, command, owner_client):
    content = wheel.read_bytes()
    wheel.write_bytes(content + b"!")
    with pytest.raises(CommandError, match="SHA-256 differs"):
        command("train", "-c", "Songs", "--model", "starter", "--weights", wheel)
    wheel.unlink()
    with pytest.raises(CommandError, match=r"could not download.*on another machine"):
        command("train", "-c", "Songs", "--model", "starter")
    assert not untagged.trained_models.exists()
    assert not default_storage.exists(f"weights/{wheel.name}")
    owner_client.post("/c/songs/models/starter/", {"weights": SimpleUploadedFile("m", content)})
    assert active_model(untagged).is_starter


def test_the_weights_may_be_named_by_their_folder(untagged, wheel, command, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(CommandError, match="without unpacking it"):
        command("train", "-c", "Songs", "--model", "starter", "--weights=~")
    command("train", "-c", "Songs", "--model", "starter", "--weights=~/index")
    assert default_storage.exists(f"weights/{wheel.name}")


@pytest.mark.parametrize("size", [0, 500])
def test_an_upload_of_weights_that_was_cut_off_is_refused(untagged, wheel, owner_client, size):
    form = {"weights": SimpleUploadedFile(wheel.name, wheel.read_bytes()[:size])}
    assert "Get it again" in owner_client.post("/c/songs/models/starter/", form, follow=True).text
    assert not untagged.trained_models.exists()


def test_it_needs_audio(tagged, command):
    tagged[0].collection.clips.update(audio="")
    with pytest.raises(CommandError, match="needs audio"):
        command("train", "-c", "Songs", "--model", "starter")


def test_its_tags_feed_search_autotag_sampling_and_exports(started, command, search, tmp_path):
    def table(*arguments):
        command(*arguments, "-c", "Songs", "--out", tmp_path / "table.csv")
        return read_rows(tmp_path / "table.csv")

    found = search("singing, female vocalist")
    assert found["wanted"] == ["vocals", "female vocals"]
    assert all(names(row["starter"]) and not row["inferred"] for row in found["results"])
    rows = table("predict")
    scores = {row["track"]: float(row["score"]) for row in rows if row["tag"] == "jazz"}
    assert {(row["starter"], row["uncertainty"]) for row in rows} == {("True", "")}
    assert search("jazz")["results"][0]["track"] == max(scores, key=scores.get)

    told = json.loads(command("autotag", "-c", "Songs", tmp_path / "music/hiss-1.wav", "--json"))
    assert told["starter"]
    assert names(told["files"][0]["tags"]) <= TAGS
    command("sample", "-c", "Songs", "--size", "2")
    assert not CachedFeatures.objects.exclude(group__startswith="encoder:musicnn").exists()

    # A person's tag is neither overruled nor outranked by a low score.
    low = min(rows, key=lambda row: float(row["score"]))
    for listener in range(12):
        make_answer(started.clips.get(key=low["clip"]), f"u{listener}", low["tag"])
    assert search(low["tag"])["results"][0]["track"] == low["track"]
    sources = {(r["track"], r["tag"]): r["source"] for r in table("predict", "--tracks")}
    assert sources.pop((low["track"], low["tag"])) == "human"
    assert set(sources.values()) == {"starter"}
    sheet = table("export", "--format", "sheet")
    assert all(row["starter_tags"] for row in sheet)
    assert not any(row["inferred_tags"] for row in sheet)


def test_it_stays_searchable_beside_a_model_that_uses_its_embedding(
    started, command, search, owner_client, tmp_path, untuned
):
    add_music(started, tmp_path / "music", range(6, 12))
    for clip in started.clips.all():
        make_answer(clip, "ann", "rock" if "hiss" in clip.key else "hum")
    command("train", "-c", "Songs", "--model", "clp", "--encoder", "musicnn")
    assert "encoder:musicnn-" in active_model(started).signature
    add_music(started, tmp_path / "music", [12, 13])
    (new,) = (row for row in search("rock")["results"] if row["track"] == "hiss-13")
    assert "rock" in names(new["inferred"]) - names(new["starter"])
    assert new["starter"]

    best = search("female vocals")["results"][0]["clip"]
    key = Searcher(started).understand("female vocals").wanted[0].key
    address = reverse("confirm-tags", args=["songs", started.clips.get(key=best).pk])
    owner_client.post(address, {"key": key, "label": "female vocals"})
    assert best not in [row["clip"] for row in search("female vocals")["results"]]

    start_training(started, model="starter")
    assert active_model(started).number == 2


def test_a_model_that_has_not_learned_to_hear_a_tag_leaves_it_to_the_starter(
    untagged, wheel, command, search, tmp_path, untuned
):
    add_music(untagged, tmp_path / "music", range(6, 10))
    command("train", "-c", "Songs", "--model", "starter", "--weights", wheel)
    before = search("jazz")["results"]
    make_answer(untagged.clips.get(key=before[0]["clip"]), "bo", "jazz")
    for number, clip in enumerate(untagged.clips.order_by("key")):
        make_answer(clip, "ann", ["rock", "hum", "drone"][number % 3])
    assert "so the starter stays active" in command("train", "-c", "Songs", "--model", "clp")
    assert active_model(untagged).is_starter

    activate_model(untagged.trained_models.get(number=2), by=None)
    after = search("jazz")["results"]
    assert [row["clip"] for row in after] == [row["clip"] for row in before]
    assert not any({"jazz", "rock"} & names(row["inferred"]) for row in after)


def test_the_api_can_ask_for_its_embedding(untagged, settings):
    settings.JOBS_EAGER = False
    make_answer(untagged.clips.first(), "ann", "rock")
    api = Caller.with_role(untagged, Role.OWNER)
    api("POST", "models", {"features": "encoder:other/model"}, status=400)
    job = Job.objects.get(
        pk=api("POST", "models", {"features": "encoder:musicnn"}, status=202)["id"]
    )
    assert job.arguments["recipe"]["features"] == "encoder:musicnn"


def test_checks_can_be_planned_from_its_tags(started):
    start_planning_checks(started, purpose="doubts", marketplace="link", size=3)
    pairs = started.campaigns.get().pairs.all()
    assert len({pair.clip_id for pair in pairs}) == 3
    assert {"rock"} <= {pair.tag for pair in pairs} <= TAGS


def test_it_moves_as_a_model_file(started, command, search, tmp_path):
    before = search("jazz")["results"]
    command("export_model", "-c", "Songs", "--out", tmp_path / "starter.npz")
    command("import_model", tmp_path / "starter.npz", "-c", "Songs")
    assert (active_model(started).number, search("jazz")["results"]) == (2, before)


def test_more_like_this_needs_neither_tags_nor_a_model(untagged, owner_client):
    track = untagged.tracks.get(key="hiss-1")
    address = f"/c/songs/search/?track={track.pk}"
    assert address in owner_client.get(reverse("track", args=["songs", track.pk])).text
    assert "/c/songs/search/listen/" in owner_client.get(address).text
    owner_client.post("/c/songs/search/listen/")
    assert kinds(owner_client.get(address)) == ["hiss", "hiss"]


def test_in_a_browser_an_untagged_upload_is_found_by_sound_and_plays_past_its_clip(
    owner_page, live_server, collection, wheel, tmp_path
):
    page, player = owner_page, owner_page.get_by_role("complementary", name="Player")
    page.goto(f"{live_server.url}/c/songs/upload/")
    page.get_by_label("Files", exact=True).set_input_files(
        save(tmp_path / "a.wav", sound("hum", 9))
    )
    page.locator("[name=clips]").fill("1")
    page.locator("[name=seconds]").fill("1")
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_text("Added 1 track")).to_be_visible()
    page.goto(f"{live_server.url}/c/songs/")
    page.get_by_role("button", name="Tag with the starter").click()
    page.get_by_role("link", name="See the result").click()
    page.get_by_role("link", name="Starter: mellow").click()
    page.get_by_role("button", name="Play a@4").click()
    player.get_by_role("button", name="Play on").click()
    player.locator("audio").evaluate(
        "audio => new Promise(done => setInterval(() => audio.currentTime > 5.3 && done(), 20))"
    )
    assert not player.locator("audio").evaluate("audio => audio.paused")

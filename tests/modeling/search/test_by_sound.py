"""This CLAP model is tiny and random, so results are held to transformers' own, not to sense."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from django.core.files.storage import default_storage
from django.core.management import CommandError

from annotation.audio import read_audio
from annotation.library.removal import remove_tracks
from annotation.models import Role
from modeling.models.features import CachedFeatures
from modeling.models.search import SoundSearch
from modeling.numerics.features.encoders import load_encoder
from modeling.search import by_sound
from modeling.search.query import Term, parse_query
from tests.dashboard.api.caller import Caller
from tests.factories import make_answer
from tests.modeling.data.test_features import tiny_encoder
from tests.modeling.training.test_starter import add_music

pytestmark = pytest.mark.embedded


@pytest.fixture(scope="module")
def clap(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clap")
    tiny_encoder("clap", folder)
    import torch
    import transformers

    # As it is made, its text side has no biases and gives all words nearly one vector.
    model = transformers.AutoModel.from_pretrained(folder)
    for name, weights in model.named_parameters():
        if name.startswith("text_"):
            torch.nn.init.normal_(weights, mean=1.0 * ("LayerNorm.w" in name), std=0.4)
    model.save_pretrained(folder)
    return folder


@pytest.fixture
def hearing(collection, clap, tmp_path, command):
    add_music(collection, tmp_path / "music", range(4))
    command("sound_search", "-c", "Songs", "--encoder", clap)
    by_sound._embedder.cache_clear()
    return collection


@pytest.fixture
def search(command):
    return lambda *words: json.loads(command("search", "-c", "Songs", "--json", *words))


def tracks(found):
    return [row["track"] for row in found["results"]]


def by_transformers(clap, folder, words):
    """Each file's cosine with the words, less their mean, the nearest first."""
    import transformers

    model = transformers.ClapModel.from_pretrained(clap)
    processor = transformers.ClapProcessor.from_pretrained(clap)
    files = sorted(folder.iterdir())
    audio = [read_audio(file, sample_rate=48_000) for file in files]
    found = model(**processor(text=[words], audio=audio, sampling_rate=48_000, return_tensors="pt"))
    cosines = (found.audio_embeds @ found.text_embeds[0]).detach().numpy()
    return {files[at].stem: cosines[at] - cosines.mean() for at in np.argsort(-cosines)}


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("the sound of rain on a tin roof", [("rain on a tin roof", True)]),
        ("wind and waves, gulls", [("wind and waves", True), ("gulls", True)]),
        ("broken piano far away", [("broken", True), ("far away", True)]),
        ("surf no dogs barking", [("surf", True), ("dogs barking", False)]),
        ("no dogs or cats", [("dogs", False), ("cats", False)]),
        ("without dogs and cats", [("dogs", False), ("cats", False)]),
        ("no dogs and surf", [("dogs", False), ("surf", True)]),
        ("-dogs with surf", [("dogs", False), ("surf", True)]),
    ],
)
def test_words_that_are_no_tag_are_kept_as_phrases(text, rest):
    assert parse_query(text, {"piano": Term("piano", "piano", 0, 1)}).rest == rest


def test_with_no_tags_words_rank_clips_as_transformers_does(hearing, clap, tmp_path, search):
    for words in ("rain on a tin roof", "Ölflöte 尺八"):
        expected, found = by_transformers(clap, tmp_path / "music", words), search(words)
        assert (found["sounds"], found["unknown"]) == ([{"words": words, "wanted": True}], {})
        assert tracks(found) == [name for name, cosine in expected.items() if cosine > 0]
        above = np.array([*expected.values()]) / np.std([*expected.values()])
        scores = [row["score"] for row in found["results"]]
        assert scores == pytest.approx(1 / (1 + np.exp(2 - 2 * above[: len(scores)])), abs=1e-3)
        assert tracks(search(f"no {words}")) == [*expected][::-1]


def test_it_follows_limits_playlists_and_tracks_that_come_and_go(hearing, search, tmp_path, owner):
    first, *others = tracks(search("no surf"))
    hearing.tracks.filter(key=first).update(duration=100)
    assert tracks(search("no surf", "--max-length", "1:00")) == others
    remove_tracks(hearing, [hearing.tracks.get(key=first).pk], by=owner)
    add_music(hearing, tmp_path / "more", [8])
    found = tracks(search("no surf", "--playlist", tmp_path / "surf.m3u8"))
    assert set(found) == {*others, "hum-8"}
    assert CachedFeatures.objects.count() == 4
    lines = (tmp_path / "surf.m3u8").read_text().splitlines()[2::2]
    assert [line.rpartition("/")[2] for line in lines] == [f"{key}.wav" for key in found]


def test_tags_and_names_come_before_the_sound(hearing, search):
    make_answer(hearing.clips.get(track__key="hum-2"), "ann", "piano, sad, strings")

    def heard(text):
        return [each["words"] for each in search(text)["sounds"]]

    found = search("melancholy piano far away")
    assert (found["wanted"], tracks(found)[0]) == (["sad", "piano"], "hum-2")
    assert heard("melancholy piano far away") == ["far away"]
    assert heard('sound:"toy piano"') == ["toy piano"]
    assert heard("violin") == ["violin"]  # The thesaurus has only a broader tag for it.
    assert (heard("hiss"), heard("snake hiss")) == ([], ["snake hiss"])
    assert search("pianno")["unknown"] == {"pianno": ["piano"]}
    assert heard('sound:"" title:zzz') == []
    with pytest.raises(CommandError, match="at most 8 phrases"):
        search(", ".join(f"noise{number}" for number in range(9)))
    by_sound.stop_sound_search(hearing)
    assert search("the sound: piano")["wanted"] == ["piano"]


def test_pages_and_the_api_turn_it_on_and_say_what_was_matched_by_sound(
    collection, clap, tmp_path, owner_client, monkeypatch, django_capture_on_commit_callbacks
):
    monkeypatch.setattr(by_sound, "DEFAULT_ENCODER", str(clap))
    api, page = Caller.with_role(collection, Role.OWNER), "/c/songs/search/"
    assert "Turn on search by sound" not in owner_client.get(page).text
    assert "needs audio" in api.send("POST", "search/sound").text
    add_music(collection, tmp_path / "music", range(3))
    assert "Turn on search by sound" in owner_client.get(page).text
    assert "of 3 clips" in owner_client.post(f"{page}sound/", follow=True).text
    shown = owner_client.get(page, {"q": "far surf, no gulls"})
    assert "“far surf” and “gulls” were matched by sound" in shown.text
    found = api("GET", "search?q=far+surf,+no+gulls")
    assert found["sounds"][1] == {"words": "gulls", "wanted": False}
    ids = [row["clip"].pk for row in shown.context["rows"]]
    assert [match["clip"]["id"] for match in found["results"]] == ids != []
    hum = collection.clips.get(track__key="hum-0")
    alike = owner_client.get(page, {"clip": hum.pk}).context["rows"]
    assert [row["clip"].track.key for row in alike] == ["hum-2"]

    CachedFeatures.objects.filter(digest=hum.digest).delete()
    assert "not listened to 1 clip yet" in owner_client.get(page, {"q": "surf"}).text
    assert api("GET", "search?q=surf")["unheard_clips"] == 1
    with django_capture_on_commit_callbacks(execute=True):
        api("POST", "search/sound", status=202)
    assert api("GET", "search?q=surf")["unheard_clips"] == 0
    stored = SoundSearch.objects.get().file_name
    assert default_storage.exists(stored)
    with django_capture_on_commit_callbacks(execute=True):
        api("DELETE", "search/sound", status=204)
    assert not default_storage.exists(stored)
    assert "“surf” is not a tag here" in owner_client.get(page, {"q": "surf"}).text


def test_a_damaged_text_model_is_named_and_mended(hearing, search, command):
    name = SoundSearch.objects.get().file_name
    with default_storage.open(name, "r+b") as file:
        file.truncate(default_storage.size(name) - 100)
    with pytest.raises(CommandError, match="missing or damaged"):
        search("surf")
    command("sound_search", "-c", "Songs")
    assert tracks(search("surf"))


def test_an_encoder_that_cannot_read_words_is_refused(hearing, clap, command, tmp_path):
    tiny_encoder("wav2vec2", tmp_path / "speech")
    tiny_encoder("clap", tmp_path / "mute", seed=1)
    shutil.copytree(tmp_path / "mute", tmp_path / "odd")
    for file in (tmp_path / "mute").glob("tokenizer*"):
        file.unlink()
    config = json.loads((clap / "config.json").read_text())
    config["projection_hidden_act"] = "tanh"
    (tmp_path / "odd" / "config.json").write_text(json.dumps(config))
    causes = {"speech": "knows no words", "mute": "tokenizer", "odd": "cannot run"}
    for folder, cause in causes.items():
        with pytest.raises(CommandError, match=cause):
            command("sound_search", "-c", "Songs", "--encoder", tmp_path / folder)
    assert SoundSearch.objects.get().version == load_encoder(str(clap)).version


def test_training_with_a_clap_encoder_turns_it_on(
    collection, clap, tmp_path, command, search, untuned
):
    add_music(collection, tmp_path / "music", range(10))
    for clip in collection.clips.all():
        make_answer(clip, "ann", clip.key.split("-")[0])
    command("train", "-c", "Songs", "--model", "clp", "--encoder", clap)
    found = search("hum, far surf")
    assert (found["wanted"], found["sounds"][0]["words"]) == (["hum"], "far surf")


def test_words_are_embedded_without_pytorch_from_a_path_or_from_bytes(hearing):
    script = (
        "import pathlib, sys; from modeling.numerics.clap_text import TextModel as T;"
        "p = pathlib.Path(sys.argv[1]);"
        "a, b = (T(s).embed('x' * 900) for s in (p, p.read_bytes()));"
        "print(abs(a - b).max() < 1e-6, {'torch', 'transformers'} & set(sys.modules))"
    )
    command = [
        sys.executable,
        "-c",
        script,
        default_storage.path(SoundSearch.objects.get().file_name),
    ]
    assert subprocess.check_output(command, text=True) == "True set()\n"

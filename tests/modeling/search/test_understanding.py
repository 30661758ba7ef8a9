import json

import numpy as np
import pytest
from django.core.management import CommandError
from hypothesis import given
from hypothesis import strategies as st

from annotation.audio import write_audio
from annotation.ingest import ingest_folder
from annotation.library.actions import edit_track
from annotation.models import MergeSuggestion, Role
from annotation.text import keyer_for
from annotation.text.thesaurus import Thesaurus
from jobs.errors import InputError
from jobs.models import Job
from tests.browsing import Member
from tests.dashboard.api.caller import Caller
from tests.factories import make_answer, make_clips

TAGS = ["sad, violin", "calm, cello", "synth, guitar", "orchestral, guitar"]


@pytest.fixture
def search(collection, command):
    for clip, tags in zip(make_clips(collection, tracks=4), TAGS, strict=True):
        make_answer(clip, "kim", tags)

    def run(text, *options):
        found = json.loads(command("search", "-c", "Songs", text, "--json", *options))
        return found | {"tracks": [result["track"] for result in found["results"]]}

    return run


def test_a_word_that_is_no_tag_is_taken_for_its_nearest_that_are(search, owner_client):
    for word, relation, tags, tracks in [
        ("melancholy", "same", ["sad"], ["t0"]),
        ("relaxing", "same", ["calm"], ["t1"]),
        ("studying", "narrower", ["calm"], ["t1"]),
        ("synthesizers", "same", ["synth"], ["t2"]),
        ("orchestra", "same", ["orchestral"], ["t3"]),
        ("string section", "narrower", ["violin", "cello"], ["t0", "t1"]),
        ("pedal steel", "broader", ["guitar"], ["t2", "t3"]),
    ]:
        found = search(word)
        assert found["taken"] == [{"words": word, "relation": relation, "tags": tags}]
        assert (found["tracks"], found["unknown"]) == (tracks, {})
    assert search("sad melancholy")["wanted"] == ["sad"]
    assert search("guitar, no orchestra")["tracks"] == ["t2", "t3"]
    assert search("guitar, no synthesizer")["tracks"] == ["t3", "t2"]
    ruled_out = search("orchestral, no pedal steel")  # Not every guitar is one.
    assert (ruled_out["unwanted"], list(ruled_out["unknown"])) == ([], ["pedal steel"])
    assert "“melancholy” was taken as sad" in owner_client.get("/c/songs/search/?q=melancholy").text


def test_a_collection_extends_the_thesaurus_which_suggests_merges(
    search, collection, command, tmp_path
):
    reviewer, page = Member(collection, Role.REVIEWER), "/c/songs/vocabulary/thesaurus/"
    refused = reviewer.press(page, "Save", text="# Ours\ntriste = sad\ntranquilo")
    assert "Line 3" in refused.text
    assert "triste = sad" in refused.text
    reviewer.press(page, "Save", text="triste = sad")
    assert search("triste")["tracks"] == ["t0"]
    (tmp_path / "lines.txt").write_text("doux = calm\r\ncalm < détente\r\n", encoding="utf-16")
    command("collection", "-c", "Songs", "--thesaurus", tmp_path / "lines.txt")
    assert (search("détente")["tracks"], search("triste")["tracks"]) == (["t1"], [])
    api = Caller.with_role(collection, Role.REVIEWER)
    api("PUT", "thesaurus", {"text": "sad = calm"})
    assert api("GET", "thesaurus") == {"text": "sad = calm"}

    make_answer(collection.clips.first(), "lee", "sad, fiddle, violin")
    reviewer.press("/c/songs/vocabulary/suggestions/", "Look")
    pairs = MergeSuggestion.objects.values_list("source__label", "target__label")
    assert set(pairs) == {("fiddle", "violin"), ("calm", "sad")}


@given(st.lists(st.text("ab c,=<>#", max_size=8), max_size=6))
def test_any_lines_are_refused_clearly_or_give_each_word_once(lines):
    try:
        thesaurus = Thesaurus("\n".join(lines), keyer_for("en"))
    except InputError as error:
        assert "should read like" in str(error)  # noqa: PT017
        return
    for _, words in thesaurus.related("b"):
        assert len(set(words)) == len(words)
        assert "b" not in words


def test_words_match_artists_albums_and_titles(search, collection):
    details = {"t1": {"artist": "Björk Ölund", "title": "Guitar"}, "t3": {"album": "The Sad Years"}}
    for key, changes in details.items():
        edit_track(collection.tracks.get(key=key), changes, by=None)
    assert search("bjork")["tracks"] == ["t1"]
    found = search("guitar sad years")
    assert (found["wanted"], found["tracks"]) == (["guitar"], ["t3", "t2"])
    assert found["names"] == [
        {"words": "sad years", "wanted": True, "matches": "album “The Sad Years”"}
    ]
    assert search("guitar")["tracks"] == ["t2", "t3"]
    assert search("title:guitar")["tracks"] == ["t1"]
    assert search('guitar -album:"sad years"')["tracks"] == ["t2"]
    assert search("not artist:bjork")["tracks"] == ["t0", "t2", "t3"]
    assert list(search("artist:guitar")["unknown"]) == ["artist:guitar"]


def test_results_are_limited_by_length(search, collection, owner_client):
    collection.tracks.filter(key="t2").update(duration=200.5)
    assert search("guitar", "--min-length", "3:20")["tracks"] == ["t2"]
    assert search("guitar", "--max-length", "3:20")["tracks"] == ["t2", "t3"]  # It shows as 3:20.
    assert search("guitar", "--max-length", "200.4")["tracks"] == ["t3"]
    assert search("", "--max-length", "199")["tracks"] == ["t0", "t1", "t3"]
    found = Caller.with_role(collection, Role.VIEWER)("GET", "search?q=guitar&max_length=150")
    assert [result["title"] for result in found["results"]] == ["t3"]
    assert "is not a length" in owner_client.get("/c/songs/search/?min_length=long").text
    with pytest.raises(CommandError, match="shortest length"):
        search("guitar", "--min-length", "9", "--max-length", "8")


def test_tempo_comes_from_the_file_or_is_measured(collection, command, tmp_path):
    time = np.arange(10 * 22_050) / 22_050
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, len(time))
    for name, tempo, tags in [("slow", 90, {}), ("fast", 140, {}), ("told", 110, {"BPM": "70"})]:
        beats = noise * np.exp(-30 * (time % (60 / tempo)))
        write_audio(tmp_path / f"{name}.flac", beats, 22_050, tags=tags)
    write_audio(tmp_path / "hiss.flac", noise, 22_050)
    ingest_folder(collection, tmp_path)
    owner, page = Member(collection, Role.OWNER), "/c/songs/search/?max_tempo=100"
    assert "3 tracks have no tempo yet" in owner.read(page)
    owner.press(page, "Measure tempos")
    assert (Job.objects.get().result["url"], "70 BPM" in owner.read(page)) == (page, True)
    collection.tracks.exclude(key="told").update(tempo=None)
    found = json.loads(command("search", "-c", "Songs", "", "--max-tempo", 100, "--json"))
    assert {result["track"] for result in found["results"]} == {"slow", "told"}
    expected = {"slow": 90, "fast": 140, "told": 70, "hiss": 0}
    assert dict(collection.tracks.values_list("key", "tempo")) == pytest.approx(expected, abs=2)

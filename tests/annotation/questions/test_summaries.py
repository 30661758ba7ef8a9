"""The Responses page, and the same figures for a track, for a clip and in the API."""

import html
import json
import re

import pytest
from django.utils import timezone
from django.utils.html import strip_tags

from annotation.models import Answer, Census, Listener, Role, Tag
from annotation.questions import summaries
from annotation.screening import override_verdict
from annotation.vocabulary import hide_tags, merge_tags, rename_tag
from annotation.vocabulary.census import take_due_censuses
from annotation.withdrawal import withdraw_listener
from tests.dashboard.api.caller import Caller
from tests.factories import make_answer, make_clips, make_responses

PAGE = "/c/songs/responses/"


@pytest.fixture
def clips(collection):
    """At 20 and 70 seconds of one track."""
    first, second = clips = make_clips(collection, clips=2)
    ann = {"words": "slow", "heard": "piano", "mood": "joy", "is": "live=no; loud=yes"}
    make_responses(first, "ann", **ann, valence="-2", caption="A sad tune", events="dog 21-24")
    make_responses(first, "bo", heard="piano; voice", valence="-1", events="dog 22-25.5; car 20-21")
    make_responses(second, "ann", heard="none", valence="2", events="none")
    make_responses(second, "bo", heard="drums", valence="2", caption="My own words", words="mine")
    override_verdict(make_responses(second, "spammer", valence="0", words="junk"), False, by=None)
    return clips


def figures(client, path=PAGE):
    cards = re.findall(r'<section class="card">(.*?)</section>', client.get(path).text, re.DOTALL)
    cards = [re.sub(r"<thead.*?</thead>", "", card).replace("><", "> <") for card in cards]
    texts = [" ".join(html.unescape(strip_tags(card)).split()) for card in cards]
    return {text.split()[0]: text for text in texts}


def test_each_question_has_a_figure_of_its_accepted_answers(clips, owner_client):
    found = figures(owner_client)
    assert list(found) == ["Describe", "heard", "mood", "is", "valence", "caption", "events"]
    assert found["valence"] == (
        "valence 4 answers · mean 0.25 -2 (negative) 1 -1 1 0 0 1 0 2 (positive) 2 "
        "Alpha is 0.941 (interval), over 2 clips."
    )
    assert found["heard"].startswith("heard 4 answers piano 2 α 1.00 drums 1 α 0.00 voice 1 α 0.00")
    assert found["caption"] == "caption 2 answers My own words A sad tune"
    assert "joy 1 sadness 0 Agreement cannot be measured" in found["mood"]
    assert "by tag and one-second segment" in found["events"]
    assert "junk" not in found["Describe"]


def test_figures_follow_the_vocabulary_and_pool_tasks_that_share_a_key(clips, owner_client):
    other = [{"key": "heard", "kind": "ticks", "options": ["piano", "harp"]}]
    make_responses(clips[0], "cy", other, heard="harp")
    tags = {tag.label: tag for tag in Tag.objects.all()}
    merge_tags(tags["piano"], [tags["drums"]], by=None)
    hide_tags([tags["voice"]], by=None)
    rename_tag(tags["joy"], "happiness", by=None)
    found = figures(owner_client)
    bars = re.sub(r" α \S+| Alpha.*", "", found["heard"])
    assert bars == "heard 5 answers piano 3 harp 1 of 1 flute 0 of 4"
    assert found["mood"].startswith("mood 1 answer happiness 1 sadness 0 Agreement")


def test_a_large_collection_shows_a_census_that_holds_nobodys_words(
    collection, clips, owner_client, monkeypatch
):
    live = figures(owner_client)
    monkeypatch.setattr(summaries, "_FEW", 5)
    assert figures(owner_client) == live
    monkeypatch.setattr(summaries, "_MOST_LIVE", 10)
    assert "being counted" in figures(owner_client)["valence"]
    take_due_censuses()
    assert figures(owner_client) == live
    assert not re.search("mine|own words", json.dumps(Census.objects.get().questions))
    assert "last counted" not in owner_client.get(PAGE).text

    withdraw_listener(Listener.objects.get(identity__external_id="bo"))
    hide_tags([Tag.objects.get(label="piano")], by=None)
    page = owner_client.get(PAGE).text
    assert re.findall("last counted|mine|own words|piano", page) == ["last counted"]
    Census.objects.update(due=timezone.now())
    take_due_censuses()
    assert figures(owner_client)["valence"].startswith("valence 2 answers · mean 0.00")


def test_the_overview_points_to_ratings_and_the_page_to_typed_tags(collection, owner_client):
    (clip,) = make_clips(collection)
    make_answer(clip, "ann", "???")
    assert "Nobody has answered a question" in owner_client.get(PAGE).text
    assert "See the responses" not in owner_client.get("/c/songs/").text
    make_responses(clip, "ann", valence="1")
    page = owner_client.get("/c/songs/").text
    assert ("See the responses" in page, "Nobody has tagged" in page) == (True, False)


def agreed(page):
    found = r'data-start="([\d.]+)" data-end="([\d.]+)"[^>]* aria-label="Play (.*?)"'
    return [(label, float(start), float(end)) for start, end, label in re.findall(found, page)]


def test_pages_read_a_sample_of_a_crowded_clip(collection, owner_client, monkeypatch):
    monkeypatch.setattr("annotation.questions.summaries._MOST_FOR_A_CLIP", 6)
    gold, other = make_clips(collection, clips=2)
    make_responses(other, "ann", valence="0")
    for number in range(12):  # In order, as the rows of a sorted file are.
        make_responses(gold, f"listener {number}", valence="-2" if number < 6 else "2")
    path = f"/c/songs/tracks/clips/{gold.pk}/"
    mean = re.match(r"valence 6 answers · mean (\S+)", figures(owner_client, path)["valence"])[1]
    assert abs(float(mean)) < 1

    for number in range(7):
        whole = make_responses(other, f"whole {number}", valence="1")
        Answer.objects.filter(pk=whole.pk).update(clip=None, track=gold.track)
    for page, read, left_out in [
        (path, 12, 7),
        (f"/c/songs/tracks/clips/{other.pk}/", 7, 1),
        (gold.track.get_absolute_url(), 13, 7),
    ]:
        assert figures(owner_client, page)["valence"].startswith(f"valence {read} answers")
        assert f"leaves out {left_out}." in owner_client.get(page).text


def test_a_track_and_its_clips_show_their_responses_and_play_the_consensus(clips, owner_client):
    track, first, second = (
        clips[0].track.get_absolute_url(),
        *(f"/c/songs/tracks/clips/{clip.pk}/" for clip in clips),
    )
    page = owner_client.get(track).text
    assert agreed(page) == [("dog 0:22.0–0:24.0", 2, 4)]
    assert '<rect x="22.000%" y="18" width="2.000%"' in page
    assert "1 of 2 at 0:20.0–0:21.0" in page
    assert re.findall(r">([-.\d]+) <small>from 2", page) == ["-1.50", "2.00"]
    assert agreed(owner_client.get(first).text) == [("dog 0:02.0–0:04.0", 2, 4)]
    assert figures(owner_client, first)["valence"].startswith("valence 2 answers · mean -1.50")
    assert figures(owner_client, second)["events"] == "events 1 answer car 0 dog 0"

    whole = make_responses(clips[0], "cy", events="car 20-21; car 50-51")
    Answer.objects.filter(pk=whole.pk).update(clip=None, track=clips[0].track)
    page = owner_client.get(track).text
    assert [label for label, *_ in agreed(page)] == ["car 0:20.0–0:21.0", "dog 0:22.0–0:24.0"]
    assert "Consensus at 0:50.0–0:51.0" in page  # No clip can play it.
    assert figures(owner_client, second)["events"] == "events 2 answers car 0 dog 0"


def test_the_api_gives_the_questions_and_each_answers_responses(collection, clips):
    viewer = Caller.with_role(collection, Role.VIEWER)
    questions = {each["key"]: each for each in viewer.items("questions")}
    valence = questions["valence"]
    assert (valence["settings"]["min"], valence["summary"]["mean"]) == (-2, 0.25)
    assert valence["summary"]["agreement"]["alpha"] == pytest.approx(16 / 17)
    assert questions["caption"]["summary"]["quotes"] == ["A sad tune", "My own words"]
    responses = [tuple(each.values()) for each in viewer.items("answers")[0]["responses"]]
    assert responses[-4:] == [
        ("valence", "", -2, None, None),
        ("caption", "", "A sad tune", None, None),
        ("events", "dog", "yes", 21, 24),
        ("events", "car", "no", None, None),
    ]

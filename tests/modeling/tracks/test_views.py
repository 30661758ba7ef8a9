import re
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotation.collections import create_collection
from annotation.models import Clip, ExpertLabels, Track
from modeling.tracks.descriptions import build_timeline
from modeling.training.actions import start_training
from modeling.training.scores import ModelTag
from tests.factories import make_answer, make_clips


def chips(page, kind):
    return re.findall(rf'<li class="{kind}">([^<]+?) ?<', page)


def test_without_a_model_it_shows_playable_clips_and_human_tags(tagged, owner_client):
    make_answer(tagged[0], "dee", "<b>bold</b>")
    page = owner_client.get(tagged[0].track.get_absolute_url()).text
    assert page.count("data-audio=") == page.count('href="#clip-') == 3
    assert {"rock", "&lt;b&gt;bold&lt;/b&gt;"} <= set(chips(page, "tag"))
    assert chips(page, "tag inferred") == []
    assert "Train a model" in page


def test_a_conditional_rbm_adds_the_tag_that_a_clips_listeners_missed(
    tagged, collection, owner_client, django_assert_max_num_queries
):
    start_training(collection, model="crbm")
    with django_assert_max_num_queries(17):
        page = owner_client.get(tagged[0].track.get_absolute_url()).text
    assert set(chips(page, "tag inferred")[:3]) == {"rock", "guitar", "loud"}
    page = owner_client.get(f"/c/songs/tracks/clips/{tagged[0].pk}/").text
    given, added = page.split("Smoothing took from")[0].split("Smoothing added")
    assert chips(given, "tag") == ["guitar", "rock"]
    assert chips(added, "tag inferred")[0] == "loud"


def test_inferred_tags_follow_the_vocabulary(tagged, collection, owner_client):
    start_training(collection, model="none")
    collection.tags.filter(label="rock").update(label="Rock!")
    collection.tags.filter(label="guitar").update(hidden=True)
    page = owner_client.get(tagged[0].track.get_absolute_url()).text
    assert set(chips(page, "tag inferred")) == {"Rock!", "loud"}


def test_a_clip_newer_than_the_model_has_no_inferred_tags(tagged, collection, owner_client):
    start_training(collection, model="none")
    clip = Clip.objects.create(collection=collection, key="late", track=tagged[0].track)
    assert "late" in owner_client.get(clip.track.get_absolute_url()).text
    assert "Tag by tag" not in owner_client.get(f"/c/songs/tracks/clips/{clip.pk}/").text


def test_another_collections_music_is_not_found(collection, owner_client):
    (clip,) = make_clips(create_collection("Other"))
    assert owner_client.get(f"/c/songs/tracks/{clip.track_id}/").status_code == 404
    assert owner_client.get(f"/c/songs/tracks/clips/{clip.pk}/").status_code == 404


def test_a_track_says_who_decided_a_tag_and_gives_it_one_figure(tagged, collection, owner_client):
    start_training(collection, model="cosine")
    ExpertLabels.objects.bulk_create(ExpertLabels(clip=c, tags={"banjo": True}) for c in tagged[:2])
    Track.objects.update(tempo=127.6)
    page = owner_client.get(tagged[0].track.get_absolute_url()).text
    decided, _, rest = page.partition("True of this track:")[2].partition("</p>")
    assert "banjo</span> <small>by staff or experts on 2 of 3 clips" in decided
    by_model, _, by_people = decided.partition("<small>by the model")
    assert ("rock" in by_model, "banjo" in by_people, "%" in decided) == (True, True, False)
    shares = [int(n) for n in re.findall(r"(\d+)%", rest.partition("</ul>")[0])]
    assert len(set(shares)) > 1
    assert shares == sorted(shares, reverse=True)
    assert "128 BPM" in page


def test_going_from_clip_to_clip_stays_under_tag_clips(tagged, owner_client):
    def current(query):
        page = owner_client.get(f"/c/songs/tracks/clips/{tagged[0].pk}/{query}").text
        return re.search(r'aria-current="page">([^<]+)', page)[1]

    assert (current("?task=tags&play"), current("")) == ("Tag clips", "Tracks")


ROCK = [ModelTag(0, "rock", "rock", 1, 0.5)]


def test_overlapping_clips_get_lanes_and_their_mean_score():
    stretches, scores = [(0, 10), (5, 10), (10, 10), (30, 5)], [[0.8], [0.4], [0.2], [np.nan]]
    timeline = build_timeline(stretches, 40, ROCK, np.array(scores))
    assert [box["y"] for box in timeline["boxes"]] == [0, 24, 0, 0]
    cells = {cell["offset"]: cell["score"] for cell in timeline["rows"][0]["cells"]}
    assert cells == pytest.approx({0: 0.8, 5: 0.6, 10: 0.3, 15: 0.2})


@given(st.lists(st.tuples(st.floats(0, 300), st.floats(0.1, 60)), min_size=1, max_size=8))
def test_no_cell_of_a_timeline_is_drawn_over_another(stretches):
    (row,) = build_timeline(stretches, None, ROCK, np.full((len(stretches), 1), 0.5))["rows"]
    places = [(float(cell["x"][:-1]), float(cell["width"][:-1])) for cell in row["cells"]]
    assert all(
        x + width <= after + 0.011 for (x, width), (after, _) in pairwise([*places, (100, 0)])
    )
    assert {cell["score"] for cell in row["cells"]} == {0.5}

"""A large collection's pages show a census, and say when it is out of date."""

import pytest
from django.urls import reverse
from django.utils import timezone

from annotation.models import Answer, Census
from annotation.screening import override_verdict
from annotation.vocabulary import census, hide_tags, merge_tags
from annotation.vocabulary.census import TagCounter, take_due_censuses
from tests.factories import make_answer, make_clips, make_responses

NOTE = "counted in the background"


@pytest.fixture
def clips(collection):
    clips = make_clips(collection, clips=3, audio=None)
    make_answer(clips[0], "ann", "rock, Rock, piano")
    make_answer(clips[0], "bob", "rock, harp")
    make_answer(clips[1], "ann", "rock, piano")
    override_verdict(make_answer(clips[2], "cat", "rock, tuba"), False, by=None)
    return clips


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(census, "_LARGE", 5)
    monkeypatch.setattr(census, "_COUNTED_TAGS", 2)
    monkeypatch.setattr(census, "_TAGS_WITH_EXAMPLES", 1)


def counted(collection):
    collection.refresh_from_db()
    counter, tags = TagCounter(collection), collection.tags.in_bulk()
    return {
        "triples": counter.triples(),
        "commonest": [(tag.key, given) for tag, given in counter.commonest(2)],
        "counts": {tags[pk].key: counts for pk, counts in counter.counts(tags).items()},
        "examples": {tag.key: counter.examples(pk) for pk, tag in tags.items()},
    }


def test_a_census_holds_what_counting_afresh_gives(collection, clips, large):
    first, second, _ = (clip.pk for clip in clips)
    expected = {
        "triples": 6,
        "commonest": [("rock", 3), ("piano", 2)],
        "counts": {"rock": (3, 2, 2), "piano": (2, 1, 2), "harp": (1, 1, 1)},
        "examples": {
            "rock": {first: 2, second: 1},
            "piano": {first: 1, second: 1},
            "harp": {first: 1},
            "tuba": {},
        },
    }
    assert counted(collection) == expected
    take_due_censuses()
    assert len(Census.objects.get().counts) == 2
    assert counted(collection) == expected


def test_common_tags_lag_until_the_next_census_and_pages_say_so(
    collection, clips, large, owner_client
):
    def notes():
        rock = collection.tags.get(key="rock").pk
        routes = [("collection",), ("vocabulary",), ("tag", rock)]
        pages = (reverse(name, args=[collection.slug, *more]) for name, *more in routes)
        return {NOTE in owner_client.get(page).text for page in pages}

    take_due_censuses()
    assert notes() == {False}
    make_answer(clips[2], "bob", "rock, harp")
    take_due_censuses()
    counts = counted(collection)["counts"]
    assert (counts["rock"].given, counts["harp"].given, notes()) == (3, 2, {True})
    Census.objects.update(due=timezone.now())
    take_due_censuses()
    assert (counted(collection)["counts"]["rock"].given, notes()) == (4, {False})


def test_a_hidden_tag_leaves_the_overview_at_once(collection, clips, large):
    take_due_censuses()
    hide_tags([collection.tags.get(key="rock")], True, by=None)
    assert counted(collection)["commonest"] == [("piano", 2)]


def test_a_small_collection_is_always_counted_as_it_stands(collection, clips):
    take_due_censuses()
    assert not Census.objects.exists()


def test_an_unnamed_answer_to_a_task_gives_a_merged_tag_once(collection):
    (clip,) = make_clips(collection, clips=1, audio=None)
    make_responses(clip, "ann", words="rock, harp")
    Answer.objects.update(listener=None)
    rock, harp = collection.tags.order_by("-key")
    merge_tags(rock, [harp], by=None)
    assert counted(collection)["commonest"] == [("rock", 1)]

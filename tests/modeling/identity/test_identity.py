"""A tag is the same tag on every page, whatever is merged, split, renamed, hidden or undone."""

from importlib import import_module

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from annotation.importing import undo_import
from annotation.models import Answer, Role
from annotation.vocabulary import hide_tags, merge_tags, rename_tag, split_tag, undo_change
from jobs.errors import InputError
from modeling.search.actions import confirm_tags, read_rulings
from modeling.training.actions import active_model, start_refresh, start_training
from tests.annotation.importing.helpers import exported, load
from tests.browsing import Member
from tests.factories import make_answer, make_clips
from tests.modeling.identity import pages
from tests.modeling.identity.pages import url


@pytest.fixture
def member(collection):
    return Member(collection, Role.OWNER)


@pytest.fixture
def tag(collection):
    return lambda text: collection.spellings.get(text=text).tag


@pytest.fixture
def clips(collection):
    clips = make_clips(collection, tracks=4, audio=None)
    for clip, words in zip(clips, ["drums", "drumming", "piano", "keys"], strict=True):
        make_answer(clip, "ann", words)
        make_answer(clip, "bob", words)
    make_answer(clips[0], "cy", "drums")
    return clips


def train(collection, model="none"):
    assert not start_training(collection, model=model).error
    return active_model(collection)


def found(member, text):
    return sorted(pages.search(member, text)[1])


@pytest.mark.parametrize("model", ["none", "untrained", "from the last release"])
def test_a_split_tag_is_modelled_and_found_as_itself(collection, clips, member, tag, model):
    split_tag(tag("drums"), collection.spellings.filter(text="drumming"), by=None)
    if model != "untrained":
        trained = train(collection)
        if model != "none":
            trained.tags = [{k: v for k, v in one.items() if k != "form"} for one in trained.tags]
            trained.save()
        assert ">drumming</a>" in member.read(url("model", trained.number))
        assert pages.scores(member, trained)["t1-0", "drumming"]["score"] == "1.0"
    assert found(member, "drumming") == found(member, "Drumming") == [clips[1].pk]
    assert found(member, "drums") == found(member, "drum") == [clips[0].pk]


def test_search_finds_both_parts_of_a_merge_at_once(collection, clips, member, tag):
    model = train(collection)
    change = merge_tags(tag("piano"), [tag("keys")], by=None)
    both = [clips[2].pk, clips[3].pk]
    assert found(member, "piano") == found(member, "keys") == both
    assert {pages.scores(member, model)[c.key, "piano"]["score"] for c in clips[2:]} == {"1.0"}
    undo_change(change, by=None)
    assert [*found(member, "piano"), *found(member, "keys")] == both
    merge_tags(tag("piano"), [tag("keys")], by=None)
    start_refresh(collection)
    assert found(member, "keys") == both


def test_a_column_stays_with_its_tag_when_its_name_goes_to_another(collection, clips, member, tag):
    change = rename_tag(tag("piano"), "Steinway", by=None)
    train(collection)
    undo_change(change, by=None)
    make_answer(clips[0], "dee", "Steinway")
    assert found(member, "Steinway") == [clips[0].pk]
    assert pages.scores(member, active_model(collection))["t2-0", "piano"]["score"] == "1.0"


def test_a_correction_under_a_new_name_counts(collection, clips, member, tag):
    rename_tag(tag("piano"), "Steinway", by=None)
    train(collection)
    result = pages.search(member, "keys")[1][clips[3].pk]
    pages.correct(member, clips[3].pk, result, added="steinway")
    assert found(member, "Steinway") == [clips[2].pk, clips[3].pk]


def test_a_correction_with_a_hidden_tag_is_refused(collection, clips, owner, tag):
    hide_tags([tag("piano")], by=None)
    with pytest.raises(InputError, match="“piano” is hidden"):
        confirm_tags(clips[0], confirmed=[], added="pianos", by=owner)


def test_a_refused_tag_leaves_every_page_and_follows_a_merge(tagged, collection, member, tag):
    model, clip = train(collection, "cosine"), tagged[0]
    assert "loud" in pages.given_on(member, clip)[1]
    result = pages.search(member, "rock")[1][clip.pk]
    pages.correct(member, clip.pk, result, untick=["loud"])
    for name in ["loud", "calm"]:
        assert name not in pages.given_on(member, clip)[1]
        assert f"?q={name}" not in member.read(url("track", clip.track_id))
        assert pages.scores(member, model)[clip.key, name]["score"] == "0.0"
        assert clip.pk not in found(member, name)
        if name == "loud":
            merge_tags(tag("calm"), [tag("loud")], by=None)


def test_the_ticks_are_the_tags_shown_and_saving_twice_is_saving_once(tagged, collection, member):
    train(collection, "cosine")
    make_answer(tagged[0], "dee", "kazoo")
    states = []
    for _ in range(2):
        result = pages.search(member, "rock")[1][tagged[0].pk]
        assert pages.ticks(result) == dict.fromkeys(["rock", "guitar", "kazoo", "loud"], True)
        pages.correct(member, tagged[0].pk, result)
        collection.refresh_from_db()
        states.append((pages.stats(member.read(url("collection"))), collection.data_version))
    assert states[0] == states[1]
    assert states[0][0]["Rejected answers"] == 0


def test_the_overview_counts_the_triples_that_are_exported(collection, member):
    load(collection, "user,clip,tag\nann,a,drum\nann,a,drums\nann,a,bass\n")
    load(collection, "clip,tag,count\nb,drum,3\nb,drums,2\n")
    assert (
        pages.stats(member.read(url("collection")))["Tags given"] == len(exported(collection)) == 4
    )


def test_the_vocabulary_counts_the_clips_of_whole_tracks(collection, member, tag):
    clips = make_clips(collection, tracks=2, clips=3, audio=None)
    whole = make_answer(clips[0], "ann", "calm")
    Answer.objects.filter(pk=whole.pk).update(clip=None, track=clips[0].track)
    for clip in (clips[1], clips[4]):
        make_answer(clip, "bob", "calm")
    page = member.read(url("tag", tag("calm").pk))
    assert pages.stats(page)["Clips"] == 4
    assert page.partition("given most")[2].count("<tr>") == 4


def test_merges_and_hides_outlast_an_import_that_is_undone(collection, tag):
    text = "user,clip,tag\nann,a,call me at home\nann,a,gtr\nbob,a,guitar\n"
    load(collection, text)
    changes = [
        hide_tags([tag("call me at home")], by=None),
        merge_tags(tag("guitar"), [tag("gtr")], by=None),
    ]
    undo_import(collection.batches.get())
    load(collection, text)
    assert exported(collection, "tag") == [("guitar",), ("guitar",)]
    undo_import(collection.batches.get())
    for change in changes:
        undo_change(change, by=None)
    assert not collection.spellings.exists()


@pytest.mark.parametrize(
    ("hidden", "warning"), [("piano", "this hid “keys” too"), ("keys", "this showed “keys” again")]
)
def test_a_merge_that_hides_or_shows_a_tag_says_so(clips, member, tag, hidden, warning):
    hide_tags([tag(hidden)], by=None)
    assert warning in member.press(url("tag", tag("keys").pk), "Merge into", into="piano").text


@pytest.mark.django_db(transaction=True)
def test_corrections_of_the_last_release_become_responses(collection, clips, owner):
    answer = confirm_tags(clips[0], confirmed=[("drum", "drums")], by=owner)
    answer.responses.all().delete()
    Answer.objects.filter(pk=answer.pk).update(task=None)
    state = MigrationExecutor(connection).loader.project_state(("modeling", "0001_initial"))
    old = state.apps.get_model("modeling", "Ruling")
    with connection.schema_editor() as editor:
        editor.create_model(old)
    try:
        for key, fits in [("drum", True), ("key", False)]:
            old.objects.create(answer_id=answer.pk, key=key, fits=fits)
        name = "0002_rulings_as_responses"
        apps = MigrationExecutor(connection).loader.project_state(("modeling", name)).apps
        import_module(f"modeling.migrations.{name}").to_responses(apps, editor)
    finally:
        with connection.schema_editor() as editor:
            editor.delete_model(old)
    assert read_rulings(collection) == {(clips[0].pk, "drum"): True, (clips[0].pk, "key"): False}
    assert confirm_tags(clips[0], confirmed=[], refused=["drum"], by=owner) == answer
    assert not answer.triples.exists()

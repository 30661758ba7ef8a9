from annotation.collections import create_collection, identify_listener
from annotation.models import Answer, Artist, Clip, ImportBatch, Spelling, Triple
from annotation.screening import override_verdict
from annotation.vocabulary.spellings import use_spellings
from modeling.data.arrays import load_arrays
from modeling.tracks.descriptions import count_votes
from tests.factories import make_answer, make_clips


def imported(collection, counts, **fields):
    answer = Answer.objects.create(collection=collection, **fields)
    for spelling in use_spellings(collection, counts):
        Triple.objects.create(answer=answer, spelling=spelling, count=counts[spelling.text])


def counts(collection):
    """Each clip's counts, by both of the ways in which they are read."""
    arrays = load_arrays(collection)
    names, rows = arrays.answers.tag_names, arrays.answers.counts().toarray()
    found = [{name: n for name, n in zip(names, row, strict=True) if n} for row in rows]
    votes = count_votes(list(collection.clips.published().order_by("pk"))).values()
    assert found == [{vote.label: vote.votes for vote in given} for given in votes]
    return found


def test_an_empty_collection_gives_empty_arrays(collection):
    assert load_arrays(collection).answers.tags.shape == (0, 0)


def test_only_this_collections_accepted_and_published_answers_count(collection):
    first, _ = make_clips(collection, clips=2)
    make_answer(first, "ann", "rock")
    override_verdict(make_answer(first, "bob", "spam"), False, by=None)
    batch = ImportBatch.objects.create(collection=collection)
    imported(collection, {"early": 1}, clip=first, batch=batch)
    Clip.objects.create(collection=collection, key="early", batch=batch)
    make_answer(make_clips(create_collection("Other"))[0], "ann", "jazz")
    assert counts(collection) == [{"rock": 1}, {}]


def test_merged_tags_count_once_an_answer_and_hidden_ones_not_at_all(collection):
    (clip,) = make_clips(collection)
    make_answer(clip, "ann", "rap, hip hop, rude")
    make_answer(clip, "bob", "rap")
    Spelling.objects.filter(text="hip hop").update(tag=collection.tags.get(label="rap"))
    collection.tags.filter(label="rude").update(hidden=True)
    assert counts(collection) == [{"rap": 2}]


def test_a_clips_pooled_counts_add_up_to_one_answer(collection):
    (clip,) = make_clips(collection)
    imported(collection, {"drum": 2, "drums": 1}, clip=clip)
    imported(collection, {"drum": 4, "bass": 2}, clip=clip)
    assert counts(collection) == [{"drum": 7, "bass": 2}]
    assert load_arrays(collection).answers.n_answers == 1


def test_an_answer_for_a_track_is_one_row_that_holds_for_all_of_its_clips(collection):
    clips = make_clips(collection, tracks=2, clips=3)
    listener = identify_listener(collection, source="test", external_id="ann")
    imported(collection, {"calm": 1}, track=clips[3].track, listener=listener)
    assert counts(collection) == [{}] * 3 + [{"calm": 1}] * 3
    assert load_arrays(collection).answers.clip.tolist() == [4]


def test_limiting_keeps_the_commonest_tags_and_the_rows_aligned(collection):
    (clip,) = make_clips(collection)
    made = [make_answer(clip, *given) for given in [("a", "odd"), ("b", "pop"), ("c", "pop, dub")]]
    arrays = load_arrays(collection).limited(min_uses=2)
    assert arrays.answers.tag_names == ("pop",)
    assert arrays.answer_ids.tolist() == [made[1].pk, made[2].pk]


def test_groups_are_artists_or_else_tracks_or_else_clips(collection):
    make_clips(collection, tracks=3, clips=2)
    artist = Artist.objects.create(collection=collection, name="A")
    collection.tracks.exclude(key="t1").update(artist=artist)
    for key in "xy":
        Clip.objects.create(collection=collection, key=key)
    assert load_arrays(collection).groups().tolist() == [0, 0, 1, 1, 0, 0, 2, 3]


def test_an_answer_weighs_as_much_as_its_listener_is_reliable(collection):
    (clip,) = make_clips(collection)
    made = [make_answer(clip, user, "rock") for user in "abc"]
    made[1].listener.standings.update(reliability=0.25)
    assert load_arrays(collection).weights.tolist() == [1, 0.25, 1]

import csv
import io

import numpy as np
import pytest
from django.urls import reverse
from playwright.sync_api import expect

from annotation.audio import encode_clip
from annotation.models import Answer, Role
from annotation.questions import read_questions
from annotation.questions.actions import ensure_task
from annotation.rules import Policy
from annotation.screening import create_rule_set
from annotation.vocabulary import hide_tags, merge_tags, rename_tag
from modeling.search.actions import confirm_tags, read_rulings
from modeling.tagging.actions import answer_clip, read_cells
from tests.dashboard.api.caller import Caller
from tests.dashboard.releases.readers import QUICK, table
from tests.factories import EVERY_KIND, make_answer, make_clips

CELLS = {"words": "slow, warm", "heard": "piano", "mood": "joy", "is": "live=no; loud=unsure"}
CELLS |= {"valence": "-1", "caption": "A slow tune", "events": "dog 46-47.5"}
FIELDS = {"tags0": ["slow", "warm"], "ticks1": ["0"], "choice2": ["0"], "check3_0": ["no"]}
FIELDS |= {"check3_1": ["unsure"], "scale4": ["-1"], "text5": ["A slow tune"]}
FIELDS |= {"spans6": ['[["dog", 1.0, 2.5]]']}


def plan(collection, questions=EVERY_KIND):
    """A task as a draft campaign leaves it."""
    task = ensure_task(collection, read_questions(questions))
    create_rule_set(collection, Policy.named("fair"), name="Draft", task=task)
    return task


def address(clip):
    return f"/c/songs/tracks/clips/{clip.pk}/"


@pytest.fixture
def clips(collection):
    return make_clips(collection, tracks=3)


@pytest.fixture
def save(owner_client):
    def send(clip, status=200, **fields):
        reply = owner_client.post(f"{address(clip)}answer/", fields)
        assert reply.status_code == status, reply.text
        return reply.json()

    return send


@pytest.fixture
def written(command, tmp_path):
    def read(*arguments):
        command(*arguments, "-c", "Songs", "--out", tmp_path / "out.csv")
        return list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig"))))

    return read


def test_tags_are_found_exported_and_released_with_no_model(
    clips, save, command, written, owner_client, tmp_path
):
    assert save(clips[0], tags0="Kazoo, slow")["next"] == f"{address(clips[1])}?task=tags&play"
    assert owner_client.get("/c/songs/tagging/").context["clip"] == clips[1]
    assert save(clips[2], tags0="slow")["next"] == f"{address(clips[2])}?task=tags"
    assert "t0-0" in command("search", "-c", "Songs", "kazoos", "--json")
    said = {("t0-0", "Kazoo"), ("t0-0", "slow"), ("t2-0", "slow")}
    assert {(row["clip"], row["tag"]) for row in written("export")} == said
    command("release", "1.0.0", "-c", "Songs", "--out", tmp_path / "release", *QUICK)
    rows = table(tmp_path / "release", "responses")
    assert set(zip(rows["clip"], rows["tag"], strict=True)) == said
    assert set(rows["question"]) == {"staff_tags"}


def test_saving_again_changes_the_one_answer_and_a_merge_holds(clips, collection, owner, save):
    make_answer(clips[1], "ann", "piano")
    save(clips[0], tags0="keys, slow")
    answer, piano = clips[0].answers.get(), collection.tags.get(label="piano")
    merge_tags(piano, [collection.tags.get(label="keys")], by=owner)
    save(clips[0], tags0="fast")
    assert not collection.tags.filter(label="slow").exists()
    rename_tag(piano, "Grand", by=owner)
    save(clips[0], tags0="keys, fast")
    assert list(clips[0].answers.all()) == [answer]
    assert {triple.spelling.tag.label for triple in answer.triples.all()} == {"Grand", "fast"}
    assert collection.spellings.get(text="keys").uses == 1
    save(clips[0], tags0="")
    assert not clips[0].answers.exists()
    assert collection.spellings.get(text="keys").uses == 0


def test_a_correction_leaves_the_tags_alone_and_the_later_stands(clips, collection, owner, save):
    save(clips[0], tags0="rock")
    confirm_tags(clips[0], confirmed=[], refused=["rock"], by=owner)
    assert [answer.responses.get().text for answer in clips[0].answers.order_by("pk")] == [
        "yes",
        "no",
    ]
    assert read_rulings(collection) == {(clips[0].pk, "rock"): False}
    save(clips[0], tags0="rock, loud")
    assert read_rulings(collection, keys=["rock"]) == {(clips[0].pk, "rock"): True}


def test_a_tag_that_would_count_nowhere_is_refused_and_nothing_changes(
    clips, collection, owner, save
):
    make_answer(clips[1], "ann", "junk")
    hide_tags([collection.tags.get(label="junk")], by=owner)
    save(clips[0], tags0="rock")
    for typed, cause in {"junk": "is hidden", "???": "no word", "a" * 201: "200 char"}.items():
        assert cause in save(clips[0], 400, tags0=f"pop, {typed}")["error"]
    assert "no task 99" in save(clips[0], 400, task="99")["error"]
    assert clips[0].answers.get().responses.get().tag == "rock"


def test_every_kind_of_question_is_stored_shown_again_and_stands_as_a_label(
    clips, collection, owner_client, save
):
    task = plan(collection)
    lacking = save(clips[0], 422, task=task.pk, **FIELDS | {"choice2": []})
    assert lacking == {"faults": {"choice2": "Please answer this question."}}
    assert not Answer.objects.exists()
    save(clips[0], task=task.pk, **FIELDS)
    shown = owner_client.get(address(clips[0])).context["turn"]["values"]
    assert shown == [(name, value) for name, values in FIELDS.items() for value in values]
    labels = {key: fits for (_, key), fits in read_rulings(collection).items()}
    assert {key for key, fits in labels.items() if fits} == {"slow", "warm", "piano", "joy", "dog"}
    assert {"sadness", "flute", "live", "car"} <= labels.keys()
    assert "loud" not in labels
    (row,) = owner_client.get("/c/songs/search/", {"q": "piano"}).context["rows"]
    assert not row["refused"]
    save(clips[1], tags0="rock")  # What they answered last is what a page opens with.
    assert owner_client.get(address(clips[0])).context["staff_task"] is None
    save(clips[0], task=task.pk, outcome="remove")
    assert not clips[0].answers.exists()


def test_a_check_asks_about_the_tags_that_the_clip_has(clips, collection, owner_client, save):
    task = plan(collection, [{"key": "fits", "kind": "check", "per_clip": 2}])
    make_answer(clips[0], "ann", "rock, zither, waltz")
    make_answer(clips[0], "bob", "zither")
    assert owner_client.get(address(clips[0])).context["turn"]["asked"] == ["zither", "rock"]
    save(clips[0], task=task.pk, asked=["zither", "rock"], check0_0="no", check0_1="yes")
    make_answer(clips[0], "cy", "waltz")
    turn = owner_client.get(address(clips[0])).context["turn"]
    assert turn["asked"] == ["zither", "rock"]
    assert turn["values"] == [("check0_0", "no"), ("check0_1", "yes")]


def test_a_viewer_has_no_form_and_cannot_answer(clips, collection, viewer_client):
    assert 'id="task"' not in viewer_client.get(address(clips[0])).text
    assert viewer_client.post(f"{address(clips[0])}answer/", {"tags0": "rock"}).status_code == 403
    assert viewer_client.get("/c/songs/tagging/").status_code == 403


def test_with_no_audio_the_page_says_what_to_do(collection, owner_client):
    assert "Add audio</a> to get some clips" in owner_client.get("/c/songs/tagging/").text


def test_the_api_takes_the_same_answers_and_each_member_has_their_own(clips, collection, save):
    task, api = plan(collection), Caller.with_role(collection, Role.REVIEWER)
    path = f"clips/{clips[0].pk}/answer"
    save(clips[0], task=task.pk, **FIELDS)
    assert [each["id"] for each in api.items("tasks")] == [task.pk]
    mine = api("PUT", path, {"task_id": task.pk, "responses": CELLS})
    theirs, _ = api.items("answers")
    assert mine["listener_id"] != theirs["listener_id"]
    assert (mine["responses"], mine["verdict"]) == (theirs["responses"], "accepted")
    for key, cell in {"mood": "", "valence": "9", "events": "dog 1-2", "other": "x"}.items():
        body = {"task_id": task.pk, "responses": CELLS | {key: cell}}
        assert key in api("PUT", path, body, status=400)["detail"]
    tagged = api("PUT", path, {"tags": ["rock"]})
    assert [use["tag"] for use in tagged["tags"]] == ["rock"]
    api("DELETE", f"{path}?task_id={task.pk}", status=204)
    assert [each["id"] for each in api.items("answers")] == [theirs["id"], tagged["id"]]


@pytest.mark.parametrize("asked", ["tags", "choice"])
def test_one_persons_answers_alone_train_a_model_that_labels_the_rest(
    asked, collection, owner, command, written, tmp_path, untuned
):
    clips, names = make_clips(collection, tracks=60, audio=None), ["calm", "joy", "rage"]
    X = 5 * np.eye(3)[np.arange(60) % 3] + np.random.default_rng(0).normal(size=(60, 3))
    lines = [",".join(map(str, [clip.key, *row])) for clip, row in zip(clips, X, strict=True)]
    (tmp_path / "x.csv").write_text("\n".join(["clip,a,b,c", *lines]))
    command("import_tags", "-c", "Songs", "--features", tmp_path / "x.csv")
    choice = [{"key": "mood", "kind": "choice", "options": names}]
    task = plan(collection, choice) if asked == "choice" else None
    for at, clip in enumerate(clips[:45]):
        tags, cells = ([], {"mood": names[at % 3]}) if task else ([names[at % 3]], {})
        answer_clip(clip, task, read_cells(clip, task, tags=tags, cells=cells), by=owner)
    command("train", "-c", "Songs")
    true = {(row["clip"], row["tag"]) for row in written("predict") if row["label"] == "1"}
    assert true == {(clip.key, names[at % 3]) for at, clip in enumerate(clips)}


def test_clips_are_tagged_one_after_another_by_keyboard(collection, owner_page, live_server):
    tone = encode_clip(np.sin(np.arange(44_100) / 8).astype(np.float32) / 2, 22_050)
    clips, page = make_clips(collection, tracks=3, audio=tone), owner_page

    def ready(number):
        expect(page.locator("#place")).to_contain_text(f"Clip {number} of 3")
        expect(page.locator("#task")).to_have_attribute("data-state", "ready")

    page.goto(f"{live_server.url}/c/songs/tagging/")
    ready(1)
    page.get_by_label("Tags by staff").press_sequentially("rock, ???")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#status")).to_contain_text("Not stored. “???” has no word")
    page.keyboard.press("Backspace")  # It opens the last chip.
    page.keyboard.press("Control+a")
    page.keyboard.type("loud")
    page.keyboard.press("Control+Enter")
    ready(2)
    page.wait_for_function("() => document.getElementById('player').played.length")
    page.keyboard.press("Alt+k")
    ready(1)
    expect(page.locator(".chips .tag")).to_have_text(["rock×", "loud×"])
    page.keyboard.press("Backspace")
    page.keyboard.type(" drums")
    with page.expect_event("dialog") as warning:  # It is not saved yet.
        page.once("dialog", lambda dialog: dialog.dismiss())
        page.keyboard.press("Alt+j")
    assert warning.value.type == "beforeunload"
    page.keyboard.press("Control+Enter")
    ready(2)
    assert sorted(Answer.objects.values_list("clip", "responses__tag")) == [
        (clips[0].pk, "loud drums"),
        (clips[0].pk, "rock"),
    ]


def test_the_form_comes_before_the_results_only_when_going_from_clip_to_clip(
    collection, owner_client
):
    (clip,) = make_clips(collection, clips=1)
    page = reverse("clip", args=[collection.slug, clip.pk])

    def form_first(path):
        text = owner_client.get(path).text
        return text.index('<form id="task"') < text.index("From listeners")

    assert form_first(page)
    make_answer(clip, "ann", "rock")
    assert not form_first(page)
    assert form_first(f"{page}?task=tags")
    assert form_first(reverse("tagging", args=[collection.slug]))

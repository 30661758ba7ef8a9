import csv
import io
import json

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.urls import reverse

from annotation.importing import Source
from annotation.importing.experts import read_truth
from annotation.models import Answer, ExpertLabels, Listener, Reliability, Role
from annotation.withdrawal import withdraw_listener
from modeling.models import Layer, TrainedModel
from modeling.training.actions import active_model
from modeling.training.labels import probabilities
from modeling.training.releasing import infer_from_split
from tests.dashboard.api.caller import Caller
from tests.factories import make_clips

MOODS, CLIPS, ANSWERED = ["calm", "joy", "rage"], 60, 54
QUESTIONS = [
    {"key": "mood", "kind": "choice"},
    {"key": "pace", "kind": "scale", "min": 0, "max": 100},
]


@pytest.fixture
def write(tmp_path):
    def write(*lines, name="table.csv"):
        (tmp_path / name).write_text("\n".join(lines))
        return tmp_path / name

    return write


@pytest.fixture
def predict(command, tmp_path):
    def run(*options, name="Songs"):
        command("predict", "-c", name, "--out", tmp_path / "out.csv", *options)
        return list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig"))))

    return run


@pytest.fixture
def moods(collection, command, write, untuned):
    """Simulated. Ann and Bob take turns to be right. Cy and Di always say rage, and rate high."""
    random, rows = np.random.default_rng(0), ["user,clip,mood,pace"]
    for n in range(ANSWERED):
        rows += [
            f"{user},c{n},{MOODS[n % 3]},{20 + 25 * (n % 3)}"
            for user in ("ann", "bob", "eve")[n % 2 :][:2]
        ]
        rows += [f"{user},c{n},rage,{40 + 25 * (n % 3)}" for user in ("cy", "di")]
    X = 4 * np.eye(3)[np.arange(CLIPS) % 3] + random.normal(size=(CLIPS, 3))
    features = write(
        "clip,a,b,c", *(f"c{n},{a},{b},{c}" for n, (a, b, c) in enumerate(X)), name="x.csv"
    )
    clips = write("clip,track", *(f"c{n},t{n}" for n in range(CLIPS)), name="clips.csv")
    task = write(json.dumps(QUESTIONS), name="task.json")
    files = ["--questions", task, "--features", features, "--clips", clips]
    command("import_tags", write(*rows), "-c", "Songs", *files)
    command("train", "-c", "Songs")
    return collection


def listener(name):
    return Listener.objects.get(identity__external_id=name)


def test_a_choice_and_a_scale_from_import_to_every_output(
    moods, predict, command, write, owner_client
):
    rows = predict()
    assert list(rows[0])[3:] == ["score", "uncertainty", "votes", "probability", "label"]
    true = [(row["clip"], row["tag"]) for row in rows if row["label"] == "1"]
    assert true == [(f"c{n}", MOODS[n % 3]) for n in range(CLIPS)]
    assert sum(float(row["probability"]) for row in rows) == pytest.approx(CLIPS, abs=1e-3)
    assert [(row["track"], row["tag"]) for row in predict("--tracks") if row["track"] == "t0"] == [
        ("t0", "calm")
    ]
    pairs = {(clip, tag) for clip, tag, _, label in probabilities(moods).pairs() if label}
    assert pairs == {(clip.pk, MOODS[int(clip.key[1:]) % 3]) for clip in moods.clips.all()}

    values = predict("--question", "pace")
    assert list(values[0]) == ["clip", "track", "value", "uncertainty"]
    expected = 30 + 25 * (np.arange(CLIPS) % 3)
    errors = np.abs([float(row["value"]) for row in values] - expected)
    assert errors[:ANSWERED].max() < 3
    assert errors[ANSWERED:].mean() < 8
    with pytest.raises(CommandError, match=r"no scale “mood”. Its scales are: pace"):
        predict("--question", "mood")
    url = reverse("model-scores", args=[moods.slug, 1])
    assert b"".join(owner_client.post(url, {"question": "pace"})).count(b"\n") == CLIPS + 1

    truth = write("clip,tag", *(f"c{n},{MOODS[n % 3].title()}" for n in range(CLIPS)), "c99,joy")
    result = json.loads(command("evaluate", "-c", "Songs", "--truth", truth, "--json"))
    accuracy = {name: m["accuracy"] for name, m in result["answered"]["methods"].items()}
    assert accuracy["model"] == {"value": 1, "low": 1, "high": 1}
    assert accuracy["majority"]["value"] == pytest.approx(2 / 3)  # It ties unless rage is true.
    assert 0 < accuracy["gain"]["low"] < 1 / 3 < accuracy["gain"]["high"]
    assert list(result["unanswered"]["methods"]) == ["model"]
    assert "“c99”" in result["notes"][0]
    assert "0.667 (" in command("evaluate", "-c", "Songs", "--truth", truth)
    bare = write(*truth.read_text().splitlines()[1:], name="bare.csv")
    roles = ["--header-row=0", "--column=column 1=clip", "--column=column 2=tag"]
    assert "0.667 (" in command("evaluate", "-c", "Songs", "--truth", bare, *roles)
    upload = {"file": SimpleUploadedFile("truth.csv", truth.read_bytes())}
    assert (
        "0.667 (" in owner_client.post(reverse("model-evaluate", args=[moods.slug, 1]), upload).text
    )
    api, odd = Caller.with_role(moods, Role.OWNER), truth.read_bytes().replace(b"tag", b"x", 1)
    form = {"file": SimpleUploadedFile("table.csv", odd), "columns": ["x=tag"]}
    assert api("POST", "models/1/evaluation", form=form) == result | {"stale": False}
    form = {"file": SimpleUploadedFile("table.csv", b"clip,tag\nc99,joy\n")}
    assert "labels no clip" in api("POST", "models/1/evaluation", form=form, status=400)["detail"]
    assert "no such thing" in api("POST", "models/9/evaluation", form=form, status=404)["detail"]
    assert not ExpertLabels.objects.exists()

    page = owner_client.get(reverse("listener", args=[moods.slug, listener("cy").pk])).text
    assert "Tells next to nothing" in page
    assert 'rage</span> for <span class="tag" dir="auto">calm</span>, 18 times' in page
    review = reverse("review", args=[moods.slug])
    assert set(owner_client.get(review).context["doubted_listeners"]) == {
        listener("cy"),
        listener("di"),
    }
    assert not Answer.objects.filter(accepted=False).exists()
    Listener.objects.filter(pk=listener("di").pk).update(trusted=True)
    withdraw_listener(listener("cy"))
    assert not owner_client.get(review).context["doubted_listeners"]
    assert Reliability.objects.count() == 4


def test_a_model_decides_a_choice_in_a_collection_without_answers(
    moods, command, predict, tmp_path
):
    command("export_model", "-c", "Songs", "--out", tmp_path / "model.npz")
    command("import_tags", "-c", "New", "--features", tmp_path / "x.csv")
    command("import_model", tmp_path / "model.npz", "-c", "New")
    true = [row["tag"] for row in predict(name="New") if row["label"] == "1"]
    assert len(true) == CLIPS
    assert np.mean(np.array(true) == np.tile(MOODS, CLIPS // 3)) > 0.9


def test_a_collection_of_ratings_alone_trains(collection, command, predict, write, owner_client):
    task = write(json.dumps(QUESTIONS[1:]), name="task.json")
    rows = write("user,clip,pace", "ann,a,10", "bob,a,30", "ann,b,70", "bob,b,90")
    command("import_tags", rows, "-c", "Songs", "--questions", task)
    assert "0 tags and 1 scale" in command("train", "-c", "Songs")
    collection.touch()
    low, high = (float(row["value"]) for row in predict("--question", "pace"))
    assert 15 < low < 45 < 55 < high < 85
    with pytest.raises(CommandError, match="Name one of its scales: pace"):
        predict()
    clip = collection.clips.first()
    for name, *args in [("model", 1), ("models",), ("clip", clip.pk), ("search",)]:
        url = reverse(name, args=[collection.slug, *args])
        assert owner_client.get(url, {"q": "fast"}).status_code == 200


def test_imported_and_staff_labels_stand_and_calibrate(
    tagged, collection, command, predict, write, owner_client
):
    def label(clip, tag):
        return next(
            (r["probability"], r["label"])
            for r in predict()
            if (r["clip"], r["tag"]) == (clip, tag)
        )

    command("train", "-c", "Songs", "--model", "none")
    page = reverse("clip", args=[collection.slug, tagged[6].pk])
    assert "this line assumes" in owner_client.get(page).text
    before, answers = label("t2-0", "guitar"), Answer.objects.count()
    assert before[1] == "1"
    gold = write("track,guitar,rock", "t0,0,1", "t1,0,0")
    assert "12 expert labels for 6 clips" in command("import_tags", gold, "-c", "Songs", "--gold")
    assert Answer.objects.count() == answers
    assert label("t0-1", "guitar") == ("0.0", "0")
    assert float(label("t2-0", "guitar")[0]) < float(before[0]) - 0.1
    assert "Expert labels, 12 in all" in owner_client.get(page).text
    assert "Line" in owner_client.get(reverse("model", args=[collection.slug, 1])).text
    with pytest.raises(CommandError, match="12 labels that the model has from experts"):
        command("evaluate", "-c", "Songs", "--truth", gold)
    split = infer_from_split(collection, [clip.pk for clip in tagged[3:]])
    assert split.experts == 6

    said = {"key": "", "label": "guitar", "true": "yes"}
    owner_client.post(reverse("clip-label", args=[collection.slug, tagged[1].pk]), said)
    assert (
        "by an expert"
        in owner_client.get(reverse("clip", args=[collection.slug, tagged[1].pk])).text
    )
    assert label("t0-1", "guitar") == ("1.0", "1")
    owner_client.post(reverse("expert-labels-remove", args=[collection.slug]))
    assert label("t0-0", "guitar")[1] == "1"
    assert active_model(collection).expert_labels == 1
    own = [collection.slug, tagged[1].pk]
    owner_client.post(reverse("clip-label", args=own), said | {"true": "unsure"})
    assert "by an expert" not in owner_client.get(reverse("clip", args=own)).text


@pytest.mark.parametrize(
    ("table", "first", "second"),
    [
        ("clip,tag\nt0-0,dog\nt0-1,car", "dog -car", "-dog car"),
        ("clip,dog,car\nt0-0,1,0\nt0-1,,1", "dog -car", "car"),
        ("clip,dog,car\nt0-0,1,\nt0-1,-1,1", "dog -car", "car"),
        ("clip,tag,value\nt0-0,dog,0\nt0-1,car,1", "-dog", "car"),
        ("clip,tag,label\nt0-0,dog,0\nt0-1,car,1", "-dog", "car"),
        ("clip,tag,present\nt0-0,dog,no\nt0-1,car,yes", "-dog", "car"),
        ("clip,tag,true\nt0-0,dog,no\nt0-1,car,yes", "-dog", "car"),
        ("user,clip,dog,car\na,t0-0,1,1\nb,t0-0,1,0\na,t0-1,0,0", "dog", "-dog -car"),
        ("track,tag\nt0,dog", "dog", "dog"),
        ("track,offset,tag\nt0,20,dog\nt0,70,car", "dog -car", "-dog car"),
    ],
)
def test_a_table_of_truth_says_yes_no_or_nothing(collection, write, table, first, second):
    clips = make_clips(collection, clips=2)
    found = read_truth(collection, Source(write(table))).verdicts
    for clip, said in zip(clips, (first, second), strict=True):
        assert found[clip.pk] == {tag.strip("-"): tag[0] != "-" for tag in said.split()}


def test_expert_labels_for_other_music_are_refused(collection, command, write):
    make_clips(collection)
    with pytest.raises(CommandError, match=r"labels no clip of “Songs”.* such as “x1”"):
        command("import_tags", write("clip,tag", "x1,dog"), "-c", "Songs", "--gold")
    assert collection.clips.count() == 1


def test_a_model_without_labels_gains_them_and_keeps_its_scores(
    tagged, collection, command, predict
):
    command("train", "-c", "Songs", "--model", "none")
    before, model = predict(), active_model(collection)
    model.blocks.filter(layer=Layer.ODDS).delete()
    TrainedModel.objects.update(decisions={})
    kept = set(model.blocks.values_list("pk", flat=True))
    assert predict() == before
    assert kept < set(model.blocks.values_list("pk", flat=True))

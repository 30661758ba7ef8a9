"""Open everything in a stored data folder, as its owner would, and say what was found."""

import hashlib
import io
import json
import re
import tempfile
from html import unescape
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from django.core.management import call_command

NAME = "Stored"
PASSWORD = "a password for tests"


def run(*arguments):
    output = io.StringIO()
    call_command(*map(str, arguments), "-c", NAME, stdout=output)
    return output.getvalue()


def digest(content):
    return hashlib.sha256(content).hexdigest()[:16]


def visit_pages(client, start):
    """Follow links, to a few pages of each kind, and return the kinds. Every one must open."""
    from django.urls import resolve

    waiting, seen = [start], {}
    for path in waiting:
        kind = seen.setdefault(resolve(urlsplit(path).path).url_name, set())
        if path in kind or len(kind) >= 4:
            continue
        kind.add(path)
        reply = client.get(path, follow=True)
        assert reply.status_code == 200, (path, reply.status_code)
        if reply["Content-Type"].startswith("text/html"):
            links = re.findall(r'(?:href|src|data-audio)="(/(?:c|audio)/[^"#]*)', reply.text)
            waiting += [urljoin(path, unescape(link)) for link in links]
    return sorted(seen)


def read_models(collection, folder):
    from modeling.numerics.storage import load_model

    for model in collection.trained_models.order_by("number"):
        run("export_model", f"--number={model.number}", "--out", folder / "model.npz")
        yield len(load_model(folder / "model.npz")[1]["tags"])


def read_scores(collection, heard):
    """The scores that each model stored and that its file gives now, and those of a new file."""
    from modeling.data.arrays import load_arrays
    from modeling.numerics.storage import load_model
    from modeling.training.scores import read_layer

    scores = {f"new file, {tag['tag']}": [tag["score"]] for tag in heard["clips"][0]["tags"][:3]}
    for model in collection.trained_models.order_by("number"):
        fitted = load_model(model.file.open())[0]
        fresh = fitted.estimate(load_arrays(collection).for_model(model).answers).smoothed
        for name, table in [("stored", read_layer(model, "inferred")[1]), ("fresh", fresh)]:
            scores[f"{model}, {name}"] = table[::4, :8].astype(float).round(4).ravel().tolist()
    return scores


def read_true_labels(collection):
    """For each clip, the tags that the active model decided are true, or that experts did."""
    from modeling.training.actions import active_model
    from modeling.training.labels import read_labels
    from modeling.training.scores import model_tags

    model, clips = active_model(collection), collection.clips.order_by("pk")
    tags, labels = model_tags(model), read_labels(model, [clip.pk for clip in clips])
    return {
        clip.key: ", ".join(sorted(tag.label for tag, true in zip(tags, row, strict=True) if true))
        for clip, row in zip(clips, labels.label, strict=True)
    }


def read_installation(token):
    from django.apps import apps
    from django.conf import settings
    from django.test import Client

    from annotation.collections import find_collection
    from annotation.questions import dump_questions
    from hits.models import Assignment
    from hits.sandbox.mturk import MTurkSandbox
    from hits.sandbox.prolific import ProlificSandbox

    settings.ALLOWED_HOSTS = ["testserver"]
    collection, client = find_collection(NAME), Client()
    found = {
        "rows": {model._meta.label: model._base_manager.count() for model in apps.get_models()}
    }
    assert client.login(username="owner", password=PASSWORD)
    api = Client(headers={"Authorization": f"Bearer {token}"})
    found["api"] = [each["slug"] for each in api.get("/api/v1/collections").json()["items"]]
    found["pages"] = visit_pages(client, collection.get_absolute_url())
    found["receipts"] = [Client().get(a.sitting_path).status_code for a in Assignment.objects.all()]
    found["money"] = {
        each.name: [each.state, each.reserved, each.owed, each.paid, each.fees]
        for each in collection.campaigns.all()
    }
    # A kept track's clip is encoded when it is first opened, so its bytes depend on the encoder.
    found["audio"] = {
        clip.key: bool(clip.audio.read()) if clip.from_track else digest(clip.audio.read())
        for clip in collection.clips.all()
    }
    found["tracks"] = {t.key: digest(t.audio.read()) for t in collection.tracks.exclude(audio="")}
    found["tasks"] = [dump_questions(task.questions) for task in collection.tasks.order_by("pk")]
    found["labels"] = read_true_labels(collection)
    with MTurkSandbox(settings.EARMARK_HOME / "mturk-sandbox.sqlite3", port=0) as sandbox:
        found["mturk"] = sandbox.books()["held"]
    with ProlificSandbox(settings.EARMARK_HOME / "prolific-sandbox.sqlite3", port=0) as sandbox:
        found["prolific"] = sandbox.books()["held"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run("release", "1.0", "--out", folder / "release.zip")
        found["release"] = digest((folder / "release.zip").read_bytes())
        found["models"] = list(read_models(collection, folder))
        for table in ("triples", "responses"):
            run("export", f"--format={table}", "--out", folder / "table.csv")
            found[table] = (folder / "table.csv").read_text().splitlines()
        (folder / "new.mp3").write_bytes(collection.clips.earliest("pk").audio.open().read())
        (described,) = json.loads(run("autotag", folder / "new.mp3", "--json"))["files"]
        found["autotag"] = len(described["clips"])
        found["scores"] = read_scores(collection, described)
    return found

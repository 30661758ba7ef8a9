"""Releases, made by the command and opened by the readers that their users have."""

import hashlib
import io
import json
import sys
import zipfile

import numpy as np
import pytest
from django.core.files.storage import default_storage
from django.core.management import CommandError
from django.urls import reverse

from annotation.audio import encode_clip
from annotation.collections import create_collection
from annotation.importing import Source, import_tables
from annotation.models import Artist, Collection, Listener, Membership, Role, Tag, Track
from annotation.screening import override_verdict
from annotation.vocabulary import merge_tags, rename_tag
from annotation.withdrawal import withdraw_listener
from dashboard.models import Release
from dashboard.releases import contents, jobs
from hits.models import Campaign
from hits.payments.bonuses import top_up
from hits.payments.decisions import decide_assignment
from tests.annotation.importing.helpers import exported, exported_text, load
from tests.dashboard.releases.readers import QUICK, everything_in, facts, reader, table
from tests.factories import make_answer, make_clips
from tests.hits.tools import SPAM, Sitter, join_link, launch, sync
from tests.processes import running, shared_environment

WORKERS = ["A1WORKER00001", "A2WORKER00002"]


@pytest.fixture
def songs(collection):
    """Six tracks by three artists, with two listeners a clip and one answer of every odd kind."""
    tone = encode_clip(np.sin(np.arange(22_050) / 8).astype(np.float32) / 2, 22_050)
    clips = make_clips(collection, tracks=6, clips=2, audio=tone)
    for n, track in enumerate(Track.objects.order_by("key")):
        track.artist, _ = Artist.objects.get_or_create(collection=collection, name=f"Band {n // 2}")
        track.save()
    for n, clip in enumerate(clips):
        make_answer(clip, WORKERS[0], ["rock, Guitars, guitar", "jazz, 007"][n % 2])
        make_answer(clip, WORKERS[1], ["rock, =1+1, secret", "jazz, NA, 爵士"][n % 2])
    override_verdict(make_answer(clips[0], "spammer", "junk"), False, by=None)
    Tag.objects.filter(label="secret").update(hidden=True)
    load(collection, "user,clip,track,tag,count\nann,,t0,live,1\n,lone,,rock,4")
    return collection


def test_pandas_reads_the_same_tables_from_csv_and_parquet(songs, release):
    folder = release(*QUICK)
    for name, rows in facts(folder)["rows"].items():
        text = reader("pandas").read_csv(folder / f"csv/{name}.csv", dtype=str, na_filter=False)
        assert (len(text), list(text)) == (rows, list(table(folder, name)))
        assert len(table(folder, name)) == rows > 0
    triples, counts = table(folder, "triples"), table(folder, "counts")
    assert set(triples.tag) == {"rock", "Guitars", "jazz", "007", "=1+1", "NA", "爵士", "live"}
    assert len(triples) == 6 * (2 + 2) + 6 * (2 + 3) + 2
    assert "'=1+1" in (folder / "csv/triples.csv").read_text()
    first = counts[counts["clip"] == "t0-0"]
    assert dict(zip(first.tag, first["count"], strict=True)) == {
        "rock": 2,
        "=1+1": 1,
        "Guitars": 1,
        "live": 1,
    }
    assert set(first.answers) == {3}
    answers = table(folder, "answers")
    rejected = answers[answers.verdict == "rejected"]
    assert (len(answers), list(rejected.tags), list(rejected.overridden)) == (
        27,
        ['["junk"]'],
        [True],
    )
    merges = table(folder, "merges")
    assert set(merges[merges.into == "Guitars"].typed) == {"Guitars", "guitar"}
    clips = table(folder, "clips")
    assert clips.groupby("artist").split.nunique().tolist() == [1, 1, 1]
    assert set(clips.split) == {"train", "validation", "test"}


@pytest.mark.parametrize("file", ["csv/triples.csv", "parquet/triples.parquet", "csv/answers.csv"])
def test_a_release_comes_back_through_the_importer(songs, release, file):
    merge_tags(Tag.objects.get(label="rock"), [Tag.objects.get(label="live")], by=None)
    rename_tag(Tag.objects.get(label="jazz"), "swing", by=None)
    folder, copy = release("--real-ids", *QUICK), create_collection("Copy")
    others = [Source(folder / f"csv/{kind}.csv", kind) for kind in ("clips", "merges")]
    import_tables(copy, [Source(folder / file), *others])
    assert exported(copy) == exported(songs)
    assert copy.tracks.get(key="t5").artist.name == "Band 2"


def test_jams_validates_each_file_and_finds_an_annotation_for_each_listener(songs, release):
    jams = reader("jams")
    files = [jams.load(str(path)) for path in sorted(release(*QUICK).glob("jams/*.jams"))]
    pooled, first = files[:2]
    assert [(o.value, o.confidence) for o in pooled.annotations[0].data] == [("rock", 4)]
    assert (len(files), first.file_metadata.artist) == (7, "Band 0")
    heard = [{o[:3] for o in a.data} for a in first.search(namespace="tag_open")]
    assert len({a.annotation_metadata.annotator.id for a in first.annotations}) == 3
    assert {(0, 100, "live")} in heard
    assert {(20, 10, "rock"), (20, 10, "Guitars"), (70, 10, "jazz"), (70, 10, "007")} in heard


@pytest.mark.embedded
def test_mlcroissant_validates_the_metadata_and_reads_every_record(songs, release):
    folder = release("--license", "CC-BY-4.0", "--creator", "A lab", *QUICK)
    assert json.loads((folder / "croissant.json").read_text())["conformsTo"] == [
        "http://mlcommons.org/croissant/1.0",
        "http://mlcommons.org/croissant/RAI/1.0",
    ]
    dataset = reader("mlcroissant").Dataset(folder / "croissant.json")
    assert not dataset.metadata.issues.warnings
    assert "Krippendorff" in str(dataset.metadata.data_annotation_analysis)
    records = {name: list(dataset.records(name)) for name in facts(folder)["rows"]}
    assert {name: len(rows) for name, rows in records.items()} == facts(folder)["rows"]
    assert {b"007", b"NA", b"=1+1"} < {row["triples/tag"] for row in records["triples"]}


@pytest.mark.embedded
def test_datasets_loads_the_folder_with_its_audio_or_without(songs, release, tmp_path_factory):
    reader("torchcodec")
    datasets, cache = reader("datasets"), tmp_path_factory.mktemp("cache")
    folder = str(release("--audio", "--splits", "34,33,33", *QUICK) / "huggingface")
    for loaded in (
        datasets.load_dataset("audiofolder", data_dir=folder, cache_dir=cache),
        datasets.load_dataset(folder, cache_dir=cache),
    ):
        assert loaded.num_rows == {"train": 4, "validation": 4, "test": 4}
        row = loaded["test"][0]
        assert (row["tags"][0], row["counts"][0], row["offset"]) == ("rock", 2, 20)
        assert row["audio"].get_all_samples().duration_seconds == pytest.approx(1, abs=0.1)
    bare = datasets.load_dataset(str(release(*QUICK, name="2") / "huggingface"), cache_dir=cache)
    assert sum(bare.num_rows.values()) == 13
    assert "audio" not in bare["train"].features


def test_the_datasheet_is_filled_in_from_the_data(songs, release):
    rule_set = songs.rule_sets.get()
    Campaign.objects.create(
        collection=songs,
        rule_set=rule_set,
        name="Spring",
        marketplace="prolific",
        instructions="Say <what> you hear.",
        reward=15,
        paid=375,
    )
    folder = release("--license", "CC0-1.0", *QUICK)
    sheet = (folder / "DATASHEET.md").read_text()
    for line in (
        "| Tags and tables | CC0-1.0 |",
        "| Rejected | 1 |",
        "| overridden | Rejected by a person, here or in an imported file | 1 |",
        "they hold 80, 10 and 10% of the clips",
        r"> Say \<what\> you hear.",
        "collected 25 answers through Prolific",
        "An answer earned 0.15 USD. Listeners had been paid 3.75 USD",
        "2 answers were imported",
        f"MASI distance is {facts(folder)['agreement']['alpha']:.3f} (95% interval",
        hashlib.sha256((folder / "csv/triples.csv").read_bytes()).hexdigest(),
    ):
        assert line in sheet
    sums = dict(line.split()[::-1] for line in (folder / "SHA256SUMS").read_text().splitlines())
    files = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*.*") if p.is_file()}
    assert sums == {name: hashlib.sha256(p.read_bytes()).hexdigest() for name, p in files.items()}


def test_the_datasheet_says_what_was_earned_owed_and_refused(collection, release):
    campaign = launch(collection, "link", tracks=4, reward=10, answers_per_assignment=1)
    for seconds in (30, 60, 90):
        Sitter(join_link(campaign)).answer(seconds=seconds)
    (spammer := Sitter(join_link(campaign))).answer(SPAM, seconds=60)
    decide_assignment(spammer.assignment, "reject", message="These are no tags.", by=None)
    top_up(sync(campaign), 1200, by=None)
    assert (
        "0.10 USD and took a median of 60 s. The median listener earned 12.00 USD an hour. "
        "Listeners had been paid 0.00 USD in all, bonuses included. More was still owed. "
        "Pay was refused for 1 assignment."
    ) in (release(*QUICK) / "DATASHEET.md").read_text()


def test_rules_that_rejected_an_answer_are_named_and_counted(collection, command, release):
    load(collection, "user,clip,tags\nann,a,rock\nbob,a,rock;pop;jazz;piano;drums")
    command("screen", "-c", "Songs", "--policy", "paper")
    folder = release(*QUICK)
    assert facts(folder)["exclusions"] == {"too_few_tags": 1}
    sheet = (folder / "DATASHEET.md").read_text()
    assert "these rules reject: too_few_tags, tag_too_long" in sheet
    assert ("min_tags 5" in sheet, "min_fit" in sheet) == (True, False)
    assert table(folder, "answers").rules.dropna().tolist() == ["too_few_tags"]


def test_no_id_or_hidden_tag_leaves_and_pseudonyms_differ_between_releases(songs, release):
    make_answer(songs.clips.first(), "careless", f"rock, {WORKERS[0]}")
    first, second = release(*QUICK), release(*QUICK, name="2")
    real = release("--real-ids", *QUICK, name="3")
    for word in (*WORKERS, "spammer", "secret"):
        assert word not in everything_in(first)
    assert set(table(first, "triples").user.dropna()).isdisjoint(table(second, "triples").user)
    assert facts(first)["agreement"] == facts(second)["agreement"]
    assert set(WORKERS) < set(table(real, "triples").user)
    with pytest.raises(CommandError, match="holds real IDs"):
        release(name="3")


def test_no_payees_address_leaves_wherever_it_was_typed(collection, release):
    campaign = launch(collection, "link", tracks=4, reward=10, name="For ann.lee@example.org")
    tags = "Ann.Lee@example.org, by Ann Lee, 07700900123, rock, piano, drums"
    sitter = Sitter(join_link(campaign), consent=False)
    sitter.consent(contact="Ann Lee <ann.lee@example.org>, +44 7700 900123")
    sitter.work(f"{tags}, /{sitter.assignment.token}/")
    collection.answers.update(accepted=True)
    private, real = everything_in(release(*QUICK)), release("--real-ids", *QUICK, name="2")
    assert "piano" in private
    for word in ("example.org", "Ann Lee", "900123", sitter.assignment.token):
        assert word not in private + exported_text(collection, real_ids=False)
        assert word in everything_in(real)


@pytest.mark.embedded
def test_a_licence_in_words_loads_everywhere_and_missing_fields_are_named(
    songs, release, owner_client, capsys
):
    folder = release("--license", "Research-only", "--creator", "A lab", *QUICK)
    page = owner_client.get(Release.objects.get().get_absolute_url()).text
    for said in (capsys.readouterr().err, page):
        assert "were not given: web address." in said
        assert "is not an SPDX licence ID" in said
    (licence,) = reader("mlcroissant").Dataset(folder / "croissant.json").metadata.license
    assert licence.name == "Research-only"
    card = reader("huggingface_hub").DatasetCard.load(folder / "huggingface/README.md").data
    assert card.license == "other"
    assert (folder / "huggingface" / card["license_link"]).read_text() == "Research-only\n"
    whole = ("--license", "cc0-1.0", "--creator", "A lab", "--url", "https://example.org/")
    release(*whole, *QUICK, name="2")
    assert not capsys.readouterr().err


def test_a_release_gives_the_same_bytes_again_whatever_happens_later(songs, command, tmp_path):
    def fetch(*options):
        command("release", "v1", "-c", "Songs", "--out", tmp_path / "v1.zip", *options)
        return (tmp_path / "v1.zip").read_bytes()

    first = fetch(*QUICK)
    Release.objects.all().delete()
    assert fetch(*QUICK) == first
    make_answer(songs.clips.first(), "late", "polka")
    assert fetch() == first
    assert hashlib.sha256(first).hexdigest() in command("release", "-c", "Songs")
    with pytest.raises(CommandError, match=r"other settings \(seed\)"):
        fetch("--seed", 1)


def test_simulated_data_says_so_in_every_format(songs, release):
    Collection.objects.update(simulated=True)
    folder = release(*QUICK)
    assert all(table(folder, name).simulated.all() for name in facts(folder)["rows"])
    for name in ("DATASHEET.md", "croissant.json", "huggingface/README.md"):
        assert "SIMULATED DATA" in (folder / name).read_text()
    assert json.loads(next(folder.glob("jams/*")).read_text())["sandbox"]["simulated"]


def test_inferred_labels_owe_nothing_to_tags_outside_the_training_split(
    collection, command, release, monkeypatch
):
    held_out = np.repeat([2, 1, 0], [2, 2, 16])
    monkeypatch.setattr(contents, "split_clips", lambda *args, **options: held_out)
    rows = [
        f"u{u},c{n:02},{'rock;loud' if n % 2 else 'jazz;soft'}" for n in range(20) for u in (0, 1)
    ]
    load(collection, "user,clip,tags\n" + "\n".join(rows))
    command("train", "-c", "Songs", "--model", "cosine")
    folder = release()
    inferred = table(folder, "inferred")
    best = inferred[inferred.split == "train"].groupby("clip").tag.first()
    assert all((tag in ("rock", "loud")) == int(clip[1:]) % 2 for clip, tag in best.items())
    assert len(best) == 16
    true = inferred[(inferred["clip"] == "c05") & (inferred.label == 1)]
    assert set(true.tag) == {"rock", "loud"}
    assert (true.probability > 0.5).all()

    def after_tagging(clip):
        load(collection, f"user,clip,tags\nnew,{clip},rock;jazz")
        return table(release(name=clip), "inferred")

    assert after_tagging("c00").equals(inferred)
    assert after_tagging("c03").equals(inferred)
    assert not after_tagging("c04").equals(inferred)


def test_a_withdrawal_revokes_and_erases_only_the_releases_that_held_those_answers(
    songs, release, owner_client, django_capture_on_commit_callbacks
):
    release(*QUICK)
    late = make_answer(songs.clips.first(), "late", "polka").listener
    release(*QUICK, name="2")
    stored = Release.objects.get(name="2").archive.name
    with django_capture_on_commit_callbacks(execute=True):
        withdraw_listener(late)
    kept, revoked = Release.objects.order_by("pk")
    assert (bool(kept.revoked), bool(revoked.revoked)) == (False, True)
    assert not default_storage.exists(stored)
    assert "Take down any copy" in owner_client.get(revoked.get_absolute_url()).text
    assert owner_client.get(revoked.get_absolute_url() + "download/").status_code == 404
    with pytest.raises(CommandError, match="was revoked"):
        release(name="2")


def test_a_withdrawal_during_the_build_stops_it(songs, release, monkeypatch):
    pack = jobs._pack

    def withdraw_then_pack(*args, **options):
        Listener.objects.filter(identity__external_id="ann").update(withdrawn=True)
        pack(*args, **options)

    monkeypatch.setattr(jobs, "_pack", withdraw_then_pack)
    with pytest.raises(CommandError, match="erased while the release was built"):
        release(*QUICK)
    assert (Release.objects.count(), default_storage.listdir("releases")[1]) == (0, [])


@pytest.mark.embedded
@pytest.mark.django_db(transaction=True)
def test_a_killed_releases_copy_is_swept_away(songs, release, tmp_path_factory, monkeypatch):
    temporary = tmp_path_factory.mktemp("temporary")
    script = (
        "import os, django; django.setup()\n"
        "from django.core.management import call_command\n"
        "from dashboard.releases import jobs\n"
        "jobs._pack = lambda *args, **options: os.kill(os.getpid(), 9)\n"
        "call_command('release', '1', '-c', 'Songs', '--real-ids', '--without', 'inferred')"
    )
    environment = shared_environment(TMPDIR=str(temporary))
    with running(sys.executable, "-c", script, env=environment) as process:
        assert process.wait() == -9
    assert WORKERS[0] in everything_in(temporary)
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    release(*QUICK)
    assert not list(temporary.iterdir())


def test_an_owner_makes_downloads_and_deletes_a_release_that_a_viewer_only_reads(
    songs, owner_client
):
    new, form = reverse("release-new", args=["songs"]), {"shares": "80,10,10", "seed": 0}
    assert "goes into file names" in owner_client.post(new, form | {"name": "../x"}).text
    assert "56 triples" in owner_client.post(new, form | {"name": "v1"}, follow=True).text
    assert "already a release" in owner_client.post(new, form | {"name": "V1"}).text
    page, triples = (
        Release.objects.get().get_absolute_url(),
        reverse("export-triples", args=["songs"]),
    )
    archive = zipfile.ZipFile(io.BytesIO(owner_client.get(page + "download/").getvalue()))
    assert "songs-v1/DATASHEET.md" in archive.namelist()
    assert owner_client.get(triples).getvalue().count(b"\n") == 57
    Membership.objects.update(role=Role.VIEWER)
    assert "No artist is in more than one split" in owner_client.get(page).text
    refused = [
        owner_client.post(url) for url in (new, triples, page + "download/", page + "delete/")
    ]
    assert {response.status_code for response in refused} == {403}
    Membership.objects.update(role=Role.OWNER)
    assert "No releases yet" in owner_client.post(page + "delete/", follow=True).text

import io
import json
import re

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.utils import timezone

from annotation.collections import create_collection
from annotation.ingest import ingest_folder
from annotation.library.removal import preview_removal
from annotation.models import Answer, Clip, Collection, Identity, Role, Track
from dashboard.models import Release
from dashboard.releases.actions import start_release
from dashboard.releases.options import ReleaseOptions
from earmark.backups._creating import _stored_files
from hits.campaigns.actions import close_campaign
from hits.models import Assignment, Campaign, Payment
from hits.payments.decisions import decide_assignment
from hits.payments.payouts import draw_sheet, settle_sheet
from jobs.models import Job
from modeling.data.features import clip_features
from modeling.models.features import CachedFeatures
from modeling.training.actions import start_training
from tests.annotation.ingest.test_ingest import pitch_of, problems, song, upload_form
from tests.browsing import Member
from tests.dashboard.api.caller import Caller
from tests.dashboard.everything import fill
from tests.factories import make_answer, make_clips
from tests.hits.conftest import crowd  # noqa: F401
from tests.hits.tools import SPAM, Sitter, join_link, launch, sync

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def music(collection, tmp_path):
    """Tracks `a` and `b`, of three clips each, with one answer each."""
    song(tmp_path / "a.wav", 300, artist="Ann", album="First")
    song(tmp_path / "b.wav", 700, artist="Bo")
    ingest_folder(collection, tmp_path, seconds=1)
    make_answer(collection.clips.get(key="a@0"), "kim", "piano, kazoo")
    make_answer(collection.clips.get(key="b@0"), "kim", "piano, drums")
    return collection


def stored():
    return set(_stored_files(""))


def ledger():
    return list(Payment.objects.order_by("pk").values())


def settle(campaign, owner):
    close_campaign(campaign)
    sync(campaign, 2)
    for assignment in campaign.assignments.filter(decision=""):
        decide_assignment(assignment, "approve", by=owner)
    settle_sheet(draw_sheet(sync(campaign), by=owner), by=owner)


def test_a_track_goes_with_all_that_was_only_its_own(music, command, capsys):
    clip_features(music, list(music.clips.values_list("pk", flat=True)), kind="paper")
    with pytest.raises(CommandError, match="add --yes"):
        command("remove_track", "-c", "Songs", "a")
    assert "1 track, 3 clips and 1 answer" in capsys.readouterr().err
    assert command("remove_track", "-c", "Songs", "a", "--dry-run") == "Nothing changed.\n"
    with pytest.raises(CommandError, match="no track “c”"):
        command("remove_track", "-c", "Songs", "a", "c", "--yes")
    assert len(stored()) == 6

    command("remove_track", "-c", "Songs", "a.wav", "--yes")
    assert stored() == set(music.clips.filter(track__key="b").values_list("audio", flat=True))
    assert dict(music.spellings.values_list("text", "uses")) == {"piano": 1, "drums": 1}
    assert ([a.name for a in music.artists.all()], music.albums.count()) == (["Bo"], 0)
    assert {f.digest for f in CachedFeatures.objects.all()} == {c.digest for c in music.clips.all()}
    found = json.loads(command("search", "-c", "Songs", "piano", "--json"))["results"]
    assert [result["track"] for result in found] == ["b"]


def test_a_person_at_a_terminal_is_asked(music, command, monkeypatch):
    for reply, left in (("n\n", 2), ("y\n", 1)):
        monkeypatch.setattr("sys.stdin", terminal := io.StringIO(reply))
        terminal.isatty = lambda: True
        try:
            command("remove_track", "-c", "Songs", "a")
        except CommandError:
            assert reply == "n\n"
        assert music.tracks.count() == left


def test_live_work_and_owed_pay_forbid_it_and_the_ledger_outlasts_it(collection, owner, command):
    campaign = launch(collection, "panel", tracks=2, answers_per_assignment=2)
    assignment = Sitter(join_link(campaign, "p-17")).work().assignment
    attempts = [
        ("remove_track", "-c", "Songs", "t0", "--yes"),
        ("collection", "-c", "Songs", "--delete", "--yes"),
        ("collection", "-c", "Songs", "--archive"),
    ]
    for attempt in attempts:
        with pytest.raises(CommandError, match="is not closed"):
            command(*attempt)
    member, track = Member(collection, Role.OWNER), collection.tracks.get(key="t0")
    pages = ["settings/", f"tracks/remove/?track={track.pk}", f"tracks/{track.pk}/replace/"]
    for page in pages:
        link = f'Close it first. <a href="{campaign.get_absolute_url()}">'
        assert link in member.read(f"/c/songs/{page}")
    Campaign.objects.update(state="closed")
    link = f'Settle it first. <a href="{campaign.get_absolute_url()}money/">'
    assert link in member.read("/c/songs/settings/")
    for attempt in attempts:
        with pytest.raises(CommandError, match="owed or undecided for 1 assignment"):
            command(*attempt)
    Campaign.objects.update(state="running")
    settle(campaign, owner)
    books = ledger()
    assert sum(entry["paid"] for entry in books) > 0

    command(*attempts[0])
    assert (ledger(), collection.clips.published().count()) == (books, 1)
    assert "A clip that was removed" in member.read(assignment.get_absolute_url())

    assert "ledger are kept" in command(*attempts[1])
    shell = Collection.objects.get()
    assert (ledger(), shell.archived, stored()) == (books, True, set())
    assert not any(model.objects.exists() for model in (Track, Answer, Identity))
    assert "p-17" not in str(list(Assignment.objects.values()))
    assert member.client.get(Campaign.objects.get().get_absolute_url()).status_code == 200
    page = member.read(shell.get_absolute_url()).partition("<main")[2]
    assert ("was deleted" in page, "Add audio" in page) == (True, False)
    assert (
        member.client.get(re.search(r'href="([^"]+)">See the payments', page)[1]).status_code == 200
    )
    assert create_collection("Songs").slug == "songs"


def test_a_campaign_on_other_tracks_does_not_but_a_running_job_does(collection):
    launch(collection, "link")
    spare = Track.objects.create(collection=collection, key="spare")
    assert preview_removal(collection, [spare.pk]).obstacles == []
    Job.objects.create(
        scope=collection.pk, title="Train", state="running", heartbeat=timezone.now()
    )
    assert "“Train” is running" in preview_removal(collection, [spare.pk]).obstacles[0]


def test_only_the_releases_and_models_that_hold_it_are_marked(music, owner, tmp_path):
    for name in "xyz":
        make_answer(music.clips.get(key="b@1"), name, "piano, drums")
    start_training(music, model="cosine")
    start_release(music, "tags", ReleaseOptions(extras=[]), by=owner)
    start_release(music, "sound", ReleaseOptions(extras=["huggingface"], audio=True), by=owner)
    ingest_folder(music, song(tmp_path / "later.wav", 1100))
    make_answer(music.clips.get(track__key="later"), "kim", "piano")
    assert preview_removal(music, [music.tracks.get(key="later").pk]).consequences == []

    member, archive = Member(music, Role.OWNER), Release.objects.get(name="sound").archive.name
    path = f"/c/songs/tracks/remove/?track={music.tracks.get(key='a').pk}"
    assert "Release sound holds the old audio" in member.read(path)
    assert member.read(path).count("with the note “Removed tracks”") == 2
    assert "Removed 1 track, 3 clips and 1 answer." in member.press(path, "Remove").text
    plain, sound = Release.objects.order_by("pk")
    assert plain.tracks_removed
    assert not plain.revoked
    assert "Audio that it held was removed" in member.read(sound.get_absolute_url())
    assert not default_storage.exists(archive)
    assert "Removed tracks" in member.read(music.trained_models.get().get_absolute_url())


def test_a_collection_with_one_of_everything_is_deleted_whole(collection, owner, tmp_path):
    fill(collection, owner, tmp_path)
    Campaign.objects.update(rehearsal=True, state="closed")
    other = make_clips(create_collection("Other"))[0]
    make_answer(other, "ann", "rock")
    member = Member(collection, Role.OWNER)
    refused = member.press("/c/songs/settings/", "Delete", confirm="songs")
    assert "Nothing was deleted" in refused.text
    member.press("/c/songs/settings/", "Delete", confirm="Songs")
    assert [each.name for each in Collection.objects.all()] == ["Other"]
    assert (stored(), Answer.objects.count()) == ({other.audio.name}, 1)
    assert [job.state for job in Job.objects.all()] == ["done"]


def test_renaming_and_archiving(music, command, tmp_path):
    create_collection("Taken")
    with pytest.raises(CommandError, match="already a collection"):
        command("collection", "-c", "Songs", "--rename", "Taken")
    command("collection", "-c", "Songs", "--rename", "Old songs", "--archive")
    member, api = Member(music, Role.OWNER), Caller.with_role(music, Role.OWNER)
    assert "Archived" in member.read("/c/songs/search/?q=piano")
    with pytest.raises(CommandError, match="is archived"):
        command("ingest", tmp_path, "-c", "Old songs")
    assert member.client.post("/c/songs/upload/").status_code == 403
    assert "is archived" in api("POST", "models", {}, status=403)["detail"]
    track = f"tracks/{music.tracks.get(key='a').pk}"
    api("PATCH", track, {"title": "New"}, status=400)
    api("DELETE", track, status=204)
    member.press("/c/songs/settings/", "Restore")
    changed = api("PATCH", "/api/v1/collections/songs", {"name": "Songs"})
    assert (changed["name"], changed["archived"]) == ("Songs", False)
    assert api("GET", "deletion")["tracks"] == 1
    api("POST", "deletion", {"name": "Songs"}, status=202)
    api("GET", "tracks", status=404)


def test_details_are_edited_by_each_route(music, command):
    track = music.tracks.get(key="a")
    command("edit_track", "-c", "Songs", "a", "--title", "Dawn", "--artist", "Anne")
    Member(music, Role.OWNER).press(
        f"/c/songs/tracks/{track.pk}/edit/", "Save", isrc="gb-abc-24-00001"
    )
    shown = Caller.with_role(music, Role.OWNER)("PATCH", f"tracks/{track.pk}", {"album": "Second"})
    assert [shown[name] for name in ("key", "title", "artist", "album", "isrc")] == [
        *("a", "Dawn", "Anne", "Second", "GBABC2400001")
    ]
    assert sorted(music.artists.values_list("name", flat=True)) == ["Anne", "Bo"]
    assert list(music.albums.values_list("name", "artist__name")) == [("Second", "Anne")]


def test_new_audio_keeps_or_erases_the_answers_as_it_is_told(music, command, tmp_path):
    track, before = music.tracks.get(key="a"), stored()
    replace = ("edit_track", "-c", "Songs", "a", "--audio")
    with pytest.raises(CommandError, match="--answers keep"):
        command(*replace, song(tmp_path / "new.wav", 1500, seconds=2))
    (tmp_path / "bad.wav").write_text("Not found")
    for name, fault in (("bad.wav", "damaged"), ("b.wav", "already the audio of “b”")):
        with pytest.raises(CommandError, match=fault):
            command(*replace, tmp_path / name, "--answers", "erase", "--yes")
    assert stored() == before

    command(*replace, tmp_path / "new.wav", "--answers", "keep")
    kept = Clip.objects.get(key="a@0", answers__isnull=False)
    assert (pitch_of(kept), Clip.objects.get(key="a@2").audio) == (1500, "")

    form = {"answers": "erase", "file": song(tmp_path / "other.wav", 2000).open("rb")}
    Caller.with_role(music, Role.OWNER)("POST", f"tracks/{track.pk}/audio", form=form, status=202)
    assert [pitch_of(clip) for clip in track.clips.order_by("offset")] == [2000, 2100, 2200]
    assert Answer.objects.get().clip.key == "b@0"
    assert stored() == set(music.clips.values_list("audio", flat=True))


def test_what_is_no_isrc_is_refused_and_the_other_edits_stay_on_the_page(music, command):
    track, member = music.tracks.get(key="a"), Member(music, Role.OWNER)
    page = member.press(f"/c/songs/tracks/{track.pk}/edit/", "Save", title="Dusk", isrc="banana")
    assert ("“banana” is not an ISRC" in page.text, 'value="Dusk"' in page.text) == (True, True)
    with pytest.raises(CommandError, match="not an ISRC"):
        command("edit_track", "-c", "Songs", "a", "--isrc", "GBABC24000012")
    Caller.with_role(music, Role.OWNER)("PATCH", f"tracks/{track.pk}", {"isrc": "x"}, status=400)
    assert list(music.tracks.values_list("title", "isrc")) == [("", "")] * 2
    music.tracks.update(isrc="as imported")
    assert "Saved." in member.press(f"/c/songs/tracks/{track.pk}/edit/", "Save", title="Dusk").text


def test_audio_that_cannot_be_used_is_not_offered_a_retry(music, owner_client):
    replace = f"/c/songs/tracks/{music.tracks.get(key='a').pk}/replace/"
    forms = {replace: ("file", {"answers": "keep"}), "/c/songs/upload/": ("files", upload_form())}
    for path, (field, form) in forms.items():
        form[field] = SimpleUploadedFile("bad.mp3", b"Not found")
        page = owner_client.post(path, form, follow=True).text
        assert (f'href="{path}">Choose other audio' in page, "Retry" in page) == (True, False)
    job = Job.objects.create(scope=music.pk, state="failed", error="The disk is full.")
    assert "Retry" in owner_client.get(f"/c/songs/jobs/{job.pk}/").text


def test_replaced_audio_comes_back_only_when_it_is_added_alone(music, owner_client, tmp_path):
    path = f"/c/songs/tracks/{music.tracks.get(key='a').pk}/replace/"
    assert "<code>a.wav</code>, is not changed" in owner_client.get(path).text
    for hertz in (1500, 1600):
        file = song(tmp_path / f"new/{hertz}.wav", hertz).open("rb")
        owner_client.post(path, {"answers": "keep", "file": file})
    (tmp_path / "a.wav").rename(tmp_path / "moved.wav")
    for follows in (True, True, False):
        report = ingest_folder(music, tmp_path, sync=follows)
        assert problems(report) == {"moved.wav": "replaced", "new/1500.wav": "replaced"}
    assert music.tracks.count() == 2
    assert ingest_folder(music, tmp_path / "moved.wav").tracks == 1
    assert problems(ingest_folder(music, tmp_path)) == {"new/1500.wav": "replaced"}


@pytest.mark.parametrize("rehearsal", [True, False])
def test_tracks_go_after_an_mturk_campaign_and_its_books_still_agree(
    collection,
    crowd,  # noqa: F811
    command,
    rehearsal,
):
    campaign = launch(collection, "mturk", tracks=3, listeners_per_clip=2)
    crowd.do_all(campaign, "A1")
    crowd.do(campaign.hits.get(clip__track__key="t0"), "A2", SPAM)
    sync(campaign)
    with pytest.raises(CommandError, match="is not closed"):
        command("remove_track", "-c", "Songs", "t0", "--yes")
    close_campaign(campaign)
    assert (sync(campaign, 2).state, campaign.paid) == ("closed", 12)
    books, member = ledger(), Member(collection, Role.OWNER)
    with_real_money = Campaign.objects.filter(pk=campaign.pk)

    for names, answers in ((["t0"], 2), (["t1", "t2"], 0)):
        with_real_money.update(rehearsal=rehearsal)
        command("remove_track", "-c", "Songs", *names, "--yes")
        with_real_money.update(rehearsal=True)  # Only a rehearsal speaks to the sandbox.
        assert collection.answers.count() == answers
        member.press(f"{campaign.get_absolute_url()}money/", "Reconcile")
        campaign.refresh_from_db()
        assert [campaign.reconciliation[part] for part in ("settled", "remaining")] == [[], []]
        assert ledger() == books
        crowd.assert_books_agree(campaign)
        tabs = ("", "assignments/", "money/", "gold/", "wording/", "extend/", "try/")
        pages = [f"{campaign.get_absolute_url()}{tab}" for tab in tabs]
        pages += [each.get_absolute_url() for each in campaign.assignments.all()]
        pages += [f"/c/songs/listeners/{each.pk}/pay/" for each in collection.listeners.all()]
        pages += [f"/c/songs/{page}/" for page in ("campaigns", "review", "review/pay")]
        assert [page for page in pages if member.client.get(page).status_code != 200] == []

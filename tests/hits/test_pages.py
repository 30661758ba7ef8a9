"""The requester's pages, and what `preflight` says before a launch."""

import json
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.urls import reverse
from django.utils import timezone

from annotation.rules import FIXED_LIST_OFF
from hits.addresses import Addresses, announce
from hits.campaigns.actions import create_campaign
from hits.campaigns.preflight import check_campaign, launch_if_ready
from hits.models import Campaign
from jobs.errors import InputError
from jobs.models import Pulse
from tests.factories import make_clips
from tests.hits.tools import SPAM, Sitter, join_link, launch, sync, totals
from tests.support import free_port


@pytest.fixture
def worker(db):
    Pulse.objects.create(queue="money", seen=timezone.now() + timedelta(hours=1))


def submit_form(client, url, **changes):
    """Send the campaign form as the page fills it in, with some fields changed."""
    form = client.get(url).context["form"]
    shown = {field.html_name: field.value() for field in [*form, *form.options]}
    data = {name: v for name, v in shown.items() if v is not None and v is not False}
    return client.post(url, data | changes)


def new_url(collection, marketplace):
    return reverse("campaign-create", args=[collection.slug, marketplace])


def levels(campaign):
    return {check.subject: check.level for check in check_campaign(campaign)}


@pytest.mark.parametrize("marketplace", ["link", "panel", "prolific", "mturk"])
def test_each_form_saves_as_it_comes_with_a_budget_that_covers_it(
    owner_client, collection, marketplace
):
    make_clips(collection, tracks=20, clips=2)
    reply = submit_form(owner_client, new_url(collection, marketplace))
    assert reply.status_code == 302, reply.context["form"].errors
    quote = owner_client.get(reply.url).context["quote"]
    assert (quote.answers, quote.affordable_tracks) == (120, 20)


def test_a_form_that_cannot_be_met_says_why_and_saves_nothing(owner_client, collection):
    make_clips(collection)
    reply = submit_form(owner_client, new_url(collection, "link"), min_tags=9, max_tags=3)
    assert "The fewest tags cannot be more than the most." in reply.text
    assert not Campaign.objects.exists()


def test_a_draft_keeps_its_dictionary_and_follows_its_fixed_list(owner_client, collection):
    make_clips(collection)
    words = SimpleUploadedFile("birds.txt", b"wren\nblackbird\n")
    submit_form(owner_client, new_url(collection, "link"), dictionary=words, min_tags=1)
    edit = f"{Campaign.objects.get().get_absolute_url()}edit/"
    submit_form(owner_client, edit, fixed_tags="wren, robin")
    assert Campaign.objects.get().rule_set.policy.disabled >= FIXED_LIST_OFF
    submit_form(owner_client, edit, fixed_tags="", use_dictionary="on")
    policy = Campaign.objects.get().rule_set.policy
    assert (len(policy.dictionary), "unknown_tags" in policy.disabled) == (2, False)


def test_trying_the_task_gives_the_verdict_and_stores_nothing(owner_client, collection):
    make_clips(collection)
    campaign = create_campaign(collection, name="Draft", marketplace="mturk")
    reply = owner_client.post(f"{campaign.get_absolute_url()}try/", {"tags0": "rock, piano"})
    assert "That answer would be rejected" in reply.text
    assert not collection.answers.exists()


def test_a_campaign_is_steered_from_its_pages(owner_client, collection):
    campaign = launch(collection, "link", tracks=3, track_count=1, reward=10, budget=100)

    def post(action, **data):
        reply = owner_client.post(f"{campaign.get_absolute_url()}{action}/", data, follow=True)
        campaign.refresh_from_db()
        return reply.text

    post("pause")
    assert campaign.state == "paused"
    assert "is paused, so it cannot be paused" in post("pause")
    post("resume")
    post("extend", budget="2.50", more_tracks=1)
    assert (campaign.state, campaign.budget, campaign.slots.count()) == ("running", 250, 6)
    invitations = post("invitations", names="first@example.org\n\nfirst@example.org")
    assert campaign.assignments.get().sitting_path in invitations
    post("close")
    assert sync(campaign).state == "closed"


@pytest.mark.parametrize(("upheld", "waits"), [("yes", False), ("no", True)])
def test_an_owner_is_told_when_an_appeal_leaves_pay_open(owner_client, collection, upheld, waits):
    campaign = launch(collection, "panel", answers_per_assignment=1, reward=20)
    sitter = Sitter(join_link(campaign, "p1")).work(SPAM)
    sync(campaign)
    sitter.post("appeal", text="The clip was silent.")
    address = f"{sitter.assignment.get_absolute_url()}appeal/"
    page = owner_client.post(address, {"upheld": upheld}, follow=True).text
    assert ("the pay still waits for you" in page, sitter.assignment.needs_review) == (waits, waits)


def test_doubtful_work_is_reviewed_appealed_and_paid(owner_client, collection):
    campaign = launch(collection, "panel", answers_per_assignment=1, reward=20)
    sitter = Sitter(join_link(campaign, "p1")).work(SPAM)
    page = sitter.assignment.get_absolute_url()
    sync(campaign)
    assert page in owner_client.get(reverse("pay-review", args=[collection.slug])).text
    assert "Too few tags" in owner_client.get(campaign.get_absolute_url()).text

    draft = owner_client.get(page).context["draft"]
    owner_client.post(f"{page}decide/", {"decision": "reject", "message": draft})
    assert totals(sync(campaign)) == (0, 0, 0, 0)
    sitter.post("appeal", text="The clip was silent.")
    assert "The clip was silent." in owner_client.get(page).text
    owner_client.post(f"{page}appeal/", {"upheld": "yes", "reply": "So it was."})
    for _ in range(2):  # A form that is sent twice pays once.
        owner_client.post(f"{page}bonus/", {"amount": "0.05", "reason": "Sorry", "key": "a" * 32})
    money = f"{sync(campaign).get_absolute_url()}money/"
    owner_client.post(f"{money}sheets/")
    owner_client.post(f"{money}sheets/{campaign.sheets.get().pk}/settle/")
    assert totals(campaign) == (0, 0, 25, 0)
    assert "Settled" in owner_client.get(money).text


def test_preflight_finds_a_dead_address_no_worker_and_too_little_money(collection, crowd):
    announce(Addresses(site=f"http://127.0.0.1:{free_port()}", mturk_sandbox=crowd.sandbox.url))
    make_clips(collection, tracks=40)
    rich = {"reward": 10_000, "budget": 10**7}
    campaign = create_campaign(collection, name="Dear", marketplace="mturk", **rich)
    assert levels(campaign) == {"Address": "bad", "Workers": "bad", "Balance": "bad"}
    with pytest.raises(InputError, match=r"balance is \$10,000.00, and this needs \$14,400.00"):
        launch_if_ready(campaign)
    assert Campaign.objects.get().state == "draft"


def test_preflight_knows_another_server_from_ours(collection, crowd, worker, live_server):
    make_clips(collection)
    campaign = create_campaign(collection, name="Class", marketplace="link")
    announce(Addresses(site=crowd.sandbox.url))
    assert "not this installation" in check_campaign(campaign)[0].message
    announce(Addresses(site=live_server.url))
    assert levels(campaign) == {"Address": "good", "Public": "warn", "Workers": "good"}


def test_the_command_fails_until_the_address_is_public_https(
    command, capsys, monkeypatch, worker, live_server
):
    announce(Addresses(site=live_server.url))
    with pytest.raises(CommandError, match="Not ready"):
        command("preflight")
    monkeypatch.setattr("hits.campaigns.preflight._is_loopback", lambda url: False)
    monkeypatch.setenv("NO_PROXY", "*")
    with pytest.raises(CommandError):
        call_command("preflight", "--json")
    checks = json.loads(capsys.readouterr().out)["checks"]
    assert [check["subject"] for check in checks if check["level"] == "bad"] == ["HTTPS"]

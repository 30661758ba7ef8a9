"""Listeners who leave, withdraw, and come back."""

from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from annotation.models import Role
from hits.campaigns import actions as campaigns
from hits.campaigns.planning import measured_pay, quote_campaign
from hits.campaigns.progress import needing_a_person
from hits.marketplaces.link import invite_listeners
from hits.models import Campaign
from hits.payments import payouts
from hits.payments.decisions import decide_assignment
from jobs.errors import InputError
from tests.browsing import Member
from tests.factories import make_clips
from tests.hits.tools import SPAM, Sitter, join_link, launch, sync, totals


def go_away(campaign):
    long_ago = timezone.now() - timedelta(hours=1)
    campaign.assignments.update(last_seen=long_ago)
    campaign.turns.update(expires=long_ago)
    return sync(campaign)


@pytest.mark.parametrize("synced_first", [False, True])
@pytest.mark.parametrize("marketplace", ["link", "panel"])
def test_junk_is_not_paid_by_withdrawing_nor_let_in_again(collection, marketplace, synced_first):
    campaign = launch(collection, marketplace, tracks=2, reward=20)
    link = join_link(campaign, "p1")
    sitter = Sitter(link).work(SPAM)
    if synced_first:
        sync(campaign)
    sitter.post("withdraw", sure="on")
    assert payouts.unsheeted(sync(campaign)) == 0
    assert needing_a_person(collection).get().held.startswith("0 of its 2 answers were accepted.")
    again = sitter.client.post(link)
    assert (again.status_code, "cannot take part again" in again.text) == (403, True)


def test_the_hash_is_declared_and_goes_when_the_campaign_closes(collection):
    campaign = launch(collection, "panel", reward=20)
    sitter = Sitter(join_link(campaign, "p1"), consent=False)
    assert "scrambled code" in sitter.page()
    sitter.consent()
    sitter.work().post("withdraw", sure="on")
    assert (payouts.unsheeted(sync(campaign)), len(sitter.assignment.withdrawn_hash)) == (20, 64)
    campaigns.close_campaign(campaign)
    assert sync(campaign).assignments.get().withdrawn_hash == ""


@pytest.mark.parametrize(("reward", "answers"), [(0, 1), (20, 0)])
def test_nothing_is_remembered_of_someone_who_earned_nothing(collection, reward, answers):
    campaign = launch(collection, "link", tracks=3, reward=reward)
    sitter = Sitter(join_link(campaign))
    for _ in range(answers):
        sitter.answer()
    sitter.post("withdraw", sure="on")
    assert sitter.client.post(join_link(campaign)).status_code == 302


def test_an_mturk_worker_who_withdrew_is_turned_away_or_held(collection, crowd):
    campaign = launch(collection, "mturk", tracks=2)
    first, second = campaign.hits.all()
    crowd.do(first, "A1")
    Client().post(f"{sync(campaign).assignments.get().sitting_path}withdraw/", {"sure": "on"})
    query = {"assignmentId": "X", "workerId": "A1", "turkSubmitTo": crowd.sandbox.url}
    assert "cannot take part again" in Client().get(f"/hit/{second.key}/", query).text
    crowd.do(second, "A1")
    sync(campaign)
    assert needing_a_person(collection).get().hit == second


def test_refused_pay_cannot_be_approved_once_the_payee_is_erased(collection):
    campaign = launch(collection, "panel", reward=20)
    sitter = Sitter(join_link(campaign, "p1")).work(SPAM)
    decide_assignment(sitter.assignment, "reject", message="No.", by=None)
    sync(campaign)
    sitter.post("withdraw", sure="on")
    with pytest.raises(InputError, match="whom to pay"):
        decide_assignment(sitter.assignment, "approve", by=None)


def test_sittings_that_share_a_payee_are_held_and_shown_together(collection):
    campaign, sittings = launch(collection, "link", reward=20), []
    for contact in ("ada@example.org", "bo@example.org", " Ada+2@Example.org"):
        sitter = Sitter(join_link(campaign), consent=False)
        sitter.consent(contact=contact)
        sittings.append(sitter.work().assignment)
        sync(campaign)
    assert set(needing_a_person(collection)) == {sittings[0], sittings[2]}
    assert payouts.unsheeted(campaign) == 20
    page = Member(collection, Role.OWNER).read(sittings[2].get_absolute_url())
    assert f'href="{sittings[0].get_absolute_url()}"' in page


def test_a_closed_tab_is_paid_while_the_campaign_runs_and_can_carry_on(collection):
    campaign = launch(collection, "link", tracks=4, reward=25)
    [invited] = invite_listeners(campaign, ["Ada"])
    sitter = Sitter(invited.sitting_path)
    in_hand = sitter.answer()["turns"][0]["id"]
    payouts.settle_sheet(payouts.draw_sheet(go_away(campaign), by=None), by=None)
    assert totals(campaign) == (0, 0, 25, 0)

    assert sitter.answer(turn=in_hand)["done"] == 2  # The tab was open after all.
    go_away(campaign)
    for _ in range(2):
        sitter.post("carry-on")
    assert sitter.work().page().count("<dt>Earlier</dt>") == 2
    assert [each.sitting_path for each in invite_listeners(campaign, ["Ada"])] == [sitter.path]
    assert (totals(sync(campaign)), payouts.unsheeted(campaign)) == ((0, 75, 25, 0), 75)


def test_withdrawal_names_the_other_studies_that_it_erases(collection):
    settings = {"tracks": 2, "answers_per_assignment": 1}
    for title in ("Spring songs", "Autumn songs"):
        [invited] = invite_listeners(launch(collection, "link", title=title, **settings), ["Ada"])
        page = Sitter(invited.sitting_path).work().page()
        assert ("also erases" in page) == (title == "Autumn songs")
    assert "<li>Spring songs" in page


def test_someone_who_failed_the_headphone_check_can_withdraw(collection):
    sitter = Sitter(join_link(launch(collection, "panel", require_headphones=True), "p1"))
    for attempt in range(3):
        sitter.post("check", attempt=attempt)
    assert "Erase my answers" in sitter.page()
    sitter.post("withdraw", sure="on")
    assert (sitter.assignment.payee, "Please return the study" in sitter.page()) == ("", True)


def test_the_time_before_the_first_clip_counts_towards_the_hourly_rate(collection):
    campaign = launch(collection, "panel", reward=20)
    sitter = Sitter(join_link(campaign, "p1"), consent=False)
    campaign.assignments.update(last_seen=timezone.now() - timedelta(hours=2))
    sitter.consent()
    sitter.answer(seconds=60)
    assert measured_pay(sync(campaign)).hourly == 200  # Five minutes at most, and one.


def test_carrying_on_is_offered_only_while_there_is_a_clip_for_this_listener(collection):
    campaign = launch(collection, "link", tracks=2, reward=25)
    Campaign.objects.update(answers_per_assignment=5)
    sitter = Sitter(join_link(campaign))
    sitter.answer()
    sitter.post("finish")
    assert "Carry on" in sitter.page()
    Campaign.objects.update(budget=25)
    assert "Carry on" not in sitter.page()
    Campaign.objects.update(budget=1000)
    sitter.post("carry-on")
    sitter.work().post("finish")

    assert "Carry on" not in sitter.page()  # Others' slots are open, on the clips that they had.
    sitter.post("carry-on")
    assert (campaign.assignments.count(), "Receipt" in sitter.page()) == (2, True)


def test_the_owner_is_told_of_work_that_the_budget_holds_back(collection, owner_client):
    campaign = launch(collection, "link", tracks=2, reward=10, budget=40)
    assert "3 answers are held back" in owner_client.get(campaign.get_absolute_url()).text
    campaigns.extend_campaign(campaign, budget=60)
    assert "held back" not in owner_client.get(sync(campaign).get_absolute_url()).text


def test_the_suggested_budget_has_room_for_one_answer_more(collection):
    make_clips(collection, tracks=1, clips=5)
    plan = {"marketplace": "link", "reward": 20, "listeners_per_clip": 1}
    quote = quote_campaign(campaigns.create_campaign(collection, name="Small", **plan))
    assert (quote.total, quote.with_reposts) == (100, 120)


def test_work_is_followed_from_approval_to_a_settled_sheet(collection):
    campaign = launch(collection, "link", tracks=2, reward=10)
    Sitter(join_link(campaign)).work().post("finish")
    home, owner = sync(campaign).get_absolute_url(), Member(collection, Role.OWNER)
    owed = f"{home}assignments/?show=owed"
    assert "To be paid by sheet" in owner.read(owed)
    owner.press(f"{home}money/", "Draw a sheet")
    assert f"On sheet {campaign.sheets.get().pk}" in owner.read(owed)
    owner.press(f"{home}money/", "Mark as settled")
    assert "There are none" in owner.read(owed)
    assert "Paid by sheet" in owner.read(f"{home}assignments/")


def test_the_owner_is_told_when_rejected_work_leaves_the_budget_short(collection, owner_client):
    campaign = launch(collection, "link", tracks=2, reward=10, budget=60)
    assert "run out" not in owner_client.get(campaign.get_absolute_url()).text
    Sitter(join_link(campaign)).answer(SPAM)
    assert "run out 1 answer short" in owner_client.get(sync(campaign).get_absolute_url()).text
    campaigns.extend_campaign(campaign, budget=70)
    assert "run out" not in owner_client.get(sync(campaign).get_absolute_url()).text

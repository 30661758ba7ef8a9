"""Sittings by direct link and through a panel, driven through their pages."""

import io
import wave
from datetime import timedelta

import numpy as np
import pytest
from django.test import Client
from django.utils import timezone

from annotation.models import Answer, Clip, Triple
from annotation.rules import Policy
from annotation.screening import set_gold
from hits.campaigns import actions as campaigns
from hits.campaigns.planning import measured_pay, replan
from hits.campaigns.progress import campaign_progress, rejections_by_rule, troubled_clips
from hits.marketplaces.link import invite_listeners
from hits.models import Turn
from hits.work.consent import revise_consent
from tests.factories import make_clips
from tests.hits.tools import SPAM, Sitter, join_link, launch, slot_states, sync, totals


def let_leases_lapse(campaign):
    campaign.turns.update(expires=timezone.now() - timedelta(seconds=1))
    sync(campaign)


def test_a_volunteer_works_through_an_open_link_to_a_receipt(collection):
    campaign = launch(collection, "link", tracks=4, answers_per_assignment=3, budget=0)
    sitter = Sitter(join_link(campaign)).work()
    assert collection.answers.accepted().count() == 3
    assert "Thank you" in sitter.page()
    assert sync(campaign).assignments.get().state == "approved"
    assert not campaign.payments.exists()


def test_fetching_an_open_link_begins_nothing(collection, client):
    campaign = launch(collection, "link")
    assert "Begin" in client.get(join_link(campaign)).text
    assert not campaign.assignments.exists()


def test_an_invitation_only_study_turns_strangers_away(collection, client):
    campaign = launch(collection, "link", options={"invitations_only": True})
    assert client.post(join_link(campaign)).status_code == 403
    first, second = invite_listeners(campaign, ["ada@example.org", " ", "Björn", "Björn "])
    assert invite_listeners(campaign, ["Björn"]) == [second]
    assert Sitter(first.sitting_path).deal()["turns"]


def test_nothing_is_dealt_before_consent_and_a_new_version_asks_again(collection):
    campaign = launch(collection, "link", tracks=3)
    sitter = Sitter(join_link(campaign), consent=False)
    assert (sitter.deal()["step"], campaign.turns.count()) == ("consent", 0)
    assert "What is recorded" in sitter.page()
    sitter.consent(training="3 to 5 years")
    turn = sitter.deal()["turns"][0]["id"]

    assert revise_consent(campaign, "New terms.").version == 2
    assert sitter.answer(turn=turn)["step"] == "consent"
    assert sitter.post("consent", version=1, agree="on").status_code == 400
    sitter.consent()
    assert sitter.deal()["done"] == 1
    assert sitter.assignment.consent.text == "New terms."
    assert sitter.assignment.background == {"training": "3 to 5 years"}


def softest(sitter, trial, *, headphones):
    with wave.open(
        io.BytesIO(sitter.client.get(f"{sitter.path}sound/{trial}.wav").content)
    ) as file:
        stereo = np.frombuffer(file.readframes(-1), "<i2").reshape(3, -1, 2).astype(float)
    heard = stereo if headphones else stereo.sum(axis=2, keepdims=True)  # Loudspeakers mix.
    return int(np.argmin((heard**2).mean(axis=(1, 2)))) + 1


@pytest.mark.parametrize(("headphones", "step"), [(True, "task"), (False, "check")])
def test_only_headphones_pass_the_check(collection, headphones, step):
    sitter = Sitter(join_link(launch(collection, "link", require_headphones=True)))
    for attempt in range(3):
        choices = {f"trial{n}": softest(sitter, n + 1, headphones=headphones) for n in range(6)}
        sitter.post("check", attempt=attempt, **choices)
    assert sitter.deal()["step"] == step
    assert ("could not confirm" in sitter.page()) is not headphones


def test_a_link_reopened_in_a_clean_browser_resumes_at_the_fourth_clip(collection):
    campaign = launch(collection, "panel", tracks=12, answers_per_assignment=10)
    first = Sitter(join_link(campaign, "p1"))
    hands = [first.answer() for _ in range(3)]
    again = Sitter(join_link(campaign, "p1")).deal()
    assert again["done"] == 3
    assert again["turns"][0]["id"] == hands[-1]["turns"][0]["id"]


def test_eight_tabs_are_served_five_clips_and_a_reload_uses_up_none(collection):
    campaign = launch(collection, "panel", tracks=20, answers_per_assignment=5)
    tabs = [Sitter(join_link(campaign, "p1")) for _ in range(8)]
    served = {turn["id"] for tab in tabs for _ in range(3) for turn in tab.deal()["turns"]}
    assert len(served) == 2  # The clip on the page, and the one that is preloaded.
    for tab in tabs:
        if turns := tab.deal()["turns"]:
            served |= {turn["id"] for turn in tab.answer(turn=turns[0]["id"])["turns"]}
    assert len(served) == collection.answers.count() == campaign.turns.count() == 5


def test_no_clip_comes_twice_nor_one_track_twice_in_a_row(collection):
    campaign = launch(collection, "link", tracks=6, clips=3)
    sitter = Sitter(join_link(campaign)).work()
    turns = list(sitter.assignment.turns.order_by("pk").values_list("clip", "clip__track"))
    assert len({clip for clip, _ in turns}) == len(turns) == 18
    tracks = [track for _, track in turns]
    for place in range(1, 18):
        assert tracks[place] != tracks[place - 1] or len(set(tracks[place:])) == 1


def test_a_second_campaign_does_not_give_a_listener_the_same_clip(collection):
    for expected in (2, 0):
        campaign = launch(collection, "link", tracks=2)
        [invited] = invite_listeners(campaign, ["Ada"])
        assert Sitter(invited.sitting_path).work().assignment.done == expected


def test_work_goes_out_in_waves_of_whole_tracks(collection):
    settings = {"tracks": 6, "clips": 2, "wave_tracks": 2, "listeners_per_clip": 2}
    campaign = launch(collection, "link", answers_per_assignment=4, **settings)
    for _ in range(2):
        Sitter(join_link(campaign)).work()
    assert set(campaign.slots.filter(state="filled").values_list("group", flat=True)) == {0, 1}
    assert campaign_progress(campaign).filled == 8


def test_an_expired_lease_returns_its_slot_and_a_late_answer_is_surplus(collection):
    campaign = launch(collection, "link", listeners_per_clip=1, reward=10)
    slow, quick = Sitter(join_link(campaign)), Sitter(join_link(campaign))
    late = slow.deal()["turns"][0]["id"]
    assert quick.deal()["turns"] == []
    assert totals(campaign) == (10, 0, 0, 0)
    let_leases_lapse(campaign)
    assert totals(campaign) == (0, 0, 0, 0)

    quick.answer()
    slow.answer(turn=late)
    progress = campaign_progress(sync(campaign))
    assert (progress.filled, progress.surplus) == (1, 1)
    assert totals(campaign) == (0, 20, 0, 0)


def test_a_listener_who_comes_back_gets_the_clip_that_they_left(collection):
    campaign = launch(collection, "link")
    sitter = Sitter(join_link(campaign))
    left = sitter.deal()["turns"][0]["id"]
    let_leases_lapse(campaign)
    assert sitter.deal()["turns"][0]["id"] == left


def test_a_clip_that_does_not_play_costs_the_listener_nothing(collection):
    campaign = launch(collection, "panel", tracks=3, answers_per_assignment=2, reward=20)
    sitter = Sitter(join_link(campaign, "p1"))
    assert sitter.answer(outcome="unplayable")["done"] == 0
    assert sitter.work().assignment.reward == 40
    assert sync(campaign).assignments.get().decision == "approve"
    assert [clip.unplayable for clip in troubled_clips(campaign)] == [1]


def test_two_reports_take_a_clip_off_offer_until_a_person_puts_it_back(collection):
    campaign = launch(collection, "link")
    Sitter(join_link(campaign)).answer(outcome="no_music")
    assert slot_states(campaign) == {"open": 3}
    Sitter(join_link(campaign)).answer(outcome="unplayable")
    assert slot_states(campaign) == {"given_up": 3}
    campaigns.reopen_clip(campaign, collection.clips.get().pk)
    Sitter(join_link(campaign)).answer()
    assert slot_states(campaign) == {"open": 2, "filled": 1}


def test_a_fixed_list_is_stored_as_it_stands_and_needs_no_dictionary(collection):
    birds = ["Eurasian wren (Troglodytes troglodytes)", "tit, great", "tits", "tit"]
    policy = Policy(min_tags=2, min_answers=2)
    campaign = launch(collection, "link", tracks=6, fixed_tags=birds, policy=policy)
    sitter = Sitter(join_link(campaign))
    assert 'name="tick"' in sitter.page()
    for _ in range(5):
        sitter.answer(tick=["0", "1", "2", "3", "99"])
    sitter.answer(tick=["0"])
    assert list(Answer.objects.order_by("pk").values_list("accepted", flat=True)) == [True] * 5 + [
        False
    ]
    assert set(Triple.objects.values_list("spelling__tag__label", flat=True)) == set(birds)


def test_listener_rules_only_flag_by_default(collection):
    campaign = launch(collection, "link", tracks=10)
    Sitter(join_link(campaign)).work("rock, piano, calm, slow, female")
    sync(campaign)
    assert set(Answer.objects.values_list("accepted", "flagged")) == {(True, True)}


def test_each_listener_gets_three_gold_clips_which_take_no_slots(collection):
    clips = make_clips(collection, tracks=20)
    for clip in clips[:4]:
        set_gold(clip, ["birdsong"], by=None)
    settings = {"matching": "t1", "answers_per_assignment": 12, "reward": 10}
    Clip.objects.filter(pk__in=[clip.pk for clip in clips[:4]]).update(track=None)
    campaign = launch(collection, "link", **settings)
    for _ in range(2):
        turns = Sitter(join_link(campaign)).work().assignment.turns.order_by("pk")
        assert [n for n, turn in enumerate(turns) if turn.clip in clips[:4]] == [1, 4, 7]
    assert (slot_states(campaign)["filled"], totals(campaign)) == (18, (0, 240, 0, 0))
    assert ("Missed gold clips", 24) in rejections_by_rule(sync(campaign))


def test_a_rejected_answer_reposts_its_clip(collection):
    campaign = launch(collection, "link", listeners_per_clip=1)
    Sitter(join_link(campaign)).answer(SPAM)
    assert slot_states(campaign) == {"open": 1}


def test_a_listener_cannot_answer_for_another(collection):
    campaign = launch(collection, "link")
    one, other = Sitter(join_link(campaign)), Sitter(join_link(campaign))
    assert other.post("answer", turn=one.deal()["turns"][0]["id"], tags0="x").status_code == 400
    assert Turn.objects.get().state == "leased"


@pytest.mark.parametrize(
    "query", ["", "?id=", "?id=%25SURVEY_CODE%25", "?id=PARTICIPANT_ID", "?id=%00"]
)
def test_a_panel_link_without_a_real_id_is_explained(collection, query):
    reply = Client().get(join_link(launch(collection, "panel")) + query)
    assert (reply.status_code, "no participant ID" in reply.text) == (403, True)


def test_a_panel_sitting_ends_with_its_code_and_redirect(collection):
    options = {
        "completion_code": "C0DE",
        "redirect_url": "https://panel.example/done?p={id}&c={code}",
    }
    campaign = launch(collection, "panel", options=options)
    sitter = Sitter(join_link(campaign, "a%26b"))
    assert "C0DE" not in sitter.page()
    assert sitter.post("finish").status_code == 400
    assert "https://panel.example/done?p=a%26b&amp;c=C0DE" in sitter.work().page()


def test_a_pause_stops_new_listeners_but_not_a_sitting_paid_as_a_whole(collection, client):
    campaign = launch(collection, "panel", tracks=4, answers_per_assignment=4)
    sitter = Sitter(join_link(campaign, "p1"))
    campaigns.pause_campaign(campaign)
    assert client.get(join_link(campaign, "p2")).status_code == 403
    assert sitter.work().assignment.done == 4


def test_a_pilot_pauses_and_corrects_the_plan(collection):
    settings = {"pilot_tracks": 2, "listeners_per_clip": 1, "reward": 20, "budget": 200}
    campaign = launch(collection, "link", tracks=10, **settings)
    sitter = Sitter(join_link(campaign))
    sitter.answer(seconds=90)
    assert sitter.answer(seconds=90)["turns"] == []
    assert "The median answer took 90 seconds" in sync(campaign).pause_reason
    plan = replan(campaign, measured_pay(campaign))
    assert (plan.reward, plan.tracks_left, plan.affordable_tracks) == (30, 8, 5)
    assert campaigns.copy_campaign(campaign).seconds_per_answer == 90

    campaigns.resume_campaign(campaign)
    assert sitter.work().assignment.done == 10


def test_a_reported_time_is_held_to_the_clock(collection):
    sitter = Sitter(join_link(launch(collection, "link")))
    sitter.post("answer", turn=sitter.deal()["turns"][0]["id"], tags0="rock", seconds=800)
    elapsed = timezone.now() - Turn.objects.get().created
    assert Answer.objects.get().seconds <= elapsed.total_seconds()


def test_extending_adds_tracks_and_listeners(collection):
    campaign = launch(collection, "link", tracks=3, clips=2, track_count=1)
    campaigns.extend_campaign(campaign, more_tracks=1, more_listeners=1)
    assert slot_states(sync(campaign)) == {"open": 2 * 2 * 4}


def test_an_adaptive_campaign_follows_the_clips_priorities(collection):
    campaign = launch(collection, "link", tracks=30, adaptive=True, answers_per_assignment=5)
    wanted = {f"t{number}-0" for number in range(20, 25)}
    collection.clips.filter(key__in=wanted).update(priority=1)
    campaigns.reprioritise_campaign(campaign)
    Sitter(join_link(campaign)).work()
    assert set(collection.answers.values_list("clip__key", flat=True)) == wanted

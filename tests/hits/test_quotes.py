"""An honest crowd finishes within the quote, and the pages say what things will cost."""

import random
from contextlib import suppress

import pytest
from django.db import transaction
from django.urls import reverse
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from annotation.models import Role
from annotation.rules import Policy
from annotation.screening import set_gold
from hits.campaigns import actions as campaigns
from hits.campaigns.planning import quote_campaign, quote_extension
from hits.campaigns.preflight import check_campaign
from hits.campaigns.progress import campaign_progress
from hits.marketplace import NotAdmittedError
from hits.models import Campaign
from hits.work import sittings
from hits.work.answering import Reply
from hits.work.assignments import admit_listener
from tests.browsing import Member
from tests.factories import make_clips
from tests.hits.marketplaces.prolific.tools import take_part
from tests.hits.tools import Sitter, join_link, launch, sync

# It deals gold clips, and rejects nobody.
LENIENT = Policy.named("fair", min_gold_share=0, min_answers=1000, disabled={"clip_blind"})


def launch_at_its_quote(collection, marketplace, **plan):
    plan = {"name": "A", "marketplace": marketplace, "reward": 20, "policy": LENIENT} | plan
    campaign = campaigns.create_campaign(collection, **plan)
    quote = quote_campaign(campaign)
    campaign.budget = quote.total
    campaign.save()
    campaigns.launch_campaign(campaign)
    return campaign, quote


def work_to_the_end(campaign, rng, *, together):
    """Up to `together` people answer in a random order, and newcomers come whenever let in."""
    busy, arrivals = [], 0
    for _ in range(300):
        with suppress(NotAdmittedError):
            while len(busy) < together:
                arrivals += 1
                sitting = admit_listener(campaign, source="test", external_id=str(arrivals))
                sittings.give_consent(sitting, version=1, background={}, contact="")
                busy.append(sitting)
        if not busy:
            if sync(campaign).state != "paused":
                return
            campaigns.resume_campaign(campaign)  # The pilot is done.
            continue
        sitting = rng.choice(busy)
        if turns := sittings.deal(sitting):
            reply = Reply({"Tags": "piano"}, seconds=60, played=10, pasted=False)
            sittings.answer_turn(sitting, turns[0].pk, reply)
        else:
            busy.remove(sitting)
            if not sitting.finished:  # Nothing was left for them.
                campaign.assignments.filter(pk=sitting.pk).update(last_seen="2000-01-01T00:00Z")
                sync(campaign)
    raise AssertionError(f"The campaign never ends: {campaign_progress(campaign)}")


@pytest.mark.embedded
@pytest.mark.parametrize("marketplace", ["link", "panel"])
@settings(
    max_examples=15,
    phases=[Phase.explicit, Phase.generate],
    report_multiple_bugs=False,
    suppress_health_check=list(HealthCheck),
)
@example(clips=5, listeners=3, length=20, gold=(0, 0), pilot=0, together=1, seed=0)
@example(clips=10, listeners=2, length=50, gold=(0, 3), pilot=0, together=1, seed=0)
@given(
    clips=st.integers(1, 9),
    listeners=st.integers(1, 3),
    length=st.integers(1, 12),
    gold=st.tuples(st.integers(0, 2), st.integers(0, 3)),
    pilot=st.integers(0, 2),
    together=st.integers(1, 5),
    seed=st.integers(0, 99),
)
def test_an_honest_crowd_finishes_within_the_quote(
    collection, marketplace, clips, listeners, length, gold, pilot, together, seed
):
    random.seed(seed)
    with transaction.atomic():
        made = make_clips(collection, tracks=clips + gold[1])
        collection.tracks.filter(clips__in=made[:clips]).update(title="wanted")
        for clip in made[: min(clips, gold[0])] + made[clips:]:
            set_gold(clip, ["piano"], by=None)
        plan = {"listeners_per_clip": listeners, "answers_per_assignment": length}
        campaign, quote = launch_at_its_quote(
            collection, marketplace, matching="wanted", pilot_tracks=pilot, wave_tracks=4, **plan
        )
        work_to_the_end(campaign, random.Random(seed), together=together)
        assert campaign_progress(campaign).filled == clips * listeners
        assert campaign.committed <= quote.total
        assert campaign.answers_per_assignment <= len(made)
        transaction.set_rollback(True)


def test_a_sitting_is_cut_to_the_clips_that_exist_and_paid_so(collection):
    make_clips(collection, tracks=5)
    campaign, quote = launch_at_its_quote(collection, "panel", answers_per_assignment=20)
    assert (quote.assignments, quote.sitting, quote.total) == (3, 5, 300)
    assert "$1.00" in Sitter(join_link(campaign, "p0"), consent=False).page()
    for number in range(3):
        Sitter(join_link(campaign, f"p{number}")).work()
    assert (campaign_progress(sync(campaign)).complete, campaign.owed) == (True, 300)
    assert campaigns.copy_campaign(campaign).answers_per_assignment == 20


@pytest.mark.parametrize(("clips", "length"), [(5, 20), (7, 4)])
def test_prolific_finishes_within_the_quote(collection, people, clips, length):
    for clip in make_clips(collection, tracks=clips)[:2]:
        set_gold(clip, ["piano"], by=None)
    plan = {"answers_per_assignment": length, "listeners_per_clip": 2, "reward": 30}
    campaign, quote = launch_at_its_quote(collection, "prolific", **plan)
    for number in range(1, quote.assignments + 1):
        if not campaign_progress(sync(campaign)).complete:
            take_part(people, campaign, number)
    assert campaign_progress(sync(campaign)).complete


def test_mturk_finishes_within_the_quote(collection, crowd):
    set_gold(make_clips(collection, tracks=3)[0], ["piano"], by=None)
    campaign, quote = launch_at_its_quote(collection, "mturk")
    for number in range(3):
        crowd.do_all(sync(campaign), f"A{number}")
    assert (campaign_progress(sync(campaign)).filled, campaign.committed) == (9, quote.total)


def test_a_direct_link_sitting_grows_with_its_campaign(collection):
    campaign = launch(collection, "link", tracks=6, track_count=2, answers_per_assignment=5)
    sitter = Sitter(join_link(campaign)).work()
    assert (sitter.assignment.done, "Carry on" in sitter.page()) == (2, False)
    campaigns.extend_campaign(campaign, more_tracks=4)
    assert "Carry on" in sitter.page()
    sitter.post("carry-on")
    assert sitter.work().deal()["done"] == collection.answers.count() == 5


def test_what_launch_would_refuse_is_shown_before_it(collection, ready):
    make_clips(collection, tracks=2, clips=5)
    draft = campaigns.create_campaign(collection, name="A", marketplace="link", reward=9, budget=9)
    assert {check.subject: check.level for check in check_campaign(draft)}["Plan"] == "bad"
    owner, checks = Member(collection, Role.OWNER), f"{draft.get_absolute_url()}preflight/"
    assert not owner.buttons(checks, "Launch")
    Campaign.objects.update(budget=135)
    assert "the plan costs up to $2.70" in owner.read(checks)
    assert "The campaign is running" in owner.press(checks, "Launch").text


def test_an_untouched_budget_follows_the_plan_when_it_is_saved(collection):
    make_clips(collection, tracks=10)
    owner, form = Member(collection, Role.OWNER), reverse("campaign-create", args=["songs", "link"])
    owner.press(form, "Save and review", reward="0.10")
    owner.press(form, "Save and review", reward="0.10", budget="1.00")
    assert list(Campaign.objects.order_by("pk").values_list("budget", flat=True)) == [330, 100]
    collection.clips.first().delete()
    for draft in Campaign.objects.all():
        owner.press(f"{draft.get_absolute_url()}edit/", "Save and review", reward="0.20")
    assert list(Campaign.objects.order_by("pk").values_list("budget", flat=True)) == [594, 100]


def test_an_extension_is_quoted_with_the_budget_that_finishes_it(collection):
    campaign = launch(collection, "link", tracks=5, track_count=2, reward=10, budget=60)
    Sitter(join_link(campaign)).work()
    quote = quote_extension(sync(campaign), more_tracks=9, more_listeners=1)
    assert (quote.tracks, quote.answers, quote.total) == (3, 14, 140)
    assert quote.needed == 220  # The four answers still wanted are rounded up to two clips.


def test_budgets_follow_what_is_typed_until_one_is_typed(owner_page, live_server, collection):
    page, budget = owner_page, owner_page.get_by_label("Budget")
    campaign = launch(collection, "link", tracks=10, track_count=5, reward=10, budget=150)
    page.goto(live_server.url + reverse("campaign-create", args=["songs", "link"]))
    page.get_by_label("Pay per answer").fill("0.10")
    expect(budget).to_have_value("3.30")
    budget.fill("1")
    page.get_by_label("Pay per answer").fill("0.20")
    expect(page.get_by_role("strong")).to_have_text("$6.00")
    expect(budget).to_have_value("1")

    page.goto(f"{live_server.url}{campaign.get_absolute_url()}extend/")
    page.get_by_label("More tracks").fill("2")
    expect(page.get_by_text("This adds 6 answers, which cost at most $0.60")).to_be_visible()
    expect(budget).to_have_value("2.20")

"""The ledger, payout sheets, top-ups, appeals and withdrawal."""

import csv
import io
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction

import pytest
from django.apps import apps
from django.test import Client
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from annotation.models import Answer
from annotation.rules import Policy
from hits.campaigns import actions as campaigns
from hits.campaigns.planning import choose_clips, measured_pay, quote_campaign
from hits.campaigns.progress import needing_a_person, unpaid_work
from hits.ledger import OverBudgetError
from hits.models import Appeal
from hits.money import percent_of, show, to_cents, to_decimal
from hits.payments import payouts
from hits.payments.appeals import decide_appeal
from hits.payments.bonuses import award_bonus, top_up
from hits.payments.decisions import decide_assignment, draft_message
from jobs.errors import InputError
from tests.factories import make_clips
from tests.hits.tools import SPAM, Sitter, join_link, launch, slot_states, sync, totals


@given(st.integers(0, 10**12))
def test_cents_survive_the_marketplaces_decimal_strings(cents):
    text = str(to_decimal(cents))
    assert len(text.partition(".")[2]) == 2
    assert to_cents(text) == cents


@given(st.integers(0, 10**9), st.integers(0, 20_000))
def test_a_fee_is_rounded_half_up(cents, hundredths):
    exact = Fraction(cents * hundredths, 10_000)
    assert percent_of(cents, Decimal(hundredths) / 100) == int(exact + Fraction(1, 2))


def test_amounts_are_shown_with_their_currency():
    assert (show(123456, "GBP"), show(-5, "USD")) == ("£1,234.56", "−$0.05")


def test_the_papers_campaign_is_quoted_with_fees(collection):
    make_clips(collection, tracks=185, clips=1, audio=None)
    collection.clips.update(audio="x.mp3")
    draft = campaigns.create_campaign(collection, name="A", marketplace="mturk", budget=1000)
    quote = quote_campaign(draft)
    assert (quote.answers, quote.rewards, quote.fees, quote.hourly) == (555, 2220, 555, 240)
    assert (quote.affordable_tracks, quote.underpaid) == (66, True)


def test_recruiting_stops_at_the_budget_counting_sittings_under_way(collection):
    settings = {"answers_per_assignment": 3, "reward": 20, "fee_percent": 25, "budget": 160}
    campaign = launch(collection, "panel", tracks=9, **settings)
    Sitter(join_link(campaign, "p1"))
    Sitter(join_link(campaign, "p2"))
    assert totals(campaign) == (150, 0, 0, 0)
    assert Client().get(join_link(campaign, "p3")).status_code == 403
    assert campaign.assignments.count() == collection.listeners.count() == 2


def test_a_silent_panel_sitting_frees_its_money_and_shows_as_unpaid_work(collection):
    campaign = launch(collection, "panel", tracks=4, answers_per_assignment=3, reward=20)
    sitter = Sitter(join_link(campaign, "p1"))
    sitter.answer()
    campaign.assignments.update(last_seen=timezone.now() - timedelta(days=1))
    assert totals(sync(campaign)) == (0, 0, 0, 0)
    assert unpaid_work(campaign).get() == sitter.assignment
    sitter.page()  # They come back after all.
    assert sitter.work().assignment.state == "submitted"
    assert totals(sync(campaign)) == (0, 60, 0, 0)


def test_a_payout_sheet_pays_each_thing_once(collection, owner_client):
    campaign = launch(collection, "link", tracks=2, reward=25, answers_per_assignment=2)
    sitter = Sitter(join_link(campaign), consent=False)
    sitter.consent(contact="=SUM(A1)")
    award_bonus(sitter.work().assignment, 7, reason="Thanks", by=None)
    sheet = payouts.draw_sheet(sync(campaign), by=None)
    with pytest.raises(InputError, match="nothing new"):
        payouts.draw_sheet(campaign, by=None)
    with pytest.raises(InputError, match="final"):
        decide_assignment(sitter.assignment, "reject", message="No.", by=None)

    download = owner_client.get(f"{campaign.get_absolute_url()}money/sheets/{sheet.pk}.csv")
    [row] = csv.DictReader(io.StringIO(download.content.decode("utf-8-sig")))
    assert (row["payee"], row["reward"], row["total"]) == ("'=SUM(A1)", "0.50", "0.57")
    assert totals(campaign) == (0, 57, 0, 0)
    for _ in range(2):
        payouts.settle_sheet(sheet, by=None)
    assert totals(sync(campaign)) == (0, 0, 57, 0)


def test_closing_submits_what_a_listener_paid_by_the_answer_has_done(collection):
    campaign = launch(collection, "link", tracks=5, reward=25)
    Sitter(join_link(campaign)).answer()
    campaigns.close_campaign(campaign)
    assert sync(campaign).state == "closing"
    campaign.assignments.update(last_seen=timezone.now() - timedelta(hours=1))
    assert sync(campaign, 2).state == "closed"
    assert (totals(campaign), payouts.unsheeted(campaign)) == ((0, 25, 0, 0), 25)


def test_a_top_up_brings_everyone_to_the_rate_once_or_nobody(collection):
    campaign = launch(collection, "link", reward=10, answers_per_assignment=1, budget=40)
    for seconds in (30, 60, 90):
        Sitter(join_link(campaign)).answer(seconds=seconds)
    pay = measured_pay(sync(campaign))
    assert (pay.seconds, pay.hourly, pay.underpaid) == (60, 600, True)

    with pytest.raises(OverBudgetError, match=r"raise the budget to \$0.60"):
        top_up(campaign, 1200, by=None)
    assert totals(campaign) == (0, 30, 0, 0)
    campaigns.extend_campaign(campaign, budget=60)
    assert [bonus.amount for bonus in top_up(campaign, 1200, by=None)] == [10, 20]
    assert top_up(campaign, 1200, by=None) == []
    assert measured_pay(campaign).hourly == 1200


def test_the_budget_cannot_be_lowered_under_what_is_committed(collection):
    campaign = launch(collection, "link", reward=10)
    Sitter(join_link(campaign)).deal()
    with pytest.raises(InputError, match=r"\$0.10 already committed"):
        campaigns.extend_campaign(campaign, budget=9)


@pytest.fixture
def spammer(collection):
    campaign = launch(collection, "panel", tracks=2, answers_per_assignment=2, reward=20)
    sitter = Sitter(join_link(campaign, "p1")).work(SPAM)
    sync(campaign, 2)
    return sitter


@pytest.mark.parametrize(("tags", "names_the_flag"), [(SPAM, False), (None, True)])
def test_a_refusal_names_a_flag_only_if_no_rule_rejects(collection, tags, names_the_flag):
    campaign = launch(collection, "link", answers_per_assignment=1, policy=Policy.named("fair"))
    (sitter := Sitter(join_link(campaign))).answer(tags, played=1)
    assert ("of the clip was played" in draft_message(sitter.assignment)) == names_the_flag


def test_a_rule_excludes_data_but_only_a_person_refuses_pay(collection, spammer, owner):
    assignment = needing_a_person(collection).get()
    assert not collection.answers.accepted().exists()
    assert totals(assignment.campaign) == (0, 40, 0, 0)

    message = draft_message(assignment)
    assert len(message) >= 100  # The shortest that Prolific takes.
    decide_assignment(assignment, "reject", message=message, by=owner)
    assert totals(sync(assignment.campaign)) == (0, 0, 0, 0)
    assert "refused" in spammer.page()
    entry = collection.audit.latest("pk")
    assert (entry.user, entry.action, entry.listener) == (owner, "refused pay", assignment.listener)


@pytest.mark.parametrize(("upheld", "owed", "accepted"), [(True, 40, 2), (False, 0, 0)])
def test_an_appeal_is_decided_by_the_requester(collection, spammer, owner, upheld, owed, accepted):
    campaign = spammer.assignment.campaign
    decide_assignment(spammer.assignment, "reject", message="Too few tags.", by=owner)
    sync(campaign)
    assert "Too few tags." in spammer.page()
    spammer.post("appeal", text="I did my best.")
    assert needing_a_person(collection).get().appeal.text == "I did my best."

    decide_appeal(Appeal.objects.get(), upheld=upheld, reply="So be it.", by=owner)
    assert totals(sync(campaign)) == (0, owed, 0, 0)
    assert (payouts.unsheeted(campaign), collection.answers.accepted().count()) == (owed, accepted)
    assert "So be it." in spammer.page()
    assert not needing_a_person(collection).exists()


def test_there_is_no_appeal_without_a_rejection(collection):
    sitter = Sitter(join_link(launch(collection, "link"))).work()
    assert sitter.post("appeal", text="More please").status_code == 400


def everything_stored():
    return str([list(model._base_manager.values_list()) for model in apps.get_models()])


def test_withdrawal_erases_everything_but_the_amounts(collection, owner):
    campaign = launch(collection, "panel", tracks=2, answers_per_assignment=2, reward=20)
    sitter = Sitter(join_link(campaign, "secret-id"), consent=False)
    sitter.consent(language="secret-language")
    sitter.answer("secret-tag")
    sitter.answer("rock, piano, calm, slow, secret-word")
    sitter.post("comment", comment="secret-comment")
    decide_assignment(sitter.assignment, "reject", message="secret-message", by=owner)
    sync(campaign)
    sitter.post("appeal", text="secret-appeal")
    decide_appeal(Appeal.objects.get(), upheld=True, reply="secret-reply", by=owner)
    award_bonus(sitter.assignment, 5, reason="secret-reason", by=owner)
    assert everything_stored().count("secret") > 8

    assert sitter.post("withdraw").status_code == 400
    sitter.post("withdraw", sure="on")
    assert not Answer.objects.exists()
    assert slot_states(sync(campaign)) == {"open": 6}
    sheet = payouts.draw_sheet(campaign, by=owner)
    assert payouts.sheet_rows(sheet)[1][0] == "secret-id"  # Their pay is not forfeit.
    payouts.settle_sheet(sheet, by=owner)
    assert totals(sync(campaign)) == (0, 0, 45, 0)
    assert "secret" not in everything_stored()
    assert "You have withdrawn" in sitter.page()


@pytest.mark.parametrize("pick", ["random", "priority"])
@pytest.mark.parametrize(("track_count", "clips_per_track"), [(None, None), (4, 2), (3, None)])
def test_a_quote_is_for_the_clips_that_a_launch_takes(
    collection, pick, track_count, clips_per_track
):
    clips = make_clips(collection, tracks=5, clips=4)
    for number, clip in enumerate(clips):
        clip.priority = number * 7 % 5
        clip.track = None if number in (0, 1, 6, 9, 10, 11) else clip.track
        clip.save()
    plan = {"pick": pick, "track_count": track_count, "clips_per_track": clips_per_track}
    draft = campaigns.create_campaign(collection, name="A", marketplace="link", reward=1, **plan)
    sizes = [3 * len(track) for track in choose_clips(draft, track_count)]
    for affordable in range(len(sizes) + 1):
        draft.budget = sum(sizes[:affordable])
        quote = quote_campaign(draft)
        assert (quote.answers, quote.affordable_tracks) == (sum(sizes), affordable)

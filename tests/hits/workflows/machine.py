"""An owner, a reviewer, a viewer and listeners use one campaign's pages, in any order."""

import random
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from django.db import transaction
from django.db.models import Count, Q, Sum
from django.test import Client
from django.urls import reverse
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from annotation.collections import create_collection
from annotation.models import Answer, Role
from annotation.rules import Policy
from dashboard.people.tokens import create_token
from hits.campaigns.actions import create_campaign
from hits.campaigns.progress import needing_a_person
from hits.models import Assignment, Bonus, Campaign, Turn
from hits.sync import sync_campaign
from hits.work.assignments import is_owed
from tests.browsing import Member
from tests.factories import make_clips
from tests.hits.tools import SPAM, check_promises
from tests.hits.workflows.crowds import CROWDS, DAY, PEOPLE, post_as_listener

_PERSON = st.sampled_from(PEOPLE)
_WORK = {"person": _PERSON, "junk": st.booleans(), "clips": st.sampled_from([3, 1])}
_WHICH = st.integers(0, 5)
_PAY_BUTTONS = ["Reject", "Approve", "Uphold", "Decline", "Pay bonus", "Ask for", "Leave the"]
_launched = precondition(lambda self: self.campaign.state != "draft")


def url(name, *arguments):
    return reverse(name, args=["songs", *arguments])


class CampaignMachine(RuleBasedStateMachine):
    """Its own record says what may be paid, and it takes nothing from the code that decides."""

    def __init__(self, marketplace, questions=None):
        super().__init__()
        random.seed(0)
        self.stack = ExitStack()
        self.stack.enter_context(_rolled_back())
        folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        self.crowd = CROWDS[marketplace](folder, self.stack)
        self.collection = create_collection("Songs")
        make_clips(self.collection, tracks=6)
        self.viewer, self.reviewer, self.owner = (Member(self.collection, role) for role in Role)
        self.api = {m: create_token(m.user, "Script") for m in (self.viewer, self.reviewer)}
        plan = {"answers_per_assignment": 3} if marketplace != "mturk" else {}
        self.campaign = create_campaign(
            self.collection,
            **{"name": "Test", "marketplace": marketplace, "track_count": 4, "reward": 30},
            **{"listeners_per_clip": 2, "budget": 900, "pause_percent": 100} | plan,
            questions=questions,
            policy=Policy(min_answers=2, disabled={"mostly_rejected", "repeated_tags"}),
        )
        self.home = self.campaign.get_absolute_url()
        self.lenient = False
        self.good = {}  # By turn: whether the policy of the time accepts its answer.
        self.for_owner = set()  # Assignments whose pay no rule may decide.
        self.decided = {}  # Each assignment's decision, when last seen.
        self.worked_as = {person: set() for person in PEOPLE}  # Listener IDs.
        self.bonuses, self.budget = 0, self.campaign.budget
        self.shown, self.steps, self.synced = None, 0, False

    def teardown(self):
        self.stack.close()

    # Listeners

    @initialize(first=st.lists(st.fixed_dictionaries(_WORK), max_size=3))
    def begin(self, first):
        for work in first:
            self.launch()
            self.work(**work, sync=True)

    @_launched
    @rule(**_WORK, sync=st.booleans())
    def work(self, person, junk, clips, sync):
        """After a withdrawal, this is an attempt to rejoin."""
        self.crowd.work(self.campaign, person, junk=junk, clips=clips)
        self._after(sync=sync or self.campaign.marketplace == "mturk")
        if self._look_at(person) and self.shown.done:
            if self.worked_as[person] - {self.shown.listener_id}:
                assert self.campaign.marketplace == "mturk", "Someone who withdrew was let in."
                self.for_owner.add(self.shown.pk)
            self.worked_as[person].add(self.shown.listener_id)

    @_launched
    @rule(person=_PERSON)
    def abandon(self, person):
        self.crowd.abandon(self.campaign, person)
        self._after()

    @_launched
    @rule(person=_PERSON)
    def appeal(self, person):
        if path := self._look_at(person):
            text = f"I am {self.crowd.name(person)}, and my page is {path}"
            post_as_listener(path, "appeal", text=text)
            post_as_listener(path, "comment", comment=text)
        self._after(sync=False)

    @_launched
    @rule(person=_PERSON, at_once=st.booleans(), rejoin=st.booleans())
    def withdraw(self, person, at_once, rejoin):
        if at_once:  # Before a worker has seen their work.
            self.work(person, junk=True, clips=3, sync=False)
        if path := self._look_at(person):
            post_as_listener(path, "withdraw", sure="on")
        self._after()
        if rejoin:
            self.work(person, junk=True, clips=3, sync=True)

    # The reviewer

    @precondition(lambda self: Answer.objects.exists())
    @rule(which=_WHICH, act=st.sampled_from(["overturn", "undo", "Trust", "Exclude", "End"]))
    def overturn(self, which, act):
        answer = _pick(Answer.objects.order_by("accepted", "pk"), which)
        self.shown = answer.turn.assignment
        if act[0].isupper():
            self.reviewer.press(url("listener", answer.listener_id), act)
        else:
            verdict = "undo" if act == "undo" else "reject" if answer.accepted else "accept"
            self.reviewer.client.post(
                url("review-decide"), {"answer": answer.pk, "verdict": verdict}
            )
        self._after()

    @_launched
    @rule(which=_WHICH, viewer=st.booleans())
    def overstep(self, which, viewer):
        """Send the owner's forms as someone else."""
        client, before = (self.viewer if viewer else self.reviewer).client, self._books()
        pages = [f"{self.home}money/", f"{self.home}extend/"]
        pages += [each.get_absolute_url() for each in self._waiting_first()[which : which + 1]]
        for button in (each for page in pages for each in self.owner.buttons(page)):
            if button.method == "post" and button.action.startswith("/c/"):
                assert client.post(button.action, button.fields | button.own).status_code == 403
        assert self._books() == before

    # The owner

    @precondition(lambda self: self.campaign.state == "draft")
    @rule()
    def launch(self):
        self.owner.press(f"{self.home}preflight/", "Launch")
        self._after()
        assert self.campaign.state == "running"

    @_launched
    @rule()
    def change_policy(self):
        action = "reject" if self.lenient else "off"
        rules = dict.fromkeys(["too_few_tags", "unknown_tags", "stop_words"], action)
        rules["small_vocabulary"] = action
        preview = self.owner.press(url("rule-set", self.campaign.rule_set_id), "Preview", **rules)
        assert "is in use" in self.owner.press(preview.request["PATH_INFO"], "Apply").text
        self.lenient = not self.lenient
        self.for_owner |= set(Assignment.objects.filter(done__gt=0).values_list("pk", flat=True))
        self._after()

    @precondition(lambda self: Assignment.objects.exists())
    @rule(which=_WHICH, label=st.sampled_from(_PAY_BUTTONS), twice=st.booleans())
    def decide(self, which, label, twice):
        self.shown = _pick(self._waiting_first(), which)
        typed = {"amount": "0.05", "reason": f"For {self.shown.payee}", "reply": self.shown.token}
        self._spend(self.shown.get_absolute_url(), label, twice, **typed)

    @_launched
    @rule(label=st.sampled_from(["Draw a sheet", "Mark as settled"]), twice=st.booleans())
    def pay(self, label, twice):
        self._spend(f"{self.home}money/", label, twice)

    @_launched
    @rule(twice=st.booleans())
    def extend(self, twice):
        more = {"more_listeners": 1} if self.campaign.listeners_per_clip < 4 else {}
        self._spend(f"{self.home}extend/", "Save", twice, budget=self.budget // 100 + 3, **more)

    @precondition(lambda self: self.campaign.state != "draft" and self.steps > 3)
    @rule(label=st.sampled_from(["Pause", "Resume", "Close"]), twice=st.booleans())
    def steer(self, label, twice):
        self._spend(self.home, label, twice)

    @precondition(lambda self: self.crowd.sandbox and self.campaign.state != "draft")
    @rule()
    def wait(self):
        """An hour: long enough for payments and time-outs, too short for an approval by clock."""
        self.crowd.sandbox.advance(DAY / 24)
        self._after()

    # What must hold after each step

    @invariant()
    def the_books_balance(self):
        campaign = self.campaign
        check_promises(campaign)
        unpaid = Bonus.objects.exclude(state__in=["paid", "cancelled"])
        owed = sum(each.reward + each.fee for each in Assignment.objects.all() if is_owed(each))
        assert campaign.owed == owed + sum(bonus.amount + bonus.fee for bonus in unpaid)
        if campaign.state == "closed":
            assert campaign.reserved == 0
        if self.synced:
            self.crowd.check_books(campaign)

    @invariant()
    def nobody_is_paid_twice(self):
        rewards = Q(payments__reason="Approved")
        for each in Assignment.objects.annotate(
            got=Sum("payments__paid", filter=rewards, default=0)
        ):
            assert each.got == (each.reward if each.state == "approved" else 0)
        on_sheets = Assignment.objects.exclude(sheet=None).aggregate(n=Sum("reward", default=0))[
            "n"
        ]
        on_sheets += Bonus.objects.exclude(sheet=None).aggregate(n=Sum("amount", default=0))["n"]
        assert on_sheets == sum(sheet.total for sheet in self.campaign.sheets.all())
        by_rule = Assignment.objects.filter(decision="approve", by_person=False, reward__gt=0)
        payees = by_rule.exclude(contact="").values_list("contact")
        listeners = payees.annotate(n=Count("listener", distinct=True))
        assert all(n == 1 for _, n in listeners), "A rule paid one address as two listeners."

    @invariant()
    def every_waiting_item_has_an_action_that_works(self):
        for item in _pick_few(needing_a_person(self.collection).order_by("pk"), self.steps):
            with _rolled_back():
                waiting, tried = needing_a_person(self.collection).filter(pk=item.pk), []
                buttons = self.owner.buttons(item.get_absolute_url())
                for label in ["Decline", "Approve", "Leave the", "Reject", "Cancel it"]:
                    if button := next((b for b in buttons if b.label.startswith(label)), None):
                        tried.append(label)
                        self.owner.send(button)
                        if not waiting.exists():
                            break
                        buttons = self.owner.buttons(item.get_absolute_url())
                assert not waiting.exists(), f"No button clears {vars(item)}; tried {tried}."

    @invariant()
    def no_role_sees_what_it_may_not(self):
        self.steps += 1
        tokens = set(Assignment.objects.values_list("token", flat=True))
        secrets = {self.campaign.token, *tokens, *map(self.crowd.name, PEOPLE)}
        secrets |= set(Assignment.objects.exclude(remote_id="").values_list("remote_id", flat=True))
        member = (self.viewer, self.reviewer)[self.steps % 2]
        others = [self.home, *(f"{self.home}{tab}/" for tab in ("try", "money", "assignments"))]
        others += [url("pay-review"), url("listeners"), url("review"), url("jobs")]
        others += [f"/api/v1/collections/songs/{name}" for name in ("assignments", "campaigns")]
        others += [f"{self.home}money/sheets/{s.pk}.csv" for s in self.campaign.sheets.all()[:1]]
        pages = [url("audit"), *_pick_few(others, self.steps // 2)]
        if self.shown:
            pages += [self.shown.get_absolute_url(), url("listener", self.shown.listener_id)]
            own = Assignment.objects.filter(listener=self.shown.listener_id).order_by("pk")
            theirs = Client().get(own.last().sitting_path).text if own.last().finished else ""
            assert not any(token in theirs for token in tokens - {each.token for each in own})
        for path in pages:
            reply = member.client.get(path, headers={"Authorization": f"Bearer {self.api[member]}"})
            assert reply.status_code in (200, 403)
            assert not [each for each in secrets if each in reply.text], f"{path} shows a secret."

    def _only_owners_and_their_rules_spend(self):
        self.campaign.refresh_from_db()
        assert (self.campaign.budget, Bonus.objects.count()) == (self.budget, self.bonuses)
        for each in Assignment.objects.filter(reward__gt=0):
            before, self.decided[each.pk] = self.decided.get(each.pk, ""), each.decision
            if each.decision in (before, ""):
                continue
            assert each.pk not in self.for_owner, f"A rule decided {each}, which is an owner's."
            good = sum(self.good.get(pk, False) for pk in each.turns.values_list("pk", flat=True))
            if each.decision == "approve":
                assert 2 * good > each.done, f"A rule paid {each} for junk."
            else:
                assert self.campaign.marketplace == "mturk", f"A rule refused to pay {each}."
                assert not good or each.listener.standings.filter(rejected=True).exists()

    def _after(self, *, sync=True):
        self._note_answers()
        if sync:
            assert sync_campaign(Campaign.objects.get())
            self._note_answers()
        self.synced = sync
        self._only_owners_and_their_rules_spend()

    def _note_answers(self):
        for turn in Turn.objects.exclude(answer=None).exclude(pk__in=self.good):
            self.good[turn.pk] = self.lenient or SPAM not in turn.answer.typed.values()

    def _spend(self, page, label, twice, **typed):
        if not self.owner.press(page, label, **typed):
            return
        once = self._books()
        if twice:
            self.owner.last()
            assert self._books() == once, f"“{label}”, sent twice, acted twice."
        self.budget, self.bonuses = Campaign.objects.get().budget, Bonus.objects.count()
        self.decided = dict(Assignment.objects.values_list("pk", "decision"))
        self._after()

    def _books(self):
        campaign = Campaign.objects.get()
        counts = (campaign.slots, campaign.payments, campaign.sheets, Bonus.objects)
        decisions = list(Assignment.objects.order_by("pk").values_list("decision"))
        return campaign.state, campaign.budget, decisions, [rows.count() for rows in counts]

    def _waiting_first(self):
        return list(Assignment.objects.order_by("-needs_review", "-done", "pk"))

    def _look_at(self, person):
        if path := self.crowd.receipt(self.campaign, person):
            self.shown = Assignment.objects.get(token=path.split("/")[2])
        return path


def _pick(rows, which):
    return rows[which % len(rows)]


def _pick_few(rows, turn):
    """Three of them, and other ones at the next turn."""
    rows = list(rows)
    return [rows[(3 * turn + n) % len(rows)] for n in range(min(3, len(rows)))]


@contextmanager
def _rolled_back():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)

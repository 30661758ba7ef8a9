"""Four people who come to a campaign by each marketplace's own door."""

from contextlib import ExitStack
from datetime import timedelta
from random import Random
from urllib.parse import urlsplit

from django.test import Client
from django.utils import timezone

from benchmarks._forms import every_kind
from hits.addresses import Addresses, announce
from hits.models import Assignment, Bonus
from hits.sandbox.mturk import MTurkSandbox
from hits.sandbox.prolific import ProlificSandbox
from tests.hits.marketplaces.prolific.tools import go_back
from tests.hits.mturk_crowd import Crowd
from tests.hits.sandbox.prolific_tools import Participants, participant
from tests.hits.tools import SPAM, Sitter, join_link

PEOPLE = range(4)
DAY = 86_400
# For a campaign that asks every kind of question. The paper's task takes no notice of them.
BESIDES_TAGS = {k: v for k, v in every_kind(0, (), Random(0)).items() if k != "tags0"}


class Visitor(Sitter):
    """One person's browser. Its `path` is the last sitting that they were given."""

    def __init__(self):
        super().__init__("/ping/", consent=False)
        self.path = None

    def enter(self, link, method="get"):
        reply = getattr(self.client, method)(link)
        assert reply.status_code in (302, 403), reply.text
        self.path = reply.url if reply.status_code == 302 else self.path
        return reply.status_code == 302


class LinkCrowd:
    sandbox = None

    def __init__(self, folder, stack: ExitStack):
        self.visitors = [Visitor() for _ in PEOPLE]

    def name(self, person):
        """The last two give one address, so that they are one payee."""
        return f"secret{min(person, 2)}@example.org"

    def work(self, campaign, person, *, junk, clips):
        visitor = self.visitors[person]
        if not self._enter(campaign, person):
            return
        visitor.consent(contact=self.name(person))
        for _ in range(clips):
            if turns := visitor.deal()["turns"]:
                visitor.answer(SPAM if junk else None, turn=turns[0]["id"], **BESIDES_TAGS)

    def abandon(self, campaign, person):
        long_ago = timezone.now() - timedelta(days=1)
        if self.visitors[person].path:
            sitting = self.visitors[person].assignment
            sitting.turns.update(expires=long_ago)
            Assignment.objects.filter(pk=sitting.pk).update(last_seen=long_ago)

    def receipt(self, campaign, person):
        return self.visitors[person].path

    def check_books(self, campaign):
        """Nobody else keeps any."""

    def _enter(self, campaign, person):
        visitor = self.visitors[person]
        if admitted := visitor.enter(join_link(campaign), "post"):
            visitor.post("carry-on")
        return admitted


class PanelCrowd(LinkCrowd):
    def name(self, person):
        return f"secret{person}"

    def _enter(self, campaign, person):
        return self.visitors[person].enter(join_link(campaign, self.name(person)))


class ProlificCrowd(LinkCrowd):
    def __init__(self, folder, stack):
        super().__init__(folder, stack)
        self.sandbox = stack.enter_context(ProlificSandbox(folder / "prolific.sqlite3", port=0))
        self.site, self.places = stack.enter_context(Participants(self.sandbox.url)), {}
        announce(Addresses(site=self.sandbox.url, prolific_sandbox=self.sandbox.url))

    def name(self, person):
        return participant(0xABC000 + person)

    def work(self, campaign, person, *, junk, clips):
        visitor = self.visitors[person]
        finished = visitor.path and visitor.assignment.finished
        super().work(campaign, person, junk=junk, clips=clips)
        if visitor.path and visitor.assignment.finished and not finished:
            go_back(self.site, visitor)

    def abandon(self, campaign, person):
        if place := self.places.get(person):  # It is refused once the work has been judged.
            data = {"participant": self.name(person)}
            self.site.post(f"/submissions/{place['submission_id']}/return", data=data)

    def check_books(self, campaign):
        if Bonus.objects.filter(state="sending").exists():  # Prolific shows it a minute late.
            return
        books = self.sandbox.books()
        assert (campaign.paid, campaign.fees) == (books["paid"], books["fees"])

    def _enter(self, campaign, person):
        if person not in self.places and campaign.remote.get("study"):
            reply = self.site.start(campaign.remote["study"], 0xABC000 + person)
            self.places |= {person: reply.json()} if reply.is_success else {}
        if person not in self.places:
            return False
        link = urlsplit(self.places[person]["url"])
        return self.visitors[person].enter(f"{link.path}?{link.query}")


class MTurkCrowd(ProlificCrowd):
    def __init__(self, folder, stack):
        self.sandbox = stack.enter_context(MTurkSandbox(folder / "mturk.sqlite3", port=0))
        announce(Addresses(mturk_sandbox=self.sandbox.url))
        self.crowd = Crowd(self.sandbox)
        stack.enter_context(self.crowd.site)
        self.done = {person: [] for person in PEOPLE}

    def name(self, person):
        return f"ASECRET{person}"

    def work(self, campaign, person, *, junk, clips):
        """They do not read the task page, so nothing that it says stops them."""
        wanted = len(self.done[person]) + clips
        for hit in campaign.hits.filter(deleted=False).exclude(remote_id="").order_by("pk"):
            if len(self.done[person]) < wanted:
                done = self.crowd.do(hit, self.name(person), SPAM if junk else None, **BESIDES_TAGS)
                self.done[person] += [done] if done else []

    def abandon(self, campaign, person):
        for hit in campaign.hits.filter(deleted=False).exclude(remote_id="")[:1]:
            self.crowd.accept(hit, self.name(person))
        self.sandbox.advance(campaign.lease.total_seconds() + 1)

    def receipt(self, campaign, person):
        last = campaign.assignments.filter(remote_id__in=self.done[person]).last()
        return last and last.sitting_path


CROWDS = {"link": LinkCrowd, "panel": PanelCrowd, "prolific": ProlificCrowd, "mturk": MTurkCrowd}


def post_as_listener(path, action, **data):
    reply = Client().post(f"{path}{action}/", data)
    assert reply.status_code in (302, 400), reply.text

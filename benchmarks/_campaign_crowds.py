"""Crowds that keep two paid campaigns busy through every outage, each from a thread.

Import it once Django is set up.
"""

import threading
from collections import Counter
from itertools import count
from random import Random

from benchmarks._forms import Form, every_kind, some_tags
from benchmarks._listeners import Listener, RequestError
from benchmarks._promises import broken_promises, count_answers
from hits.models import Bonus, Campaign
from hits.reconciliation import find_differences
from hits.sandbox.mturk import MTurkSandbox
from hits.work.assignments import digest
from tests.hits.sandbox.mturk_tools import Site


class LinkCrowd:
    """Listeners in sittings, with every kind of question. They send a failed request again."""

    def __init__(self, campaign: Campaign, url: str, *, seed: int) -> None:
        self.campaign, self._url, self._seeds = campaign, url, count(seed * 10**6)
        self._listeners: list[Listener] = []
        #: Answers that were sent and got no good reply, so that their fate was unknown.
        self.resent = 0

    def work(self, over: threading.Event) -> None:
        listener = None
        while not over.wait(0.02):
            if listener is None:
                seed = next(self._seeds)
                listener = Listener(self._url, self.campaign.token, seed=seed, fill=every_kind)
                self._listeners.append(listener)
            try:
                if listener.has_clip:
                    listener.cycle()
                else:
                    over.wait(0.3)
                    listener.arrive()
                    listener = listener if listener.has_clip else None
            except RequestError as error:
                self.resent += "/answer/" in str(error)
                over.wait(0.3)

    def acknowledged(self) -> dict[int, Form]:
        everyone = list(self._listeners)
        return {turn: text for each in everyone for turn, text in each.acknowledged().items()}

    def faults(self) -> list[str]:
        return broken_promises(self.campaign.pk, self.acknowledged())


class HitCrowd:
    """Listeners on the sandbox. One answer in eight is spam, and is refused and reposted."""

    def __init__(self, campaign: Campaign, sandbox: MTurkSandbox, *, seed: int) -> None:
        self.campaign, self._sandbox, self._random = campaign, sandbox, Random(seed)
        #: What was typed, by the digest of the sandbox's assignment ID.
        self.submitted: dict[str, str] = {}

    def work(self, over: threading.Event) -> None:
        random = self._random
        with Site(self._sandbox.url) as site:
            site.timeout = None
            while not over.wait(0.4):
                who = {"workerId": f"ASIMULATED{random.randrange(8)}"}
                for group in site.get("/", params=who).raise_for_status().json()["groups"]:
                    reply = site.post(f"/groups/{group['id']}/accept", data=who)
                    if reply.is_success:
                        key = reply.json()["assignment_id"]
                        typed = ", ".join(some_tags(random)) if random.randrange(8) else "ok"
                        site.submit(key, tags0=typed, seconds=45, played=10).raise_for_status()
                        self.submitted[digest(key)] = typed
                        break

    def faults(self) -> list[str]:
        """The sandbox may be ahead of our books, since a reply can be lost, but never behind."""
        ours = Campaign.objects.get(pk=self.campaign.pk)
        posted = set(ours.hits.exclude(remote_id="").values_list("remote_id", flat=True))
        books = self._sandbox.books()
        intents = set(ours.hits.values_list("key", flat=True))
        keys = Counter(hit["annotation"].split()[-1] for hit in books["hits"])
        payments = Counter((each["kind"], each["assignment_id"]) for each in books["payments"])
        checks = {
            "a HIT was posted twice": max(keys.values(), default=0) > 1,
            "a HIT was posted with no stored intent": keys.keys() - intents,
            "a HIT that we count as posted is not": posted - {hit["id"] for hit in books["hits"]},
            "a payment was made twice": max(payments.values(), default=0) > 1,
            "a payment that we count as made is not": ours.paid > books["paid"],
            "the sandbox holds more than the budget": sum(
                books[total] for total in ("paid", "fees", "held")
            )
            > ours.budget,
        }
        found = [f"{ours}: {fault}" for fault, holds in checks.items() if holds]
        return found + broken_promises(ours.pk, {})

    def faults_at_close(self) -> list[str]:
        """Once the campaign is closed, both sets of books agree to the cent."""
        ours, books = Campaign.objects.get(pk=self.campaign.pk), self._sandbox.books()
        rows = ours.turns.values_list("assignment__remote_digest", "answer__typed")
        bonuses = Bonus.objects.filter(assignment__campaign=ours)
        checks = {
            "the answers are not those submitted": count_answers(ours.pk) != len(self.submitted)
            or {key: "".join(typed.values()) for key, typed in rows} != self.submitted,
            "the books differ": (ours.paid, ours.fees) != (books["paid"], books["fees"]),
            "money is still held": ours.reserved or ours.owed or books["held"],
            "a bonus is unpaid": bonuses.exclude(state=Bonus.State.PAID).exists(),
        }
        found = [f"{ours}: {fault}" for fault, holds in checks.items() if holds]
        return found + find_differences(ours)

"""An installation whose processes are killed as they work. Import it once Django is set up."""

import hashlib
import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from random import Random

from django.db import connection
from django.db.models import Count
from django.utils import timezone

from annotation.screening import assess_listeners
from benchmarks import _stock
from benchmarks._campaign_crowds import HitCrowd, LinkCrowd
from benchmarks._forms import EVERY_KIND
from benchmarks._services import Service, web_server
from earmark.processes import scheduler_command, worker_command
from hits.addresses import Addresses, announce
from hits.campaigns.actions import close_campaign, extend_campaign
from hits.ledger import OverBudgetError
from hits.models import Assignment, Campaign
from hits.payments.bonuses import award_bonus
from hits.sandbox.mturk import MTurkSandbox
from jobs.actions import retry_job, wake
from jobs.models import Job
from modeling.models import TrainedModel
from modeling.training.actions import start_training
from tests.servers import PostgreSQL, Redis
from tests.support import free_port

_SITTERS = 4
_ANSWERS_A_KILL = 18  # More than a track takes, since tracks are released whole.
_PATIENCE = 120
_SILENCE, _LONG_AGO = timedelta(seconds=4), timedelta(hours=1)
# What a process may log when a server is taken from under it. Anything else is a fault of ours.
_OUTAGE_ERRORS = re.compile(
    r"Operational|Interface|Connection|BrokenPipe|CannotConnectNow"
    # kombu can lose one message this way when Redis comes back. The next one goes through.
    r"|SchedulingError: .* 'NoneType' object has no attribute 'client'"
)
# A job that is cut short again and again fails, and waits for the requester to retry it.
_GAVE_UP = re.compile(r"died each time|database cannot be reached")
_LAST_OF_A_CHAIN = re.compile(
    r"^[\w.]+(?:Error|Exception)\b.*$(?!\n\n(?:During handling|The above))", re.MULTILINE
)


class StalledError(Exception):
    pass


class Installation:
    """Two paid campaigns and a training job, on processes that `stack` ends."""

    def __init__(
        self, stack: ExitStack, home: Path, servers: dict[str, PostgreSQL | Redis], *, seed: int
    ) -> None:
        self._random, port = Random(seed), free_port()
        self._url, self._log = f"http://127.0.0.1:{port}", home / "log"
        sandbox = stack.enter_context(MTurkSandbox(home / "mturk.sqlite3", port=0))
        announce(Addresses(self._url, sandbox.url))
        commands = {
            "web server": web_server(port),
            "money worker": worker_command(["money"], name="money"),
            "job worker": worker_command(["work"], name="work"),
            "scheduler": scheduler_command(),
        }
        self._services = {
            name: stack.enter_context(Service(command, {}, self._log))
            for name, command in commands.items()
        }
        self.victims = self._services | servers
        #: Kills of each victim that found work under way, and other things worth counting.
        self.counts: Counter[str] = Counter()

        music = _stock.make_collection("Campaigns", clips=2_000)
        link = _stock.launch_paid(
            music, name="Link", budget=15 * 60, answers_per_assignment=20, questions=EVERY_KIND
        )
        hits = _stock.launch_paid(music, "mturk", name="HITs", budget=18 * 30, wave_tracks=6)
        self.link = LinkCrowd(link, self._url, seed=seed)
        self.hits = HitCrowd(hits, sandbox, seed=seed)
        # Its answers stand still, so every training must give the very same model.
        self._settled = _stock.make_collection("Training", clips=200)
        _stock.add_history(_stock.launch_paid(self._settled), listeners=12, answers_each=50)
        assess_listeners(self._settled)  # Or a worker would reweigh them between two trainings.
        Campaign.objects.filter(collection=self._settled).update(next_sync=None)

    @contextmanager
    def crowded(self) -> Iterator[None]:
        over = threading.Event()
        with ThreadPoolExecutor(_SITTERS + 1) as pool:
            crowds = [self.hits, *[self.link] * _SITTERS]
            working = [pool.submit(crowd.work, over) for crowd in crowds]
            try:
                yield
            finally:
                over.set()
            for each in working:
                each.result()

    def kill(self, name: str) -> None:
        """Wait for the victim to be at work, kill it soon after, and start it again."""
        answers = len(self.link.acknowledged())
        self._give_more_work()
        self._wait(f"the {name} to be at work", lambda: self._is_busy(name))
        if name in ("web server", "PostgreSQL"):
            self._wait("an answer", lambda: len(self.link.acknowledged()) > answers)
        time.sleep(self._random.uniform(0, 0.3))
        resent = self.link.resent
        self.victims[name].kill()
        time.sleep(self._random.uniform(0, 0.5))
        self.victims[name].start()
        connection.close()
        cut_short = self._is_busy(name) if "worker" in name else self.link.resent > resent
        self.counts[f"{name}: work cut short"] += cut_short
        if name in ("money worker", "PostgreSQL"):
            Campaign.objects.exclude(sync_lease=None).update(sync_lease=timezone.now() - _LONG_AGO)

    def recover(self) -> None:
        """Wait until listeners are served again, and the workers take up the campaigns."""
        answers = len(self.link.acknowledged())
        self._give_more_work()
        since = timezone.now() + timedelta(seconds=1)
        self._wait("an answer", lambda: len(self.link.acknowledged()) > answers)
        synced = Campaign.objects.filter(pk=self.hits.campaign.pk, next_sync__gt=since)
        self._wait("a round of collecting", synced.exists)

    def faults(self) -> list[str]:
        models = self._settled.trained_models.finished()
        if models.values("job_id").annotate(n=Count("pk")).filter(n__gt=1).exists():
            return ["One training job made two models."]
        return self.link.faults() + self.hits.faults()

    def finish(self) -> list[str]:
        """Let the training end, close the campaign of HITs, and check what must hold at rest."""
        close_campaign(self.hits.campaign)
        closed = Campaign.objects.filter(pk=self.hits.campaign.pk, state=Campaign.State.CLOSED)
        self._wait("the campaign to close", closed.exists)
        self._wait("the training", lambda: not Job.objects.exclude(state=Job.State.DONE).exists())
        models = self._settled.trained_models.all()
        errors = _LAST_OF_A_CHAIN.findall(self._log.read_text())
        checks = {
            "The models are not one for each job.": models.count() != Job.objects.count(),
            "One seed gave different models.": len(set(map(_scores_digest, models))) != 1,
        }
        self.counts.update(
            {
                "answers in sittings": len(self.link.acknowledged()),
                "answers sent again": self.link.resent,
                "answers to HITs": len(self.hits.submitted),
                "HITs": self.hits.campaign.hits.count(),
                "payments on the sandbox": self.hits.campaign.payments.filter(paid__gt=0).count(),
                "models": models.count(),
            }
        )
        return [
            *(fault for fault, found in checks.items() if found),
            *sorted({f"Logged: {line}" for line in errors if not _OUTAGE_ERRORS.search(line)}),
            *self.faults(),
            *self.hits.faults_at_close(),
        ]

    def _give_more_work(self) -> None:
        """The budgets rise a little at a time, so that the crowds keep running into them."""
        for campaign, cents in (
            (self.link.campaign, 15 * _ANSWERS_A_KILL),
            (self.hits.campaign, 200),
        ):
            campaign.refresh_from_db()
            extend_campaign(campaign, budget=max(campaign.budget, campaign.committed + cents))
        approved = self.hits.campaign.assignments.filter(state=Assignment.State.APPROVED)
        if assignment := approved.filter(bonuses=None).first():
            with suppress(OverBudgetError):
                award_bonus(assignment, 5, reason="Thank you.", by=None)
        self._keep_training()

    def _keep_training(self) -> None:
        if not Job.objects.exclude(state=Job.State.DONE).exists():
            start_training(self._settled, model="crbm", max_tags=40)

    def _is_busy(self, name: str) -> bool:
        if name == "money worker":
            return Campaign.objects.filter(
                pk=self.hits.campaign.pk, sync_lease__isnull=False
            ).exists()
        if name == "job worker":
            self._keep_training()
            recent = Job.objects.filter(heartbeat__gt=timezone.now() - _SILENCE)
            return recent.filter(state=Job.State.RUNNING).exists()
        return True

    def _wait(self, what: str, condition: Callable[[], object]) -> None:
        deadline, tended = time.monotonic() + _PATIENCE, 0.0
        while not condition():
            if time.monotonic() > deadline:
                raise StalledError(f"Waited in vain for {what}.\n{self._log.read_text()[-3000:]}")
            if time.monotonic() > tended + 1:
                self._tend()
                tended = time.monotonic()
            time.sleep(0.05)

    def _tend(self) -> None:
        """Do what a supervisor, the passing of time and the requester would."""
        for name, service in self._services.items():
            if service.process.poll() is not None:
                self.counts[f"{name}: ended by itself"] += 1
                service.start()
        now, unfinished = timezone.now(), Job.objects.exclude(state=Job.State.DONE)
        if unfinished.filter(heartbeat__lt=now - _SILENCE).update(heartbeat=now - _LONG_AGO):
            wake("jobs.sweep")
        for job in unfinished.filter(state=Job.State.FAILED):
            if not _GAVE_UP.search(job.error):
                raise StalledError(f"{job} failed: {job.error}")
            self.counts["jobs that gave up, and were retried"] += 1
            retry_job(job)


def _scores_digest(model: TrainedModel) -> str:
    blocks = model.blocks.order_by("layer", "first_clip").values_list("scores", flat=True)
    return hashlib.sha256(b"".join(blocks)).hexdigest()

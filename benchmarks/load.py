"""The listener's whole cycle over HTTP, beside Turkle, on one PostgreSQL.

    python -m benchmarks.load [--turkle-venv FOLDER] [--rounds 5] [--only PART...] [--large-turkle]

Sixteen listeners never pause. In Earmark a cycle is what the task page does for each clip: fetch
the audio, and send the tags, which checks, stores and screens the answer, books its pay and claims
the next clip. A worker and the scheduler run too. Both products get the same web server with the
same options. They take turns, in rounds, while the others are held still, so that a machine's
drift falls on all alike.

A check task is measured the same way. Then a relay adds 5 ms to each round trip to the database,
and the rate of sixteen listeners is set beside that of one.
"""

import argparse
import multiprocessing
import os
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from itertools import count
from pathlib import Path

import psycopg

from benchmarks import _forms, _turkle
from benchmarks._installation import set_up_django
from benchmarks._listeners import Listener, RequestError
from benchmarks._services import Service, cpu_seconds, web_server
from earmark.processes import QUEUES, THREADS, scheduler_command, worker_command
from tests.servers import PostgreSQL, Redis
from tests.support import free_port, wait_for

LISTENERS = 16
PROCESSES = 2
TASKS = 1_000
TIMES_TURKLE = 3.5
SHARE_KEPT = 0.9
DELAY = 0.005
TIMES_ONE_LISTENER = 6
_PARTS = ("large", "history", "checks", "delay")
_SECONDS_A_ROUND = 10
_WARM_UP = 100
# Periodic work on all of the answers, which waits in proportion to how long it took.
_SCHEDULES = [("annotation_ruleset", "next_assessment"), ("annotation_census", "due")]


@dataclass
class System:
    name: str
    listeners: Sequence[Listener | _turkle.TurkleListener]
    services: Sequence[Service]
    database_url: str
    faults: Callable[[], list[str]]
    #: For each round.
    rates: list[float] = field(default_factory=list)
    #: For each cycle.
    waits: list[float] = field(default_factory=list)
    seconds: float = 0
    #: Seconds of the web server, of the worker and the scheduler, and of the database.
    cpu: tuple[float, ...] = (0, 0, 0)
    held_since: float = 0

    @property
    def rate(self) -> float:
        return len(self.waits) / self.seconds

    def drive(self, cycles: int, seconds: float) -> list[float]:
        """Begin cycles until either limit is met, and finish those under way."""
        tickets, deadline, waits = count(), time.perf_counter() + seconds, []

        def work(listener: Listener | _turkle.TurkleListener) -> None:
            while next(tickets) < cycles and (began := time.perf_counter()) < deadline:
                listener.cycle()
                waits.append(time.perf_counter() - began)

        with ThreadPoolExecutor(LISTENERS) as pool:
            list(pool.map(work, self.listeners))
        return waits

    def measure(self, cycles: int, database: PostgreSQL) -> None:
        def used() -> tuple[float, float, float]:
            web, *rest = (cpu_seconds(service.process.pid) for service in self.services)
            return web, sum(rest), cpu_seconds(database.process.pid)

        with psycopg.connect(self.database_url, autocommit=True) as connection:
            connection.execute("ANALYZE")  # As autovacuum does, once a minute, in a longer run.
            if isinstance(self.listeners[0], Listener):  # Its time stood still while it was held.
                held = timedelta(seconds=time.monotonic() - self.held_since)
                for table, column in _SCHEDULES:
                    # A worker that was stopped in a transaction may have the row.
                    free = f"SELECT id FROM {table} FOR NO KEY UPDATE SKIP LOCKED"
                    later = f"UPDATE {table} SET {column} = {column} + %s WHERE id IN ({free})"
                    connection.execute(later, [held])
        self._signal(signal.SIGCONT)
        before, started = used(), time.perf_counter()
        waits = self.drive(cycles, _SECONDS_A_ROUND)
        seconds, after = time.perf_counter() - started, used()
        self.hold()
        self.waits += waits
        self.seconds += seconds
        self.rates.append(len(waits) / seconds)
        self.cpu = tuple(total + b - a for total, a, b in zip(self.cpu, before, after, strict=True))

    def hold(self) -> None:
        self._signal(signal.SIGSTOP)
        self.held_since = time.monotonic()

    def _signal(self, number: int) -> None:
        for service in self.services:
            service.signal(number)

    def __str__(self) -> str:
        cycles, centiles = len(self.waits), statistics.quantiles(self.waits, n=100)
        return (
            f"| {self.name} | {cycles:,} "
            f"| {self.rate:.1f} ({min(self.rates):.1f}-{max(self.rates):.1f}) "
            f"| {centiles[49] * 1000:,.0f} | {centiles[94] * 1000:,.0f} "
            f"| {' + '.join(f'{seconds / cycles * 1000:.1f}' for seconds in self.cpu)} |"
        )


class Bench:
    """Starts systems, each with a database of its own in one server. `stack` ends them."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack, self._numbers = stack, count()
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = PostgreSQL(shared_buffers="512MB", max_wal_size="4GB", max_connections=200)
        self.database = stack.enter_context(server)
        self._broker = stack.enter_context(Redis())

    def earmark(
        self, name: str, *, tasks: int, history: int = 0, checks: bool = False, far: bool = False
    ) -> System:
        number, port = next(self._numbers), free_port()
        environment = {
            "EARMARK_HOME": str(self.folder / f"home{number}"),
            "DATABASE_URL": self.database.create_database(f"earmark{number}"),
            "REDIS_URL": self._broker.url(number),
        }
        inside = self._stack.enter_context(
            ProcessPoolExecutor(
                1, multiprocessing.get_context("spawn"), set_up_django, [environment]
            )
        )
        campaign, token, sittings = inside.submit(_stock_earmark, tasks, history, checks).result()
        direct = environment["DATABASE_URL"]
        if far:
            environment = environment | {"DATABASE_URL": self._from_afar(direct)}
        commands = (
            web_server(port, processes=PROCESSES, threads=LISTENERS if far else THREADS),
            worker_command(QUEUES, name="all"),
            scheduler_command(),
        )
        services = [self._start(command, environment) for command in commands]
        services[0].wait_for_page(url := f"http://127.0.0.1:{port}")
        fill = _forms.checks if checks else _forms.typed_tags
        listeners = [
            Listener(url, token, seed=n, sitting=s, fill=fill) for n, s in enumerate(sittings)
        ]

        def faults() -> list[str]:
            sent = {turn: text for each in listeners for turn, text in each.acknowledged().items()}
            return inside.submit(_check_earmark, campaign, sent, LISTENERS * history).result()

        return _warmed(System(name, listeners, services, direct, faults))

    def turkle(self, python: Path, *, tasks: int) -> System:
        name, port = f"turkle{next(self._numbers)}", free_port()
        database_url = self.database.create_database(name)
        environment = {
            "DJANGO_SETTINGS_MODULE": "site_settings",
            "PYTHONPATH": str(_turkle.SITE),
            "TURKLE_PORT": str(self.database.port),
            "TURKLE_DATABASE": name,
        }
        stock = [python, _turkle.SITE / "site_data.py", str(tasks), str(LISTENERS)]
        subprocess.run(stock, env=os.environ | environment, check=True)
        _, *server, _ = web_server(port, processes=PROCESSES)
        service = self._start([python, *server, "site_wsgi:application"], environment)
        service.wait_for_page(url := f"http://127.0.0.1:{port}", "/login/")
        listeners = [_turkle.TurkleListener(url, number) for number in range(LISTENERS)]
        title = f"Turkle {_turkle.VERSION}, {tasks:,} open tasks"
        faults = partial(_turkle.faults, database_url, listeners)
        return _warmed(System(title, listeners, [service], database_url, faults))

    def _from_afar(self, database_url: str) -> str:
        port, server = free_port(), self.database.port
        self._start([sys.executable, "-m", "benchmarks._delay", port, server, DELAY], {})
        wait_for(lambda: not socket.socket().connect_ex(("127.0.0.1", port)))
        return database_url.replace(f":{server}/", f":{port}/")

    def _start(self, command: Sequence[object], environment: dict[str, str]) -> Service:
        return self._stack.enter_context(Service(command, environment, self.folder / "log"))


def _warmed(system: System) -> System:
    for listener in system.listeners:
        listener.arrive()
    system.drive(_WARM_UP, _SECONDS_A_ROUND)
    system.hold()
    print(f"Ready: {system.name}", file=sys.stderr)
    return system


def _stock_earmark(tasks: int, history: int, checks: bool) -> tuple[int, str, list[str]]:
    from annotation.screening import assess_listeners
    from annotation.vocabulary.census import take_due_censuses
    from benchmarks import _stock

    collection = _stock.make_collection("Load", clips=tasks + LISTENERS * history // 3)
    launch = _stock.launch_checks if checks else _stock.launch_paid
    campaign = launch(collection, answers_per_assignment=10**6)
    sittings = [""] * LISTENERS
    if history:
        begun = _stock.add_history(campaign, listeners=LISTENERS, answers_each=history)
        sittings = [assignment.sitting_path for assignment in begun]
    _stock.analyse()
    assess_listeners(collection)  # These two would have been done as the history grew.
    take_due_censuses()
    return campaign.pk, campaign.token, sittings


def _check_earmark(campaign: int, acknowledged: dict[int, _forms.Form], earlier: int) -> list[str]:
    from annotation.models import Answer
    from benchmarks._promises import broken_promises, count_answers

    faults = broken_promises(campaign, acknowledged)
    if (stored := count_answers(campaign) - earlier) != len(acknowledged):
        faults.append(f"{len(acknowledged):,} answers were acknowledged, and {stored:,} stored.")
    if rejected := Answer.objects.filter(accepted=False).count():
        faults.append(f"{rejected:,} answers were rejected, so this was not the usual cycle.")
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turkle-venv", type=Path, help="Keep Turkle's environment here.")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--large", type=int, default=100_000, help="Open tasks.")
    parser.add_argument("--history", type=int, default=2_000, help="Answers by each listener.")
    parser.add_argument("--large-turkle", action="store_true", help="Minutes, for one round.")
    parser.add_argument("--only", nargs="*", choices=_PARTS, default=_PARTS)
    options = parser.parse_args()
    with ExitStack() as stack:
        bench = Bench(stack)
        python = _turkle.install((options.turkle_venv or bench.folder / "turkle").absolute())
        peer = bench.turkle(python, tasks=TASKS)
        small = bench.earmark(f"Earmark, {TASKS:,} open tasks", tasks=TASKS)
        harder, checking, distant = [], [], []
        if "large" in options.only:
            harder += [bench.earmark(f"Earmark, {options.large:,} open tasks", tasks=options.large)]
        if "history" in options.only:
            name = f"{small.name}, {options.history:,} earlier answers each"
            harder += [bench.earmark(name, tasks=TASKS, history=options.history)]
        if "checks" in options.only:
            checking += [bench.earmark(f"{small.name}, checks", tasks=TASKS, checks=True)]
        if "delay" in options.only:
            name = f"Earmark, {DELAY * 1000:g} ms from its database"
            far = bench.earmark(f"{name}, {LISTENERS} listeners", tasks=2 * TASKS, far=True)
            alone = {"listeners": far.listeners[:1], "faults": list, "rates": [], "waits": []}
            distant = [far, replace(far, name=f"{name}, one listener", **alone)]
        systems = [peer, small, *harder, *checking, *distant]
        turns = systems * options.rounds
        if options.large_turkle:
            systems.append(bench.turkle(python, tasks=options.large))
            turns.append(systems[-1])
        try:
            for system in turns:
                # Three answers a task are wanted. The last ones are a race that is not measured.
                system.measure(int(2.5 * TASKS) // options.rounds, bench.database)
        except RequestError as error:
            log = (bench.folder / "log").read_text()[-3000:]
            raise SystemExit(f"{log}\n{system.name}: {error}") from error
        missed = [fault for system in systems for fault in system.faults()]
    print(
        "| System | Cycles | Cycles/s | p50 ms | p95 ms | CPU ms a cycle, web + worker + database |"
    )
    print("| --- | --: | --: | --: | --: | --: |", *systems, sep="\n")
    print()
    ratios = [(small, peer, TIMES_TURKLE), *((each, small, SHARE_KEPT) for each in harder)]
    ratios += [(each, peer, 0) for each in checking]
    ratios += [(*distant, TIMES_ONE_LISTENER)] if distant else []
    for system, rival, target in ratios:
        print(f"{system.name}: {system.rate / rival.rate:.2f} times the rate of {rival.name}.")
        if system.rate < target * rival.rate:
            missed.append(f"{target} for {system.name}")
    print(f"Missed: {'; '.join(missed)}" if missed else "No answer was lost or doubled.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())

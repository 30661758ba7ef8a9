"""The processes that an installation is made of, and how to start each."""

import logging
import os
import socket
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from django.conf import settings
from filelock import FileLock

from earmark.celery import app
from jobs.errors import InputError

logger = logging.getLogger(__name__)

QUEUES = ("work", "money")
THREADS = 4

_PYTHON = [sys.executable, "-P", "-m"]
_CELERY = [*_PYTHON, "celery", "--quiet", "--app=earmark.celery"]


def web_command(*, host: str, port: int, processes: int, threads: int = THREADS) -> list[str]:
    if min(processes, threads) < 1:
        raise InputError("The web server needs at least one process, with at least one thread.")
    where = [f"--host={host}", f"--port={port}"]
    size = [f"--workers={processes}", f"--blocking-threads={threads}"]
    upkeep = ["--respawn-failed-workers", "--workers-kill-timeout=5s", "--log-level=error"]
    wsgi = ["--interface=wsgi", "earmark.wsgi:application"]
    return [*_PYTHON, "granian", *where, *size, *upkeep, *wsgi]


def worker_command(queues: Sequence[str], *, name: str) -> list[str]:
    alone = ["--without-mingle", "--without-gossip", "--without-heartbeat"]
    which = [f"--queues={','.join(queues)}", f"--hostname={name}@%h"]
    # Under the prefork pool, process pools raise and torch can hang.
    return [*_CELERY, "worker", "--pool=solo", *alone, *which]


def scheduler_command() -> list[str]:
    return [*_CELERY, "beat", "--scheduler=celery.beat:Scheduler"]


def environment() -> dict[str, str]:
    paths = [str(Path(__file__).resolve().parent.parent), os.environ.get("PYTHONPATH", "")]
    return os.environ | {
        "EARMARK_HOME": str(settings.EARMARK_HOME),
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
        "C_FORCE_ROOT": "1",
        "PYTHONWARNINGS": "ignore:You're running the worker with superuser",
    }


def check_shared_settings() -> None:
    """A part that runs alone cannot make up what all the parts must agree on."""
    for name in ("EARMARK_SECRET_KEY", "EARMARK_URL"):
        if not os.environ.get(name):
            raise InputError(
                f"Set {name}, to the same value for every web process, worker and scheduler. "
                "To run them all on one machine without it, use `serve`."
            )
    shared = ("DATABASE_URL", "REDIS_URL", "EARMARK_S3_BUCKET")
    if unset := [name for name in shared if not os.environ.get(name)]:
        logger.warning(
            "Without %s, every part must run on this machine and share %s.",
            " and ".join(unset),
            settings.EARMARK_HOME,
        )


def become(command: list[str]) -> NoReturn:
    """Replace this process with a part, so that a supervisor's signals reach it."""
    declare_queues()
    sys.stdout.flush()
    os.execve(command[0], command, environment())


def declare_queues() -> None:
    """Done beforehand: workers that start together race to create the embedded broker's tables."""
    with FileLock(settings.EARMARK_HOME / "broker.lock"), app.connection_for_write() as connection:
        try:
            connection.ensure_connection(max_retries=1)
        except Exception as error:  # Each transport has exceptions of its own.
            raise InputError(f"The broker at REDIS_URL does not answer: {error}") from error
        for queue in QUEUES:
            app.amqp.queues[queue](connection.default_channel).declare()


def usual_port(port: int) -> int:
    """`port` if nothing listens on it, or else 0, which asks for any."""
    try:
        return free_port(port)
    except InputError:
        return 0


def free_port(port: int, *, host: str = "127.0.0.1") -> int:
    """`port` if nothing listens on it, or for 0 any free port."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError) as error:
        cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
        raise InputError(f"Port {port} cannot be used ({cause}). Pass another --port.") from error

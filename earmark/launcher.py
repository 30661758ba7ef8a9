"""Runs the web server, the Celery workers, the scheduler and the sandboxes as one."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Self, TypeVar

import httpx
from django.conf import settings
from filelock import BaseFileLock, FileLock, Timeout

from earmark import processes
from hits.addresses import Addresses, announce
from hits.sandbox.mturk import MTurkSandbox
from hits.sandbox.prolific import ProlificSandbox
from jobs.errors import InputError

logger = logging.getLogger(__name__)

_Sandbox = TypeVar("_Sandbox")
_START_SECONDS = 120
_STOP_SECONDS = 5
# Becomes the command, and leaves behind a shell that kills it when our end of its pipe closes.
# So nothing outlives a launcher that is itself killed.
_TETHER = 'exec 3<&0; (read _ <&3; kill -s KILL -- -$$) & exec "$@" </dev/null 3<&-'


class Launcher:
    """Everything runs, on loopback, for the length of a `with` block; what dies is restarted.

    Port 0 takes any free port. `url`, `mturk` and `prolific` are set on entry. If `quiet`, the
    processes log only warnings and errors.
    """

    def __init__(
        self, *, port: int = 8000, workers: int = 2, web_processes: int = 1, quiet: bool = False
    ) -> None:
        self._port = port
        self._workers = workers
        self._web_processes = web_processes
        self._environment = {"EARMARK_LOG_JOBS": "false"} if quiet else {}
        self._running = _lock("processes")
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._stopping = threading.Event()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            _hold_home(stack)
            _exit_on_signals(stack)
            self._port = processes.free_port(self._port)
            self.url = f"http://127.0.0.1:{self._port}"
            self.mturk = stack.enter_context(self._sandbox(MTurkSandbox, "mturk", 1))
            self.prolific = stack.enter_context(self._sandbox(ProlificSandbox, "prolific", 2))
            announce(Addresses(self.url, self.mturk.url, self.prolific.url))
            processes.declare_queues()
            stack.callback(self._stop_processes)
            self._start_processes()
            self._wait_for_web()
            watcher = threading.Thread(target=self._watch, daemon=True)
            watcher.start()
            stack.callback(watcher.join)
            stack.callback(self._stopping.set)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def wait(self) -> None:
        """Keep serving until Ctrl-C."""
        with suppress(KeyboardInterrupt):
            self._stopping.wait()

    def _sandbox(self, kind: Callable[..., _Sandbox], name: str, step: int) -> _Sandbox:
        # A steady port keeps a bookmark of the sandbox's site working over a restart.
        port = processes.usual_port(self._port + step)
        return kind(settings.EARMARK_HOME / f"{name}-sandbox.sqlite3", port=port)

    def _commands(self) -> dict[str, list[str]]:
        queues = {"money": "money"} | {f"work{n}": "work" for n in range(self._workers)}
        web = processes.web_command(
            host="127.0.0.1", port=self._port, processes=self._web_processes
        )
        return {"web": web, "scheduler": processes.scheduler_command()} | {
            name: processes.worker_command([queue], name=name) for name, queue in queues.items()
        }

    def _wait_for_web(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while time.monotonic() < deadline and self._processes["web"].poll() is None:
            with suppress(httpx.TransportError):
                # Plain HTTP need not load the certificates.
                url = f"{self.url}/login/"
                httpx.get(url, timeout=_START_SECONDS, trust_env=False, verify=False)
                return
            time.sleep(0.2)
        raise InputError("The web server did not start. Its own message is above.")

    def _watch(self) -> None:
        while not self._stopping.wait(0.5):
            if _is_held(_lock("pause")):
                self._stop_processes()
            elif not self._processes:
                self._start_processes()
            elif dead := [
                name for name, each in self._processes.items() if each.poll() is not None
            ]:
                self._restart(dead)

    def _restart(self, names: list[str]) -> None:
        for name in names:
            process = self._processes[name]
            logger.warning("Restarting %s, which ended with %s", name, process.returncode)
            _kill_group(process)
            self._processes[name] = _spawn(name, self._commands()[name], self._environment)
        self._stopping.wait(2)  # What dies at once is not restarted in a tight loop.

    def _start_processes(self) -> None:
        self._running.acquire()
        for name, command in self._commands().items():
            self._processes[name] = _spawn(name, command, self._environment)

    def _stop_processes(self) -> None:
        for process in self._processes.values():
            process.terminate()
        deadline = time.monotonic() + _STOP_SECONDS
        for process in self._processes.values():
            with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
                process.wait(max(0, deadline - time.monotonic()))
            # A job that is cut short here is requeued after the next start.
            _kill_group(process)
        self._processes.clear()
        self._running.release()


@contextmanager
def paused() -> Iterator[None]:
    """From any process: if a launcher serves this data folder, stop its processes for a while."""
    with _lock("pause"), _lock("processes"):
        yield


def _lock(name: str) -> BaseFileLock:
    return FileLock(settings.EARMARK_HOME / f"{name}.lock", thread_local=False)


def _is_held(lock: BaseFileLock) -> bool:
    with suppress(Timeout), lock.acquire(timeout=0):
        return False
    return True


def _spawn(name: str, command: list[str], environment: dict[str, str]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["/bin/sh", "-c", _TETHER, "earmark", *command],
        env=processes.environment() | environment,
        stdin=subprocess.PIPE,
        # Our standard output is for a command's result. The web server logs to its own, where
        # Celery only says that it is stopping.
        stdout=sys.__stderr__ if name == "web" else subprocess.DEVNULL,
        process_group=0,  # Ctrl-C reaches the launcher alone, which stops the rest.
    )


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()


def _hold_home(stack: ExitStack) -> None:
    try:
        stack.enter_context(_lock("serve").acquire(timeout=0))
    except Timeout:
        raise InputError(
            f"Earmark is already serving {settings.EARMARK_HOME}. Stop it, or set EARMARK_HOME."
        ) from None


def _exit_on_signals(stack: ExitStack) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            stack.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))

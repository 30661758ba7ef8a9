"""Long-running processes that a benchmark starts, measures, holds still and kills."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

from benchmarks._listeners import Browser, RequestError
from earmark.processes import THREADS, web_command
from tests.support import ROOT, wait_for


def cpu_seconds(pid: int) -> float:
    """Of a process and all of its children, living or ended."""
    root, total = psutil.Process(pid), 0.0
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


class Service:
    """A command in a process group of its own, for the length of a `with` block."""

    def __init__(
        self, command: Sequence[object], environment: Mapping[str, str], log: Path
    ) -> None:
        self._command = list(map(str, command))
        self._environment = {
            **os.environ,
            "PYTHONPATH": str(ROOT),
            "C_FORCE_ROOT": "1",
            **environment,
        }
        self.log = log

    def __enter__(self) -> Self:
        signal.signal(
            signal.SIGTERM, signal.default_int_handler
        )  # Or the service would outlive us.
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()

    def start(self) -> None:
        with self.log.open("ab") as output:
            self.process = subprocess.Popen(
                self._command,
                cwd=ROOT,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0,
            )

    def signal(self, number: int) -> None:
        if self.process.returncode is None:  # Once it is reaped, its ID may be another's.
            os.killpg(self.process.pid, number)

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self.process.wait()

    def wait_for_page(self, url: str, path: str = "/ping/") -> None:
        def answers() -> bool:
            if self.process.poll() is not None:
                raise SystemExit(f"The web server ended:\n{self.log.read_text()[-2000:]}")
            try:
                Browser(url).get(path)
            except RequestError:
                return False
            return True

        wait_for(answers)


def web_server(port: int, *, processes: int = 1, threads: int = THREADS) -> list[str]:
    return web_command(host="127.0.0.1", port=port, processes=processes, threads=threads)

"""Turkle, the open-source clone of Mechanical Turk, as a peer to measure against."""

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from random import Random

import psycopg

from benchmarks._forms import some_tags
from benchmarks._listeners import Browser, RequestError

SITE = Path(__file__).parent / "_turkle_site"
VERSION = "3.1.0"


def install(venv: Path) -> Path:
    """The Python of an environment that has Turkle, made from PyPI unless it is there already."""
    python = venv / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    if not list(venv.glob(f"lib/*/site-packages/turkle-{VERSION}.dist-info")):
        packages = [f"turkle=={VERSION}", "granian", "psycopg[binary]"]
        subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
    return python


class TurkleListener:
    def __init__(self, url: str, number: int) -> None:
        self.browser = Browser(url)
        self.accepted: dict[int, str] = {}
        self._name = f"listener{number}"
        self._random = Random(number)

    def arrive(self) -> None:
        self.browser.get("/login/")
        self._post("/login/", {"username": self._name, "password": "simulated"})

    def cycle(self) -> None:
        """Accept a task, load its page and its frame, and send it. No audio is fetched."""
        self.browser.get("/batch/1/accept_next_task/")
        page = self.browser.location
        if "/assignment/" not in page:
            raise RequestError(f"Turkle gave {self._name} no task.")
        self.browser.get(page)
        self.browser.get(page.replace("/assignment/", "/assignment/iframe/"))
        typed = ", ".join(some_tags(self._random))
        self._post(page, {"tags0": typed})
        self.accepted[int(page.split("/")[-2])] = typed

    def _post(self, path: str, form: dict[str, str]) -> None:
        self.browser.post(path, form | {"csrfmiddlewaretoken": self.browser.cookies["csrftoken"]})


def faults(database_url: str, listeners: Sequence[TurkleListener]) -> list[str]:
    """Whether what Turkle stored is what it acknowledged."""
    with psycopg.connect(database_url) as connection:
        rows = connection.execute(
            "SELECT id, task_id, answers::text FROM turkle_taskassignment WHERE completed"
        ).fetchall()
    stored = {pk: json.loads(answers)["tags0"] for pk, _, answers in rows}
    checks = {
        "Turkle's answers are not those that it acknowledged.": stored
        == {pk: typed for listener in listeners for pk, typed in listener.accepted.items()},
        "Turkle oversold a task.": max(Counter(task for _, task, _ in rows).values()) <= 3,
    }
    return [fault for fault, holds in checks.items() if not holds]

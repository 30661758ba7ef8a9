"""Simulated listeners who do over HTTP what a browser does with a sitting's pages.

They share a machine with what they measure, so the client is the standard library's light one.
"""

import base64
import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from random import Random
from typing import Any
from urllib.parse import urlencode, urlsplit

from benchmarks._forms import Filler, Form, typed_tags


class RequestError(Exception):
    """A request got no reply, or one that reports an error."""


@dataclass
class Browser:
    """Keeps cookies, follows no redirect, and opens a connection for each request."""

    url: str
    timeout: float = 300
    cookies: dict[str, str] = field(default_factory=dict)
    #: Where the last reply redirected to, if it did.
    location: str = ""
    #: How long each request took, in seconds.
    waits: list[float] = field(default_factory=list)

    def get(self, path: str) -> bytes:
        return self._send("GET", path, None, {})

    def post(self, path: str, form: Mapping[str, object] | None = None) -> bytes:
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        return self._send("POST", path, urlencode(form or {}, True).encode(), headers)

    def _send(self, method: str, path: str, body: bytes | None, headers: dict[str, str]) -> bytes:
        headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        connection = HTTPConnection(urlsplit(self.url).netloc, timeout=self.timeout)
        started = time.perf_counter()
        try:
            connection.request(method, path, body, headers)
            reply = connection.getresponse()
            content = reply.read()
        except (OSError, HTTPException) as error:
            raise RequestError(f"{method} {path}: {error!r}") from error
        finally:
            connection.close()
        self.waits.append(time.perf_counter() - started)
        if reply.status >= 400:
            raise RequestError(f"{method} {path}: status {reply.status}")
        self.location = reply.getheader("Location", "")
        for cookie in reply.headers.get_all("Set-Cookie", []):
            name, _, value = cookie.partition(";")[0].partition("=")
            self.cookies[name] = value
        return content


class Listener:
    """`sent` has their answer for each turn, and `accepted` the turns that were acknowledged."""

    def __init__(
        self, url: str, token: str, *, seed: int, sitting: str = "", fill: Filler = typed_tags
    ) -> None:
        self.browser = Browser(url)
        self.sitting = sitting
        self.sent: dict[int, Form] = {}
        self.accepted: set[int] = set()
        self._join = f"/join/{token}/"
        self._fill = fill
        self._name = f"Simulated {seed}"
        self._random = Random(seed)
        self._turns: list[dict[str, Any]] = []

    def arrive(self) -> None:
        """Join, agree, open the task page and be dealt clips. Again, it is a reload."""
        if not self.sitting:
            self.browser.get(self._join)
            self.browser.post(self._join)
            self.sitting = self.browser.location
        page = self.browser.get(self.sitting)
        if version := re.search(rb'name="version" value="(\d+)"', page):
            form = {"version": int(version[1]), "agree": "on", "contact": self._name}
            self.browser.post(f"{self.sitting}consent/", form)
            self.browser.get(self.sitting)
        self._turns = json.loads(self.browser.post(f"{self.sitting}deal/"))["turns"]

    @property
    def has_clip(self) -> bool:
        return bool(self._turns)

    def cycle(self, *, listen_seconds: float = 0) -> None:
        """Load the clip, and send an answer to be checked and stored, which claims another clip.

        After a `RequestError` it sends the same answer for the same clip, as a person would.
        """
        if not self._turns:
            raise RequestError(f"{self.sitting} was dealt no clip.")
        turn = self._turns[0]
        self.browser.get(turn["audio"])
        if listen_seconds:
            time.sleep(listen_seconds)
        clip = int(base64.urlsafe_b64decode(re.search(r"([\w-]+):", turn["audio"])[1] + "=="))
        said = self.sent.setdefault(turn["id"], self._fill(clip, turn["asked"], self._random))
        form = said | {"seconds": 45, "played": 10, "pasted": 0, "check": 1}
        form["asked"] = turn["asked"]
        reply = self.browser.post(f"{self.sitting}answer/", form | {"turn": turn["id"]})
        self._turns = json.loads(reply)["turns"]
        self.accepted.add(turn["id"])

    def acknowledged(self) -> dict[int, Form]:
        return {turn: self.sent[turn] for turn in list(self.accepted)}

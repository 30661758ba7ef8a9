"""What tests of any app share, besides fixtures."""

import os
import shutil
import socket
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
#: For httpx on loopback. Loading the certificates would take longer than most requests.
PLAIN_HTTP = {"trust_env": False, "verify": False}


def missing(advice):
    """Skip for want of a program or package, except in CI, which installs them all."""
    if os.environ.get("CI"):
        pytest.fail(advice)
    pytest.skip(advice, allow_module_level=True)


def find_program(*names, advice):
    return next(filter(None, map(shutil.which, names)), None) or missing(advice)


def chromium_options(*, light=False):
    """Playwright's options for launching the system's Chromium.

    The `light` one is the same engine for less, with no profile and no cache for Back.
    """
    path = find_program(
        *["chromium-headless-shell"] * light,
        "chromium",
        "chromium-browser",
        "google-chrome",
        "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
        advice="Install Chromium (`apt-get install chromium`) to run the browser tests.",
    )
    flags = ["--disable-quic", "--autoplay-policy=no-user-gesture-required"]
    return {"executable_path": path, "args": flags}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, *, seconds=120):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.05)
    return value

"""The launcher, and the parts run alone, as real processes."""

import re
import signal
import subprocess
from contextlib import ExitStack, suppress
from uuid import uuid4

import httpx
import pytest

from annotation.models import Clip
from tests.annotation.ingest.test_ingest import song
from tests.processes import Installation, shared_environment
from tests.support import PLAIN_HTTP, free_port, wait_for


def health(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/health", timeout=60, **PLAIN_HTTP).json()
    return {"status": "away", "checks": {}}


def submit(http, path, data, **more):
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', http.get(path).text)[1]
    return http.post(path, data=data | {"csrfmiddlewaretoken": token}, **more)


def test_the_launcher_serves_through_a_restore_and_stops_everything(filled, tmp_path):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with filled.running("serve", "--port", port, "--workers", 0, **pipes) as server:
        assert url in server.stdout.readline()
        wait_for(lambda: health(url)["checks"].get("money_queue"))
        assert health(url)["status"] == "degraded"  # Nobody serves the work queue.
        filled.run("backup", tmp_path / "b.zip")
        filled.run("restore", tmp_path / "b.zip", "--replace")
        wait_for(lambda: health(url)["checks"].get("database"))
        server.send_signal(signal.SIGINT)
        # Every part writes to the launcher's standard error, which so ends with the last of them.
        _, log = server.communicate(timeout=60)
    assert "Traceback" not in log
    assert server.returncode == 0
    assert health(url)["status"] == "away"


@pytest.mark.grown
@pytest.mark.django_db(transaction=True)
def test_parts_that_share_no_disk(collection, owner, settings, tmp_path):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.PBKDF2PasswordHasher"]
    owner.set_password("correct horse")
    owner.save()
    first, second = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    shared = shared_environment(EARMARK_URL=first, EARMARK_SECRET_KEY=uuid4().hex * 2)
    commands = [["web", "--port", url.rpartition(":")[2]] for url in (first, second)]
    log = tmp_path / "log"
    with ExitStack() as stack:
        output = stack.enter_context(log.open("a"))
        for number, command in enumerate([*commands, ["worker"], ["scheduler"]]):
            machine = Installation(tmp_path / f"machine{number}", **shared)
            stack.enter_context(machine.running(*command, stderr=output))
        wait_for(lambda: all(health(url)["checks"].get("work_queue") for url in (first, second)))

        http = stack.enter_context(httpx.Client(timeout=60, **PLAIN_HTTP))
        submit(http, f"{first}/login/", {"username": "owner", "password": "correct horse"})
        job = submit(
            http,
            f"{second}/c/songs/upload/",
            {"upload": uuid4().hex, "clips": 1, "seconds": 1},
            files={"files": ("a.flac", song(tmp_path / "a.flac").read_bytes())},
        ).headers["Location"]
        number = job.split("/")[-2]
        wait_for(lambda: f"[job {number}: Add uploaded audio]: Done" in log.read_text())

        link = re.search(r'/audio/[^"]+', http.get(f"{first}/c/songs/tracks/").text)[0]
        with Clip.objects.get().audio.open() as audio:
            assert http.get(second + link).content == audio.read()
        wait_for(lambda: health(second)["status"] == "ok")

    assert {path.suffix for path in tmp_path.glob("machine*/*")} <= {".lock"}


def test_a_part_refuses_to_make_up_a_secret_key(filled):
    assert "Set EARMARK_SECRET_KEY" in filled.run("worker", fails=True)

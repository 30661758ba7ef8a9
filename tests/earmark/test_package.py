"""The wheel, installed by itself and run far from the checkout."""

import os
import subprocess
import sys
from zipfile import ZipFile

import httpx
import pytest
from django.core.management import get_commands

from tests.processes import Installation
from tests.support import ROOT, free_port

PACKAGES = {"earmark", "dashboard", "hits", "modeling", "annotation", "jobs"}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    command = [sys.executable, "-m", "hatchling", "build", "--target=wheel", "--directory", folder]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    (path,) = folder.glob("*.whl")
    return path


@pytest.fixture(scope="module")
def site(wheel):
    folder = wheel.with_name("site")
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-compile"]
    subprocess.run([*pip, "--target", folder, wheel], check=True, capture_output=True)
    return folder


def test_the_wheel_holds_every_file_and_nothing_bare(wheel):
    with ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert {name.partition("/")[0] for name in names} == PACKAGES
    places = dict.fromkeys(PACKAGES, "") | dict.fromkeys(["templates", "static"], "earmark/")
    assert names >= {
        f"{prefix}{path.relative_to(ROOT)}"
        for folder, prefix in places.items()
        for path in (ROOT / folder).rglob("*.*")
        if path.is_file() and path.suffix != ".pyc" and not path.name.startswith(".")
    }


def test_help_lists_our_commands_and_loads_nothing_heavy(site, tmp_path):
    environment = os.environ | {"PYTHONPATH": str(site), "PYTHONPROFILEIMPORTTIME": "1"}
    ran = subprocess.run(
        [site / "bin/earmark", "--help"],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    lines = [line.split() for line in ran.stdout.splitlines() if line[:3].strip() != line[:3]]
    described = {words[0] for words in lines if len(words) > 3}
    assert described >= {name for name, app in get_commands().items() if app in PACKAGES}
    assert "earmark.cli" in ran.stderr
    assert " django" not in ran.stderr


def test_it_serves_pages_and_static_files_and_nothing_outlives_a_kill(site, filled, tmp_path):
    installed = Installation(filled.home, program=[site / "bin/earmark"], PYTHONPATH=str(site))
    port = free_port()
    serve = ["serve", "--port", port, "--workers", 0]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with (
        installed.running(*serve, cwd=tmp_path, **pipes) as server,
        httpx.Client(trust_env=False, timeout=60) as http,
    ):
        server.stdout.readline()
        welcome = http.get(server.stdout.readline().split()[-1])
        assert "/static/earmark.css" in welcome.text
        style = http.get(f"http://127.0.0.1:{port}/static/earmark.css")
        server.kill()
        server.communicate(timeout=60)  # It returns once no part holds the pipes.
    assert style.content == (ROOT / "static/earmark.css").read_bytes()


def test_the_web_process_loads_no_learning_library(tmp_path):
    script = (
        "import sys, earmark.wsgi, earmark.urls;"
        "print(sorted({'torch', 'librosa', 'sklearn'} & set(sys.modules)))"
    )
    assert Installation(tmp_path, program=[sys.executable]).run("-c", script, cwd=ROOT) == "[]\n"


def test_the_address_of_a_page_is_found_without_loading_the_api(tmp_path):
    script = (
        "import sys; from django.urls import reverse;"
        "print(reverse('login'), 'ninja' in sys.modules, reverse('api:openapi-json'))"
    )
    said = Installation(tmp_path).run("shell", "--verbosity=0", "--command", script)
    assert said == "/login/ False /api/v1/openapi.json\n"

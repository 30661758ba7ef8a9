"""compose.yaml and the Dockerfile, against what Earmark has. No image is built or run."""

import json
import os
import re
import runpy
import shlex
import shutil
import socket
import subprocess
import sys
import tomllib
from unittest.mock import patch
from urllib.parse import urlsplit

import pytest
import yaml
from django.core.management import get_commands, load_command_class

from earmark.processes import QUEUES
from tests.deployment.manual import example
from tests.deployment.proxy import caddy_program
from tests.processes import Installation, shared_environment
from tests.support import ROOT, free_port, missing, wait_for

DOCKERFILE = (ROOT / "Dockerfile").read_text()
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
SET_UP, _, USE = example("deployment.md", "cat > .env").partition("\nEND\n")


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def instruction(name):
    return re.search(rf"^{name} (.*)", DOCKERFILE, re.MULTILINE)[1]


def options_of(command):
    """What Earmark's own parser makes of a command line. It raises if that is wrong."""
    name, *arguments = command
    parser = load_command_class(get_commands()[name], name).create_parser("earmark", name)
    return parser.parse_args(arguments)


@pytest.fixture(scope="module")
def compose():
    """Compose's command, and the file for it to read."""
    text = (ROOT / "compose.yaml").read_text()
    for command in (["docker-compose"], ["docker", "compose"]):
        if shutil.which(command[0]) and (version := run(*command, "version", "--short").stdout):
            if version.startswith("1."):  # Debian 12's, which knows every key but this one.
                text = text.replace("\nname: earmark\n", "\n")
            return command, text
    return missing("Install Docker Compose (`apt-get install docker-compose`). It needs no engine.")


@pytest.fixture(scope="module")
def configure(compose, tmp_path_factory):
    """Runs `config`, with the manual's .env less any line that sets `without`."""

    def configure(without="NOTHING"):
        command, text = compose
        folder = tmp_path_factory.mktemp("compose")
        (folder / "compose.yaml").write_text(text)
        script = re.sub(rf"\n{without}=.*", "", SET_UP)
        run("sh", "-c", f"{script}\nEND\n", cwd=folder, check=True)
        bare = {name: os.environ[name] for name in ("PATH", "HOME")}
        return run(*command, "--file=compose.yaml", "config", cwd=folder, env=bare)

    return configure


@pytest.fixture(scope="module")
def services(configure):
    done = configure()
    assert (done.returncode, done.stderr) == (0, "")  # An unset variable is only a warning.
    return yaml.safe_load(done.stdout)["services"]


@pytest.fixture
def parts(services):
    return {name: service for name, service in services.items() if "build" in service}


@pytest.mark.parametrize("name", re.findall(r"^(\w+)=", SET_UP, re.MULTILINE))
def test_a_missing_variable_is_asked_for_by_name(configure, name):
    done = configure(without=name)
    assert done.returncode
    assert f"Set {name} in .env" in done.stderr


def test_the_commands_are_earmarks_and_make_a_whole_installation(parts):
    commands = [part["command"] for part in parts.values()]
    queues = [options_of(command).queue for command in commands if command[0] == "worker"]
    assert sorted(queues) == sorted(QUEUES)
    assert sorted(command[0] for command in commands if command[0] != "worker") == [
        "scheduler",
        "web",
    ]
    assert parts["scheduler"].get("deploy", {}).get("replicas", 1) == 1

    (program,) = json.loads(instruction("ENTRYPOINT"))
    assert program in PROJECT["project"]["scripts"]
    in_the_manual = shlex.split(re.search(rf"exec web {program} (.*)", USE)[1])
    for command in (*commands, json.loads(instruction("CMD")), in_the_manual):
        options_of(command)


def test_every_variable_changes_a_setting_and_leads_to_its_service(services, parts, tmp_path):
    def settings_with(variables):
        with patch.dict(os.environ, variables | {"EARMARK_HOME": str(tmp_path)}, clear=True):
            found = runpy.run_path(str(ROOT / "earmark/settings.py"))
        return {name: value for name, value in found.items() if name.isupper()}

    variables = services["web"]["environment"]
    assert all(part["environment"] == variables for part in parts.values())
    settings = settings_with(variables)
    for name in variables.keys() - {"DOMAIN", "POSTGRES_PASSWORD"}:  # Those are for Compose.
        assert settings_with(variables | {name: ""}) != settings, name

    database, broker = settings["DATABASES"]["default"], urlsplit(settings["CELERY_BROKER_URL"])
    server = services[database["HOST"]]["environment"]
    assert database["USER"] == database["NAME"] == server["POSTGRES_USER"]
    assert database["PASSWORD"] == server["POSTGRES_PASSWORD"]
    assert services[broker.hostname]["command"][0] == "redis-server"
    for part in parts.values():
        assert set(part["depends_on"]) == {database["HOST"], broker.hostname}
    assert settings["EARMARK_PROXIES"] == 1


def test_the_parts_share_their_data_folder(parts):
    home = re.search(r"^ENV EARMARK_HOME=(\S+)", DOCKERFILE, re.MULTILINE)[1]
    for part in parts.values():
        (volume,) = part["volumes"]
        mount = (
            volume.split(":") if isinstance(volume, str) else [volume["source"], volume["target"]]
        )
        assert mount[:2] == ["data", home]


def test_the_proxy_alone_is_published_and_leads_to_the_web_server(services):
    assert [name for name, service in services.items() if "ports" in service] == ["proxy"]
    web, command = options_of(services["web"]["command"]), services["proxy"]["command"]
    assert (str(web.host), str(web.port)) == ("0.0.0.0", instruction("EXPOSE"))
    assert f"--to=web:{web.port}" in command
    assert f"--from={urlsplit(services['web']['environment']['EARMARK_URL']).netloc}" in command
    # With --help, Caddy reads the options and starts nothing.
    assert run(caddy_program(), command[1], "--help", *command[2:]).returncode == 0


@pytest.mark.embedded
@pytest.mark.django_db(transaction=True)
def test_the_health_check_passes_while_the_web_server_runs(services, tmp_path):
    web, port = services["web"], free_port()
    kind, python, *arguments = web["healthcheck"]["test"]
    assert (kind, python) == ("CMD", "python")
    usual, ours = f"127.0.0.1:{options_of(web['command']).port}", f"127.0.0.1:{port}"
    assert usual in arguments[-1]
    check = [sys.executable, *(argument.replace(usual, ours) for argument in arguments)]
    assert "Connection refused" in run(*check, env={}).stderr

    # HTTPS, as in the file, but at an address where a redirect stays with this server.
    variables = shared_environment(EARMARK_URL=f"https://{ours}", EARMARK_SECRET_KEY="k" * 50)
    with Installation(tmp_path, **variables).running("web", "--port", port):
        wait_for(lambda: listens(port))
        done = run(*check, env={})
    assert done.returncode == 0, done.stderr


def test_the_image_is_given_all_that_the_wheel_is_built_from():
    wheel = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {*wheel["packages"], *wheel["force-include"], PROJECT["project"]["readme"]}
    given = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert set(given) == needed | {"pyproject.toml", "requirements.txt"}

"""`pytest --stack=grown`: the tests that store anything, on PostgreSQL, Redis and S3.

A plugin, not a conftest, because the servers must be up before Django's settings are read.
"""

import json
import os
from contextlib import ExitStack

import pytest

from tests.servers import grown_stack

# How the settings, here and in xdist's workers, learn where the servers are.
_VARIABLE = "TEST_GROWN_STACK"


def stack_environment():
    """The variables that point Earmark at this run's servers; none on the embedded stack."""
    return json.loads(os.environ.get(_VARIABLE, "{}"))


def pytest_addoption(parser):
    parser.addoption(
        "--stack",
        choices=["embedded", "grown"],
        default="embedded",
        help="grown: start PostgreSQL, Redis and an S3 stand-in, and run the tests that use them.",
    )
    parser.addoption(
        "--workflows", type=int, default=6, help="How many runs each state machine makes."
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config):
    if "PYTEST_XDIST_WORKER" in os.environ:
        return
    os.environ.pop(_VARIABLE, None)
    # The tests already run on every core, where more threads would only contend.
    os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    if early_config.known_args_namespace.stack == "grown":
        servers = ExitStack()
        early_config.add_cleanup(servers.close)
        try:
            os.environ[_VARIABLE] = json.dumps(servers.enter_context(grown_stack(durable=False)))
        except (pytest.skip.Exception, pytest.fail.Exception) as absence:
            raise pytest.UsageError(absence.msg) from None


def pytest_configure(config):
    for marker in (
        "embedded: about SQLite or the local disk alone, or slow and the same on either stack",
        "grown: runs with --stack=grown alone",
        "both_stacks: a browser test that runs with --stack=grown too, unlike the others",
    ):
        config.addinivalue_line("markers", marker)


def pytest_collection_modifyitems(config, items):
    belongs = _belongs_to_grown if config.option.stack == "grown" else _belongs_to_embedded
    config.hook.pytest_deselected(items=[item for item in items if not belongs(item)])
    items[:] = filter(belongs, items)


def _belongs_to_embedded(item):
    return not item.get_closest_marker("grown")


def _belongs_to_grown(item):
    marks = {mark.name for mark in item.iter_markers()}
    if marks & {"grown", "both_stacks"}:
        return True
    return "embedded" not in marks and "browser" not in item.fixturenames and uses_database(item)


def uses_database(item):
    fixtures = {"db", "transactional_db", "live_server"}.intersection(item.fixturenames)
    return bool(fixtures or item.get_closest_marker("django_db"))

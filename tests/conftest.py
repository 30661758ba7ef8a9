import gc
import io
import os
from functools import cache
from uuid import uuid4

import botocore.session
import pytest
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from annotation.collections import create_collection
from annotation.models import User
from tests.stack import stack_environment, uses_database
from tests.strict_templates import template_faults  # noqa: F401
from tests.support import chromium_options

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
hypothesis_settings.load_profile("seeded")
# Playwright keeps an event loop in the test's thread, which Django mistakes for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
# Or each of boto3's sessions would parse the same megabytes of service descriptions.
botocore.session.create_loader = cache(botocore.session.create_loader)


def pytest_collection_finish():
    gc.freeze()  # Or each full collection would walk all of torch and scikit-learn.
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def _own_files(settings, tmp_path_factory):
    settings.MEDIA_ROOT = tmp_path_factory.mktemp("files")
    if stack_environment():
        default_storage.location = uuid4().hex


@pytest.fixture(autouse=True)
def _own_ids(request):
    """IDs seed draws and break ties, so they must not depend on the tests that ran before.

    On PostgreSQL each table starts at a number of its own, where a mixed-up ID finds nothing.
    """
    if not uses_database(request.node):
        return
    request.getfixturevalue("db")
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence")
        else:
            cursor.execute(
                "SELECT setval(oid, 1000 + abs(hashtext(relname) % 9000)) FROM pg_class "
                "WHERE relkind = 'S' AND relname !~ '^(auth|django)_'"
            )


@pytest.fixture
def owner(db):
    return User.objects.create_user("owner", password="correct horse")


@pytest.fixture
def collection(owner):
    return create_collection("Songs", owner=owner)


@pytest.fixture
def owner_client(client, owner):
    client.force_login(owner)
    return client


@pytest.fixture
def command(db):
    """Run a command as from a shell, and return what it printed to standard output."""

    def run(*arguments):
        output = io.StringIO()
        call_command(*map(str, arguments), stdout=output)
        return output.getvalue()

    return run


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    options = chromium_options(light=True)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(**options)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A browser page in which a script error fails the test."""
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    errors = []
    context = browser.new_context()
    context.on("weberror", lambda error: errors.append(error.error))
    yield context.new_page()
    context.close()
    assert not errors


@pytest.fixture
def owner_page(page, live_server, owner_client):
    """A page that is logged in to `live_server`."""
    session = owner_client.cookies["sessionid"].value
    page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
    return page

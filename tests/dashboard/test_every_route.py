"""Every route, by every method, as everyone who should be kept out of it.

A new route is held to the strictest rule until it is named in one of the sets below.
"""

import copy
import json
import re
from collections import defaultdict
from typing import NamedTuple

import pytest
from django.core.files.base import ContentFile
from django.db import connection, transaction
from django.test import Client
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from django.urls import resolve

from annotation.collections import create_collection
from annotation.models import Role, User
from dashboard.people.tokens import create_token
from hits.marketplace import Check
from hits.models import Assignment
from tests.dashboard.everything import IMPORTED_WORKER, PARTICIPANT, join
from tests.dashboard.routes import Route, all_routes
from tests.factories import make_answer, make_clips
from tests.hits.tools import Sitter, join_link, launch

OPEN = {"login", "ping", "health", "openapi-json", "openapi-view", "api-root"}
OPENED_BY_A_SECRET = {
    *("first-account", "invitation", "password-reset", "clip-audio", "hit", "join"),
    *("answer-warnings", "sitting", "sitting-consent", "sitting-check", "sitting-sound"),
    *("sitting-deal", "sitting-answer", "sitting-finish", "sitting-comment", "sitting-appeal"),
    *("sitting-withdraw", "sitting-warnings", "sitting-carry-on", "hit-draft"),
    *("sitting-draft", "sitting-practice"),
}
ANYONE_MAY_SEND = {"logout", "password-change", "token-create", "campaign-try"}
REVIEWERS_MAY_SEND = {
    *("review-decide", "listener-decide", "gold", "confirm-tags", "tag-file", "job-cancel"),
    *("vocabulary-tidy", "tag-change", "merge-suggestions", "merge-suggestion", "tag-change-undo"),
    *("thesaurus", "get_thesaurus", "set_thesaurus", "clip-label"),
    *("clip-answer", "set_own_answer", "remove_own_answer"),
    *("experiment-cancel", "campaign-gold", "set_verdict", "set_standing", "cancel_job"),
}
# Where an empty body would be refused before anything is looked up.
BODIES = {
    "create_collection": {"name": "Mine"},
    "delete_collection": {"name": "Songs"},
    "change_languages": {"languages": ["es"]},
    "reword_campaign": {"sentences": {}},
    "invite_listeners": {"names": ["Kim"]},
    "decide_pay": {"decision": "approve"},
    "award_bonus": {"amount_cents": 1, "reason": "Thanks."},
    "top_up": {"hourly_cents": 1},
    "set_verdict": {"verdict": None},
    "set_standing": {"standing": None},
}
# A token's use is noted once a minute.
_WRITE = re.compile(r'(INSERT|UPDATE|DELETE)(?! "dashboard_apitoken" SET "used")')


class Reply(NamedTuple):
    status: int
    text: str
    location: str
    wrote: bool
    read_form: bool


class Visitor:
    """Whatever a request changes is rolled back."""

    def __init__(self, user=None, *, client=None, token=None):
        self.client = client or Client()
        if user:
            self.client.force_login(user)
            token = create_token(user, "Walk")
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def send(self, method, path, body):
        cookies, statements = copy.deepcopy(self.client.cookies), []

        def note(execute, sql, *arguments):
            statements.append(sql)
            return execute(sql, *arguments)

        with transaction.atomic(), connection.execute_wrapper(note):
            headers = self.headers | {"Idempotency-Key": "walk"}
            form = "application/x-www-form-urlencoded"
            kind = MULTIPART_CONTENT if isinstance(body, bytes) else form
            response = self.client.generic(
                method, f"{path}?model=1&q=rock", body, kind, headers=headers
            )
            # Reading a streamed reply to its end would close the connection of this transaction.
            content = b"" if response.streaming else response.content
            transaction.set_rollback(True)
        self.client.cookies = cookies
        return Reply(
            status=response.status_code,
            text=content.decode(errors="replace"),
            location=response.get("Location", ""),
            wrote=any(map(_WRITE.match, statements)),
            read_form="_post" in vars(response.wsgi_request),
        )

    def walk(self, routes, values):
        for route in routes:
            path = route.path(values)
            assert resolve(path).url_name == route.name or route.in_api
            body = json.dumps(BODIES.get(route.name, {})) if route.in_api else "filler=1"
            if route.name in ("replace_audio", "download_track"):
                upload = {"answers": "keep", "file": ContentFile(b"", "a.txt")}
                body = encode_multipart(BOUNDARY, upload)
            elif route.name == "evaluate_model":
                body = encode_multipart(BOUNDARY, {"file": ContentFile(b"", "a.txt")})
            for method in ["GET", "POST", *["PUT", "PATCH", "DELETE"] * route.in_api]:
                reply = self.send(method, path, body)
                if reply.status != 405:
                    yield route, method, reply


@pytest.fixture
def values(everything, idle_workers, owner, monkeypatch, settings):
    # It reads every form, and would hide which views do.
    settings.MIDDLEWARE = [name for name in settings.MIDDLEWARE if "Repeats" not in name]
    create_token(owner, "Theirs")
    # It would ask the network whether the site answers.
    monkeypatch.setattr(
        "hits.campaigns.preflight._check_reach", lambda site: Check("Address", "good", "")
    )
    monkeypatch.setattr(
        "modeling.experiments.downloads.run_files", lambda run: {"results.csv": bytes}
    )
    return everything | {"token_id": owner.api_tokens.get().pk, "user_id": owner.pk}


@pytest.mark.embedded
def test_each_route_admits_only_those_whom_it_should(values, collection, owner, monkeypatch):
    # It reads every form, which would hide whether the view does.
    monkeypatch.setattr("annotation.access._drop_nul", lambda request: None)
    guarded = [r for r in all_routes() if r.name not in OPEN | OPENED_BY_A_SECRET]
    scoped = [r for r in guarded if "slug" in r.parameters]
    sitting = Assignment.objects.get().token
    secrets = (PARTICIPANT, IMPORTED_WORKER, sitting)
    faults = defaultdict(list)

    def expect(rule, holds, route, method, reply):
        if not holds:
            faults[rule].append(f"{method} {route.pattern}: {reply.status}")

    link = launch(collection, "link")
    listener = Visitor(client=Sitter(join_link(link)).client, token=sitting)
    for visitor in (Visitor(), listener):
        for route, method, reply in visitor.walk(guarded, values):
            turned_away = reply.status == 401 if route.in_api else reply.location[:7] == "/login/"
            expect("It needs a login.", turned_away and not reply.wrote, route, method, reply)

    neighbour = User.objects.create_user("neighbour")
    other = create_collection("Other", owner=neighbour)
    make_answer(make_clips(other)[0], "ann", "rock")
    outsider = Visitor(neighbour)
    for route, method, reply in outsider.walk(scoped, values):
        expect("An outsider finds nothing.", reply.status == 404, route, method, reply)
    naming = [r for r in scoped if any(p.endswith("_id") or p == "number" for p in r.parameters)]
    for route, method, reply in outsider.walk(naming, values | {"slug": other.slug}):
        settled = route.name == "merge-suggestion" and not reply.wrote  # It says so instead.
        expect("No other slug finds it.", reply.status == 404 or settled, route, method, reply)

    for role, allowed in (
        (Role.VIEWER, ANYONE_MAY_SEND),
        (Role.REVIEWER, ANYONE_MAY_SEND | REVIEWERS_MAY_SEND),
    ):
        member = Visitor(join(collection, role.label, role))
        for route, method, reply in member.walk(guarded, values):
            seen = (route, method, reply)
            expect(f"A {role.label} sees no ID.", not any(s in reply.text for s in secrets), *seen)
            if method != "GET" and route.name in allowed:
                expect(f"A {role.label} may send it.", reply.status != 403, *seen)
            else:  # A page that has no form may answer a POST as it does a GET.
                acted = reply.wrote or (method != "GET" and (reply.read_form or route.in_api))
                refused = reply.status in (403, 404) and not reply.wrote
                expect(f"A {role.label} changes nothing.", refused or not acted, *seen)

    # The control: the values do name things, and the IDs are there to be seen.
    replies = list(Visitor(owner).walk(scoped, values))
    for route, method, reply in replies:
        found = reply.status not in (403, 404)
        expect("An owner finds it.", found, route, method, reply)
    assert all(any(secret in reply.text for *_, reply in replies) for secret in secrets[:2])
    assert not faults, "\n".join(f"{rule} {found}" for rule, found in faults.items())


def test_a_public_route_gives_nothing_for_a_wrong_secret(owner):
    wrong = dict.fromkeys(["token", "secret", "key", "uidb64"], "0" * 32) | {"number": 0}
    routes = [route for route in all_routes() if route.name in OPENED_BY_A_SECRET]
    assert {route.name for route in routes} == OPENED_BY_A_SECRET
    for route, method, reply in Visitor().walk(routes, wrong):
        spent = reply.location == "/" or "no longer works" in reply.text
        assert reply.status == 404 or spent, (method, route)
        assert not reply.wrote, (method, route)


def test_a_route_that_cannot_be_filled_in_stops_the_walk():
    with pytest.raises(AssertionError, match="widget_id"):
        Route("widget", "/c/<str:slug>/widgets/<int:widget_id>/").path({"slug": "songs"})

from types import SimpleNamespace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from hypothesis import given
from hypothesis import strategies as st

from dashboard.security.addresses import client_address
from dashboard.security.limits import Allowance, PublicLimitsMiddleware
from hits.listening.entry import join, ping


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr("dashboard.security.limits.time", clock)
    return clock


@pytest.fixture
def refused(rf, clock):
    """How many of so many requests are refused. With no database, a query would fail the test."""
    middleware = PublicLimitsMiddleware(None)

    def count(times, view=ping, address="192.0.2.1"):
        request = rf.get("/", REMOTE_ADDR=address)
        request.resolver_match = SimpleNamespace(app_name="api", url_name=view.__name__)
        return sum(middleware.process_view(request, view) is not None for _ in range(times))

    return count


@pytest.mark.parametrize(
    ("proxies", "peer", "forwarded", "address"),
    [
        (0, "192.0.2.1", "", "192.0.2.1"),
        (0, "192.0.2.1", "127.0.0.1", "192.0.2.1"),
        (0, "127.0.0.1", "", "loopback"),
        (0, "::ffff:127.0.0.1", "192.0.2.1", "192.0.2.1"),
        (1, "172.18.0.2", "127.0.0.1, 192.0.2.1", "192.0.2.1"),
        (2, "172.18.0.2", "203.0.113.9, 192.0.2.1:5000, 10.0.0.1", "192.0.2.1"),
        (2, "172.18.0.2", "192.0.2.1", "192.0.2.1"),
        (1, "::1", "[2001:db8::7]:443", "2001:db8::/64"),
        (1, "::1", "2001:db8::1:2:3:4", "2001:db8::/64"),
        (1, "127.0.0.1", "x" * 500, "unknown"),
    ],
)
def test_only_our_own_proxies_are_believed(rf, settings, proxies, peer, forwarded, address):
    settings.EARMARK_PROXIES = proxies
    request = rf.get("/", REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=forwarded)
    assert client_address(request) == address


@given(st.lists(st.floats(0, 1), max_size=60))
def test_an_allowance_keeps_to_its_rate_and_its_advice_is_good(pauses):
    allowance, now = Allowance(burst=3, per_second=2), 0
    for allowed, pause in enumerate(pauses, 1):
        now += pause
        if wait := allowance.take("a", now):
            now += wait + 1e-9
            assert allowance.take("a", now) == 0
        assert allowed <= 3 + 2 * now + 1e-6


def test_a_hall_of_400_behind_one_address_is_never_refused(refused, clock):
    assert refused(400 * 2, join) == 0  # The link and its button,
    assert refused(400 * 15) == 0  # then consent, the headphone check and two clips, all at once.
    for _ in range(12):  # Each answers as fast as a clip plays: a warning, an answer, new audio.
        clock.now += 10
        assert refused(400 * 3) == 0


def test_a_flood_is_refused_and_its_neighbours_are_not(refused, clock, settings):
    assert (refused(6010), refused(1010, join)) == (10, 10)
    assert refused(1, address="192.0.2.2") == refused(7000, address="127.0.0.1") == 0
    clock.now += 1
    assert (refused(160), refused(1, join)) == (10, 1)
    settings.EARMARK_RATE_LIMITS = False
    assert refused(1) == 0


def test_a_refusal_says_when_to_return(owner_client, clock, monkeypatch):
    monkeypatch.setattr(Allowance, "take", lambda *_: 2.5)
    owner_client.defaults["REMOTE_ADDR"] = "192.0.2.1"
    page, call = owner_client.get("/ping/"), owner_client.get("/api/v1/collections")
    assert (page.status_code, page["Retry-After"], call.status_code) == (429, "3", 429)
    assert call.json()["detail"] in page.text
    assert owner_client.get("/").status_code == 200


def test_only_members_send_large_bodies(owner_client, collection):
    def send(client, path):
        return client.post(path, {"file": SimpleUploadedFile("a.csv", b"x" * 2**21)}).status_code

    paths = ["/login/", "/s/token/answer/", "/c/songs/import/", "/api/v1/collections/songs/imports"]
    assert [send(Client(), path) for path in paths] == [413, 413, 302, 401]
    assert send(owner_client, "/c/songs/import/") == 200

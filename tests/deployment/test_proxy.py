"""docs/going-public.md, followed with Debian's Caddy and Chromium."""

import re
import shlex
import subprocess
from contextlib import ExitStack, closing
from dataclasses import dataclass
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
from playwright.sync_api import Error, expect

from annotation.models import Answer, Track
from dashboard.models import LoginAttempt
from tests.annotation.ingest.test_ingest import song
from tests.deployment.manual import example
from tests.deployment.proxy import Caddy, own_address, relay
from tests.hits.test_browser import agree, describe, follow, press
from tests.processes import Installation, shared_environment
from tests.support import chromium_options, free_port

PASSWORD = "correct horse"
FORGED = {"X-Forwarded-For": "203.0.113.7", "X-Forwarded-Proto": "http"}
ANSWERS = ["ambient, calm, drone, organ, synth", "piano, rock, sad, slow, violin"]
FETCH = """async ([url, headers]) => {
  const reply = await fetch(url, { headers, cache: "no-store" });
  const bytes = new Uint8Array(await reply.arrayBuffer());
  return [reply.status, reply.headers.get("Content-Range"), [...bytes]];
}"""


@dataclass
class Site:
    url: str
    caddy: Caddy
    relay: str
    earmark: Installation
    printed: str


@pytest.fixture
def site(transactional_db, tmp_path):
    """The page's Caddyfile and command, on free ports and the test's database."""
    *assignments, command = shlex.split(
        example("going-public.md", "restart caddy").splitlines()[-1]
    )
    assert command == "./run"
    variables = dict(each.split("=", 1) for each in assignments)
    url, port = variables["EARMARK_URL"], free_port()
    caddyfile = example("going-public.md", "reverse_proxy")
    (upstream,) = re.findall(r"reverse_proxy (\S+)", caddyfile)
    assert upstream == "127.0.0.1:8000"
    caddyfile = caddyfile.replace(upstream, f"127.0.0.1:{port}")
    with ExitStack() as stack:
        caddy = stack.enter_context(Caddy(caddyfile, urlsplit(url).hostname))
        way = stack.enter_context(relay(caddy, source=own_address()))
        # Earmark asks for its own public address before a launch.
        outwards = {"https_proxy": way, "no_proxy": "", "SSL_CERT_FILE": str(caddy.authority)}
        earmark = Installation(tmp_path / "home", **shared_environment(**variables, **outwards))
        serve = earmark.running("serve", "--port", port, "--workers", 1, stdout=subprocess.PIPE)
        output = stack.enter_context(serve).stdout
        yield Site(url, caddy, way, earmark, output.readline() + output.readline())


@pytest.fixture
def visitor(site, browser):
    """Makes pages that share no cookies, in a Chromium that also trusts Caddy's authority."""
    expect.set_options(timeout=60_000)
    options, errors = chromium_options(), []
    options["args"].append(site.caddy.chromium_flag())
    with closing(browser.browser_type.launch(**options, proxy={"server": site.relay})) as chromium:

        def new_page(**options):
            page = chromium.new_page(base_url=site.url, **options)
            page.set_default_timeout(60_000)
            page.on("pageerror", lambda error: errors.append(error))
            return page

        yield new_page
    assert not errors


def test_a_campaign_runs_over_https(site, visitor, browser, tmp_path):
    """One test, because starting the installation takes most of its time."""
    caddy_keeps_to_loopback(site.caddy)
    other_browsers_refuse_the_certificate(site, browser)
    plain_http_is_redirected(site)
    with httpx.Client(proxy=site.relay, verify=site.caddy.trust(), timeout=60) as script:
        refusals_reach_the_sender(site, script)
        a_body_may_come_in_chunks(site, script)

    requester = visitor()
    create_the_first_account(site, requester)
    log_in(requester, PASSWORD)
    expect(requester.get_by_role("heading", name="New collection")).to_be_visible()
    assert secure_cookies(requester) == {"csrftoken": True, "sessionid": True}
    upload(requester, [song(tmp_path / f"{hertz}.flac", hertz) for hertz in (220, 440)])
    audio_comes_in_ranges(site, requester, tmp_path / "220.flac")
    link = launch(site, requester)

    listener = visitor(extra_http_headers=FORGED)
    sit(listener, link)
    assert secure_cookies(listener)["earmark_visitor"]
    assert [answer.triples.count() for answer in Answer.objects.accepted()] == [5, 5]

    for page in (visitor(), listener):
        log_in(page, "a wrong password")
        expect(page.get_by_text("Please enter a correct")).to_be_visible()
    assert [attempt.address for attempt in LoginAttempt.objects.all()] == [own_address()] * 2


def caddy_keeps_to_loopback(caddy):
    sockets = psutil.Process(caddy.process.pid).net_connections()
    listening = {tuple(each.laddr) for each in sockets if not each.raddr}
    assert listening == {("127.0.0.1", caddy.port), ("127.0.0.1", caddy.http_port)}


def other_browsers_refuse_the_certificate(site, browser):
    with (
        browser.new_context(proxy={"server": site.relay}) as context,
        pytest.raises(Error, match="ERR_CERT_AUTHORITY_INVALID"),
    ):
        context.new_page().goto(site.url)


def plain_http_is_redirected(site):
    plain = f"http://127.0.0.1:{site.caddy.http_port}/login/"
    reply = httpx.get(plain, headers={"Host": site.caddy.name}, trust_env=False)
    assert reply.headers.get("Location") == f"{site.url}/login/"


def refusals_reach_the_sender(site, script):
    """If Earmark hangs up on a body, whether Caddy says 502 is a race. So each is sent often."""
    large = bytes(4 << 20)
    for path, status in {"/login/": 413, "/api/v1/collections/songs/imports": 401}.items():
        replies = [script.post(site.url + path, files={"file": large}) for _ in range(15)]
        assert {reply.status_code for reply in replies} == {status}
    assert script.post(f"{site.url}/login/", content=iter([large])).status_code == 411


def a_body_may_come_in_chunks(site, script):
    token = script.get(f"{site.url}/login/").cookies["csrftoken"]
    form = {"Origin": site.url, "Content-Type": "application/x-www-form-urlencoded"}
    chunks = [f"csrfmiddlewaretoken={token}".encode(), b"&username=sent-in-chunks"]
    reply = script.post(f"{site.url}/login/", content=iter(chunks), headers=form)
    assert 'value="sent-in-chunks"' in reply.text


def secure_cookies(page):
    return {cookie["name"]: cookie["secure"] for cookie in page.context.cookies()}


def create_the_first_account(site, page):
    reply = page.goto(re.search(r"first account: (\S+)", site.printed)[1])
    assert reply.headers.get("strict-transport-security", "").startswith("max-age=2592000")
    page.get_by_label("Username").fill("owner")
    for field in page.locator("[type=password]").all():
        field.fill(PASSWORD)
    press(page, "Create account")
    expect(page.get_by_role("heading", name="New collection")).to_be_visible()
    page.context.clear_cookies()


def log_in(page, password):
    page.goto("/")
    page.get_by_label("Username").fill("owner")
    page.get_by_label("Password").fill(password)
    press(page, "Log in")


def upload(page, files):
    page.get_by_label("Name").fill("Songs")
    press(page, "Create")
    page.get_by_role("link", name="Add audio").first.click()
    page.get_by_label("Files", exact=True).set_input_files(files)
    page.locator("[name=clips]").fill("1")
    page.locator("[name=seconds]").fill("2")
    press(page, "Upload and cut into clips")
    follow(page, "See the result")


def audio_comes_in_ranges(site, page, uploaded):
    with page.expect_response("**/audio/**") as played:
        page.get_by_role("button", name=f"Play {uploaded.stem}").first.click()
    assert played.value.status == 206

    clips = [path.read_bytes() for path in site.earmark.home.glob("files/**/*.mp3")]
    clip = re.search(r'/audio/[^"/]{20,}[^"]*', page.content())[0]
    track = f"{Track.objects.get(key=uploaded.stem).get_absolute_url()}audio/"
    for url, stored in {clip: clips, track: [uploaded.read_bytes()]}.items():
        whole = page.evaluate(FETCH, [url, {}])[2]
        assert bytes(whole) in stored
        part = page.evaluate(FETCH, [url, {"Range": "bytes=1000-1999"}])
        assert part == [206, f"bytes 1000-1999/{len(whole)}", whole[1000:2000]]


def launch(site, page):
    page.goto("/c/songs/")
    follow(page, "Plan a campaign")
    page.get_by_role("link", name="Direct link").click()
    page.get_by_label("Clips per sitting").fill("2")
    press(page, "Save and review")
    expect(page.get_by_text(f"{site.url} reaches this installation.")).to_be_visible()
    press(page, "Launch")
    expect(page.get_by_text("The campaign is running.")).to_be_visible()
    return re.search(rf"{site.url}/join/\w+/", page.content())[0]


def sit(page, link):
    page.goto(link)
    press(page, "Begin")
    agree(page)
    for number, tags in enumerate(ANSWERS, 1):
        describe(page, number, tags)
    expect(page.get_by_label("Anything to tell us?")).to_be_visible()

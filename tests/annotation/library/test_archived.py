import re

from annotation.models import Collection, Role
from annotation.web.archived import close_page
from hits.marketplace import Check
from tests.browsing import Member
from tests.dashboard.everything import fill
from tests.dashboard.routes import all_routes
from tests.dashboard.test_every_route import Visitor
from tests.factories import make_clips


def test_no_page_of_an_archived_collection_offers_what_would_be_refused(
    collection, owner, tmp_path, monkeypatch
):
    values, member = fill(collection, owner, tmp_path), Member(collection, Role.OWNER)
    monkeypatch.setattr("jobs.actions.run_job", lambda job_id: None)
    monkeypatch.setattr(
        "hits.campaigns.preflight._check_reach", lambda site: Check("Address", "good", "")
    )
    Collection.objects.update(archived=True)
    routes = [r for r in all_routes() if "slug" in r.parameters and not r.in_api]
    paths = [r.path(values) for r in routes if "." not in r.pattern]
    sender = Visitor(client=member.client)

    def offers(paths):
        """What each address that a page would post to answers."""
        found = set()
        for path in paths:
            reply = member.client.get(f"{path}?q=rock")
            if reply.status_code == 200 and reply["Content-Type"].startswith("text/html"):
                buttons = member.buttons_in(reply, path=path)
                found |= {button.action for button in buttons if button.method == "post"}
                found |= set(re.findall(r'hx-post="([^"]+)"', reply.text))
                assert 'id="main"' not in reply.text or "is archived, so" in reply.text, path
        ours = {re.split("[?#]", address)[0] for address in found if address.startswith("/c/")}
        return {address: sender.send("POST", address, "filler=1").status for address in ours}

    replies = offers(paths)
    assert [address for address, status in replies.items() if status == 403] == []
    assert {"/c/songs/settings/archive/", "/c/songs/models/1/file/"} <= replies.keys()

    # The control: left as they are drawn, the pages do offer what is refused.
    monkeypatch.setattr("annotation.access.close_page", lambda html, path: html)
    replies = offers(["/c/songs/upload/", "/c/songs/models/", "/c/songs/search/"])
    assert list(replies.values()).count(403) >= 4


def test_only_the_refused_controls_change():
    kept = '<p>İ &amp; <button type="button" data-audio="a">\r\n'
    page = f"""{kept}<form method="post"><input value='"&lt;'>{kept}<button>Go</button></form>"""
    assert close_page(page, "/c/songs/settings/") == page
    assert close_page(page, "/c/caf\xe9/upload/") == (
        f'{kept}<form method="post" data-closed><input value="&quot;&lt;" disabled>{kept}'
        "<button hidden disabled>Go</button></form>"
    )


def test_an_untagged_collection_suggests_tagging_until_it_is_archived(collection, owner_client):
    make_clips(collection)
    assert 'href="/c/songs/tagging/">Tag clips yourself' in owner_client.get("/c/songs/").text
    Collection.objects.update(archived=True)
    assert "hidden>Tag clips yourself" in owner_client.get("/c/songs/").text
    assert "once the collection is restored" in owner_client.get("/c/songs/tagging/").text
    refusal = owner_client.post("/c/songs/models/").text
    assert ("Open Settings" in refusal, "Ask" in refusal) == (True, False)

"""A collection's lock, when someone else keeps it."""

import threading
from contextlib import contextmanager

import pytest
from django.db import connection
from django.urls import reverse

from annotation.locking import in_parallel, is_parallel, locked, require_lock
from annotation.models import Answer, Role
from annotation.vocabulary.spellings import use_options, use_spellings
from tests.dashboard.api.caller import Caller
from tests.hits.tools import Sitter, join_link, launch

BUSY = "The database is busy. Try again."


@contextmanager
def kept_by_another(collection, settings):
    taken, done = threading.Event(), threading.Event()

    def keep():
        with locked(collection.pk):
            taken.set()
            done.wait()
        connection.close()

    def wait_at_most(seconds):
        settings.LOCK_SECONDS = seconds
        if connection.vendor == "sqlite":
            connection.cursor().execute(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")

    keeper = threading.Thread(target=keep)
    keeper.start()
    taken.wait()
    wait_at_most(0.05)
    try:
        yield
    finally:
        done.set()
        keeper.join()
        wait_at_most(60)


def test_code_can_insist_on_the_lock(collection):
    with locked(collection.pk):
        require_lock(collection.pk)
        with pytest.raises(RuntimeError, match="inside locked"):
            require_lock(collection.pk + 1)
    with pytest.raises(RuntimeError, match="inside locked"):
        require_lock(collection.pk)


def test_a_parallel_step_that_asks_for_the_lock_is_undone_and_runs_alone(collection):
    runs = []

    def work():
        runs.append(is_parallel())
        collection.listeners.create()
        collection.touch()
        with locked(collection.pk):
            return "done"

    assert (in_parallel(collection.pk, 1, work), runs) == ("done", [True, False])
    collection.refresh_from_db()
    assert (collection.listeners.count(), collection.data_version) == (1, 1)


def test_a_step_labels_a_tag_after_all_of_its_uses_are_counted(collection):
    with locked(collection.pk):
        for text in ("violins", "violin"):
            use_spellings(collection, [text])

    def type_one_and_pick_the_other():
        use_spellings(collection, ["violins"])
        use_options(collection, ["violin"], offered=["violin"])

    in_parallel(collection.pk, 1, type_one_and_pick_the_other)
    assert collection.tags.get().label == "violin"


@pytest.mark.django_db(transaction=True)
def test_nobody_waits_for_ever_and_all_are_told_why(collection, owner_client, settings):
    campaign = launch(collection, "link")
    sitter, caller = Sitter(join_link(campaign)), Caller.with_role(collection, Role.OWNER)
    turn = sitter.deal()["turns"][0]["id"]
    caller("GET", "campaigns")
    for client in (owner_client, sitter.client, caller.client):
        client.raise_request_exception = False

    with kept_by_another(collection, settings):
        page = owner_client.post(reverse("campaign-pause", args=["songs", campaign.pk]))
        api = caller.send("POST", f"campaigns/{campaign.pk}/pause")
        answer = sitter.post("answer", turn=turn, tags0="slow, warm", seconds=60, played=10)
    assert [reply.status_code for reply in (page, api, answer)] == [503, 503, 503]
    assert BUSY in page.text
    assert api.json()["detail"] == answer.json()["error"] == BUSY

    sitter.answer(turn=turn)
    assert Answer.objects.count() == 1

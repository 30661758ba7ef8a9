"""Simulated collections and campaigns, of any size, written straight to the tables.

Import it once Django is set up.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from random import Random
from typing import Any

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.utils import timezone

from annotation.collections import create_collection
from annotation.importing._bulk import add_to, insert
from annotation.locking import locked
from annotation.models import (
    Album,
    Answer,
    Artist,
    Clip,
    Collection,
    Listener,
    Spelling,
    Standing,
    Track,
    Triple,
    User,
)
from annotation.rules import Tally
from annotation.text import canonical_set
from annotation.vocabulary.spellings import use_spellings
from benchmarks._forms import CHECKS, some_tags, tags_for
from hits.campaigns.actions import create_campaign, launch_campaign
from hits.ledger import book
from hits.models import Assignment, Campaign, Pair, Payment, Slot, Turn
from hits.work.assignments import open_assignment
from hits.work.consent import current_consent

CLIPS_A_TRACK = 5
_TRACKS_AN_ALBUM = 10
_SECONDS = 10
_USUAL = {"name": "Simulated", "reward": 15, "budget": 10**8, "pause_percent": 100}


def make_collection(name: str, *, clips: int, owner: User | None = None) -> Collection:
    """Every clip is the same ten seconds of noise."""
    collection = create_collection(name, owner=owner, simulated=True)
    audio = default_storage.save("clips/noise.mp3", ContentFile(_noise()))
    tracks = -(-clips // CLIPS_A_TRACK)
    names = [(f"Simulated {n}",) for n in range(-(-tracks // _TRACKS_AN_ALBUM))]
    with transaction.atomic():
        artists = insert(Artist, ["name"], names, collection=collection)
        by_artist = [(name, artist) for (name,), artist in zip(names, artists, strict=True)]
        albums = insert(Album, ["name", "artist"], by_artist, collection=collection)
        track_ids = insert(
            Track,
            ["key", "artist", "album"],
            (
                (f"t{n}", artists[n // _TRACKS_AN_ALBUM], albums[n // _TRACKS_AN_ALBUM])
                for n in range(tracks)
            ),
            collection=collection,
            duration=200,
        )
        insert(
            Clip,
            ["key", "track", "offset"],
            (
                (f"c{n}", track_ids[n // CLIPS_A_TRACK], 15 + 40 * (n % CLIPS_A_TRACK))
                for n in range(clips)
            ),
            collection=collection,
            duration=_SECONDS,
            audio=audio,
            digest=hashlib.sha256(_noise()).hexdigest(),
        )
    return collection


def launch_paid(collection: Collection, marketplace: str = "link", **settings: Any) -> Campaign:
    """A campaign with the default spam policy and three listeners a clip, that never pauses."""
    campaign = create_campaign(collection, marketplace=marketplace, **_USUAL | settings)
    launch_campaign(campaign)
    return campaign


def launch_checks(collection: Collection, **settings: Any) -> Campaign:
    """The same for an audit, in which each clip has four planned tags to check."""
    settings = _USUAL | {"questions": CHECKS, "checks": Campaign.Checks.AUDIT} | settings
    campaign = create_campaign(collection, marketplace="link", **settings)
    clips = collection.clips.values_list("pk", flat=True)
    pairs = [(clip, tag) for clip in clips for tag in some_tags(Random(clip))[:4]]
    with locked(collection.pk):
        use_spellings(collection, {tag for _, tag in pairs})  # A model checks tags that it knows.
        collection.spellings.update(uses=0)
        insert(Pair, ["clip", "tag"], pairs, campaign=campaign)
    launch_campaign(campaign)
    return campaign


def add_history(campaign: Campaign, *, listeners: int, answers_each: int) -> list[Assignment]:
    """Sittings under way in a direct-link campaign, as they stand after so many answers each.

    The slots are filled in the order in which they would have gone out.
    """
    slots = campaign.slots.filter(state=Slot.State.OPEN).order_by("rank", "clip", "pk")
    rows = list(slots.values_list("pk", "clip", "rank")[: listeners * answers_each])
    first = campaign.assignments.count()
    random = Random(f"history {first}")
    given = [tags_for(clip, random) for _, clip, _ in rows]
    uses = Counter(tag for tags in given for tag in tags)
    with transaction.atomic():
        spellings = {s.text: s.pk for s in use_spellings(campaign.collection, uses)}
        add_to(Spelling, "uses", ((spellings[text], count - 1) for text, count in uses.items()))
        assignments = []
        for number in range(listeners):
            name, theirs = f"simulated {first + number}", slice(number, None, listeners)
            assignments.append(open_assignment(campaign, source="invitation", external_id=name))
            _answer(assignments[-1], rows[theirs], given[theirs], spellings)
        campaign.collection.touch()
    return assignments


def analyse() -> None:
    """Give PostgreSQL the statistics that its autovacuum would have gathered over time."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")
            cursor.execute("CHECKPOINT")


def _answer(
    assignment: Assignment,
    slots: Sequence[tuple[int, int, int]],
    given: Sequence[list[str]],
    spellings: dict[str, int],
) -> None:
    campaign, listener, now = assignment.campaign, assignment.listener, timezone.now()
    random, tally = Random(slots[0][0]), Tally()
    for tags in given:
        tally.add(canonical_set(tags), failed=False)
    typed = Answer._meta.get_field("typed")
    category = campaign.categories[0]["name"]
    answers = insert(
        Answer,
        ["clip", "typed"],
        (
            (clip, typed.get_db_prep_save({category: ", ".join(tags)}, connection))
            for (_, clip, _), tags in zip(slots, given, strict=True)
        ),
        collection=campaign.collection,
        listener=listener,
        rule_set=campaign.rule_set,
        seconds=45,
        played=_SECONDS,
    )
    triples = [(pk, spellings[t]) for pk, tags in zip(answers, given, strict=True) for t in tags]
    insert(Triple, ["answer", "spelling"], triples)
    turns = insert(
        Turn,
        ["clip", "answer", "seconds"],
        (
            (clip, pk, random.uniform(20, 70))
            for (_, clip, _), pk in zip(slots, answers, strict=True)
        ),
        campaign=campaign,
        assignment=assignment,
        listener=listener,
        state=Turn.State.ANSWERED,
        expires=now,
    )
    with connection.cursor() as cursor:
        cursor.executemany(
            f"UPDATE {Slot._meta.db_table} SET state = 'filled', turn_id = %s WHERE id = %s",
            [(turn, slot) for turn, (slot, _, _) in zip(turns, slots, strict=True)],
        )
    # Two entries for each answer, as in a real ledger. They cancel out, and one more has the sum.
    earned = len(slots) * campaign.reward
    entries = [("Clip leased", campaign.reward), ("Lease ended", -campaign.reward)] * len(slots)
    shared = {"campaign": campaign, "assignment": assignment, "currency": campaign.currency}
    insert(Payment, ["reason", "reserved"], entries, **shared)
    book(campaign, "Answered", assignment=assignment, owed=earned)

    Listener.objects.filter(pk=listener.pk).update(tally=asdict(tally))
    Standing.objects.create(listener=listener, rule_set=campaign.rule_set)
    assignment.consent, assignment.consented = current_consent(campaign), now
    assignment.done, assignment.reward, assignment.rank = len(slots), earned, slots[-1][2]
    assignment.save()


@cache
def _noise() -> bytes:
    import numpy as np

    from annotation.audio.encoding import encode_clip

    samples = np.random.default_rng(0).normal(0, 0.1, (2, _SECONDS * 44_100))
    return encode_clip(samples.astype(np.float32), 44_100)

"""Checking, starting, revoking and deleting releases. Light enough for a page."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import datetime
from functools import partial
from typing import Any

from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from annotation.audit import record_decision
from annotation.library.removal import Removal
from annotation.models import Collection, Listener, User
from dashboard.models import Release
from dashboard.releases.licences import licence_url
from dashboard.releases.options import ReleaseOptions, check_name
from hits.campaigns.rehearsals import remaining_rehearsals
from jobs.actions import start_job
from jobs.errors import InputError
from jobs.models import Job

__all__ = ["check_release", "delete_release", "revoke_releases", "start_release"]

BUILD = "dashboard.releases.jobs.build_release"
_REQUIRED = {"creator": "creator", "url": "web address", "license": "licence"}


def check_release(collection: Collection, name: str, options: ReleaseOptions) -> None:
    """Raise an `InputError` unless such a release can be made."""
    check_name(name)
    if collection.releases.filter(name__iexact=name).exists():
        raise InputError(f"There is already a release named {name}, and a release never changes.")
    if not collection.answers.accepted().exists():
        raise InputError(f"“{collection}” has no accepted answers to release.")
    if options.audio and not collection.clips.playable().exists():
        raise InputError(f"“{collection}” has no audio to include.")


def warnings_before(collection: Collection, options: ReleaseOptions) -> list[str]:
    """The caveats of a release that is about to be made."""
    answers = sum(rehearsal.answers for rehearsal in remaining_rehearsals(collection))
    return caveats(asdict(options), rehearsal_answers=answers)


def warnings_about(release: Release) -> list[str]:
    if release.revoked:
        return []
    found = caveats(release.options, rehearsal_answers=rehearsal_answers(release.facts))
    if release.tracks_removed:
        found.append("It holds a track that has since been removed, or given other audio.")
    return found


def size_in_words(facts: Mapping[str, Any]) -> str:
    counts = facts["counts"]
    responses = f" and {counts['responses']:,} responses" if "responses" in counts else ""
    return f"{counts['triples']:,} triples{responses}"


def start_release(
    collection: Collection, name: str, options: ReleaseOptions, *, by: User | None
) -> Job:
    check_release(collection, name, options)
    return start_job(
        BUILD,
        title=f"Make release {name}",
        scope=collection.pk,
        collection_id=collection.pk,
        name=name,
        options=asdict(options),
        user_id=by and by.pk,
    )


def revoke_releases(*, listener: Listener, **signal: Any) -> None:
    """Revoke the releases that hold a withdrawing listener's answers, and erase their archives."""
    # The sender holds the collection's lock, which a release also takes before it is published.
    for release in listener.releases.filter(revoked=None):
        _revoke(release, timezone.now(), "a listener withdrew")


def preview_releases(*, removal: Removal, **signal: Any) -> None:
    for release in _holding(removal):
        fate = "holds tags of this music. It stays, with the note “Removed tracks”"
        if removal.whole:
            fate = "will be deleted"
        elif release.options["audio"]:
            fate = "holds the old audio, so it will be revoked and its files erased"
        removal.consequences.append(f"Release {release} {fate}.")


def mark_releases(*, removal: Removal, **signal: Any) -> None:
    """Mark the releases that hold tracks which are going, and revoke those with their audio."""
    for release in _holding(removal):
        release.tracks_removed = timezone.now()
        release.save()
        if release.options["audio"] and not removal.whole:
            _revoke(release, release.tracks_removed, "audio in it was removed")


def _holding(removal: Removal) -> list[Release]:
    first = removal.clips.order_by("pk").values_list("pk", flat=True).first()
    return [
        release
        for release in removal.collection.releases.filter(revoked=None).order_by("pk")
        if removal.whole or (first and first <= (release.last_clip or first))
    ]


def _revoke(release: Release, when: datetime, reason: str) -> None:
    _erase_archive(release)
    release.revoked, release.archive, release.datasheet = when, "", ""
    if agreement := release.facts["agreement"]:
        agreement["tags"] = []  # These are words that a listener may have typed.
    for question in release.facts.get("questions", ()):
        question["bars"] = []
    release.facts.pop("background", None)
    release.save()
    release.listeners.clear()
    text = f"{release.name}, because {reason}."
    record_decision(release.collection, "revoked release", text, by=None)


@transaction.atomic
def delete_release(release: Release, *, by: User | None) -> None:
    _erase_archive(release)
    record_decision(release.collection, "deleted release", release.name, by=by)
    release.delete()


def _erase_archive(release: Release) -> None:
    if release.archive:
        transaction.on_commit(partial(default_storage.delete, release.archive.name))


def caveats(options: Mapping[str, Any], *, rehearsal_answers: int) -> list[str]:
    """What a requester should know before publishing. None of it stops a release."""
    found = []
    if rehearsal_answers:
        found.append(
            f"Answers from a rehearsal: {rehearsal_answers:,}. To leave them out, set the "
            "rehearsal aside in the dashboard and make another release."
        )
    if missing := [label for name, label in _REQUIRED.items() if not options[name]]:
        found.append(
            f"Croissant requires fields that were not given: {', '.join(missing)}. Catalogues may "
            "refuse the metadata without them."
        )
    if options["license"] and not licence_url(options["license"]):
        found.append(
            f"“{options['license']}” is not an SPDX licence ID, such as CC-BY-4.0, so catalogues "
            "will not recognise the licence."
        )
    return found


def rehearsal_answers(facts: Mapping[str, Any]) -> int:
    """In a release with these facts. The earliest releases only name the marketplace as one."""
    named = (c for c in facts["campaigns"] if c["marketplace"].startswith("a rehearsal of"))
    return facts.get("rehearsal_answers", sum(campaign["answers"] for campaign in named))

"""Editing a track's details, and renaming, archiving or deleting a collection."""

import re
from collections.abc import Mapping
from typing import Any

from annotation.audit import record_decision
from annotation.collections import check_name
from annotation.library.removal import drop_unused_names, preview_removal
from annotation.locking import locked
from annotation.models import Album, Artist, AuditEntry, Collection, Track, User
from jobs.actions import start_job
from jobs.errors import InputError
from jobs.models import Job

DETAILS = ("title", "artist", "album", "album_artist", "isrc")
DELETE, DELETE_TITLE = "delete-collection", "Delete the collection"
LEDGER_SLUG = "_ledger-{}"
MAX_DETAIL = 500
_RENAMED, _WAS = "renamed collection", "It was “{}”."


def find_track(collection: Collection, name: str) -> Track:
    """By its ID, or else by its file's path or its title, if only one track has that."""
    tracks = collection.tracks.published()
    for field in ("key", "path", "title") if name else ():
        found = list(tracks.filter(**{field: name}).order_by("key")[:5])
        if len(found) > 1:
            keys = ", ".join(f"“{track.key}”" for track in found)
            raise InputError(f"Several tracks have the {field} “{name}”. Give an ID: {keys}.")
        if found:
            return found[0]
    raise InputError(f"“{collection}” has no track “{name}”. Give its ID, its path or its title.")


def details_of(track: Track) -> dict[str, str]:
    """The album's artist is empty where it is the track's."""
    other = track.album and track.album.artist_id != track.artist_id and track.album.artist
    values = (track.title, track.artist, track.album, other, track.isrc)
    return {name: str(value or "") for name, value in zip(DETAILS, values, strict=True)}


def set_details(track: Track, changes: Mapping[str, str]) -> None:
    """Change some of `DETAILS` on the track, unsaved. Its artist and album are stored."""
    collection, details = track.collection, details_of(track) | dict(changes)

    def artist(name: str) -> Artist | None:
        return Artist.objects.get_or_create(collection=collection, name=name)[0] if name else None

    moves = "album" in changes or "album_artist" in changes
    if track.album and track.album.artist_id == track.artist_id and "artist" in changes:
        moves = True
    track.title, track.isrc = details["title"], details["isrc"]
    track.artist = artist(details["artist"])
    if not details["album"]:
        track.album = None
    elif moves:
        by = artist(details["album_artist"]) or track.artist
        album = {"collection": collection, "name": details["album"], "artist": by}
        track.album = Album.objects.filter(**album).first() or Album.objects.create(**album)


def edit_track(track: Track, changes: Mapping[str, str], *, by: User | None) -> None:
    """Change some of a track's `DETAILS`. Its ID stays, so tables that name it still fit."""
    changes = {name: " ".join(value.split()) for name, value in changes.items()}
    if long := [name for name, value in changes.items() if len(value) > MAX_DETAIL]:
        raise InputError(f"A track's {long[0]} takes at most {MAX_DETAIL} characters.")
    with locked(track.collection_id):
        if not Track.objects.filter(pk=track.pk).exists():
            raise InputError(f"“{track}” has been removed.")
        track.refresh_from_db()
        before = details_of(track)
        if changes.get("isrc", "") not in ("", before["isrc"]):
            changes["isrc"] = _read_isrc(changes["isrc"])
        if changes := {name: value for name, value in changes.items() if value != before[name]}:
            set_details(track, changes)
            track.save()
            drop_unused_names(track.collection)
            track.collection.touch()
            said = (f"{name} from “{before[name]}” to “{value}”" for name, value in changes.items())
            text = f"{track.key}: {'; '.join(said)}."
            record_decision(track.collection, "edited track", text, by=by)


def _read_isrc(text: str) -> str:
    code = re.sub(r"^ISRC:? |[\s-]", "", text.upper())
    if not re.fullmatch(r"[A-Z]{2}[A-Z0-9]{3}[0-9]{7}", code):
        raise InputError(
            f"“{text}” is not an ISRC. One has two letters, three letters or digits, "
            "and seven digits, such as GB-ABC-24-00001."
        )
    return code


def recut_job(
    collection: Collection,
    track_ids: list[int] | None,
    *,
    clips: int | None,
    seconds: float,
    by: User | None,
) -> dict[str, Any]:
    """What `start_job` takes to cut these tracks, or all, again. No `clips` covers each."""
    job = {"function": "recut", "title": "Cut the clips again", "scope": collection.pk}
    chosen = {"collection_id": collection.pk, "track_ids": track_ids, "user_id": by and by.pk}
    return {**job, **chosen, "clips": clips, "seconds": seconds}


def rename_collection(collection: Collection, name: str, *, by: User | None) -> None:
    """Its address stays, so links and scripts that use the API keep working."""
    with locked(collection.pk):
        collection.refresh_from_db(fields=["name"])
        if name.strip() != (old := collection.name):
            collection.name = check_name(name)
            collection.save(update_fields=["name"])
            record_decision(collection, _RENAMED, _WAS.format(old), by=by)


def formerly_called(name: str) -> Collection | None:
    """The collection that last gave up this name, as the audit trail has it."""
    entries = AuditEntry.objects.filter(action=_RENAMED, text=_WAS.format(name.strip()))
    return entry.collection if (entry := entries.order_by("pk").last()) else None


def archive_collection(collection: Collection, archived: bool = True, *, by: User | None) -> None:
    """Close it to changes, or open it again. Nothing is erased."""
    with locked(collection.pk):
        collection.refresh_from_db(fields=["archived"])
        if archived == collection.archived:
            return
        if archived:
            preview_removal(collection, None).check()
        collection.archived = archived
        collection.save(update_fields=["archived"])
        action = "archived collection" if archived else "restored collection"
        record_decision(collection, action, "", by=by)


def is_ledger(collection: Collection) -> bool:
    """Whether it is what a deleted collection left: its campaigns, and what they paid."""
    return collection.slug.endswith(LEDGER_SLUG.format(collection.pk))


def start_deletion(collection: Collection, *, by: User | None) -> Job:
    preview_removal(collection, None).check()
    arguments: dict[str, Any] = {"collection_id": collection.pk, "user_id": by and by.pk}
    return start_job(DELETE, title=DELETE_TITLE, scope=collection.pk, **arguments)

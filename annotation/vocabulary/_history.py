"""Remembering tags as they were before a change, and putting them back."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import Max

from annotation.audit import record_decision
from annotation.locking import locked
from annotation.models import Collection, Spelling, Tag, TagChange, User
from annotation.vocabulary.spellings import choose_sibling, drop_unused, relabel
from jobs.errors import InputError

_FORMAT = 1


def remember(tags: Sequence[Tag]) -> dict[str, Any]:
    """Reload these tags, and describe them for `record_change`."""
    owners = list(Spelling.objects.filter(tag__in=tags).values_list("pk", "tag"))
    for tag in tags:
        tag.refresh_from_db()
    return {
        "version": _FORMAT,
        "tags": [(tag.pk, tag.label if tag.renamed else None, tag.hidden) for tag in tags],
        "spellings": owners,
        "last_spelling": Spelling.objects.aggregate(last=Max("pk"))["last"] or 0,
    }


def record_change(
    collection: Collection, before: dict[str, Any], text: str, *, by: User | None
) -> TagChange:
    collection.touch()
    record_decision(collection, "tidied tags", text, by=by)
    return TagChange.objects.create(collection=collection, text=text, before=before, user=by)


def undo_change(change: TagChange, *, by: User | None) -> None:
    """Put its tags back as they were. Forms first typed since then go where they would have."""
    with locked(change.collection_id):
        collection, before = change.collection, change.before
        tags = collection.tags.in_bulk(_tag_ids(change))
        if not TagChange.objects.filter(pk=change.pk, undone=False).update(undone=True):
            raise InputError("That change has already been undone.")
        for later in collection.tag_changes.filter(pk__gt=change.pk, undone=False).order_by("-pk"):
            if _tag_ids(later) & _tag_ids(change):
                raise InputError(f"Undo a later change to the same tag first: {later}")
        for pk, label, hidden in before["tags"]:
            if tag := tags.get(pk):
                tag.label, tag.renamed, tag.hidden = label or tag.label, label is not None, hidden
                tag.save()
        touched = [tag.pk for tag in _move_back(collection, before, tags)]
        # Forms of an import that was undone may have stayed for this change's sake alone.
        forms = Spelling.objects.filter(tag__in=touched).values_list("pk", flat=True)
        drop_unused(collection, list(forms))
        for tag in Tag.objects.filter(pk__in=touched):
            relabel(tag)
        change.undone = True
        collection.touch()
        record_decision(collection, "tidied tags", f"Undone: {change}", by=by)


def _tag_ids(change: TagChange) -> set[int]:
    return {pk for pk, _, _ in change.before["tags"]}


def _move_back(
    collection: Collection, before: dict[str, Any], tags: dict[int, Tag]
) -> Iterable[Tag]:
    owners = dict(before["spellings"])
    touched = set(tags.values())
    older: dict[str, list[Spelling]] = defaultdict(list)
    spellings = Spelling.objects.filter(tag__in=tags).order_by("pk")
    # An older form can have joined since, when the collection's languages changed.
    for spelling in sorted(spellings, key=lambda each: each.pk not in owners):
        if spelling.pk > before["last_spelling"] and not spelling.triples.exists():
            spelling.delete()  # It only held a new name's place.
            continue
        sibling = choose_sibling(spelling.text, older[spelling.key])
        if spelling.pk in owners:
            home = tags.get(owners[spelling.pk])
        else:
            home = sibling.tag if sibling else None
        if home is None:  # A new key, or a tag that went with a withdrawal or an undone import.
            home, _ = collection.tags.get_or_create(
                key=spelling.key, defaults={"label": spelling.text}
            )
        if spelling.tag_id != home.pk:
            Spelling.objects.filter(pk=spelling.pk).update(tag=home)
        spelling.tag = home
        older[spelling.key].append(spelling)
        touched.add(home)
    return touched

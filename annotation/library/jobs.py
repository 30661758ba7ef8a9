"""Deleting a collection, a little at a time, so that other collections' listeners never wait."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.models import FileField, QuerySet

from annotation.audit import record_decision
from annotation.library.actions import LEDGER_SLUG
from annotation.library.removal import preview_removal
from annotation.locking import locked
from annotation.models import Collection, Identity, User
from annotation.signals import removing
from jobs.leftovers import clear_leftovers
from jobs.models import Job
from jobs.progress import Progress

#: What a ledger needs around it. Of the clips and listeners, only those that it names stay.
_FOR_THE_LEDGER = {"memberships", "audit", "campaigns", "rule_sets", "tasks", "clips", "listeners"}
_FOLDERS = ("clips", "tracks", "audio-uploads", "models", "tagged")
_CHUNK = 2_000


def delete_collection(
    progress: Progress, *, collection_id: int, user_id: int | None = None
) -> dict[str, Any]:
    """If it is cut short, the collection is left archived, and running it again finishes."""
    collection = Collection.objects.filter(pk=collection_id).first()
    if collection is None:
        return {"summary": "The collection has been deleted.", "ledger": None}
    others = Job.objects.filter(scope=collection_id).exclude(pk=progress.job.pk)
    with locked(collection_id):
        removal = preview_removal(collection, None)
        removal.check()
        summary, total = f"Deleted “{collection}”: {removal.contents}.", removal.answers.count()
        Collection.objects.filter(pk=collection_id).update(archived=True)
        others.update(cancel_requested=True)
        others.filter(state=Job.State.QUEUED).update(state=Job.State.CANCELLED)
    done = 0
    while ids := list(removal.answers.values_list("pk", flat=True)[:_CHUNK]):
        progress(done, total + 1, "Deleting the answers")
        with locked(collection_id):
            removal.answers.filter(pk__in=ids).only("pk").delete()
        done += len(ids)
    # Before the rows, so that no crash leaves audio that nobody can find to delete.
    progress(total, total + 1, "Deleting the files")
    _delete_files(collection)
    with locked(collection_id):
        removal = preview_removal(collection, None)
        removal.check()
        removing.send(Collection, removal=removal)
        if removal.keeps_ledger:
            _keep_only_the_ledger(collection)
            by = User.objects.filter(pk=user_id or 0).first()
            record_decision(collection, "deleted collection", summary, by=by)
            summary += f" Its campaigns and their ledger are kept as “{collection}”."
        else:
            collection.delete()
        others.delete()
        if connection.vendor == "sqlite":  # As in a withdrawal: an index can keep a stale copy.
            with connection.cursor() as cursor:
                cursor.execute(f"REINDEX {Identity._meta.db_table}")
        transaction.on_commit(clear_leftovers, robust=True)
    return {"summary": summary, "ledger": collection.name if removal.keeps_ledger else None}


def _keep_only_the_ledger(collection: Collection) -> None:
    collection.clips.filter(removed=False).delete()
    for name, rows in _owned(collection):
        if name not in _FOR_THE_LEDGER:
            rows.delete()
    collection.audit.exclude(listener=None).update(text="")
    collection.listeners.filter(withdrawn=False).delete()
    collection.rule_sets.filter(campaign=None).delete()
    collection.archived, collection.rehearsed = True, False
    if not collection.name.endswith(ending := f" (ledger {collection.pk})"):
        collection.name = collection.name[: 200 - len(ending)] + ending
        collection.slug = collection.slug[:190] + LEDGER_SLUG.format(collection.pk)
    collection.save()


def _owned(collection: Collection) -> Iterator[tuple[str, QuerySet[Any]]]:
    """The rows of every table that names the collection, whichever app the table is in."""
    for relation in Collection._meta.get_fields(include_hidden=True):
        if relation.auto_created and not relation.concrete:
            link: Any = relation
            yield link.name, link.related_model._base_manager.filter((link.field.name, collection))


def _delete_files(collection: Collection) -> None:
    for folder in _FOLDERS:
        _delete_folder(f"{folder}/{collection.pk}")
    for _, rows in _owned(collection):
        for field in rows.model._meta.concrete_fields:
            if isinstance(field, FileField):
                for name in set(rows.values_list(field.name, flat=True)) - {""}:
                    if not name.startswith(tuple(f"{f}/{collection.pk}/" for f in _FOLDERS)):
                        default_storage.delete(name)


def _delete_folder(folder: str) -> None:
    with suppress(FileNotFoundError):
        folders, files = default_storage.listdir(folder)
        for name in folders:
            _delete_folder(f"{folder}/{name}")
        for name in files:
            default_storage.delete(f"{folder}/{name}")
        default_storage.delete(folder)

"""A listener's withdrawal, which erases all that they gave."""

from django.db import connection, transaction
from django.db.models import Exists, OuterRef

from annotation.audit import record_decision
from annotation.importing.traces import erase_traces, uploads_naming
from annotation.locking import locked
from annotation.models import Answer, Identity, Listener, User
from annotation.screening import erase_answers
from annotation.signals import listener_withdrawing
from jobs.leftovers import clear_leftovers

__all__ = ["withdraw_listener"]


def withdraw_listener(listener: Listener, *, by: User | None = None) -> None:
    """Erase a listener's answers, their ID and what was written about them.

    Their row stays, empty, so that the ledger's amounts still add up. Doing it again erases any
    answers that are left. An import that is running goes on without them.
    """
    collection, identity = listener.collection, Identity.objects.filter(listener=listener)
    external_id = identity.values_list("external_id", flat=True).first()
    uploads = uploads_naming(collection, external_id) if external_id else []
    with locked(collection.pk):
        try:
            listener.refresh_from_db()
        except Listener.DoesNotExist:  # The import that brought them has just been undone.
            return
        again = listener.withdrawn
        if again and not listener.answers.exists():
            return
        listener_withdrawing.send(Listener, listener=listener)
        erase_answers(listener)
        listener.audit.update(text="")
        if external_id:
            erase_traces(collection, external_id, uploads)
        _erase_identity(listener)
        # Out of their batch, so that undoing it leaves the record that they withdrew.
        listener.withdrawn, listener.batch = True, None
        listener.save(update_fields=["withdrawn", "batch"])
        if not again:
            record_decision(collection, "withdrew", "", by=by, listener=listener)
        transaction.on_commit(clear_leftovers, robust=True)


def finish_withdrawals() -> None:
    """Erase the answers that an import by version 0.1 stored after their listener withdrew."""
    left = Exists(Answer.objects.filter(listener=OuterRef("pk")))
    for listener in Listener.objects.filter(left, withdrawn=True):
        withdraw_listener(listener)


def _erase_identity(listener: Listener) -> None:
    Identity.objects.filter(listener=listener).delete()
    if connection.vendor == "sqlite":
        # An index page that was once split can keep a stale copy, which secure_delete misses.
        with connection.cursor() as cursor:
            cursor.execute(f"REINDEX {Identity._meta.db_table}")

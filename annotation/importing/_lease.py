"""One import at a time in a collection, and no write by one that was given up for dead."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import connection
from django.utils import timezone

from annotation.importing._bulk import empty_log
from annotation.locking import locked
from annotation.models import ImportBatch
from jobs.errors import InputError
from jobs.leases import Lease
from jobs.reporting import Report

_QUIET = timedelta(seconds=30)
_BEAT_SECONDS = 2
# SQLite has no queue: a waiting writer only polls, so it gets in only if the lock is often free.
_REST = 0.3
_WRITES_IN_LOG = 6


class BatchLease:
    """The right to write a batch. It beats with each write, and needs no thread."""

    def __init__(self, batch: ImportBatch) -> None:
        self.batch = batch
        self._lease = Lease(ImportBatch.objects.filter(pk=batch.pk), batch.heartbeat)
        self._renewed = self._rested = time.monotonic()
        self._writes = 0

    @classmethod
    def take(cls, batch: ImportBatch, report: Report | None = None) -> "BatchLease":
        """Wait for the collection's other imports, then save the batch as the one in progress."""
        while True:
            with locked(batch.collection_id):
                now, batches = timezone.now(), batch.collection.batches
                if not batches.filter(heartbeat__gt=now - _QUIET).exists():
                    batches.exclude(heartbeat=None).update(heartbeat=None)
                    batch.heartbeat = now
                    if batch.pk is None:
                        batch.save()
                    elif not batches.filter(pk=batch.pk).update(heartbeat=now):
                        raise InputError("That import has already been undone.")
                    return cls(batch)
            if report:
                report(0, 1, "Waiting for another import to finish")
            time.sleep(0.5)

    @contextmanager
    def writing(self, **fields: object) -> Iterator[None]:
        """A transaction under the collection's lock, which starts only if the lease is ours."""
        self._writes += 1
        if self._writes % _WRITES_IN_LOG == 0:
            empty_log()
        if connection.vendor == "sqlite" and (rest := self._rested - time.monotonic()) > 0.005:
            time.sleep(rest)
        with locked(self.batch.collection_id):
            started = time.monotonic()
            if not self._lease.renew(**fields):
                raise LeaseLostError("The import stalled, and another took its place. Try again.")
            yield
        self._renewed = time.monotonic()
        self._rested = self._renewed + _REST * (self._renewed - started)

    def keep(self) -> None:
        """Show signs of life between writes. Cheap enough to call often."""
        if time.monotonic() - self._renewed > _BEAT_SECONDS and not connection.in_atomic_block:
            with self.writing():
                pass

    def release(self, **fields: object) -> None:
        with self.writing(heartbeat=None, **fields):
            pass


class LeaseLostError(InputError):
    pass

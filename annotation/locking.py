"""Who may change a collection's answers, slots and money, and when.

Everything takes the collection's lock with `locked`, and is then alone. The one exception is a
listener in a sitting, whose step goes through `in_parallel`. Code that was not written for that
needs no care: asking for the lock undoes the step, which then runs again alone.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from django.conf import settings
from django.db import DatabaseError, connection, transaction
from django.db.models import Max, Model, QuerySet

from annotation.statements import execute, in_one_trip

_Result = TypeVar("_Result")
_Row = TypeVar("_Row", bound=Model)
_Update = tuple[Callable[..., int], tuple[Hashable, ...], bool]

# PostgreSQL's advisory locks queue fairly, which shared locks on a row do not. A key is a
# collection's ID, a listener's ID negated, or a pair for the turn to commit.
_PATIENTLY = "SELECT set_config('lock_timeout', %s, true), "
_ALONE = _PATIENTLY + "pg_advisory_xact_lock(%s::bigint)"
_SHARED = _PATIENTLY + "pg_advisory_xact_lock_shared(%s::bigint), pg_advisory_xact_lock(%s::bigint)"
_COMMITTING = "SELECT pg_advisory_xact_lock(0, mod(%s::bigint, 2147483648)::int)"
_DUPLICATE = "23505"  # Two steps made the same new tag.
_CONFLICTS = ("40P01", "55P03")  # Each waited for the other, or one found a slot locked.
_TRIES_IN_PARALLEL = 3


class _MustBeAloneError(Exception):
    pass


class _OvertakenError(Exception):
    """Another step has committed a row that this one tried to make, so the next try finds it."""


@dataclass
class _Step:
    collection_id: int
    updates: dict[_Update, list[Sequence[int]]] = field(default_factory=dict)


_held: ContextVar[frozenset[int]] = ContextVar("locked collections", default=frozenset())
_step: ContextVar[_Step | None] = ContextVar("step in parallel", default=None)


@contextmanager
def locked(collection_id: int) -> Iterator[None]:
    """A transaction in which nobody else changes the collection's answers, slots or money.

    With one lock there is no order to get wrong. Read again, inside it, whatever you check.
    Waiting for it ends after `LOCK_SECONDS`, with the database's error.
    """
    _leave_parallel()
    with transaction.atomic():
        if collection_id not in _held.get():
            _take(_ALONE, collection_id)
        before = _held.set(_held.get() | {collection_id})
        try:
            yield
        finally:
            _held.reset(before)


def in_parallel(collection_id: int, listener_id: int, work: Callable[[], _Result]) -> _Result:
    """Call `work` in a transaction beside other listeners', or if that fails, again in `locked`.

    It may change the listener's own rows, rows that it locks without waiting, and shared rows
    through `at_commit`. It must have no effect outside the database.
    """
    if not holds_lock(collection_id):
        with suppress(_MustBeAloneError):
            for _ in range(_TRIES_IN_PARALLEL):
                with suppress(_OvertakenError), transaction.atomic():
                    _take(_SHARED, collection_id, -listener_id)
                    with _stepping(collection_id):
                        return work()
    with locked(collection_id):
        return work()


def at_commit(
    update: Callable[..., int], *which: Hashable, amounts: Sequence[int] = (), must: bool = False
) -> None:
    """Call `update(*which, *amounts)`, a prepared update of rows that every answer changes.

    In parallel it comes last, so that others wait for those rows during the commit alone. Equal
    calls are then one, in the place of the last, with their amounts added up. If one that `must`
    change a row changes none, the step runs again alone.
    """
    if step := _step.get():
        key = update, which, must
        step.updates[key] = [*step.updates.pop(key, []), amounts]
    else:
        update(*which, *amounts)


def without_gaps(collection_id: int, rows: QuerySet[_Row]) -> QuerySet[_Row]:
    """Up to the newest ID, with none below it still to come. Steps commit in any order."""
    with locked(collection_id) if connection.vendor == "postgresql" else nullcontext():
        last = rows.model._base_manager.aggregate(last=Max("pk", default=0))["last"]
    return rows.filter(pk__lte=last)


def guarded(collection_id: int) -> AbstractContextManager[None]:
    """`locked`, for code that is also right in parallel. Inside either, it makes no savepoint."""
    return nullcontext() if _is_guarded(collection_id) else locked(collection_id)


def is_parallel() -> bool:
    return _step.get() is not None


def holds_lock(collection_id: int) -> bool:
    return collection_id in _held.get()


def require_lock(collection_id: int) -> None:
    """For code that is only right inside `locked`."""
    _leave_parallel()
    require_guard(collection_id)


def require_guard(collection_id: int) -> None:
    """For code that is right inside `locked` or `in_parallel`."""
    if not _is_guarded(collection_id):
        raise RuntimeError(f"This must run inside locked({collection_id}).")


def _is_guarded(collection_id: int) -> bool:
    step = _step.get()
    return step.collection_id == collection_id if step else holds_lock(collection_id)


def _leave_parallel() -> None:
    if is_parallel():
        raise _MustBeAloneError


@contextmanager
def _stepping(collection_id: int) -> Iterator[None]:
    before = _step.set(step := _Step(collection_id))
    try:
        yield
        _update_shared_rows(step)
    except DatabaseError as error:
        if (state := getattr(error.__cause__, "sqlstate", "")) == _DUPLICATE:
            raise _OvertakenError from error
        if state in _CONFLICTS:
            raise _MustBeAloneError from error
        raise
    finally:
        _step.reset(before)


def _update_shared_rows(step: _Step) -> None:
    if not step.updates:
        return
    calls = [
        partial(update, *which, *map(sum, zip(*amounts, strict=True)))
        for (update, which, _), amounts in step.updates.items()
    ]
    counts = in_one_trip([partial(_queue_to_commit, step.collection_id), *calls])[1:]
    if any(must and not count for (*_, must), count in zip(step.updates, counts, strict=True)):
        raise _MustBeAloneError


def _queue_to_commit(collection_id: int) -> int:
    """One step at a time takes the shared rows, so the order in which it takes them is free."""
    return execute(_COMMITTING, collection_id) if connection.vendor == "postgresql" else 0


def _take(sql: str, *keys: int) -> None:
    if connection.vendor == "postgresql":  # SQLite has locked the whole file.
        execute(sql, f"{settings.LOCK_SECONDS * 1000:.0f}", *keys)

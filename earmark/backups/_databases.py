"""Copying a whole database between the installation and a SQLite file."""

import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from django.db import DataError, OperationalError, connection, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import AutoField, FileField, Model
from django.db.utils import ConnectionHandler

from annotation.models import Clip
from earmark import processes
from earmark.backups._format import Report
from earmark.migrating import create_tables, stored_models
from jobs.chunking import chunks
from jobs.errors import InputError

_ROWS_AT_ONCE = 500
# PostgreSQL's codes for text that is too long for its column or index, and a number too large.
_UNFIT = ("22001", "54000", "22003")


@contextmanager
def opened(path: Path) -> Iterator[BaseDatabaseWrapper]:
    """A SQLite file as a second Django database."""
    settings = {"ENGINE": "django.db.backends.sqlite3", "NAME": path}
    database = ConnectionHandler({"default": settings})["default"]
    database.alias = "backup"
    connections[database.alias] = database
    try:
        yield database
    finally:
        database.close()
        del connections[database.alias]


def migrate_file(path: Path) -> None:
    """In another process, where it is the default database, as every migration expects."""
    command = [sys.executable, "-P", "-m", "django", "migrate", "--skip-checks", "--verbosity=0"]
    environment = processes.environment() | {
        "DJANGO_SETTINGS_MODULE": "earmark.settings",
        "DATABASE_URL": f"sqlite:///{path.name}",
    }
    ran = subprocess.run(command, cwd=path.parent, env=environment, capture_output=True, text=True)
    if ran.returncode:
        cause = ran.stderr.strip().rpartition("\n")[2]
        raise InputError(f"The backup's copy of the database could not be migrated: {cause}")


def copy_sqlite(source: Path | str, target: Path | str) -> None:
    """One moment of `source` replaces `target` in one transaction. Either may be in use."""
    with (
        closing(sqlite3.connect(source, timeout=60)) as old,
        closing(sqlite3.connect(target, timeout=60)) as new,
    ):
        old.backup(new)


def dump_database(path: Path, report: Report) -> None:
    """Write one moment of the installation's database to a new file, and block no writer."""
    if connection.vendor == "sqlite":
        copy_sqlite(connection.settings_dict["NAME"], path)
        return
    with opened(path) as file, transaction.atomic():
        create_tables(file)
        with connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        with file.constraint_checks_disabled():
            _copy_tables(connections["default"], file, report)


@contextmanager
def loading_database(path: Path, report: Report) -> Iterator[int]:
    """Replace every row with the file's, as the block amends them: all at once, or not at all.

    It yields how many rows lost a NUL on the way.
    """
    if connection.vendor == "sqlite":
        ours, file = connections["default"], connections["default"].copy()
        ours.close()
        file.settings_dict["NAME"] = path
        connections["default"] = file
        try:
            with transaction.atomic():
                yield 0
        finally:
            file.close()
            connections["default"] = ours
        copy_sqlite(path, ours.settings_dict["NAME"])
        return
    with opened(path) as file, transaction.atomic():
        changed = _copy_tables(file, connections["default"], report)
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")
        yield changed


def named_files(database: BaseDatabaseWrapper) -> set[str]:
    """The files that rows point to, less those that can be made again from a kept track."""
    to_be_made = Clip.objects.using(database.alias).filter(from_track=True)
    return {
        name
        for model in stored_models()
        for field in model._meta.concrete_fields
        if isinstance(field, FileField)
        for name in model._base_manager.using(database.alias).values_list(field.name, flat=True)
        if name
    } - set(to_be_made.values_list("audio", flat=True))


def _copy_tables(source: BaseDatabaseWrapper, target: BaseDatabaseWrapper, report: Report) -> int:
    models, changed = stored_models(), 0
    tables = [target.ops.quote_name(model._meta.db_table) for model in models]
    # Foreign keys are checked at the commit, so the order of the tables does not matter.
    with transaction.atomic(using=target.alias), target.cursor() as cursor:
        if target.vendor == "postgresql":
            cursor.execute(f"TRUNCATE {', '.join(tables)}")
        for number, (model, table) in enumerate(zip(models, tables, strict=True)):
            report(number / len(models), f"Copying {model._meta.verbose_name_plural}")
            try:
                changed += _copy_rows(model, source, target)
            except (DataError, OperationalError) as error:
                if getattr(error.__cause__, "sqlstate", None) not in _UNFIT:
                    raise
                raise InputError(f"A row of {table} does not fit: {error}") from None
            if isinstance(model._meta.pk, AutoField):
                set_last_id(target, model, last_id(source, model))
    return changed


def _copy_rows(model: type[Model], source: BaseDatabaseWrapper, target: BaseDatabaseWrapper) -> int:
    fields = [field for field in model._meta.concrete_fields if not field.generated]
    stored = model._base_manager.using(source.alias).order_by("pk")
    rows = stored.values_list(*(field.attname for field in fields)).iterator(_ROWS_AT_ONCE)
    columns = ", ".join(target.ops.quote_name(str(field.column)) for field in fields)
    table = target.ops.quote_name(model._meta.db_table)

    def prepare(row: tuple[Any, ...]) -> list[Any]:
        return [f.get_db_prep_save(value, target) for f, value in zip(fields, row, strict=True)]

    changed = 0
    with target.cursor() as cursor:
        if target.vendor == "sqlite":
            cursor.execute(f"DELETE FROM {table}")
            insert = f"INSERT INTO {table} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})"
            for chunk in chunks(rows, _ROWS_AT_ONCE):
                cursor.executemany(insert, [prepare(row) for row in chunk])
        else:
            insert = f"COPY {table} ({columns}) FROM STDIN"
            with target.wrap_database_errors, cursor.copy(insert) as copy:
                for row in rows:
                    clean = tuple(map(_without_nul, row))
                    changed += clean != row
                    copy.write_row(prepare(clean))
    return changed


def _without_nul(value: Any) -> Any:
    """SQLite takes a NUL in text, and PostgreSQL does not."""
    if isinstance(value, str):
        return value.replace("\0", "")
    if isinstance(value, list):
        return [_without_nul(each) for each in value]
    if isinstance(value, dict):
        return {_without_nul(key): _without_nul(each) for key, each in value.items()}
    return value


def last_ids(database: BaseDatabaseWrapper) -> dict[type[Model], int]:
    counted = (model for model in stored_models() if isinstance(model._meta.pk, AutoField))
    return {model: last_id(database, model) for model in counted}


def last_id(database: BaseDatabaseWrapper, model: type[Model]) -> int:
    """The last ID given out, even to a row since deleted: a pseudonym must not be used twice."""
    table, column = model._meta.db_table, model._meta.pk.column
    with database.cursor() as cursor:
        if database.vendor == "sqlite":
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [table])
        else:
            query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))"
            cursor.execute(query, [table, column])
        return cursor.fetchone()[0] or 0


def set_last_id(database: BaseDatabaseWrapper, model: type[Model], last: int) -> None:
    table, column = model._meta.db_table, model._meta.pk.column
    # It only ever rises, because PostgreSQL does not roll a sequence back.
    if last <= last_id(database, model):
        return
    with database.cursor() as cursor:
        if database.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last])
        else:
            query = "SELECT setval(pg_get_serial_sequence(%s, %s), %s)"
            cursor.execute(query, [table, column, last])

"""Creating or migrating the tables, in one process at a time."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Literal

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Model
from filelock import FileLock

from earmark import __version__
from jobs.errors import InputError
from jobs.garbage import rare_collections


def schema_age(database: BaseDatabaseWrapper) -> Literal["blank", "older", "current", "newer"]:
    executor = MigrationExecutor(database)
    loader = executor.loader
    known = set(loader.disk_migrations)
    known |= {old for migration in loader.disk_migrations.values() for old in migration.replaces}
    if set(loader.applied_migrations) - known:
        return "newer"
    if not loader.applied_migrations:
        return "blank"
    return "older" if executor.migration_plan(loader.graph.leaf_nodes()) else "current"


def stored_models() -> list[type[Model]]:
    every = apps.get_models(include_auto_created=True)
    return [model for model in every if model._meta.managed and not model._meta.proxy]


def create_tables(database: BaseDatabaseWrapper) -> None:
    """Fill a blank SQLite database from the models, many times as quickly as the migrations do.

    They leave the same tables, and add no rows. On PostgreSQL they do more, so there they are run.
    """
    executor = MigrationExecutor(database)
    executor.recorder.ensure_schema()
    with database.schema_editor() as editor:
        for model in stored_models():
            if not model._meta.auto_created:  # That comes with its owner.
                editor.create_model(model)
        for app, name in sorted(executor.loader.disk_migrations):
            executor.recorder.record_applied(app, name)


@contextmanager
def migrating() -> Iterator[str]:
    """Yield the tables' age, and then migrate them. Any other process, on any machine, waits."""
    with ExitStack() as stack:
        if connection.vendor == "sqlite":
            stack.enter_context(FileLock(settings.EARMARK_HOME / "migrate.lock"))
        else:
            connection.cursor().execute("SELECT pg_advisory_lock(%s)", [int.from_bytes(b"earmark")])
            stack.callback(connection.close)  # The lock ends with the session.
        if (age := schema_age(connection)) == "newer":
            raise InputError(
                f"The database was written by a newer Earmark than this one ({__version__}), and "
                "has not been touched. Upgrade Earmark, or restore an older backup."
            )
        yield age
        if age == "blank" and connection.vendor == "sqlite":
            create_tables(connections["default"])
        if age != "current":
            with rare_collections():
                call_command("migrate", verbosity=0, interactive=False, skip_checks=True)

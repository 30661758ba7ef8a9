import re
import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from uuid import uuid4
from zipfile import ZipFile

import pytest
from django.db import connection

from earmark.backups._databases import opened
from earmark.migrating import create_tables, schema_age
from tests.processes import Installation
from tests.stack import stack_environment

LAST_STEP = "SELECT count(*) FROM django_migrations WHERE app = 'sessions'"


def query(path, script):
    with closing(sqlite3.connect(path)) as database, database:
        return [database.execute(statement).fetchall() for statement in script.split(";")][-1]


def test_an_older_database_is_backed_up_and_then_migrated(filled, tmp_path):
    database = filled.home / "earmark.sqlite3"
    query(database, "DROP TABLE django_session; DELETE FROM django_migrations WHERE app='sessions'")
    filled.run("undo_import", "-c", "old")

    assert query(database, LAST_STEP) == [(1,)]
    (backup,) = filled.home.glob("backups/before-upgrade-*.zip")
    with ZipFile(backup) as archive:
        assert query(archive.extract("database.sqlite3", tmp_path), LAST_STEP) == [(0,)]

    # A still newer version leaves its mark. This one keeps off, and the backup is the way back.
    query(database, "INSERT INTO django_migrations VALUES (999, 'jobs', '9_next', '2030-01-01')")
    assert "written by a newer Earmark" in filled.run("serve", fails=True)
    filled.run("restore", backup, "--replace")
    assert query(database, LAST_STEP) == [(1,)]
    assert "tags.csv" in filled.run("undo_import", "-c", "old")


@pytest.mark.django_db(transaction=True)
def test_commands_that_start_together_migrate_once(tmp_path):
    if connection.vendor == "sqlite":
        installations = [Installation(tmp_path)] * 2
    else:
        name = f"blank_{uuid4().hex}"
        with connection.cursor() as cursor:
            cursor.execute(f"CREATE DATABASE {name}")
        url = f"{stack_environment()['DATABASE_URL'].rpartition('/')[0]}/{name}"
        installations = [Installation(tmp_path / each, DATABASE_URL=url) for each in "ab"]
    with ThreadPoolExecutor() as pool:
        for said in pool.map(lambda each: each.run("migrate", "--skip-checks"), installations):
            assert "No migrations to apply" in said
    assert not list(tmp_path.rglob("backups"))


def describe_tables(database):
    """Each table's columns and constraints, in any order and under any made-up name."""
    read, tables = database.introspection, {}
    with database.cursor() as cursor:
        for table in read.table_names(cursor):
            columns = {column.name: column for column in read.get_table_description(cursor, table)}
            rules = sorted(map(str, read.get_constraints(cursor, table).values()))
            cursor.execute("SELECT sql FROM sqlite_master WHERE tbl_name = %s", [table])
            # Introspection leaves out conditions and expressions, so the words are compared too.
            sql = re.sub(r'INDEX "\w+_[0-9a-f]{8}\w*"', "", str(cursor.fetchall()))
            tables[table] = columns, rules, Counter(re.findall(r"\w+|[<>=]", sql))
    return tables


@pytest.mark.embedded
def test_new_tables_are_those_that_the_migrations_make(db, tmp_path):
    with opened(tmp_path / "new.sqlite3") as new:
        create_tables(new)
        assert schema_age(new) == "current"
        made, migrated = describe_tables(new), describe_tables(connection)
    assert "annotation_triple" in made
    assert made == migrated

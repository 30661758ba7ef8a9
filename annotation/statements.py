"""SQL that is compiled once, for the queries that every answer repeats.

The ORM takes several times longer to build a small query than the database takes to run it. Here
the ORM builds each query once, with placeholders, and PostgreSQL plans it once for each
connection. Use the ORM itself everywhere else.

This leans on Django's private API, so on any version that it was not tested with, each function
makes the plain ORM call instead. pyproject.toml lists the modules that may import it.
"""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache, lru_cache, wraps
from itertools import count, islice
from typing import Any, ParamSpec, TypeVar

import django
from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.models import Expression, F, Field, Model, QuerySet

from jobs.chunking import chunks

_COMPILING = django.VERSION[:2] == (5, 2)
if _COMPILING:
    from django.db.models.query import ModelIterable, get_related_populators
    from django.db.models.sql import UpdateQuery

_Arguments = ParamSpec("_Arguments")
_Row = TypeVar("_Row")
_Shape = tuple[int | None, ...]
_MANY = (list, tuple)
_MOST_CURSORS = 200
_MOST_ROWS = 50  # A statement takes only so many parameters.


def prepared(
    build: Callable[_Arguments, QuerySet[Any, _Row]],
) -> Callable[_Arguments, list[_Row]]:
    """Make a function that builds a queryset, of instances or of tuples, return its rows.

    `build` runs once, on placeholders, so it must not branch on its arguments. These are given by
    position: numbers, strings, times, or lists or tuples of them that are not empty.
    """

    @lru_cache(maxsize=64)
    def compiled(shape: _Shape) -> _Select:
        return _Select(_with_placeholders(build, shape))

    @wraps(build)
    def run(*arguments: Any) -> list[_Row]:
        if not _COMPILING:
            return list(build(*arguments))  # type: ignore[call-arg]
        return compiled(_shape(arguments)).rows(_flat(arguments))

    return run  # type: ignore[return-value]


def prepared_update(
    build: Callable[_Arguments, tuple[QuerySet[Any], dict[str, Any]]],
) -> Callable[_Arguments, int]:
    """As `prepared`, for rows of one table and their new values. It returns the number of rows."""

    @lru_cache(maxsize=64)
    def compiled(shape: _Shape) -> _Statement:
        rows, values = _with_placeholders(build, shape)
        query: Any = rows.query.chain(UpdateQuery)
        query.add_update_values(values)
        return _Statement(*query.get_compiler(DEFAULT_DB_ALIAS).as_sql())

    @wraps(build)
    def run(*arguments: Any) -> int:
        if not _COMPILING:
            rows, values = build(*arguments)  # type: ignore[call-arg]
            return rows.update(**values)
        return compiled(_shape(arguments)).execute(_flat(arguments))[1]

    return run  # type: ignore[return-value]


def reread(instance: Model, *names: str, also: tuple[str, ...] = ()) -> tuple[Any, ...]:
    """`refresh_from_db`, of these fields or of all. It returns the values of the lookups `also`."""
    if not _COMPILING:
        instance.refresh_from_db(fields=names or None)
        return _row(instance).values_list(*also).get() if also else ()
    columns = tuple(field.attname for field in _fields(type(instance), names))
    if not (rows := _reader(type(instance), columns + also).rows([instance.pk])):
        raise instance.DoesNotExist  # type: ignore[attr-defined]
    for column, value in zip(columns, rows[0], strict=False):
        setattr(instance, column, value)
    if not names:
        instance._state.fields_cache.clear()
    return tuple(rows[0][len(columns) :])


def write(instance: Model, *names: str) -> None:
    """`save`, of these fields or of all, for a row that exists. It sends no signals."""
    fields = _fields(type(instance), names)
    if not _COMPILING:
        _row(instance).update(**{f.attname: f.pre_save(instance, False) for f in fields})
        return
    _execute(_update_sql(type(instance), fields), [*_values(instance, fields, False), instance.pk])


def add(instance: Model, **amounts: int) -> None:
    """Add to a row's counters in the database, and bring the instance's up to date."""
    if not _COMPILING:
        with transaction.atomic():
            _row(instance).update(**{name: F(name) + more for name, more in amounts.items()})
            instance.refresh_from_db(fields=list(amounts))
        return
    sql = _addition_sql(type(instance), tuple(amounts))
    (sums,), _ = _execute(sql, [*amounts.values(), instance.pk])
    vars(instance).update(zip(amounts, sums, strict=True))


def insert(*instances: Model) -> None:
    """`bulk_create`, for new instances of one model."""
    for part in chunks(instances, _MOST_ROWS):
        model = type(part[0])
        if not _COMPILING:
            model._base_manager.bulk_create(part)
            continue
        values = [value for each in part for value in _values(each, _fields(model, ()), True)]
        rows, _ = _execute(_insert_sql(model, len(part)), values)
        for each, (pk,) in zip(part, sorted(rows), strict=True):
            each.pk, each._state.adding, each._state.db = pk, False, DEFAULT_DB_ALIAS


def execute(sql: str, *values: Any) -> int:
    """Run SQL for its effect, and return the number of its rows."""
    if _COMPILING:
        return _cursor_after(sql, values).rowcount
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(sql, values)
        return cursor.rowcount


def in_one_trip(updates: Sequence[Callable[[], int]]) -> list[int]:
    """What these calls return. Each is one `execute` or prepared update, and none waits."""
    connection: Any = connections[DEFAULT_DB_ALIAS]
    if not (_COMPILING and connection.vendor == "postgresql"):
        return [update() for update in updates]
    cursors = []

    def note(run: Callable[..., Any], *call: Any) -> Any:
        cursors.append(call[-1]["cursor"])
        return run(*call)

    pipeline = connection.connection.pipeline()
    with connection.wrap_database_errors, connection.execute_wrapper(note), pipeline:
        for update in updates:
            update()
    return [cursor.rowcount for cursor in cursors]


def _row(instance: Model) -> QuerySet[Any]:
    return type(instance)._base_manager.filter(pk=instance.pk)


class _Placeholder(Expression):
    def __init__(self, place: int) -> None:
        super().__init__(output_field=Field())
        self.place = place

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


class _Statement:
    def __init__(self, sql: str, parameters: Sequence[Any]) -> None:
        if connections[DEFAULT_DB_ALIAS].vendor == "postgresql":
            from psycopg.sql import quote

            # One plan serves every call, so the planner must see which values are constant.
            first, *rest = sql.split("%s")
            marks = (
                "%s" if isinstance(each, _Placeholder) else quote(each).replace("%", "%%")
                for each in parameters
            )
            sql = first + "".join(mark + text for mark, text in zip(marks, rest, strict=True))
            parameters = [each for each in parameters if isinstance(each, _Placeholder)]
        self._sql, self._parameters = sql, parameters

    def execute(self, values: Sequence[Any]) -> tuple[list[Any], int]:
        bound = [values[p.place] if isinstance(p, _Placeholder) else p for p in self._parameters]
        return _execute(self._sql, bound)


class _Select:
    """What `ModelIterable` works out for each query, kept."""

    def __init__(self, queryset: QuerySet[Any, Any]) -> None:
        compiler: Any = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        self._statement = _Statement(*compiler.as_sql())
        columns = [column for column, _, _ in compiler.select]
        self._converters = compiler.get_converters(columns)
        self._model = queryset.model if queryset._iterable_class is ModelIterable else None
        if self._model:
            self._names = [columns[n].target.attname for n in compiler.klass_info["select_fields"]]
            self._related = get_related_populators(  # type: ignore[call-arg]  # Django 6 adds one.
                compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS
            )

    def rows(self, values: Sequence[Any]) -> list[Any]:
        return [self._read(list(row)) for row in self._statement.execute(values)[0]]

    def _read(self, row: list[Any]) -> Any:
        connection = connections[DEFAULT_DB_ALIAS] if self._converters else None
        for place, (converters, column) in self._converters.items():
            for convert in converters:
                row[place] = convert(row[place], column, connection)
        if not self._model:
            return tuple(row)
        instance = self._model.from_db(DEFAULT_DB_ALIAS, self._names, row[: len(self._names)])
        for related in self._related:
            related.populate(row, instance)
        return instance


def _execute(sql: str, values: Sequence[Any]) -> tuple[list[Any], int]:
    """The rows that a statement returns, and the number that it changed."""
    cursor = _cursor_after(sql, values)
    returns = sql.startswith("SELECT") or " RETURNING " in sql
    return cursor.fetchall() if returns else [], cursor.rowcount


def _cursor_after(sql: str, values: Sequence[Any]) -> Any:
    connection: Any = connections[DEFAULT_DB_ALIAS]
    if connection.vendor == "postgresql":
        cursor = _preparing_cursor(connection, sql)
    else:
        cursor = connection.cursor()
        adapt = connection.ops.adapt_datetimefield_value
        values = [adapt(value) if isinstance(value, datetime) else value for value in values]
    cursor.execute(sql, values)
    return cursor


def _preparing_cursor(connection: Any, sql: str) -> Any:
    """Django's own cursor writes the values into the SQL, so no plan could be used again.

    Each statement keeps its cursor, which remembers how to convert that statement's types.
    """
    connection.close_if_health_check_failed()
    connection.ensure_connection()
    kept = vars(connection).setdefault("_statement_cursors", {})
    if sql not in kept or kept[sql].connection is not connection.connection:
        import psycopg
        from psycopg.types.numeric import Int8BinaryDumper

        if len(kept) > _MOST_CURSORS:
            kept.clear()
        kept[sql] = psycopg.Cursor(connection.connection)
        # Or each mix of small and large numbers would be another statement, with its own plan.
        kept[sql].adapters.register_dumper(int, Int8BinaryDumper)
    return connection._prepare_cursor(kept[sql])


def _shape(arguments: Sequence[Any]) -> _Shape:
    return tuple(len(each) if isinstance(each, _MANY) else None for each in arguments)


def _flat(arguments: Sequence[Any]) -> list[Any]:
    return [value for each in arguments for value in (each if isinstance(each, _MANY) else [each])]


def _with_placeholders(build: Callable[..., _Row], shape: _Shape) -> _Row:
    fresh = map(_Placeholder, count())
    return build(*(next(fresh) if size is None else list(islice(fresh, size)) for size in shape))


@cache
def _fields(model: type[Model], names: tuple[str, ...]) -> tuple[Any, ...]:
    if names:
        return tuple(map(model._meta.get_field, names))
    return tuple(field for field in model._meta.concrete_fields if not field.primary_key)


def _values(instance: Model, fields: Sequence[Any], adding: bool) -> list[Any]:
    connection = connections[DEFAULT_DB_ALIAS]
    return [f.get_db_prep_save(f.pre_save(instance, adding), connection) for f in fields]


@cache
def _reader(model: type[Model], lookups: tuple[str, ...]) -> _Select:
    return _Select(model._base_manager.filter(pk=_Placeholder(0)).values_list(*lookups))


@cache
def _update_sql(model: type[Model], fields: tuple[Any, ...]) -> str:
    changes = ", ".join(f'"{field.column}" = %s' for field in fields)
    return f'UPDATE "{model._meta.db_table}" SET {changes} WHERE "{model._meta.pk.column}" = %s'


@cache
def _addition_sql(model: type[Model], names: tuple[str, ...]) -> str:
    columns = [f'"{field.column}"' for field in _fields(model, names)]
    return (
        f'UPDATE "{model._meta.db_table}" SET {", ".join(f"{c} = {c} + %s" for c in columns)} '
        f'WHERE "{model._meta.pk.column}" = %s RETURNING {", ".join(columns)}'
    )


@cache
def _insert_sql(model: type[Model], rows: int) -> str:
    columns = [f'"{field.column}"' for field in _fields(model, ())]
    row = f"({', '.join(['%s'] * len(columns))})"
    return (
        f'INSERT INTO "{model._meta.db_table}" ({", ".join(columns)}) '
        f'VALUES {", ".join([row] * rows)} RETURNING "{model._meta.pk.column}"'
    )

"""Reads and writes many rows in one statement.

Django prepares, binds and converts each field of each row on its own, which costs a worker more
than everything else that it does for a step. So on PostgreSQL, rows are written as one JSON value.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from operator import attrgetter
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Model
from django.db.models.base import ModelState
from django.db.models.lookups import In

from orchestration.core.db import sql
from orchestration.core.util import exact_json

M = TypeVar("M", bound=Model)
_SQLITE_ROWS = 500  # it takes 32,766 values in one statement


def _moment(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


# These are selected as text, which is quicker to read here than through the driver and Django.
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "JSONField": exact_json.loads,
    "DateTimeField": _moment,
    "UUIDField": UUID,
}


class _Reader(Generic[M]):
    """Makes instances of a model from the values of its `columns`."""

    def __init__(self, model: type[M], without: tuple[str, ...]) -> None:
        fields = [each for each in model._meta.concrete_fields if each.name not in without]
        types = {each.attname: each.get_internal_type() for each in fields}
        self._model, self.names = model, list(types)
        self.columns = ", ".join(
            ("CAST({} AS text)" if types[each.attname] in _FROM_TEXT else "{}").format(
                f'{model._meta.db_table}."{each.column}"'
            )
            for each in fields
        )
        self._parsers = [(name, _FROM_TEXT[of]) for name, of in types.items() if of in _FROM_TEXT]

    def read(self, values: Sequence[Any]) -> M:
        row, stored = self._model.__new__(self._model), dict(zip(self.names, values, strict=True))
        state = vars(row)
        state.update(stored, _state=ModelState(), _stored=stored)
        for name, parse in self._parsers:
            if (text := stored[name]) is not None:
                state[name] = parse(text)
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
        return row


_reader: Callable[..., _Reader[Any]] = cache(_Reader)


def select(model: type[M], statement: str, *values: Any, without: tuple[str, ...] = ()) -> list[M]:
    """The rows of a statement with `{columns}` for their fields. Those `without` are deferred."""
    reader = _reader(model, without)
    rows = sql.run(statement.replace("{columns}", reader.columns), *values)
    return [reader.read(row) for row in rows]


def select_joined(
    models: Sequence[type[Model]], statement: str, *values: Any, without: tuple[str, ...] = ()
) -> list[list[Any]]:
    """Like `select`, for inner joins: each row gives an instance of each model."""
    readers = [_reader(model, without) for model in models]
    columns = ", ".join(each.columns for each in readers)
    return [
        [each.read([next(rest) for _ in each.names]) for each in readers]
        for rest in map(iter, sql.run(statement.replace("{columns}", columns), *values))
    ]


def by_id(model: type[M], ids: Iterable[int], without: tuple[str, ...] = ()) -> dict[int, M]:
    statement = f"SELECT {{columns}} FROM {model._meta.db_table} WHERE id IN %s"
    found = select(model, statement, wanted, without=without) if (wanted := set(ids)) else []
    return {row.pk: row for row in found}


def stored_length(row: Model, name: str) -> int:
    """The characters that a JSON column had when `select` read it."""
    return len(vars(row)["_stored"][name])


def insert(rows: Sequence[Model]) -> None:
    """Rows of one model. Each is given its id."""
    if not rows:
        return
    model = type(rows[0])
    for row, pk in zip(rows, insert_values(model, _values(rows, _columns(model))), strict=True):
        _mark_stored(row, pk)


def insert_absent(rows: Sequence[Model], unique: Sequence[str]) -> None:
    """Like `insert`, but a row whose `unique` columns are taken is left out, and gets no id."""
    if not rows:
        return
    model = type(rows[0])
    names, name_of = _columns(model), attrgetter(*unique)
    ids = {
        tuple(name): pk
        for source, values in sources(model, _values(rows, names))
        for pk, *name in sql.run(
            f"INSERT INTO {model._meta.db_table} ({_quoted(names)}) {source} "
            f"ON CONFLICT ({_quoted(unique)}) DO NOTHING RETURNING id, {_quoted(unique)}",
            *values,
        )
    }
    for row in rows:
        if pk := ids.get(name_of(row)):
            _mark_stored(row, pk)


def insert_values(model: type[Model], values: Sequence[dict[str, Any]]) -> list[int]:
    """Spares making an instance of each. Every column but the id must be given."""
    if not values:
        return []
    statement = f"INSERT INTO {model._meta.db_table} ({_quoted(list(values[0]))})"
    # Ids are given out in order, but SQLite may return them in any.
    return sorted(
        pk
        for source, given in sources(model, values)
        for pk in sql.column(f"{statement} {source} RETURNING id", *given)
    )


def sources(model: type[Model], rows: Sequence[dict[str, Any]]) -> Iterator[tuple[str, list[Any]]]:
    """What follows the column names of an INSERT, with its values. Many rows may need several."""
    names, database = list(rows[0]), connections[DEFAULT_DB_ALIAS]
    if database.vendor == "postgresql":
        from_json = f"json_populate_recordset(NULL::{model._meta.db_table}, %s)"
        yield f"SELECT {_quoted(names)} FROM {from_json}", [_as_json(rows)]
        return
    fields: list[Any] = [model._meta.get_field(name) for name in names]
    marks = f"({', '.join(['%s'] * len(names))})"
    for start in range(0, len(rows), _SQLITE_ROWS):
        some = rows[start : start + _SQLITE_ROWS]
        yield (
            f"VALUES {', '.join([marks] * len(some))}",
            [each.get_db_prep_save(row[each.attname], database) for row in some for each in fields],
        )


def update(rows: Sequence[Model], names: Sequence[str]) -> None:
    """Rows of one model, which the caller has locked."""
    if rows:
        update_values(type(rows[0]), _values(rows, ["id", *names]))


def update_changed(rows: Iterable[tuple[Model, Sequence[str]]]) -> None:
    """Writes those of the named columns that differ from what `select` read. Call it once a row."""
    alike = defaultdict(list)
    for row, names in rows:
        now, stored, parsed = vars(row), vars(row)["_stored"], _parsed_columns(type(row))
        changed = {
            name
            for name in names
            if now[name] is not stored[name] and _differs(now[name], stored[name], parsed.get(name))
        }
        if changed:
            # Writing a plain column again costs less than another statement would.
            documents = frozenset(name for name in changed if parsed.get(name) == "JSONField")
            alike[type(row), documents].append((row, changed))
    for group in alike.values():
        names = sorted({name for _, changed in group for name in changed})
        update([row for row, _ in group], names)


@cache
def _parsed_columns(model: type[Model]) -> dict[str, str]:
    types = {each.attname: each.get_internal_type() for each in model._meta.concrete_fields}
    return {name: of for name, of in types.items() if of in _FROM_TEXT}


def _differs(value: Any, stored: Any, field_type: str | None) -> bool:
    if field_type is None or stored is None:
        return bool(value != stored)
    if field_type == "JSONField":  # as text, since Python takes 1, 1.0 and true for equal
        return bool(exact_json.encode(value).decode() != stored)
    return bool(value != _FROM_TEXT[field_type](stored))


def update_values(model: type[Model], values: Sequence[dict[str, Any]]) -> None:
    """Each gives a row's id, and the same columns as the others."""
    if not values:
        return
    meta, names = model._meta, [name for name in values[0] if name != "id"]
    if connection.vendor == "postgresql":
        changes = ", ".join(f'"{name}" = given."{name}"' for name in names)
        sql.run(
            f"UPDATE {meta.db_table} AS stored SET {changes} "
            f"FROM json_populate_recordset(NULL::{meta.db_table}, %s) AS given "
            # The list of ids keeps the planner on the index, whatever it guesses of the JSON.
            "WHERE stored.id = given.id AND stored.id IN %s",
            _as_json(values),
            [row["id"] for row in values],
        )
        return
    with connection.cursor() as cursor:
        fields: list[Any] = [meta.get_field(name) for name in (*names, "id")]
        changes = ", ".join(f'"{name}" = %s' for name in names)
        cursor.executemany(
            f"UPDATE {meta.db_table} SET {changes} WHERE id = %s",
            [
                [each.get_db_prep_save(row[each.attname], cursor.db) for each in fields]
                for row in values
            ],
        )


@cache
def _columns(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields if not field.primary_key]


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def _mark_stored(row: Model, pk: int) -> None:
    row.pk, row._state.adding, row._state.db = pk, False, DEFAULT_DB_ALIAS


def _values(rows: Sequence[Model], names: Sequence[str]) -> list[dict[str, Any]]:
    return [{name: each[name] for name in names} for each in map(vars, rows)]


def _as_json(values: Sequence[dict[str, Any]]) -> str:
    return exact_json.encode(values).decode()


class AnyOf(In):
    """`field__anyof=values` is `__in` for ids and texts, which PostgreSQL gets as one array."""

    lookup_name = "anyof"
    prepare_rhs = False

    def get_prep_lookup(self) -> Any:
        return list(self.rhs)

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        if not self.rhs:
            raise EmptyResultSet
        column, parameters = self.process_lhs(compiler, connection)
        return f"{column} = ANY(%s)", [*parameters, self.rhs]


class ChosenBy(In):
    """`field__chosen_by=query` is `__in` for a subquery, which PostgreSQL must run just once.

    Left to itself, it runs it for each row of a table that was empty when it last looked.
    """

    lookup_name = "chosen_by"

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        column, parameters = self.process_lhs(compiler, connection)
        subquery, its_own = self.process_rhs(compiler, connection)
        return f"{column} = ANY(ARRAY{subquery})", [*parameters, *its_own]

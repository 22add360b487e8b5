"""Reads and writes many rows in one statement.

On PostgreSQL they travel as one JSON value. Django prepares and binds each field of each row on
its own, which costs a worker more than everything else that it does for a step.
"""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import Model
from django.db.models.lookups import In

from orchestration.core.util import exact_json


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
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            source, parameters = _from_json(model, names), [_as_json(_values(rows, names))]
        else:
            fields: list[Any] = [model._meta.get_field(name) for name in names]
            source = "VALUES " + ", ".join([f"({', '.join(['%s'] * len(names))})"] * len(rows))
            parameters = [
                field.get_db_prep_save(getattr(row, field.attname), cursor.db)
                for row in rows
                for field in fields
            ]
        cursor.execute(
            f"INSERT INTO {model._meta.db_table} ({_quoted(names)}) {source} "
            f"ON CONFLICT ({_quoted(unique)}) DO NOTHING RETURNING id, {_quoted(unique)}",
            parameters,
        )
        ids = {tuple(name): pk for pk, *name in cursor.fetchall()}
    for row in rows:
        if pk := ids.get(name_of(row)):
            _mark_stored(row, pk)


def insert_values(model: type[Model], values: Sequence[dict[str, Any]]) -> list[int]:
    """Spares making an instance of each. Every column but the id must be given."""
    if connection.vendor != "postgresql" or not values:
        return [
            row.pk for row in model._default_manager.bulk_create([model(**each) for each in values])
        ]
    names = list(values[0])
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {model._meta.db_table} ({_quoted(names)}) "
            f"{_from_json(model, names)} RETURNING id",
            [_as_json(values)],
        )
        return [pk for (pk,) in cursor.fetchall()]


def update(rows: Sequence[Model], names: Sequence[str]) -> None:
    """Rows of one model, which the caller has locked."""
    if rows:
        update_values(type(rows[0]), _values(rows, ["id", *names]))


def update_values(model: type[Model], values: Sequence[dict[str, Any]]) -> None:
    """Each gives a row's id, and the same columns as the others."""
    if not values:
        return
    meta, names = model._meta, [name for name in values[0] if name != "id"]
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            changes = ", ".join(f'"{name}" = given."{name}"' for name in names)
            cursor.execute(
                f"UPDATE {meta.db_table} AS stored SET {changes} "
                f"FROM json_populate_recordset(NULL::{meta.db_table}, %s) AS given "
                # The list of ids keeps the planner on the index, whatever it guesses of the JSON.
                "WHERE stored.id = given.id AND stored.id = ANY(%s)",
                [_as_json(values), [row["id"] for row in values]],
            )
            return
        fields: list[Any] = [meta.get_field(name) for name in (*names, "id")]
        changes = ", ".join(f'"{name}" = %s' for name in names)
        cursor.executemany(
            f"UPDATE {meta.db_table} SET {changes} WHERE id = %s",
            [
                [each.get_db_prep_save(row[each.attname], cursor.db) for each in fields]
                for row in values
            ],
        )


def _columns(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields if not field.primary_key]


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def _from_json(model: type[Model], names: Sequence[str]) -> str:
    return f"SELECT {_quoted(names)} FROM json_populate_recordset(NULL::{model._meta.db_table}, %s)"


def _mark_stored(row: Model, pk: int) -> None:
    row.pk, row._state.adding, row._state.db = pk, False, DEFAULT_DB_ALIAS


def _values(rows: Sequence[Model], names: Sequence[str]) -> list[dict[str, Any]]:
    return [dict(zip(names, each, strict=True)) for each in map(attrgetter(*names), rows)]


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

"""JSON columns whose numbers keep their digits, on SQLite and on PostgreSQL."""

from contextlib import suppress
from typing import Any

from django.db import models
from django.db.models.expressions import Col
from psycopg.types.json import Json, Jsonb

from orchestration.core.util import exact_json


class ExactJSONField(models.JSONField):
    """A JSONField that reads 19.90 back as 19.90."""

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        # SQLite gives a key's text without its quotes, and its number as a number.
        if isinstance(value, str):
            with suppress(ValueError):
                return exact_json.loads(value)
        return value

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> Any:
        value = value if prepared else self.get_prep_value(value)
        if connection.vendor == "postgresql":
            return Jsonb(value, dumps=exact_json.encode)
        return exact_json.encode(value).decode()


class OrderedJSONField(ExactJSONField):
    """It also keeps the order of an object's keys, which PostgreSQL's jsonb would sort."""

    def db_type(self, connection: Any) -> str | None:
        return "json" if connection.vendor == "postgresql" else super().db_type(connection)

    def get_db_prep_save(self, value: Any, connection: Any) -> Any:
        prepared = super().get_db_prep_save(value, connection)
        return Json(prepared.obj, prepared.dumps) if isinstance(prepared, Jsonb) else prepared

    def get_col(self, alias: str, output_field: Any = None) -> Col:
        return _OrderedColumn(alias, self, output_field)

    def select_format(self, compiler: Any, sql: str, params: Any) -> tuple[str, Any]:
        # psycopg would read a json value itself, into floats.
        return (f"({sql})::text" if compiler.connection.vendor == "postgresql" else sql), params


class _OrderedColumn(Col):
    """Lookups see it as jsonb, because json has no operators to compare with."""

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        sql, params = self.as_sql(compiler, connection)
        return f"{sql}::jsonb", params

    def select_format(self, compiler: Any, sql: str, params: Any) -> tuple[str, Any]:
        return super().select_format(compiler, *self.as_sql(compiler, compiler.connection))

"""A condition that a row's subject is among those which some queries find, one for each kind.

It takes the queries as SQL, because Django needs 2 ms to build each and callers can keep them.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import BooleanField, F, Func, QuerySet

COLUMN = "subject_key"  # what each query must call its one column


class SubjectSet(NamedTuple):
    sql: str  # empty if it can find nothing
    params: tuple[Any, ...]
    is_numeric: bool
    is_reusable: bool  # building it read nothing from the database, so it cannot go stale


def compiled(build: Callable[[], QuerySet[Any, Any]], *, is_numeric: bool) -> SubjectSet:
    reads: list[str] = []

    def note(execute: Callable[..., Any], sql: str, *more: Any) -> Any:
        reads.append(sql)
        return execute(sql, *more)

    with connection.execute_wrapper(note):
        query = build().query
    try:
        sql, params = query.sql_with_params()
    except EmptyResultSet:
        sql, params = "", ()
    return SubjectSet(sql, tuple(params), is_numeric, not reads)


class SubjectIn(Func):
    """For a query of `SubjectRow`s."""

    output_field = BooleanField()

    def __init__(self, sets: Mapping[str, SubjectSet]) -> None:
        super().__init__(F("subject_type"), F("subject_id"))
        self.sets = {kind: each for kind, each in sets.items() if each.sql}

    def as_sql(self, compiler: Any, *args: Any, **more: Any) -> tuple[str, Any]:
        kind, text_id = (compiler.compile(each)[0] for each in self.get_source_expressions())
        cases, params = [], list[Any]()
        for name, each in self.sets.items():
            # Only a CASE keeps PostgreSQL from casting the ids of other kinds, which are words.
            own = f"CAST({text_id} AS BIGINT)" if each.is_numeric else text_id
            found = f"SELECT 1 FROM ({each.sql}) AS found WHERE found.{COLUMN} = {own}"
            # The OFFSET keeps PostgreSQL from reading a whole set to look a few rows up in it.
            cases.append(f"WHEN %s THEN EXISTS ({found} LIMIT 1 OFFSET 0)")
            params += [name, *each.params]
        return f"CASE {kind} {' '.join(cases)} ELSE FALSE END" if cases else "FALSE", params

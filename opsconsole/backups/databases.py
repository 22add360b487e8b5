"""Moves whole tables out of and into SQLite and PostgreSQL, a row at a time.

A row of SQLite's is a JSON list of its stored values. One of PostgreSQL's is as COPY prints it.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from typing import IO, Any

from django.core.management.color import no_style
from django.db import connection, transaction

from orchestration.core.db import migration_status
from orchestration.core.util.values import MEGABYTE


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(_quoted, names))


def _run(statement: str, *values: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement, values or None)
        return list(cursor.fetchall()) if cursor.description else []


def tables() -> list[str]:
    """All but the list of migrations, which a backup keeps in its manifest."""
    return [
        name for name in connection.introspection.table_names() if name != migration_status.LEDGER
    ]


def columns(table: str) -> dict[str, Any]:
    """Their types, by name."""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT * FROM {_quoted(table)} LIMIT 0")
        return {column[0]: column[1] for column in cursor.description}


def has_rows(table: str) -> bool:
    return bool(_run(f"SELECT 1 FROM {_quoted(table)} LIMIT 1"))


def empty(names: list[str]) -> None:
    for statement in connection.ops.sql_flush(no_style(), names):
        _run(statement)


def _sqlite_rows(lines: IO[bytes]) -> Iterator[list[Any]]:
    decode = json.JSONDecoder(object_hook=lambda blob: bytes.fromhex(blob["hex"])).decode
    return (decode(line.decode()) for line in lines)


class Database(ABC):
    @abstractmethod
    def snapshot(self) -> AbstractContextManager[None]:
        """Whatever is read within it is of one instant, and no writer waits for it."""

    @abstractmethod
    def dump(self, table: str, names: Sequence[str]) -> Generator[bytes]: ...

    @abstractmethod
    def loading(self) -> AbstractContextManager[None]:
        """Within it, tables can be loaded in any order. Foreign keys are checked at its end."""

    @abstractmethod
    def load(self, table: str, names: Sequence[str], lines: IO[bytes], source: str) -> None: ...

    @abstractmethod
    def drop(self, table: str) -> None: ...

    @abstractmethod
    def last_id(self, table: str) -> int: ...

    @abstractmethod
    def set_last_id(self, table: str, last: int) -> None: ...


class SQLite(Database):
    @contextmanager
    def snapshot(self) -> Iterator[None]:
        _run("BEGIN DEFERRED")  # `atomic` would take the write lock
        try:
            yield
        finally:
            connection.connection.rollback()

    def dump(self, table: str, names: Sequence[str]) -> Generator[bytes]:
        encode = json.JSONEncoder(default=lambda blob: {"hex": blob.hex()}).encode
        # The plus does nothing, but keeps the driver from turning text into dates.
        values = ", ".join(f"+{_quoted(name)}" for name in names)
        with connection.cursor() as cursor:
            for row in cursor.execute(f"SELECT {values} FROM {_quoted(table)}"):
                yield f"{encode(row)}\n".encode()

    @contextmanager
    def loading(self) -> Iterator[None]:
        yield
        connection.check_constraints()

    def load(self, table: str, names: Sequence[str], lines: IO[bytes], source: str) -> None:
        marks = ", ".join("?" * len(names))
        insert = f"INSERT INTO {_quoted(table)} ({_listed(names)}) VALUES ({marks})"
        with connection.wrap_database_errors:
            connection.connection.executemany(insert, _sqlite_rows(lines))

    def drop(self, table: str) -> None:
        _run(f"DROP TABLE {_quoted(table)}")

    def last_id(self, table: str) -> int:
        found = _run("SELECT seq FROM sqlite_sequence WHERE name = %s", table)
        return found[0][0] if found else 0

    def set_last_id(self, table: str, last: int) -> None:
        _run("DELETE FROM sqlite_sequence WHERE name = %s", table)
        _run("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", table, last)


class PostgreSQL(Database):
    _INTERVAL = 1186  # the type's id
    _FOREIGN_KEYS = """
        SELECT conrelid::regclass::text, conname, pg_get_constraintdef(oid) FROM pg_constraint
        WHERE contype = 'f' AND pg_table_is_visible(conrelid)
    """

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        names = connection.introspection.table_names()
        with transaction.atomic():
            _run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            self._settle_in()
            # Before the snapshot begins, since a migration can rewrite a table under one.
            _run(f"LOCK {_listed(names)} IN ACCESS SHARE MODE")
            yield

    def _settle_in(self) -> None:
        _run("SET LOCAL statement_timeout = 0")
        _run("SET LOCAL idle_in_transaction_session_timeout = 0")
        _run("SET LOCAL DateStyle = ISO")
        _run("SET LOCAL IntervalStyle = postgres")

    def dump(self, table: str, names: Sequence[str]) -> Generator[bytes]:
        with self._copying(f"{_quoted(table)} ({_listed(names)}) TO STDOUT") as copy:
            yield from copy

    @contextmanager
    def _copying(self, what: str) -> Iterator[Any]:
        with (
            connection.wrap_database_errors,
            connection.cursor() as cursor,
            cursor.copy(f"COPY {what}") as copy,
        ):
            yield copy

    @contextmanager
    def loading(self) -> Iterator[None]:
        # Adding a foreign key checks it with one join. A deferred one keeps every row in memory.
        self._settle_in()
        foreign_keys = _run(self._FOREIGN_KEYS)
        for table, name, _ in foreign_keys:
            _run(f"ALTER TABLE {table} DROP CONSTRAINT {_quoted(name)}")
        yield
        for table, name, definition in foreign_keys:
            _run(f"ALTER TABLE {table} ADD CONSTRAINT {_quoted(name)} {definition}")

    def load(self, table: str, names: Sequence[str], lines: IO[bytes], source: str) -> None:
        types = columns(table)
        durations = [index for index, name in enumerate(names) if types[name] == self._INTERVAL]
        with self._copying(f"{_quoted(table)} ({_listed(names)}) FROM STDIN") as copy:
            if source == "postgresql":
                while chunk := lines.read(MEGABYTE):
                    copy.write(chunk)
            else:
                # PostgreSQL reads what Django stores in SQLite, but for durations.
                for row in _sqlite_rows(lines):
                    for index in durations:
                        if row[index] is not None:
                            row[index] = timedelta(microseconds=row[index])
                    copy.write_row(row)
        if has_rows(table):
            _run(f"ANALYZE {_quoted(table)}")

    def drop(self, table: str) -> None:
        _run(f"DROP TABLE {_quoted(table)} CASCADE")

    def _sequence(self, table: str) -> str | None:
        with connection.cursor() as cursor:
            found = connection.introspection.get_sequences(cursor, table)
        return _quoted(found[0]["name"]) if found else None

    def last_id(self, table: str) -> int:
        sequence = self._sequence(table)
        found = sequence and _run(f"SELECT last_value FROM {sequence} WHERE is_called")
        return found[0][0] if found else 0

    def set_last_id(self, table: str, last: int) -> None:
        if sequence := self._sequence(table):
            _run("SELECT setval(%s, %s)", sequence, last)


def current() -> Database:
    return PostgreSQL() if connection.vendor == "postgresql" else SQLite()

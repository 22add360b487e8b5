"""Opens a session on another database, at an address that was checked, until a deadline."""

import math
import os
import socket
import sqlite3
import ssl
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psycopg
from psycopg.types.json import set_json_loads

from orchestration.core.actions import MAX_RESULT_BYTES
from orchestration.core.errors import require_extra
from orchestration.core.models import Connection
from orchestration.core.outbound.credentials import secret_of
from orchestration.core.outbound.http import addresses, routes, sockets
from orchestration.core.outbound.sql import urls
from orchestration.core.util import exact_json

if TYPE_CHECKING:
    import sqlalchemy

_DIALECTS = {
    urls.POSTGRESQL: "postgresql+psycopg://",
    urls.MYSQL: "mysql+pymysql://",
    urls.SQLITE: "sqlite://",
}
_OWN_TABLES = "IN ('core_effect', 'workflows_strand')"
_opened: ContextVar[Any] = ContextVar("opened")


@dataclass(frozen=True)
class _Wanted:
    connection: Connection
    database: urls.Database
    deadline: float
    is_read_only: bool
    cleanup: ExitStack

    @property
    def seconds(self) -> float:
        return sockets.seconds_left(self.deadline)

    @property
    def ssl_mode(self) -> str:
        usual = "verify-full" if self.connection.ca_certificates else "prefer"
        return self.database.ssl_mode or usual


@contextmanager
def session(
    connection: Connection, deadline: float, *, is_read_only: bool
) -> Iterator["sqlalchemy.Connection"]:
    """What the caller has not committed is rolled back."""
    require_extra("sqlalchemy", "sql", "A database")
    database = urls.read(connection.url)
    with ExitStack() as cleanup:
        wanted = _Wanted(connection, database, deadline, is_read_only, cleanup)
        _opened.set(_OPENERS[database.kind](wanted))
        link = _engine(connection.url).connect()
        # Not a rollback, which would first read the rest of a long result.
        cleanup.callback(link.invalidate)
        if database.kind == urls.POSTGRESQL:
            _limit_postgresql(link, wanted)
        yield link


@lru_cache(maxsize=64)
def _engine(url: str) -> "sqlalchemy.Engine":
    """It is kept for what it has learned of the server. It keeps no session."""
    import sqlalchemy

    kind = urls.read(url).kind
    options = {"use_native_hstore": False} if kind == urls.POSTGRESQL else {}
    return sqlalchemy.create_engine(
        _DIALECTS[kind], creator=_opened.get, poolclass=sqlalchemy.NullPool, **options
    )


def _open_postgresql(wanted: _Wanted) -> Any:
    connection, database = wanted.connection, wanted.database
    found = addresses.resolve(database.host, database.port, allow_private=connection.allow_private)
    # Each is named, or libpq would use the console's own from the environment or the home folder.
    nowhere = f"{os.devnull}/none"
    files = dict.fromkeys(("passfile", "sslcert", "sslkey", "sslrootcert"), nowhere)
    if connection.ca_certificates:
        files["sslrootcert"] = wanted.cleanup.enter_context(
            routes.as_file(connection.ca_certificates)
        )
    elif wanted.ssl_mode == "verify-full":
        files["sslrootcert"] = ssl.get_default_verify_paths().cafile or "system"
    if pem := routes.Route.of(connection).client_certificate:
        files["sslcert"] = files["sslkey"] = wanted.cleanup.enter_context(routes.as_file(pem))
    raw = psycopg.connect(
        psycopg.conninfo.make_conninfo(
            host=",".join([database.host] * len(found)),
            hostaddr=",".join(found),
            port=database.port,
            user=database.user,
            password=secret_of(connection),
            dbname=database.name,
            sslmode=wanted.ssl_mode,
            connect_timeout=math.ceil(wanted.seconds / len(found)),
            application_name="opsconsole",
            **files,
        ),
        prepare_threshold=None,
    )
    wanted.cleanup.callback(raw.close)
    wanted.cleanup.enter_context(_cut_at(wanted.deadline, raw.fileno()))
    raw.read_only = wanted.is_read_only or None
    set_json_loads(
        lambda text: exact_json.loads(str(text, "utf-8") if isinstance(text, bytes) else text), raw
    )
    return raw


def _limit_postgresql(link: "sqlalchemy.Connection", wanted: _Wanted) -> None:
    """The server keeps the deadline too, so that a frozen worker's locks are freed."""
    limit = math.ceil(wanted.seconds * 1000)
    own_tables = link.exec_driver_sql(
        f"SELECT (SELECT COUNT(DISTINCT relname) FROM pg_class WHERE relname {_OWN_TABLES}), "
        f"set_config('statement_timeout', '{limit}', true), "
        f"set_config('idle_in_transaction_session_timeout', '{limit}', true)"
    ).scalar()
    if own_tables == 2:
        raise urls.own_refusal()


def _open_mysql(wanted: _Wanted) -> Any:
    require_extra("pymysql", "sql", "MySQL")
    import pymysql

    connection, database, tls = wanted.connection, wanted.database, None
    if wanted.ssl_mode in ("require", "verify-full") or connection.sealed_client_certificate:
        route = routes.Route.of(connection)
        tls = routes.make_context(route.ca_certificates, route.client_certificate)
        if wanted.ssl_mode != "verify-full":
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    raw = pymysql.connect(
        host=database.host,
        user=database.user,
        password=secret_of(connection).encode(),
        database=database.name,
        charset="utf8mb4",
        client_flag=pymysql.constants.CLIENT.FOUND_ROWS,
        ssl=tls,
        ssl_disabled=wanted.ssl_mode == "disable",
        defer_connect=True,
    )
    connected = sockets.connect(
        database.host, database.port, wanted.deadline, allow_private=connection.allow_private
    )
    wanted.cleanup.enter_context(connected)
    wanted.cleanup.enter_context(_cut_at(wanted.deadline, connected.fileno()))
    connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    raw.connect(connected)
    wanted.cleanup.callback(_drop_unread_rows, raw)
    seconds = math.ceil(wanted.seconds)
    is_mariadb = "MariaDB" in raw.get_server_info()
    limit = (
        f"max_statement_time = {seconds}"
        if is_mariadb
        else f"max_execution_time = {seconds * 1000}"
    )
    with raw.cursor() as cursor:
        cursor.execute(f"SET SESSION wait_timeout = {seconds}, SESSION {limit}")
        if wanted.is_read_only:
            cursor.execute("SET SESSION TRANSACTION READ ONLY")
    return raw


def _drop_unread_rows(raw: Any) -> None:
    """Or PyMySQL would try to read them from the closed socket, and log a traceback."""
    if result := getattr(raw, "_result", None):
        result.unbuffered_active = False


def _open_sqlite(wanted: _Wanted) -> Any:
    urls.check(wanted.database, allow_private=wanted.connection.allow_private)
    address = f"{Path(wanted.database.name).as_uri()}?mode={'ro' if wanted.is_read_only else 'rw'}"
    raw = sqlite3.connect(address, timeout=wanted.seconds, isolation_level=None, uri=True)
    wanted.cleanup.callback(raw.close)
    raw.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    raw.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 4 * MAX_RESULT_BYTES)
    raw.set_progress_handler(lambda: time.monotonic() > wanted.deadline, 10_000)
    if raw.execute(f"SELECT COUNT(*) FROM sqlite_master WHERE name {_OWN_TABLES}").fetchone() == (
        2,
    ):
        raise urls.own_refusal()
    return raw


_OPENERS = {urls.POSTGRESQL: _open_postgresql, urls.MYSQL: _open_mysql, urls.SQLITE: _open_sqlite}


@contextmanager
def _cut_at(deadline: float, descriptor: int) -> Iterator[None]:
    """A driver waits for its server as long as that takes, so its socket is shut from here."""

    def cut() -> None:
        with suppress(OSError):
            # What the kernel has not sent yet must never arrive.
            line.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            line.shutdown(socket.SHUT_RDWR)

    with socket.socket(fileno=os.dup(descriptor)) as line:
        timer = threading.Timer(deadline - time.monotonic(), cut)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()

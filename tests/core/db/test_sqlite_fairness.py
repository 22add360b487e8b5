"""Writers to a SQLite file of the test's own, whichever database the other tests use."""

import fcntl
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.db import OperationalError
from django.db.utils import ConnectionHandler

from opsconsole import environment
from orchestration.core.db import sqlite_fairness
from tests.support.site import until

BEGIN, COMMIT = "BEGIN IMMEDIATE", "COMMIT"


def sign(name):
    return f"INSERT INTO book VALUES ('{name}')"


def run(writer, *statements):
    with writer.cursor() as cursor:
        return [cursor.execute(statement).fetchall() for statement in statements][-1]


@pytest.fixture
def connect(tmp_path, django_db_blocker):
    def connect(**options):
        settings = environment.sqlite(str(tmp_path / "db"))
        settings["OPTIONS"] |= options
        return closing(ConnectionHandler({"default": settings})["default"])

    with django_db_blocker.unblock():
        with connect() as first:
            run(first, "CREATE TABLE book (name)")
        yield connect


@pytest.fixture
def line(tmp_path):
    folder = os.open(tmp_path, os.O_RDONLY)
    yield folder
    os.close(folder)


def someone_waits(line):
    try:
        fcntl.flock(line, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    fcntl.flock(line, fcntl.LOCK_UN)
    return False


@pytest.mark.parametrize(
    "statements",
    [
        [BEGIN, sign("waiter"), COMMIT],
        [sign("waiter")],
        ["\n WITH who AS (SELECT 'waiter') INSERT INTO book SELECT * FROM who RETURNING *"],
    ],
    ids=["a transaction", "a lone write", "a claim"],
)
def test_one_who_waits_goes_before_a_busy_writers_next_turn(connect, line, statements, monkeypatch):
    monkeypatch.setattr(sqlite_fairness, "GIVE_WAY_SECONDS", 60)

    def wait_and_sign():
        with connect() as waiter:
            run(waiter, *statements)

    with ThreadPoolExecutor() as threads, connect() as busy:
        run(busy, BEGIN, sign("busy"))
        waiting = threads.submit(wait_and_sign)
        until(lambda: someone_waits(line))
        run(busy, COMMIT, BEGIN, sign("busy"), COMMIT)
        waiting.result()
        assert run(busy, "SELECT name FROM book") == [("busy",), ("waiter",), ("busy",)]
    assert not someone_waits(line)


def test_each_of_many_rival_writes_is_made_once(connect):
    def sign_often(name):
        with connect() as writer:
            for _ in range(10):
                run(writer, sign(name), BEGIN, sign(name), COMMIT)

    with ThreadPoolExecutor() as threads, connect() as reader:
        list(threads.map(sign_often, "abcd"))
        assert run(reader, "SELECT COUNT(*) FROM book GROUP BY name") == [(20,)] * 4


def test_a_frozen_waiter_stops_nobody(connect, line):
    fcntl.flock(line, fcntl.LOCK_SH)
    with connect() as writer:
        assert run(writer, sign("a"), "SELECT name FROM book") == [("a",)]


def test_a_wait_ends_at_the_connections_timeout_and_leaves_the_line(connect, line):
    with connect() as holder, connect(timeout=0.02) as waiter:
        run(holder, BEGIN)
        with pytest.raises(OperationalError, match="database is locked"):
            run(waiter, sign("waiter"))
        assert run(waiter, "PRAGMA busy_timeout") == [(20,)]
        assert not someone_waits(line)


def test_another_error_is_not_waited_out(connect):
    with connect(timeout=3600) as writer, pytest.raises(OperationalError, match="no such table"):
        run(writer, "DELETE FROM nowhere")

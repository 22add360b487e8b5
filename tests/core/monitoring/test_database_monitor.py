"""A database that takes no writes. tests/live/test_full_disk.py fills a real disk."""

from contextlib import contextmanager
from pathlib import Path

import pytest
from django.db import OperationalError, connection

from orchestration.core.db import storage
from orchestration.core.monitoring import watchdog
from orchestration.core.monitoring.database_monitor import Monitor
from tests.support.commands import answer

pytestmark = pytest.mark.django_db(transaction=True)


@contextmanager
def read_only():
    """As some hosts make a database whose disk is nearly full."""
    is_sqlite = connection.vendor == "sqlite"
    switch = "PRAGMA query_only = {}" if is_sqlite else "SET default_transaction_read_only = {}"
    connection.cursor().execute(switch.format("on"))
    try:
        yield
    finally:
        connection.cursor().execute(switch.format("off"))


def test_it_alerts_once_an_hour_with_no_query_and_then_says_that_all_is_well(alerts_sent):
    def refuse(*query):
        raise OperationalError("the server is gone")

    monitor = Monitor()
    monitor.look(0)
    counts = []
    with connection.execute_wrapper(refuse):
        for second in (5, 10, 15, 20, 3700):
            monitor.look(second)
            counts.append(len(alerts_sent("administrators")))
    monitor.look(3705)
    monitor.look(3710)
    first, _, last = alerts_sent("administrators")
    assert counts == [0, 0, 1, 1, 2] and "the server is gone" in first["message"]
    assert last["title"] == "The database takes writes again"


def test_the_dead_mans_switch_is_pinged_only_if_a_write_commits(
    admin, partner, settings, monkeypatch
):
    settings.OPSCONSOLE_PING_URL = f"{partner.url}/ping"
    monkeypatch.setattr(watchdog, "_make_round", lambda what, search: True)
    with read_only():
        watchdog.patrol()
    assert partner.requests == []
    watchdog.patrol()
    assert len(partner.requests) == 1


@pytest.mark.parametrize(
    ("free", "total", "warns"), [(50, 1000, True), (500, 1000, False), (5000, 1_000_000, False)]
)
def test_doctor_warns_before_the_disk_is_full(admin, monkeypatch, free, total, warns):
    assert storage.space().free > 0
    space = storage.Space(Path("/data"), free * 2**20, total * 2**20)
    monkeypatch.setattr(storage, "space", lambda: space)
    (check,) = [each for each in answer("doctor") if each["check"] == "storage"]
    assert ["only 50 MB free" in each for each in check["problems"]] == [True] * warns

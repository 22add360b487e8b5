"""Keeps one held lock from holding up everything else that a worker has in hand."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.db import Error, connections
from django.db.backends.signals import connection_created


@contextmanager
def short_lock_waits() -> Iterator[None]:
    """On PostgreSQL, this thread waits a second at most for a lock, even after reconnecting."""
    ours = connections["default"]

    def limit(connection: Any, **signal: Any) -> None:
        if connection is ours and ours.vendor == "postgresql" and ours.connection:
            ours.cursor().execute("SET lock_timeout = '1s'")

    limit(ours)
    connection_created.connect(limit)
    try:
        yield
    finally:
        connection_created.disconnect(limit)
        if ours.vendor == "postgresql" and ours.connection:
            with suppress(Error):
                ours.cursor().execute("RESET lock_timeout")

"""Tells a wait for someone else's lock from an error of our own."""

from django.db import OperationalError

_LOCK_STATES = {"55P03", "40P01", "40001"}  # lock timeout, deadlock, serialization


def is_lock_failure(error: Exception) -> bool:
    state = getattr(error.__cause__, "sqlstate", None)
    return isinstance(error, OperationalError) and (state in _LOCK_STATES or "locked" in str(error))

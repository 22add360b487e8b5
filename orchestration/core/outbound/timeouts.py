"""Enforces the timeout of an action that could hang, since Python cannot stop a thread.

At its deadline the action's database session is ended, which frees its locks. If it keeps all other
threads from running too, as a runaway regular expression does, its process is ended.
"""

import faulthandler
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections

from orchestration.core.db import sessions

logger = logging.getLogger(__name__)

# With this many hung threads, or one that has hung this long, a process should be replaced.
MOST_HUNG = 10
LONGEST_HUNG_SECONDS = 60.0
FROZEN_SECONDS = 5.0
_LOOK_SECONDS = 0.1
_STANDARD_ERROR = 2


@dataclass(eq=False)
class _Running:
    action: str
    deadline: float  # on time.monotonic()
    connection: Any


_running: set[_Running] = set()
_lock = threading.Lock()  # guards that set, and the end of a session against the end of its action
_is_watched = threading.Event()


@contextmanager
def enforced(action: str, deadline: float) -> Iterator[None]:
    """Surrounds the action, in the thread that runs it."""
    entry = _Running(action, deadline, connections[DEFAULT_DB_ALIAS])
    with _lock:
        _running.add(entry)
        _set_last_resort()
        if not _is_watched.is_set():
            _is_watched.set()
            threading.Thread(target=_watch, name="timeouts", daemon=True).start()
    try:
        yield
    finally:
        with _lock:
            _running.remove(entry)
            _set_last_resort()


def process_is_clogged() -> bool:
    """Whether hung threads have become too many, or too old to end by themselves."""
    with _lock:
        now = time.monotonic()
        late = [now - each.deadline for each in _running if each.deadline < now]
    return len(late) >= MOST_HUNG or max(late, default=0) > LONGEST_HUNG_SECONDS


def _watch() -> None:
    while True:
        time.sleep(_LOOK_SECONDS)
        with _lock:
            if not _running:
                _is_watched.clear()
                return
            _set_last_resort()
            for each in _running:
                if each.deadline < time.monotonic() and not sessions.is_cut_off(each.connection):
                    logger.error("The action %s ran past its timeout, and is left", each.action)
                    sessions.cut_off(each.connection)
                    break  # that can be slow, and others wait for the lock


def _set_last_resort() -> None:
    """This timer needs no Python, and logs where each thread stands. `_watch` keeps moving it."""
    if not _running:
        faulthandler.cancel_dump_traceback_later()
        return
    left = max(min(each.deadline for each in _running) - time.monotonic(), 0)
    faulthandler.dump_traceback_later(left + FROZEN_SECONDS, exit=True, file=_STANDARD_ERROR)

"""Runs a drain's outside calls in threads, and the turns that could hang."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.db import DEFAULT_DB_ALIAS, Error, connections

from orchestration.core.db import sessions
from orchestration.core.db.lock_timeouts import short_lock_waits
from orchestration.core.models import Job
from orchestration.core.queue.handlers import GRACE_SECONDS, Call, Next, Reply
from orchestration.core.worker import turns
from orchestration.core.worker.turns import DatabaseAway, Locked, Turn

logger = logging.getLogger(__name__)

# How long a late reply is kept while the database is away.
OUTAGE_SECONDS = 3600
_RETRY_SECONDS = 0.5
# A job, and the turn that it needs now, or else what its turn in a thread asked for.
Ended = tuple[Job, Turn | Next]


@dataclass(eq=False)
class _Open:
    job: Job
    target: str = ""
    give_up_at: float = float("inf")  # on time.monotonic()
    is_turn: bool = False
    connection: Any = None  # of a turn's thread


class Threads:
    """A reply that the drain no longer waits for is recorded by a thread, which outlives it."""

    def __init__(self) -> None:
        # The drain bounds how many calls start. A call must never queue here, because its
        # deadline is already running.
        self._pool = ThreadPoolExecutor(max_workers=10_000, thread_name_prefix="call")
        self._news = threading.Condition()  # guards all below
        self._open: set[_Open] = set()
        self._ended: list[Ended] = []
        self._wants_all = False

    @property
    def jobs(self) -> list[Job]:
        with self._news:
            return [each.job for each in self._open] + [job for job, _ in self._ended]

    @property
    def jobs_in_turns(self) -> list[Job]:
        with self._news:
            return [each.job for each in self._open if each.is_turn]

    def start_call(self, job: Job, call: Call) -> None:
        entry = _Open(job, call.target, time.monotonic() + call.seconds + GRACE_SECONDS)
        self._start(entry, partial(_call, job, call))

    def start_turn(self, turn: Turn) -> None:
        entry = _Open(turn.job, is_turn=True)
        self._start(entry, partial(_take, turn, entry))

    def collect(self, wait: float, gather: float) -> list[Ended]:
        """Those that have ended, in that order, and those that have overstayed.

        It waits so long for all of them, and then until `wait` is over for any one.
        """
        with self._news:
            self._wants_all = True
            self._news.wait_for(lambda: not self._open, gather)
            self._wants_all = False
            self._news.wait_for(lambda: self._ended, wait - gather)
            ended, self._ended, now = self._ended, [], time.monotonic()
            stuck = [each for each in self._open if each.give_up_at < now or _has_timed_out(each)]
            self._open.difference_update(stuck)
        return ended + [(each.job, _turn_without_answer(each)) for each in stuck]

    def close(self, untaken: Iterable[Turn] = ()) -> None:
        """Stops waiting. The replies of `untaken` turns, and all still to come, count as late."""
        with self._news:
            self._open.clear()
            late = _with_replies([*untaken, *(result for _, result in self._ended)])
        if late:
            self._pool.submit(_keep_late_replies, late)
        self._pool.shutdown(wait=False)

    def _start(self, entry: _Open, work: Callable[[], Turn | Next]) -> None:
        with self._news:
            self._open.add(entry)
        self._pool.submit(self._perform, entry, work)

    def _perform(self, entry: _Open, work: Callable[[], Turn | Next]) -> None:
        result = None
        try:
            result = work()
        except Exception:
            logger.exception("The thread of %s failed", entry.job)
        finally:
            _close_session()
            if result is None or _has_timed_out(entry):
                result = _turn_without_answer(entry)
            with self._news:
                if is_awaited := entry in self._open:
                    self._open.remove(entry)
                    self._ended.append((entry.job, result))
                    if not (self._wants_all and self._open):
                        self._news.notify()
        if not is_awaited:
            _keep_late_replies(_with_replies([result]))


def _call(job: Job, call: Call) -> Turn:
    return Turn(job, Reply(call.ticket, call.perform()), target=call.target)


def _take(turn: Turn, entry: _Open) -> Turn | Next:
    entry.connection = connections[DEFAULT_DB_ALIAS]
    try:
        with short_lock_waits():
            return turns.take_alone(turn)
    except (Locked, DatabaseAway, Error):
        turn.put_off()
        return turn


def _has_timed_out(entry: _Open) -> bool:
    return entry.is_turn and sessions.is_cut_off(entry.connection)


def _turn_without_answer(entry: _Open) -> Turn:
    return Turn(entry.job, alone=True, target=entry.target, has_timed_out=_has_timed_out(entry))


def _with_replies(results: Iterable[Turn | Next]) -> list[Turn]:
    return [each for each in results if isinstance(each, Turn) and each.reply]


def _close_session() -> None:
    for each in connections.all(initialized_only=True):
        with suppress(Error):
            each.close()
        if sessions.is_cut_off(each):
            del connections[each.alias]


def _keep_late_replies(late: list[Turn]) -> None:
    give_up_at = time.monotonic() + OUTAGE_SECONDS
    while late and time.monotonic() < give_up_at:
        turn = late.pop(0)
        try:
            turns.keep_late_reply(turn)
        except (DatabaseAway, Locked):
            late.append(turn)
            _close_session()
            time.sleep(_RETRY_SECONDS)
    _close_session()
    for turn in late:
        logger.error("A late reply to %s was lost, because the database did not take it", turn.job)

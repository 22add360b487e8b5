"""Runs outside calls in threads, and hands each back as a turn when it ends."""

import logging
import threading
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from django.db import connections

from orchestration.core.models import Job
from orchestration.core.queue.handlers import Call, Reply
from orchestration.core.queue.turns import DatabaseAway, Locked, Turn, keep_late_reply

logger = logging.getLogger(__name__)

GRACE_SECONDS = 5.0
# How long replies in hand are kept while the database is away.
OUTAGE_SECONDS = 120
_RETRY_SECONDS = 0.5


class CallsInFlight:
    """A reply that the drain no longer waits for is recorded by a thread, which outlives it."""

    def __init__(self) -> None:
        # The drain bounds how many calls start. A call must never queue here, because its
        # deadline is already running.
        self._threads = ThreadPoolExecutor(max_workers=10_000, thread_name_prefix="call")
        self._news = threading.Condition()  # guards the two below
        self._open: dict[object, tuple[Job, float]] = {}
        self._ended: list[Turn] = []

    @property
    def jobs(self) -> list[Job]:
        with self._news:
            return [job for job, _ in self._open.values()] + [turn.job for turn in self._ended]

    def start(self, job: Job, call: Call) -> None:
        handle = object()
        with self._news:
            self._open[handle] = job, time.monotonic() + call.seconds + GRACE_SECONDS
        self._threads.submit(self._perform, handle, job, call)

    def collect(self, wait: float) -> list[Turn]:
        """Turns for the calls that have ended, in that order, and for those that overstayed."""
        with self._news:
            self._news.wait_for(lambda: self._ended, wait)
            ended, self._ended, now = self._ended, [], time.monotonic()
            stuck = [handle for handle, (_, limit) in self._open.items() if limit < now]
            return ended + [Turn(self._open.pop(handle)[0], alone=True) for handle in stuck]

    def close(self, untaken: Iterable[Turn] = ()) -> None:
        """Stops waiting. The replies of `untaken` turns, and all still to come, count as late."""
        with self._news:
            self._open.clear()
            late = [turn for turn in (*untaken, *self._ended) if turn.reply]
        if late:
            self._threads.submit(_keep_late_replies, late)
        self._threads.shutdown(wait=False)

    def _perform(self, handle: object, job: Job, call: Call) -> None:
        turn = Turn(job, alone=True)
        try:
            turn = Turn(job, Reply(call.ticket, call.perform()))
        except Exception:
            logger.exception("A call for %s failed", job)
        finally:
            connections.close_all()
            with self._news:
                if is_awaited := self._open.pop(handle, None):
                    self._ended.append(turn)
                    self._news.notify()
        if not is_awaited:
            _keep_late_replies([turn])


def _keep_late_replies(late: list[Turn]) -> None:
    give_up_at = time.monotonic() + OUTAGE_SECONDS
    while late and time.monotonic() < give_up_at:
        turn = late.pop(0)
        try:
            keep_late_reply(turn)
        except (DatabaseAway, Locked):
            late.append(turn)
            connections.close_all()
            time.sleep(_RETRY_SECONDS)
    connections.close_all()
    for turn in late:
        logger.error("A late reply to %s was lost, because the database did not take it", turn.job)

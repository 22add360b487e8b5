"""Runs outside calls in threads, and hands each back as a turn when it ends."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from queue import Empty, SimpleQueue

from django.db import connections

from orchestration.core.models import Job
from orchestration.core.queue.handlers import Call, Reply
from orchestration.core.queue.turns import Turn

logger = logging.getLogger(__name__)

GRACE_SECONDS = 5.0


class CallsInFlight:
    def __init__(self) -> None:
        # The drain bounds how many calls start. A call must never queue here, because its
        # deadline is already running.
        self._threads = ThreadPoolExecutor(max_workers=10_000, thread_name_prefix="call")
        self._ended: SimpleQueue[tuple[object, Turn]] = SimpleQueue()
        self._open: dict[object, tuple[Job, float]] = {}
        self.late: list[Turn] = []

    @property
    def jobs(self) -> list[Job]:
        return [job for job, _ in self._open.values()]

    def start(self, job: Job, call: Call) -> None:
        handle = object()
        self._open[handle] = job, time.monotonic() + call.seconds + GRACE_SECONDS
        self._threads.submit(self._perform, handle, job, call)

    def collect(self, wait: float) -> list[Turn]:
        """Turns for the calls that have ended, and for those that have overstayed."""
        turns = []
        try:
            while True:
                handle, turn = self._ended.get(timeout=wait)
                wait = 0
                if self._open.pop(handle, None):
                    turns.append(turn)
                else:
                    self.late.append(turn)
        except Empty:
            now = time.monotonic()
            stuck = [handle for handle, (_, limit) in self._open.items() if limit < now]
            return turns + [Turn(self._open.pop(handle)[0], alone=True) for handle in stuck]

    def close(self) -> None:
        self._threads.shutdown(wait=False)

    def _perform(self, handle: object, job: Job, call: Call) -> None:
        turn = Turn(job, alone=True)
        try:
            turn = Turn(job, Reply(call.ticket, call.perform()))
        except Exception:
            logger.exception("A call for %s failed", job)
        finally:
            connections.close_all()
            self._ended.put((handle, turn))

"""A worker's main loop: claims due jobs, and runs their outside calls in threads."""

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from django.conf import settings
from django.db import InterfaceError, InternalError, OperationalError, connection, connections
from django.db.models import Q

from orchestration.core.db.lock_timeouts import short_lock_waits
from orchestration.core.inbox import stalls
from orchestration.core.models import Job
from orchestration.core.queue import leases
from orchestration.core.queue.handlers import Again, Call, Next, Reply
from orchestration.core.worker import turns
from orchestration.core.worker.turns import DatabaseAway, Locked, Turn, keep_late_reply

logger = logging.getLogger(__name__)

GRACE_SECONDS = 5.0
# How long replies in hand are kept while the database is away.
OUTAGE_SECONDS = 120
_RETRY_SECONDS = 0.5
BATCH = 100
HELD_PER_LANE = 200
POLL_SECONDS = 0.25
LOCK_FAILURES_BEFORE_ALERT = 30
# The last is how PostgreSQL ends the session of a worker that froze in a transaction.
_OUTAGES = (turns.DatabaseAway, OperationalError, InterfaceError, InternalError)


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


class Drain:
    """Serves several lanes, each with a share of its own, so a slow one starves no other."""

    def __init__(
        self,
        lanes: Sequence[str],
        may_claim: Callable[[], bool] = lambda: True,
        only: Sequence[Q] = (),
        due: Sequence[str] = (),
    ) -> None:
        """`may_claim` is called several times a second, and doubles as a sign of life.

        `due` names lanes that were just seen to have work, which spares the first claim a look.
        """
        self._lanes = lanes
        self._only = only
        self._due = due
        self._may_claim = may_claim
        self._ready: deque[Turn] = deque()
        self._locked_out: deque[Turn] = deque()
        self._calls = CallsInFlight()
        self._renewed_at = time.monotonic()

    @short_lock_waits("drain")
    def run(self) -> None:
        healthy_at = time.monotonic()
        try:
            while True:
                try:
                    if not self._cycle():
                        return
                    healthy_at = time.monotonic()
                except _OUTAGES:
                    connection.close()
                    if not self._held() or time.monotonic() - healthy_at > OUTAGE_SECONDS:
                        raise
                    logger.warning("The database is not answering; holding on to results")
                    time.sleep(2 * POLL_SECONDS)
        finally:
            self._calls.close([*self._ready, *self._locked_out])

    def _cycle(self) -> bool:
        # Before claiming, or after an outage this drain would take its own jobs over.
        self._keep_leases()
        if is_working := self._may_claim():
            self._claim()
        else:
            self._hand_back()
        if not self._held():
            return False
        self._ready += self._calls.collect(wait=0 if self._ready else POLL_SECONDS)
        for turn in [turn for turn in self._locked_out if turn.not_before <= time.monotonic()]:
            self._locked_out.remove(turn)
            self._ready.append(turn)
        for turn in () if is_working else self._ready:
            turn.reply = turn.reply and replace(turn.reply, is_last=True)
        # A long line is taken in slices, so that a dead worker's jobs need not wait behind it.
        slice_ends, left = time.monotonic() + POLL_SECONDS, len(self._ready)
        while left > 0:
            if len(group := self._first_group()) > 1:
                left -= self._take_group(group)
            else:
                self._take_first_turn()
                left -= 1
            if time.monotonic() > slice_ends:
                break
        return True

    def _first_group(self) -> list[Turn]:
        """The turns that can share the first one's transaction.

        No reply overtakes another, because a breaker counts failures in a row.
        """
        first, group, has_passed_reply = self._ready[0], [], False
        for turn in self._ready if first.can_share else ():
            fits = turn.job.kind == first.job.kind and turn.can_share
            if fits and not (turn.reply and has_passed_reply):
                group.append(turn)
            elif turn.reply:
                has_passed_reply = True
        return group

    def _take_group(self, group: list[Turn]) -> int:
        """Returns how many turns left the line."""
        if not (following := turns.take_together(group)):
            for turn in group:
                turn.alone = True
            return 0
        for turn, upcoming in zip(group, following, strict=True):
            self._ready.remove(turn)
            self._follow(turn, upcoming)
        return len(group)

    def _take_first_turn(self) -> None:
        # It leaves the line only once taken, so an outage cannot drop its reply.
        turn = self._ready[0]
        try:
            following = turns.take_alone(turn)
        except turns.Locked:
            self._locked_out.append(self._ready.popleft())
            turn.alone, turn.locked_out = True, turn.locked_out + 1
            turn.not_before = time.monotonic() + min(POLL_SECONDS * turn.locked_out, 5)
            if turn.locked_out == LOCK_FAILURES_BEFORE_ALERT:
                stalls.alert_locked_out(turn.job)
        else:
            self._follow(self._ready.popleft(), following)

    def _hand_back(self) -> None:
        """Winding down, it records the replies that it has, and starts nothing new."""
        for line in (self._ready, self._locked_out):
            for turn in [turn for turn in line if turn.reply is None]:
                leases.give_back(turn.job)
                line.remove(turn)

    def _held(self) -> list[Job]:
        return [turn.job for turn in (*self._ready, *self._locked_out)] + self._calls.jobs

    def _claim(self) -> None:
        held = Counter(job.lane for job in self._held())
        with_room = [lane for lane in self._lanes if held[lane] < HELD_PER_LANE]
        due, self._due = self._due or leases.lanes_with_work(with_room), ()
        for lane in due:
            room = min(BATCH, HELD_PER_LANE - held[lane])
            claimed = leases.claim(lane, room, *self._only)
            # Those taken over have waited for a whole lease already.
            self._ready.extendleft(Turn(job) for job in reversed(claimed) if job.crashes)
            self._ready += (Turn(job) for job in claimed if not job.crashes)

    def _keep_leases(self) -> None:
        if time.monotonic() - self._renewed_at > settings.OPSCONSOLE_LEASE / 4:
            leases.renew(self._held())
            self._renewed_at = time.monotonic()

    def _follow(self, turn: Turn, following: Next) -> None:
        if isinstance(following, Again):
            self._ready.append(Turn(turn.job, alone=following.alone))
        elif isinstance(following, Call):
            self._calls.start(turn.job, following)

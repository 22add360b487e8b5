"""A worker's main loop: claims due jobs fairly, takes their turns, and starts their calls."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from django.conf import settings
from django.db import InterfaceError, InternalError, OperationalError, connection
from django.db.models import Q

from orchestration.core.db.lock_timeouts import short_lock_waits
from orchestration.core.inbox import stalls
from orchestration.core.models import Job
from orchestration.core.outbound import in_flight
from orchestration.core.queue import leases
from orchestration.core.queue.handlers import Again, Call, Later, Next
from orchestration.core.queue.jobs import BUSY
from orchestration.core.worker import turns
from orchestration.core.worker.line import Line, weight_of
from orchestration.core.worker.threads import Threads
from orchestration.core.worker.turns import Turn

logger = logging.getLogger(__name__)

BATCH = 100  # turns in the line, for each lane
# With those whose calls are in flight, each of which is a thread. Past it, only a share that holds
# few gets more, so that a lone run or a deadline is still served.
HELD_PER_LANE, FEW = 1500, 25
SHARES_AT_ONCE = 20
# Turns in threads, each of which has a database session. Half are kept for shares that have none.
THREAD_TURNS = 8
POLL_SECONDS = 0.25
# A busy drain waits for more replies, because a larger group costs less for each turn.
GATHER_SECONDS, GATHER_SECONDS_PER_TURN = 0.1, 0.01
SWEEP_SECONDS = 2.0
LOCK_FAILURES_BEFORE_ALERT = 30
# The last is how PostgreSQL ends the session of a worker that froze in a transaction.
_OUTAGES = (turns.DatabaseAway, OperationalError, InterfaceError, InternalError)


def _log_outage(error: BaseException) -> None:
    logger.warning("The database cannot be used; holding on to results: %s", error)


class Drain:
    """Serves several lanes, each with room of its own, so a slow one starves no other."""

    def __init__(
        self,
        lanes: Sequence[str],
        may_claim: Callable[[], bool] = lambda: True,
        only: Sequence[Q] = (),
        due: Sequence[str] = (),
        may_take_over: Callable[[], bool] = lambda: True,
        on_outage: Callable[[BaseException], None] = _log_outage,
    ) -> None:
        """`may_claim` is called several times a second, and doubles as a sign of life.

        `due` names lanes that were just seen to have work, which spares the first claim a look.
        """
        self._lanes, self._only, self._due = lanes, only, due
        self._may_claim, self._may_take_over, self._on_outage = may_claim, may_take_over, on_outage
        self._line, self._threads = Line(), Threads()
        self._aside: list[Turn] = []  # they wait for a lock or for a thread
        self._backlogged: set[str] = set()
        self._has_more = False  # jobs are known to be due, so it does not wait for a reply
        self._to_refill: set[str] = set()
        self._had_thread_at: dict[str, float] = {}  # by share, as is the next
        self._rest_until: dict[str, float] = {}
        self._renewed_at = self._swept_at = time.monotonic()
        self._served = 0  # turns in the last cycle

    @short_lock_waits("drain")
    def run(self) -> None:
        """Until nothing is due. It keeps its replies through an outage, however long that is."""
        try:
            while True:
                try:
                    if not self._cycle():
                        return
                except _OUTAGES as error:
                    connection.close()
                    is_wrapped = isinstance(error, turns.DatabaseAway)
                    self._on_outage((is_wrapped and error.__cause__) or error)
                    time.sleep(2 * POLL_SECONDS)
                    if not self._held():
                        return
        finally:
            self._threads.close([*self._line, *self._aside])

    def _cycle(self) -> bool:
        self._collect()
        # Before claiming, or after an outage this drain would take its own jobs over.
        self._keep_leases()
        if is_working := self._may_claim():
            self._claim()
        else:
            self._wind_down()
        if not self._held():
            return self._refill(everywhere=True) and is_working
        self._served = len(self._line)
        self._serve()
        self._refill(everywhere=time.monotonic() > self._swept_at + SWEEP_SECONDS)
        return True

    def _collect(self) -> None:
        is_idle = not (self._line or self._has_more) and bool(self._aside or self._threads.jobs)
        gather = min(GATHER_SECONDS, GATHER_SECONDS_PER_TURN * (self._served - 1))
        self._has_more, self._served = False, 0
        for job, result in self._threads.collect(*((POLL_SECONDS, gather) if is_idle else (0, 0))):
            self._follow(job, result)
        aside, self._aside = self._aside, []
        for turn in sorted(aside, key=lambda turn: self._had_thread_at.get(turn.job.share, 0)):
            self._queue(turn)

    def _serve(self) -> None:
        """A long line is taken in slices, so that new work need not wait behind it."""
        slice_ends, left = time.monotonic() + POLL_SECONDS, len(self._line)
        while left > 0:
            for group in self._line.round():
                left -= self._take_group(group) if len(group) > 1 else self._take_one(group[0])
            if time.monotonic() > slice_ends:
                break

    def _take_group(self, group: list[Turn]) -> int:
        """Returns how many turns left the line."""
        if not (following := turns.take_together(group)):
            for turn in group:
                turn.alone = True
            return 0
        for turn, upcoming in zip(group, following, strict=True):
            self._leave_line(turn)
            self._follow(turn.job, upcoming)
        return len(group)

    def _take_one(self, turn: Turn) -> int:
        try:
            following: Turn | Next = turns.take_alone(turn)
        except turns.Locked:
            turn.put_off()
            following = turn
        self._leave_line(turn)
        self._follow(turn.job, following)
        return 1

    def _leave_line(self, turn: Turn) -> None:
        self._line.remove(turn)
        if turn.target:
            self._to_refill.add(turn.target)

    def _follow(self, job: Job, following: Turn | Next) -> None:
        if isinstance(following, Turn):
            self._queue(following)
            self._note_trouble(following)
        elif isinstance(following, Again) and following.in_thread:
            self._aside.append(Turn(job, alone=True, in_thread=True))
            self._has_more = True
        elif isinstance(following, Again):
            self._queue(Turn(job, alone=following.alone))
        elif isinstance(following, Call):
            self._threads.start_call(job, following)
        elif isinstance(following, Later) and following.held_by.startswith(BUSY):
            # The last call may have ended while this job was being parked.
            self._to_refill.add(following.held_by.removeprefix(BUSY))

    def _note_trouble(self, turn: Turn) -> None:
        if turn.locked_out == LOCK_FAILURES_BEFORE_ALERT:
            with suppress(*_OUTAGES):  # other replies are still to be queued
                stalls.alert_locked_out(turn.job)
        if turn.has_timed_out and turn.job.share in self._had_thread_at:
            # On SQLite all work stood still meanwhile. It gets as long, even if each drain hangs.
            hung_for = time.monotonic() - self._had_thread_at[turn.job.share]
            drains = settings.Q_CLUSTER["workers"] - 1
            self._rest_until[turn.job.share] = time.monotonic() + hung_for * drains

    def _queue(self, turn: Turn) -> None:
        if turn.not_before > time.monotonic():
            self._aside.append(turn)
        elif not turn.in_thread:
            self._line.add(turn)
        elif self._has_thread_for(turn.job):
            self._had_thread_at[turn.job.share] = time.monotonic()
            self._threads.start_turn(turn)
        else:
            self._aside.append(turn)

    def _has_thread_for(self, job: Job) -> bool:
        shares = [each.share for each in self._threads.jobs_in_turns]
        if connection.vendor == "sqlite":  # they would only queue for its lock
            return not shares and self._rest_until.get(job.share, 0) < time.monotonic()
        return len(shares) < (THREAD_TURNS // 2 if job.share in shares else THREAD_TURNS)

    def _wind_down(self) -> None:
        """It records the replies that it has, and starts nothing new."""
        for turns_held in (self._line, self._aside):
            for turn in list(turns_held):
                if turn.reply:
                    turn.reply = replace(turn.reply, is_last=True)
                elif not turn.has_timed_out:
                    leases.give_back(turn.job)
                    turns_held.remove(turn)

    def _held(self) -> list[Job]:
        return [turn.job for turn in (*self._line, *self._aside)] + self._threads.jobs

    def _claim(self) -> None:
        due, self._due = self._due or leases.lanes_with_work(self._lanes), ()
        for lane in due:
            for job in self._claim_in(lane):
                self._line.add(Turn(job))
                self._has_more |= job.crashes > 0  # a dead worker's jobs come a few at a time
            self._has_more |= lane in self._backlogged and bool(self._line)

    def _claim_in(self, lane: str) -> list[Job]:
        """The oldest jobs, or under a backlog as many for each share as for any other."""
        held = Counter(job.share for job in self._held() if job.lane == lane)
        lined = Counter(
            turn.job.share for turn in (*self._line, *self._aside) if turn.job.lane == lane
        )
        spare = HELD_PER_LANE - held.total()
        claim = partial(leases.claim, may_take_over=self._may_take_over)
        if lined.total() < BATCH and spare > 0 and lane not in self._backlogged:
            room = min(BATCH - lined.total(), spare)
            claimed = claim(lane, room, *self._only)
            is_full = len(claimed) == room
        else:
            waiting = leases.shares_with_work(lane)
            total = sum(map(weight_of, waiting[:SHARES_AT_ONCE]))
            quota = {n: max(min(BATCH * weight_of(n) // total, BATCH), 1) for n in waiting}
            room_of = {n: min(quota[n] - lined[n], max(spare, FEW - held[n])) for n in waiting}
            rooms = dict([each for each in room_of.items() if each[1] > 0][:SHARES_AT_ONCE])
            most = sum(rooms.values()) + leases.ORPHANS_AT_ONCE
            claimed = claim(lane, most, *self._only, shares=rooms)
            got = Counter(job.share for job in claimed)
            is_full = len(rooms) < len(waiting) or any(got[n] >= rooms[n] for n in rooms)
        (self._backlogged.add if is_full else self._backlogged.discard)(lane)
        return claimed

    def _refill(self, *, everywhere: bool) -> bool:
        """True if a parked job was given a place. A cancelled job frees one with no call's end."""
        given = in_flight.refill(None if everywhere else self._to_refill)
        self._to_refill.clear()
        if everywhere:
            self._swept_at = time.monotonic()
        self._has_more |= bool(given)
        return bool(given)

    def _keep_leases(self) -> None:
        if time.monotonic() - self._renewed_at > settings.OPSCONSOLE_LEASE / 4:
            leases.renew(self._held())
            self._renewed_at = time.monotonic()

"""Claims due jobs and works on them until none is left."""

import logging
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import replace

from django.conf import settings
from django.db import InterfaceError, InternalError, OperationalError, connection
from django.db.models import Q

from orchestration.core.inbox import stalls
from orchestration.core.models import Job
from orchestration.core.queue import leases, turns
from orchestration.core.queue.calls_in_flight import OUTAGE_SECONDS, CallsInFlight
from orchestration.core.queue.handlers import Again, Call, Next
from orchestration.core.queue.impatience import short_lock_waits
from orchestration.core.queue.turns import Turn

logger = logging.getLogger(__name__)

BATCH = 100
HELD_PER_LANE = 200
POLL_SECONDS = 0.25
LOCK_FAILURES_BEFORE_ALERT = 30
# The last is how PostgreSQL ends the session of a worker that froze in a transaction.
_OUTAGES = (turns.DatabaseAway, OperationalError, InterfaceError, InternalError)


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

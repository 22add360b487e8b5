"""The retry policy: how many attempts a call gets, and how long to wait between them."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from orchestration.core.outcomes import Outcome, Verdict

MAX_ATTEMPTS = 100
JITTER = 0.2


@dataclass
class Budget:
    """Tries spent against a retry policy."""

    used: int = 0
    began_at: datetime | None = None


@dataclass(frozen=True)
class RetryPolicy:
    attempts: int = 3
    delay: timedelta = timedelta(seconds=30)
    backoff: float = 2
    within: timedelta = timedelta(hours=1)

    def pause_after(self, attempts_made: int) -> timedelta:
        """The pause before the next attempt, without jitter. It stops growing past `within`."""
        seconds = self.delay.total_seconds()
        for _ in range(attempts_made - 1):
            seconds = min(seconds * self.backoff, self.within.total_seconds() + 1)
        return timedelta(seconds=seconds)

    def next_attempt(
        self,
        *,
        attempts_made: int,
        began_at: datetime,
        now: datetime,
        retry_after: timedelta | None = None,
        jitter: float = 0,
    ) -> datetime | None:
        """When to try again, or None if the bounds are used up. `jitter` is from 0 to 1."""
        last_chance = began_at + self.within
        pause = max(self.pause_after(attempts_made), retry_after or timedelta(0))
        if attempts_made >= self.attempts or now + pause > last_chance:
            return None
        # Jitter only lengthens the pause, so Retry-After holds, and never costs an attempt.
        return min(now + pause * (1 + JITTER * jitter), last_chance)

    def after(
        self, outcome: Outcome, spent: Budget, *, now: datetime, jitter: float = 0
    ) -> datetime | None:
        """When to try again after this failure, or None if that is useless or out of bounds."""
        if outcome.verdict is Verdict.PERSISTENT:
            return None
        return self.next_attempt(
            attempts_made=spent.used,
            began_at=spent.began_at or now,
            now=now,
            retry_after=outcome.retry_after,
            jitter=jitter,
        )

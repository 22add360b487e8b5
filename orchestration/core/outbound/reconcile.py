"""Decides what follows a write whose outcome is unknown: a resend, a look-up, or a person.

Runs, orders and negotiations differ in how they send and look. All of them ask these rules what
to do next. There is no database or clock here.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from orchestration.core.outcomes import Outcome, Verdict
from orchestration.core.queue.retry import Budget, RetryPolicy


@dataclass(frozen=True, kw_only=True)
class Doubt:
    """What is known about a write that may or may not have been applied."""

    now: datetime
    can_arrive_until: datetime  # the end of the last request's timeout
    # How long after that a look-up is sure to see it. None if it cannot be looked up.
    shows_within: timedelta | None
    policy: RetryPolicy
    looks: Budget
    sends: Budget | None = None  # None if it cannot be resent while it is in doubt
    is_idempotent: bool = False  # the partner is known to honour its key
    is_running: bool = False  # see `is_still_running`
    is_traceable: bool = True  # a look-up would recognise it
    jitter: float = 0


@dataclass(frozen=True)
class Resend:
    at: datetime


@dataclass(frozen=True)
class LookUp:
    at: datetime


@dataclass(frozen=True)
class AskPerson:
    reason: str


@dataclass(frozen=True)
class Settled:
    applied: bool

    @property
    def how(self) -> str:
        return (
            "The look-up found it." if self.applied else "The look-up shows that it never arrived."
        )


Next = Settled | Resend | LookUp | AskPerson


def is_still_running(was_running: bool, outcome: Outcome) -> bool:
    """Whether the partner has said that it is at work on an earlier request under this key.

    A refusal can come before the key is looked at, so only a stored answer shows an end.
    """
    return outcome.is_conflict or (was_running and not outcome.is_replayed)


def after_send(doubt: Doubt, outcome: Outcome) -> Resend | LookUp | AskPerson:
    """For a send that raised the doubt, or did not settle it."""
    can_resend = doubt.is_idempotent and not outcome.is_replayed
    if can_resend and (at := _next_try(doubt, doubt.sends, outcome)):
        return Resend(at)
    return without_resend(doubt)


def without_resend(doubt: Doubt) -> LookUp | AskPerson:
    if doubt.shows_within is None:
        return AskPerson("It cannot be looked up")
    # Looking sooner could miss a request that is still on its way.
    return LookUp(max(doubt.now, doubt.can_arrive_until) + doubt.shows_within)


def after_look(doubt: Doubt, outcome: Outcome, *, found: bool | None) -> Next:
    """`found` is None if the look-up failed, or its answer is unclear."""
    if found is None:
        reason = f"Looking it up did not settle it ({outcome.detail.rstrip('.')})"
    elif found or (doubt.is_traceable and not doubt.is_running):
        return Settled(found)
    elif doubt.is_running:
        outcome = Outcome(Verdict.UNKNOWN)
        reason = "It is not there yet, but the partner said that its key is in use"
        # Saying so shows that the partner honours the key, and a resend gets its stored answer.
        if at := _next_try(doubt, doubt.sends, outcome):
            return Resend(at)
    else:
        reason = "It was not found, but our id may not have been sent with it"
    at = _next_try(doubt, doubt.looks, outcome)
    return LookUp(at) if at else AskPerson(reason)


def _next_try(doubt: Doubt, budget: Budget | None, outcome: Outcome) -> datetime | None:
    if budget is None:
        return None
    return doubt.policy.after(outcome, budget, now=doubt.now, jitter=doubt.jitter)

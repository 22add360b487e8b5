"""The interface of a job handler, what it can ask for next, and the registry of handlers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from orchestration.core.models import Job
from orchestration.core.outcomes import Outcome
from orchestration.core.util.registry import Registry

GRACE_SECONDS = 5.0  # how long past its timeout a call is still waited for


@dataclass(frozen=True)
class Done:
    """Delete the job, unless it was woken meanwhile."""


@dataclass(frozen=True)
class Later:
    at: datetime
    held_by: str = ""


@dataclass(frozen=True)
class Again:
    """Commit, keep the lease, and take another turn. Too many in a row stall the job."""

    alone: bool = False
    # The work has moved on, towards a limit of its own, so the count of turns starts anew.
    progressed: bool = False
    # The next turn runs an app's own code, which could hang, so it is taken in a thread.
    in_thread: bool = False


@dataclass(frozen=True)
class Call:
    """Commit, run `perform` in a thread, and take another turn with its reply."""

    perform: Callable[[], Outcome]
    seconds: float  # after this and a grace period, the next turn is taken with no reply
    ticket: Any = None
    target: str = ""  # the connection or action among whose calls in flight it counts


@dataclass(frozen=True)
class Reply:
    ticket: Any
    outcome: Outcome
    is_last: bool = False  # the worker is winding down, so the turn should start no call


Next = Done | Later | Again | Call


@dataclass(frozen=True)
class Handler:
    """Each function runs in a transaction that commits only if the lease still holds.

    A turn can be taken twice, early, or after a crash, so it decides from what is stored.
    """

    kind: str
    lane: str
    turn: Callable[[Job, Reply | None], Next]
    # Takes a turn for many jobs in one transaction, with their replies in the order that they
    # came. If that fails, each is redone alone.
    group_turn: Callable[[Sequence[tuple[Job, Reply | None]]], Sequence[Next]] | None = None
    # Keeps, as evidence, a reply that came too late to act on.
    late_reply: Callable[[Job, Reply], None] | None = None
    # Called in place of opening a stall, for a job that cannot be run.
    give_up: Callable[[Job, str], None] | None = None


HANDLERS = Registry[Handler]("kind of job")

"""The four outcomes of an outside call: ok, transient, persistent and unknown."""

from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from typing import Any

from orchestration.core.errors import Refused, Unavailable


class Verdict(StrEnum):
    OK = "ok"
    TRANSIENT = "transient"
    PERSISTENT = "persistent"
    UNKNOWN = "unknown"


class Blame(StrEnum):
    """Whose fault a failure is. Only the service's own failures count towards its breaker."""

    NOBODY = "nobody"  # the service was not asked
    ITEM = "item"
    SERVICE = "service"
    CREDIT = "credit"


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    detail: str = ""
    result: Any = None
    retry_after: timedelta | None = None
    blame: Blame = Blame.ITEM
    notes: tuple[str, ...] = ()
    # The partner may have acted in part, so the same request must keep its Idempotency-Key.
    keeps_key: bool = False
    # A 409, which is how a partner says that an earlier request under this key is still running.
    is_conflict: bool = False
    # The partner gave back a failure that it has stored for this key, and always will.
    is_replayed: bool = False
    # A refusal that its step accepts as a result. It is ok, but a write was not applied.
    is_declined: bool = False

    @property
    def ok(self) -> bool:
        return self.verdict is Verdict.OK

    @property
    def is_applied(self) -> bool:
        return self.ok and not self.is_declined


def unanswered(detail: str, *, writes: bool, blame: Blame = Blame.SERVICE) -> Outcome:
    """The request may have arrived. That is harmless for a read, and unknown for a write."""
    return Outcome(Verdict.UNKNOWN if writes else Verdict.TRANSIENT, detail, blame=blame)


def of_refusal(refusal: Refused) -> Outcome:
    """For one that an action raised before it sent anything."""
    verdict = Verdict.TRANSIENT if isinstance(refusal, Unavailable) else Verdict.PERSISTENT
    return Outcome(verdict, refusal.detail, blame=Blame.NOBODY)


def refused_here(detail: str) -> Outcome:
    """One of our own rules stopped the call before anything was sent."""
    return Outcome(Verdict.PERSISTENT, detail, blame=Blame.NOBODY)


def outage_title(connection_name: str) -> str:
    """Shared by every incident that an outage causes, which makes them one row."""
    return f"The connection {connection_name} is failing"

"""The interface between a kind of sub-task and the job that runs it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from orchestration.core.actions import Request
from orchestration.core.errors import Invalid, Shape, read
from orchestration.core.outbound.gate import Held
from orchestration.core.outcomes import Outcome, Verdict
from orchestration.negotiations.models import Task

TIMEOUT = timedelta(seconds=30)
WRITE, LOOK = "write", "look"


@dataclass(frozen=True)
class Ask:
    """A call to make. Its answer comes back to `hear`, with `purpose` in `task.calling`."""

    purpose: str
    request: Request
    timeout: timedelta = TIMEOUT
    on_start: Callable[[], None] = lambda: None


class Failure(Exception):
    def __init__(self, detail: str, *, persistent: bool = False) -> None:
        super().__init__(detail)
        self.outcome = Outcome(Verdict.PERSISTENT if persistent else Verdict.TRANSIENT, detail)


class Errand(ABC):
    lane: str

    @abstractmethod
    def step(self, task: Task) -> Ask | Held | None:
        """None once the task is finished or with a person. May raise Failure."""

    def hear(self, task: Task, purpose: str, result: Any) -> None:  # noqa: B027 - optional
        """Takes the answer to a read. May raise Failure."""

    def reinterpret(self, task: Task, outcome: Outcome) -> Outcome:
        """Lets an HTTP error that this protocol gives a meaning count as an answer."""
        return outcome

    def is_wanted(self, task: Task) -> bool:
        return not task.negotiation.is_over

    def applied(self, task: Task) -> None:
        """Records that the task's write went through."""
        raise NotImplementedError


def status_of(outcome: Outcome) -> int | None:
    return outcome.result["status"] if outcome.result else None


def gateway_answer(shape: type[Shape], result: Any) -> Shape:
    try:
        return read(shape, result["body"])
    except Invalid as refusal:
        raise Failure(f"The gateway's answer cannot be read ({refusal.detail})") from refusal

"""What a step asks of the engine, such as to send or to sleep, and what it reports to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from orchestration.core.actions import Request
from workflows.language.state.cursor import Cursor, Ending, Question


@dataclass(frozen=True)
class Sleep:
    until: datetime


@dataclass(frozen=True)
class Send:
    request: Request
    timeout: timedelta
    key: str | None = None  # None for a read
    alternatives: Sequence[Request] = ()  # the step's writes, of which only one may be applied
    float_key: str | None = None  # another spelling of the key, which an older write may have


@dataclass(frozen=True)
class Ask:
    question: Question
    until: datetime | None  # when an approval times out


@dataclass(frozen=True)
class Listen:
    name: str
    key: str
    until: datetime


@dataclass(frozen=True)
class Fork:
    """Start the branches or items that `Fan.plan` gives."""


@dataclass(frozen=True)
class Join:
    """Wait for them, and then tell the step how they ended."""


@dataclass(frozen=True)
class AwaitChild:
    run: int


@dataclass(frozen=True)
class Commit:
    """Many steps have run in a row. Commit them, and carry on."""


Command = Sleep | Send | Ask | Listen | Fork | Join | AwaitChild | Commit | Ending


@dataclass(frozen=True)
class Note:
    """One line of a run's history."""

    kind: str
    step: str
    text: str
    detail: Mapping[str, Any] = field(default_factory=dict)
    enters: bool = False  # it is the first note of a visit
    exit: str = ""  # the way on that was taken
    scope: str = ""


@dataclass(frozen=True)
class StepVisit:
    """A visit to a step that has ended, in a run that is traced."""

    number: int  # among its strand's
    step: str
    began: datetime
    way_out: str


@dataclass(frozen=True)
class Conclusion:
    """What a look-up or a person found out about a write in doubt."""

    applied: bool
    how: str
    result: Any = None


@dataclass(frozen=True)
class Undo:
    """How to compensate for one call, should the run fail."""

    cursor: Cursor
    data: dict[str, Any]  # what it reads, as it was when the call succeeded
    write: tuple[str, str] | None  # the connection and key that it frees

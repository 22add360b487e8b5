"""A workflow as the engine sees it: whole, typed and immutable."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Literal

from orchestration.core import actions
from orchestration.core.outbound.retry import RetryPolicy
from workflows.language.conditions import Condition

FORMAT_VERSION = 1
DEFAULT_DEADLINE = timedelta(days=90)
DEFAULT_TIMEOUT = timedelta(seconds=30)
REVIEW = "review"
ESCALATE = "escalate"


@dataclass(frozen=True, kw_only=True)
class Limit:
    visits: int
    within: timedelta
    then: str


@dataclass(frozen=True, kw_only=True)
class Step:
    id: str
    owner: str | None = None
    limit: Limit | None = None

    def exits(self) -> list[tuple[str, str]]:
        """(label, step) for each way on, apart from the limit's."""
        return []


@dataclass(frozen=True, kw_only=True)
class Onward(Step):
    next: str

    def exits(self) -> list[tuple[str, str]]:
        return [("next", self.next)]


@dataclass(frozen=True, kw_only=True)
class Case:
    when: Condition
    then: str


@dataclass(frozen=True, kw_only=True)
class Switch(Step):
    cases: tuple[Case, ...]
    otherwise: str
    unknown: str

    def case_label(self, index: int) -> str:
        return f"case {index + 1}"

    def exits(self) -> list[tuple[str, str]]:
        cases = [(self.case_label(index), case.then) for index, case in enumerate(self.cases)]
        return [*cases, ("else", self.otherwise), ("unknown", self.unknown)]


@dataclass(frozen=True, kw_only=True)
class If(Switch):
    """A switch with one case."""

    def case_label(self, index: int) -> str:
        return "then"


@dataclass(frozen=True, kw_only=True)
class Set(Onward):
    values: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Wait(Onward):
    duration: timedelta


@dataclass(frozen=True, kw_only=True)
class Block(Onward):
    text: str


@dataclass(frozen=True, kw_only=True)
class Approve(Step):
    text: str
    timeout: timedelta
    approved: str
    rejected: str
    on_timeout: str

    def exits(self) -> list[tuple[str, str]]:
        return [
            ("approved", self.approved),
            ("rejected", self.rejected),
            ("on_timeout", self.on_timeout),
        ]


@dataclass(frozen=True, kw_only=True)
class End(Step):
    status: Literal["succeeded", "failed", "cancelled"]
    output: Any = None


@dataclass(frozen=True, kw_only=True)
class Request:
    """An action and its arguments, with `{{ }}` not yet filled in."""

    action: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    expect: Condition | None = None

    @property
    def writes(self) -> bool:
        return actions.registered()[self.action].writes(self.arguments)

    @property
    def connection(self) -> str:
        return str(self.arguments.get("connection", ""))


@dataclass(frozen=True, kw_only=True)
class Verify:
    request: Request
    found: Condition
    after: timedelta


@dataclass(frozen=True, kw_only=True)
class Call(Onward):
    request: Request
    fallbacks: tuple[Request, ...] = ()
    timeout: timedelta = DEFAULT_TIMEOUT
    retry: RetryPolicy = field(default_factory=RetryPolicy)
    key: str | None = None
    idempotent: bool = False
    verify: Verify | None = None
    on_failure: str = REVIEW  # REVIEW, ESCALATE or a step

    def exits(self) -> list[tuple[str, str]]:
        if self.on_failure in (REVIEW, ESCALATE):
            return super().exits()
        return [*super().exits(), ("on_failure", self.on_failure)]


@dataclass(frozen=True, kw_only=True)
class Workflow:
    name: str
    owner: str
    start: str
    steps: Mapping[str, Step]
    description: str = ""
    deadline: timedelta = DEFAULT_DEADLINE

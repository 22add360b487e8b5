"""A workflow as the engine sees it: whole, typed and immutable."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from typing import Any, Literal
from urllib.parse import quote

from orchestration.core import actions
from orchestration.core.queue.retry import RetryPolicy
from orchestration.core.util.durations import format_duration
from workflows.language.conditions import Condition
from workflows.language.schedules import Schedule

FORMAT_VERSION = 1
DEFAULT_DEADLINE = timedelta(days=90)
DEFAULT_TIMEOUT = timedelta(seconds=30)
REVIEW = "review"
ESCALATE = "escalate"
CHILD_RUN = "workflow"  # the action that starts one
FINISH = ""  # where an undo goes next

MAX_DEPTH = 8  # of child runs, and of bodies
MAX_ITEMS = 50_000
STEP_BUDGET = 1_000_000  # for a run and all its descendants
UNDO_DEADLINE = timedelta(days=7)
MAX_EVENT_NAME = 100

Length = timedelta | str  # of a wait. A text holds {{ }}, and is computed when the step begins.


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

    def inner_bodies(self) -> list["Body"]:
        return []


@dataclass(frozen=True, kw_only=True)
class Body:
    """Steps that can lead to one another. Their ids need only differ within it."""

    scope: str  # names it within the workflow; empty at the top
    start: str
    steps: Mapping[str, Step]


def describe_length(length: Length) -> str:
    return length if isinstance(length, str) else format_duration(length)


def scope_of(outer: str, step_id: str, name: str) -> str:
    return f"{outer}{quote(step_id, safe='')}/{quote(name, safe='')}/"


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
    duration: Length


@dataclass(frozen=True, kw_only=True)
class WaitUntil(Onward):
    time: str


@dataclass(frozen=True, kw_only=True)
class Block(Onward):
    text: str


@dataclass(frozen=True, kw_only=True)
class Approve(Step):
    text: str
    timeout: Length
    approved: str
    rejected: str
    on_timeout: str
    four_eyes: bool = False

    def exits(self) -> list[tuple[str, str]]:
        return [
            ("approved", self.approved),
            ("rejected", self.rejected),
            ("on_timeout", self.on_timeout),
        ]


@dataclass(frozen=True, kw_only=True)
class WaitFor(Onward):
    event: str
    key: str
    timeout: Length
    on_timeout: str

    def exits(self) -> list[tuple[str, str]]:
        return [*super().exits(), ("on_timeout", self.on_timeout)]


@dataclass(frozen=True, kw_only=True)
class Fallible(Onward):
    on_failure: str = REVIEW  # REVIEW, ESCALATE or a step

    def exits(self) -> list[tuple[str, str]]:
        if self.on_failure in (REVIEW, ESCALATE):
            return super().exits()
        return [*super().exits(), ("on_failure", self.on_failure)]


@dataclass(frozen=True, kw_only=True)
class Fan(Fallible):
    """Runs bodies side by side, and goes on once all have ended."""

    bodies: Mapping[str, Body]
    concurrency: int

    def inner_bodies(self) -> list[Body]:
        return list(self.bodies.values())


@dataclass(frozen=True, kw_only=True)
class Parallel(Fan):
    pass


@dataclass(frozen=True, kw_only=True)
class ForEach(Fan):
    items: str  # the expression that gives the list


@dataclass(frozen=True, kw_only=True)
class End(Step):
    status: Literal["succeeded", "failed", "cancelled"]
    output: Any = None
    reason: str = ""
    quiet: bool = False
    escalate: bool = False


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
class Call(Fallible):
    request: Request
    fallbacks: tuple[Request, ...] = ()
    timeout: timedelta = DEFAULT_TIMEOUT
    retry: RetryPolicy = field(default_factory=RetryPolicy)
    key: str | None = None
    idempotent: bool = False
    verify: Verify | None = None
    child_deadline: timedelta | None = None
    undo: Body | None = None  # of one call

    def inner_bodies(self) -> list[Body]:
        return [self.undo] if self.undo else []


@dataclass(frozen=True, kw_only=True)
class Cron:
    schedule: Schedule
    catches_up: bool
    input: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Scheme:
    """How a sender signs. Only `hmac` and `token` use the fields after the name."""

    name: str = "standard"
    header: str = ""
    query: str = ""
    algorithm: str = "sha256"
    encoding: str = "hex"
    prefix: str = ""


@dataclass(frozen=True, kw_only=True)
class WebhookEvent:
    name: str
    key: str = ""
    broadcast: bool = False


@dataclass(frozen=True, kw_only=True)
class Webhook:
    scheme: Scheme = Scheme()
    when: Condition | None = None
    id: str | None = None  # by which a repeat is known, if not by the scheme's own
    event: WebhookEvent | None = None  # what it posts, in place of starting a run


@dataclass(frozen=True, kw_only=True)
class Workflow:
    name: str
    owner: str
    start: str
    steps: Mapping[str, Step]
    description: str = ""
    deadline: timedelta = DEFAULT_DEADLINE
    input_schema: Mapping[str, Any] | None = None
    defaults: Mapping[str, Any] = field(default_factory=dict)
    crons: tuple[Cron, ...] = ()
    webhooks: tuple[str, ...] = ()
    webhook_settings: Mapping[str, Webhook] = field(default_factory=dict)  # by name

    @cached_property
    def bodies(self) -> dict[str, Body]:
        """By scope, outermost first."""
        found = [Body(scope="", start=self.start, steps=self.steps)]
        for body in found:
            found += [inner for step in body.steps.values() for inner in step.inner_bodies()]
        return {body.scope: body for body in found}

    def every_step(self) -> Iterator[tuple[str, Step]]:
        """With its body's scope."""
        return ((body.scope, step) for body in self.bodies.values() for step in body.steps.values())

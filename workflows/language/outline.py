"""The parts of a workflow file that could be read, however broken. The checker works from it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from orchestration.core.outbound.openapi.operations import Apis, Operation, unknown_apis
from workflows.language.definition import Step, Webhook, Workflow
from workflows.language.document import Document
from workflows.language.expressions.expression import Expression
from workflows.language.expressions.functions.registry import Accepts
from workflows.language.expressions.nodes import Node
from workflows.language.findings import Finding, Severity
from workflows.language.paths import Location
from workflows.language.spelling import Speller, listed


@dataclass(frozen=True)
class Mention:
    """A name or a path, and where it is written."""

    text: str
    at: Location
    step: str | None


@dataclass(frozen=True)
class Reference(Mention):
    sees_result: bool = False  # it is in `expect`, `found`, `pages` or a poll's `items`


@dataclass(frozen=True)
class WrittenExpression:
    root: Node
    at: Location
    step: str | None
    gives: Accepts  # what its place takes
    is_in_braces: bool  # or else it is the whole text


@dataclass(frozen=True)
class Exit:
    label: str
    target: str
    line: int


@dataclass(kw_only=True)
class LimitOutline:
    line: int
    visits: int | None = None
    within: timedelta | None = None
    then: Exit | None = None
    lacks: tuple[str, ...] = ()  # bounds that are not written at all, as against written wrongly


@dataclass(kw_only=True)
class RequestOutline:
    role: str  # "call", "fallback", "undo", "verify", "poll" or "on_end"
    action: Mention
    arguments: Mapping[str, Any] | None  # None if `with` is malformed
    at: Location  # of `with`
    folded: Mapping[str, Location]  # arguments written beside `with` instead of under it
    operation: Operation | None = None  # of an `api` call, if it is known
    is_paged: bool = False  # its `pages` is not among its `arguments`

    def locate(self, path: Location) -> Location:
        if path and path[0] in self.folded:
            return (*self.folded[str(path[0])], *path[1:])
        return (*self.at, *path)


@dataclass(kw_only=True)
class StepOutline:
    id: str
    line: int
    kind: str | None = None  # None if it cannot be told
    exits: list[Exit] = field(default_factory=list)
    lacks_an_exit: bool = False
    limit: LimitOutline | None = None
    waits: timedelta | None = None  # a wait's duration, or how long it waits for someone else
    items: Expression | None = None  # the list of a `for_each`
    variables: Mapping[str, Any] = field(default_factory=dict)  # what a `set` writes
    form: Mapping[str, Any] | None = None  # the schema of what a person fills in
    requests: list[RequestOutline] = field(default_factory=list)
    idempotent: bool = False
    verified: bool = False
    bodies: "dict[str, BodyOutline]" = field(default_factory=dict)
    step: Step | None = None  # the step itself, if it is well formed

    def incomplete_limit(self) -> Finding | None:
        """Kept apart from the other findings: on a loop, the loop's finding says it better."""
        if self.limit is None or not self.limit.lacks:
            return None
        return Finding(
            code="invalid",
            step=self.id,
            line=self.limit.line,
            message=f"The limit has no {listed(self.limit.lacks)}, so it does not count.",
            fix="Write it like `limit: {visits: 3, within: 1d, then: STEP}`.",
        )


@dataclass(kw_only=True, eq=False)
class BodyOutline:
    """Steps that can lead to one another, and where they start."""

    start: Exit | None = None
    steps: dict[str, StepOutline] = field(default_factory=dict)
    scope: str = ""
    outer: "BodyOutline | None" = None
    holder: StepOutline | None = None  # the step in the outer body that runs it

    def outwards(self) -> "list[BodyOutline]":
        return [self, *(self.outer.outwards() if self.outer else [])]

    def inwards(self) -> "list[BodyOutline]":
        inner = (body for step in self.steps.values() for body in step.bodies.values())
        return [self, *(each for body in inner for each in body.inwards())]


@dataclass
class Outline:
    document: Document = field(default_factory=Document)
    body: BodyOutline = field(default_factory=BodyOutline)
    deadline: timedelta | None = None
    references: list[Reference] = field(default_factory=list)
    expressions: list[WrittenExpression] = field(default_factory=list)
    teams: list[Mention] = field(default_factory=list)
    webhooks: list[Mention] = field(default_factory=list)
    webhook_settings: dict[str, Webhook] = field(default_factory=dict)
    name: str | None = None
    owner: str | None = None
    input_schema: Mapping[str, Any] | None = None
    defaults: Mapping[str, Any] = field(default_factory=dict)
    places: dict[Location, tuple[BodyOutline, StepOutline]] = field(
        default_factory=dict
    )  # of each step
    findings: list[Finding] = field(default_factory=list)
    speller: Speller = field(default_factory=Speller)
    workflow: Workflow | None = None  # if all of it is well formed
    lone_calls: list[StepOutline] = field(default_factory=list)  # polls, and `on_end`
    apis: Apis = unknown_apis
    operations: dict[str, dict[str, Operation]] = field(default_factory=dict)  # those it names

    def requests(self) -> Iterator[tuple[StepOutline, RequestOutline]]:
        steps = (*(step for _, step in self.places.values()), *self.lone_calls)
        return ((step, request) for step in steps for request in step.requests)

    def step_at(self, at: Location) -> tuple[BodyOutline, StepOutline | None]:
        """The innermost step that holds this place in the file, with its body."""
        enclosing = (self.places.get(at[:length]) for length in range(len(at), 0, -1))
        return next(filter(None, enclosing), (self.body, None))

    def report(
        self,
        code: str,
        message: str,
        fix: str,
        *,
        at: Location,
        step: str | None,
        severity: Severity = "error",
    ) -> None:
        if not self.document.is_lost(at):
            line = self.document.line_of(at)
            self.findings.append(
                Finding(
                    code=code,
                    severity=severity,
                    step=step,
                    line=line,
                    message=message,
                    fix=fix,
                    at=at,
                )
            )

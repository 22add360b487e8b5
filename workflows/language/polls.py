"""Reads a trigger that polls: what it calls, and how it tells one item from another."""

from dataclasses import dataclass

from orchestration.core import actions
from orchestration.core.util.words import shorten
from workflows.language import definition
from workflows.language.expressions.expression import Expression
from workflows.language.expressions.functions.registry import ANYTHING, LIST
from workflows.language.outline import StepOutline
from workflows.language.schedules import Schedule
from workflows.language.sections import Section
from workflows.language.steps.call.reading import FOLDED, read_request
from workflows.language.steps.call.requests import Request

KEYS = ("poll", "cron", "timezone", "backfill", "name")
INNER_KEYS = ("call", "with", "items", "id", "backfill", "timeout", *FOLDED)
EXAMPLE = "{call: http, with: {connection: NAME, path: /orders}, items: result.body, id: item.id}"
_LONGEST_NAME = 150


@dataclass(frozen=True, kw_only=True)
class Poll(definition.Poll):
    request: Request
    items: Expression | None  # None takes those of `pages`
    id: Expression

    @property
    def source(self) -> str:
        return _source_of(self.request)


def read_poll(trigger: Section, schedule: Schedule | None) -> Poll | None:
    trigger.require("poll", EXAMPLE)
    section = trigger.section("poll", EXAMPLE)
    if section is None:
        return None
    section.allow(INNER_KEYS, "`poll`")
    step = StepOutline(id="poll", line=section.line())
    trigger.outline.lone_calls.append(step)
    request = read_request(section, step, "poll")
    items = section.expression("items", "result.body.data", gives=LIST, sees_result=True)
    if not (request and request.pages):
        section.require("items", "result.body.data")
    section.require("id", "item.id")
    identity = section.expression("id", "item.id", gives=ANYTHING)
    if identity and not identity.paths:
        message = "This `id` is fixed, so only the first item would ever start a run."
        section.report("id", message, "Write it like `id: item.id`.")
    timeout = section.duration("timeout", most=actions.MAX_TIMEOUT)
    backfills = any([trigger.flag("backfill"), section.flag("backfill")])
    name = trigger.text("name", "new-orders")
    if not (request and identity and schedule):
        return None
    return Poll(
        name=shorten(" ".join((name or _source_of(request)).split()), _LONGEST_NAME),
        schedule=schedule,
        backfills=backfills,
        timeout=timeout or definition.DEFAULT_TIMEOUT,
        request=request,
        items=items,
        id=identity,
    )


def _source_of(request: Request) -> str:
    """It leaves out the query and the schedule, so that editing those forgets no item."""
    arguments = request.arguments
    what = arguments.get("operation") or str(arguments.get("path", "")).partition("?")[0]
    return f"{what or request.action} on {request.connection}".removesuffix(" on ")

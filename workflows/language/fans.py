"""Reads `parallel` and `for_each` steps, which hold bodies of their own."""

from collections.abc import Callable

from workflows.language import definition
from workflows.language.calls import read_on_failure
from workflows.language.expressions.functions.registry import LIST
from workflows.language.outline import BodyOutline, StepOutline
from workflows.language.sections import Section
from workflows.language.spelling import code

MAX_CONCURRENCY, ITEMS_AT_ONCE = 100, 10
KEYS = ("next", "on_failure", "concurrency")
_BODY = "{start: STEP, steps: {STEP: {end: succeeded}}}"
BRANCHES = f"{{NAME: {_BODY}}}"

ReadBody = Callable[[Section, BodyOutline], None]


def built(body: BodyOutline) -> definition.Body | None:
    """The body, if all of it is well formed."""
    steps = {name: step.step for name, step in body.steps.items() if step.step}
    if body.start is None or len(steps) < len(body.steps):
        return None
    return definition.Body(scope=body.scope, start=body.start.target, steps=steps)


def read_parallel(
    read_body: ReadBody, section: Section, step: StepOutline, outer: BodyOutline
) -> definition.Step | None:
    written = section.mapping("parallel", BRANCHES)
    if written == {}:
        section.report("parallel", "There are no branches.", f"Write it like `{BRANCHES}`.")
    for name, value in (written or {}).items():
        at = (*section.locate("parallel"), name)
        if (
            isinstance(value, dict)
            and 0 < len(name.strip()) <= 100
            and name not in ("start", "steps")
        ):
            _read_inner(read_body, Section(section.outline, value, at, step.id), name, step, outer)
        else:
            message = f"{code(name)} is not a branch: a short name, with a body under it."
            fix = f"Write it like `parallel: {BRANCHES}`."
            section.outline.report("invalid", message, fix, at=at, step=step.id)
    shared = _read_shared(section, step, outer, at_once=len(written or ()))
    return shared and definition.Parallel(**vars(shared))


def read_for_each(
    read_body: ReadBody, section: Section, step: StepOutline, outer: BodyOutline
) -> definition.Step | None:
    items = step.items = section.expression("for_each", "input.items", gives=LIST)
    section.require("do", _BODY)
    if inner := section.section("do", _BODY):
        _read_inner(read_body, inner, "do", step, outer)
    shared = _read_shared(section, step, outer, at_once=ITEMS_AT_ONCE)
    return definition.ForEach(**vars(shared), items=items.text) if shared and items else None


def _read_inner(
    read_body: ReadBody, section: Section, name: str, step: StepOutline, outer: BodyOutline
) -> None:
    if len(outer.outwards()) > definition.MAX_DEPTH:
        message = f"Bodies are nested deeper than the limit of {definition.MAX_DEPTH}."
        section.report(None, message, "Move the inner ones to a child workflow.")
        return
    section.allow(("start", "steps"), "a body")
    scope = definition.scope_of(outer.scope, step.id, name)
    step.bodies[name] = BodyOutline(scope=scope, outer=outer, holder=step)
    read_body(section, step.bodies[name])


def _read_shared(
    section: Section, step: StepOutline, outer: BodyOutline, *, at_once: int
) -> definition.Fan | None:
    concurrency = section.count("concurrency", most=MAX_CONCURRENCY)
    onward, on_failure = section.way_on("next", step), read_on_failure(section, step, outer.steps)
    bodies = {name: whole for name, body in step.bodies.items() if (whole := built(body))}
    if onward is None or not bodies or len(bodies) < len(step.bodies):
        return None
    return definition.Fan(
        id=step.id,
        next=onward,
        on_failure=on_failure,
        bodies=bodies,
        concurrency=concurrency or at_once,
    )

"""Reads a body's steps, each by the reader for its kind."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from orchestration.core.util.words import describe
from workflows.language import definition, fans
from workflows.language.calls import CALL_KEYS, read_call
from workflows.language.definition import Step
from workflows.language.outline import BodyOutline, LimitOutline, StepOutline
from workflows.language.sections import Section
from workflows.language.spelling import code, listed
from workflows.language.steps.approve import read_approve
from workflows.language.steps.block import read_block
from workflows.language.steps.end import KEYS as END_KEYS
from workflows.language.steps.end import read_end
from workflows.language.steps.set import read_set
from workflows.language.steps.switch import read_if, read_switch
from workflows.language.steps.wait import UNTIL_EXAMPLE, read_wait, read_wait_until
from workflows.language.steps.wait_for import read_wait_for

MAX_ID_LENGTH = 100
MAX_VISITS = 1_000_000

COMMON_KEYS = ("limit", "owner")
EXIT_KEYS = ("next", "then", "else", "unknown", "approved", "rejected", "on_timeout")


def read_body(section: Section, body: BodyOutline) -> None:
    """Reads the section's `start` and `steps` into the body."""
    outline, example = section.outline, "{done: {end: succeeded}}"
    section.require("start", "STEP")
    section.require("steps", example)
    written = section.mapping("steps", example)
    if written == {}:
        section.report("steps", "There are no steps.", f"Add one, like `steps: {example}`.")
    body.start = section.exit("start")
    places = {name: (*section.locate("steps"), name) for name in written or {}}
    for name, at in places.items():
        body.steps[name] = StepOutline(id=name, line=outline.document.line_of(at))
        outline.places[at] = body, body.steps[name]
    for name, value in (written or {}).items():
        at = places[name]
        if not name.strip() or len(name) > MAX_ID_LENGTH or len(name.splitlines()) > 1:
            message = f"A step's name must be one line of 1 to {MAX_ID_LENGTH} characters."
            outline.report("invalid", message, "Rename the step.", at=at, step=name)
        if isinstance(value, dict):
            _read_step(Section(outline, value, at, name), body.steps[name], body)
        else:
            message = f"A step must be a mapping, not {describe(value)}."
            fix = "Indent its keys under its name, or write it like `{wait: 5m, next: STEP}`."
            outline.report("invalid", message, fix, at=at, step=name)


def _read_step(section: Section, step: StepOutline, body: BodyOutline) -> None:
    step.kind = _kind_of(section)
    if step.kind is None:
        # Its ways on still count, so that the rest of the graph is judged as its author meant it.
        step.exits += filter(None, map(section.exit, EXIT_KEYS))
        built = None
    else:
        kind = KINDS[step.kind]
        section.allow((step.kind, *kind.keys, *COMMON_KEYS), f"this {code(step.kind)} step")
        section.require(step.kind, kind.example)
        built = kind.read(section, step, body)
    owner = section.team("owner")
    limit = _read_limit(section, step)
    if built and (limit or "limit" not in section):
        step.step = replace(built, owner=owner, limit=limit)


def _kind_of(section: Section) -> str | None:
    kinds = [key for key in section.names() if key in KINDS]
    if len(kinds) > 1:
        message = f"A step does one thing, but this one has {listed(kinds, 'and')}."
        section.report(kinds[1], message, "Give each a step of its own, joined by `next`.")
    elif kinds:
        return kinds[0]
    else:
        strangers = [key for key in section.names() if key not in _KNOWN_KEYS]
        for key in strangers:
            if meant := section.outline.speller.nearest(key, KINDS):
                section.report(key, f"{code(key)} is no kind of step.", f"Did you mean `{meant}`?")
                return None
        section.report(None, "This step does not say what to do.", f"Add one of {listed(KINDS)}.")
    return None


def _read_limit(holder: Section, step: StepOutline) -> definition.Limit | None:
    if "limit" not in holder:
        return None
    step.limit = limit = LimitOutline(line=holder.line("limit"))
    section = holder.section("limit", "{visits: 3, within: 1d, then: STEP}")
    if section is None:
        step.lacks_an_exit = True
        return None
    section.allow(("visits", "within", "then"), "`limit`")
    if "then" not in section:
        message = "The limit has no `then`, so a run has nowhere to go once it is used up."
        section.report("then", message, "Add `then: STEP` to the limit.")
    limit.visits = section.count("visits", most=MAX_VISITS)
    limit.within = section.duration("within")
    limit.then = section.exit("then", "limit")
    if not section.outline.document.is_lost(section.at):
        limit.lacks = tuple(key for key in ("visits", "within") if key not in section)
    step.lacks_an_exit |= limit.then is None
    if limit.visits is None or limit.within is None or limit.then is None:
        return None
    return definition.Limit(visits=limit.visits, within=limit.within, then=limit.then.target)


@dataclass(frozen=True)
class _Kind:
    read: Callable[[Section, StepOutline, BodyOutline], Step | None]
    example: str
    keys: tuple[str, ...]


KINDS = {
    "if": _Kind(read_if, "input.total > 100", ("then", "else", "unknown")),
    "switch": _Kind(read_switch, "[{when: input.total > 100, then: STEP}]", ("else", "unknown")),
    "set": _Kind(read_set, "{name: value}", ("next",)),
    "call": _Kind(read_call, "http", CALL_KEYS),
    "wait": _Kind(read_wait, "5m", ("next",)),
    "wait_until": _Kind(read_wait_until, UNTIL_EXAMPLE, ("next",)),
    "block": _Kind(read_block, "What is needed", ("next",)),
    "approve": _Kind(
        read_approve,
        "What to decide",
        ("timeout", "approved", "rejected", "on_timeout", "four_eyes"),
    ),
    "wait_for": _Kind(read_wait_for, "payment_received", ("key", "timeout", "next", "on_timeout")),
    "parallel": _Kind(partial(fans.read_parallel, read_body), fans.BRANCHES, fans.KEYS),
    "for_each": _Kind(partial(fans.read_for_each, read_body), "input.items", ("do", *fans.KEYS)),
    "end": _Kind(read_end, "succeeded", END_KEYS),
}
_KNOWN_KEYS = {key for kind in KINDS.values() for key in (*kind.keys, *COMMON_KEYS)}

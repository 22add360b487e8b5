"""Reads a body's steps, each by the reader for its kind."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from orchestration.core.words import describe
from workflows.language import definition, fans
from workflows.language.calls import CALL_KEYS, read_call
from workflows.language.definition import Step
from workflows.language.outline import Body, LimitOutline, StepOutline
from workflows.language.sections import Section
from workflows.language.spelling import code, keyword, listed

MAX_ID_LENGTH = 100
MAX_VISITS = 1_000_000

COMMON_KEYS = ("limit", "owner")
EXIT_KEYS = ("next", "then", "else", "unknown", "approved", "rejected", "on_timeout")
_STATUSES: dict[str, Literal["succeeded", "failed", "cancelled"]] = {
    "succeeded": "succeeded",
    "failed": "failed",
    "cancelled": "cancelled",
    "canceled": "cancelled",
}


def read_body(section: Section, body: Body) -> None:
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


def _read_step(section: Section, step: StepOutline, body: Body) -> None:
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


def _read_case(section: Section, key: str, step: StepOutline, label: str) -> definition.Case | None:
    when, then = section.condition(key), section.way_on("then", step, label)
    return definition.Case(when=when, then=then) if when and then else None


def _read_if(section: Section, step: StepOutline, body: Body) -> Step | None:
    return _branching(definition.If, [_read_case(section, "if", step, "then")], section, step)


def _read_switch(section: Section, step: StepOutline, body: Body) -> Step | None:
    example = "{when: input.total > 100, then: STEP}"
    if section.get("switch") == []:
        section.report("switch", "The switch has no cases.", f"Add one, like `{example}`.")
    cases = []
    written = section.sections("switch", example)
    for number, case in enumerate(written, 1):
        if case:
            case.allow(("when", "then"), "a case")
            case.require("when", "input.total > 100")
            cases.append(_read_case(case, "when", step, f"case {number}"))
    step.lacks_an_exit |= not written or None in written
    return _branching(definition.Switch, cases, section, step)


def _branching(
    kind: type[definition.Switch],
    cases: list[definition.Case | None],
    section: Section,
    step: StepOutline,
) -> Step | None:
    otherwise, unknown = section.way_on("else", step), section.way_on("unknown", step)
    if otherwise is None or unknown is None or None in cases:
        return None
    return kind(id=step.id, cases=tuple(filter(None, cases)), otherwise=otherwise, unknown=unknown)


def _read_set(section: Section, step: StepOutline, body: Body) -> Step | None:
    values, onward = section.mapping("set", "{name: value}"), section.way_on("next", step)
    section.note_templates("set")
    for name in values or {}:
        if ("." in name and "{{" not in name) or not name.strip():
            section.outline.report(
                "invalid",
                f"{code(name)} cannot name a variable: `set` takes plain names, not paths.",
                "Use a name with no dot. `set: {total: 1}` is then read as `vars.total`.",
                at=(*section.locate("set"), name),
                step=step.id,
            )
    if values is None or onward is None:
        return None
    return definition.Set(id=step.id, values=values, next=onward)


def _read_wait(section: Section, step: StepOutline, body: Body) -> Step | None:
    step.waits, onward = section.duration("wait", may_be_zero=True), section.way_on("next", step)
    if step.waits is None or onward is None:
        return None
    return definition.Wait(id=step.id, duration=step.waits, next=onward)


def _read_block(section: Section, step: StepOutline, body: Body) -> Step | None:
    text, onward = section.template("block", "What is needed"), section.way_on("next", step)
    return definition.Block(id=step.id, text=text, next=onward) if text and onward else None


def _read_timeout(section: Section, step: StepOutline, awaited: str) -> None:
    if "timeout" not in section:
        message = f"There is no `timeout`, so a run could wait for {awaited} for ever."
        section.report("timeout", message, "Add one, like `timeout: 2d`.", "unbounded-wait")
    step.waits = section.duration("timeout")


def _read_wait_for(section: Section, step: StepOutline, body: Body) -> Step | None:
    event = (section.text("wait_for", "payment_received") or "").strip()
    if len(event) > MAX_ID_LENGTH or "{{" in event:
        message = f"An event's name is fixed text of up to {MAX_ID_LENGTH} characters."
        section.report("wait_for", message, "Put what differs between runs in `key`.")
    key = section.template("key", '"{{ input.order_id }}"')
    _read_timeout(section, step, "the event")
    onward, on_timeout = section.way_on("next", step), section.way_on("on_timeout", step)
    if not (event and step.waits and onward and on_timeout):
        return None
    return definition.WaitFor(
        id=step.id,
        event=event,
        key=key or "",
        timeout=step.waits,
        next=onward,
        on_timeout=on_timeout,
    )


def _read_approve(section: Section, step: StepOutline, body: Body) -> Step | None:
    text, four_eyes = section.template("approve", "What to decide"), section.flag("four_eyes")
    _read_timeout(section, step, "an answer")
    approved, rejected = section.way_on("approved", step), section.way_on("rejected", step)
    on_timeout = section.way_on("on_timeout", step)
    if not (text and step.waits and approved and rejected and on_timeout):
        return None
    return definition.Approve(
        id=step.id,
        text=text,
        timeout=step.waits,
        approved=approved,
        rejected=rejected,
        on_timeout=on_timeout,
        four_eyes=bool(four_eyes),
    )


def _read_end(section: Section, step: StepOutline, body: Body) -> Step | None:
    section.note_templates("output")
    written = section.text("end", "succeeded")
    if written is None:
        return None
    if status := _STATUSES.get(keyword(written)):
        return definition.End(id=step.id, status=status, output=section.get("output"))
    statuses = dict.fromkeys(_STATUSES.values())
    fix = section.outline.speller.advice(written, statuses, f"Use {listed(statuses)}.")
    section.report("end", f"A run cannot end as {code(written)}.", fix)
    return None


@dataclass(frozen=True)
class _Kind:
    read: Callable[[Section, StepOutline, Body], Step | None]
    example: str
    keys: tuple[str, ...]


KINDS = {
    "if": _Kind(_read_if, "input.total > 100", ("then", "else", "unknown")),
    "switch": _Kind(_read_switch, "[{when: input.total > 100, then: STEP}]", ("else", "unknown")),
    "set": _Kind(_read_set, "{name: value}", ("next",)),
    "call": _Kind(read_call, "http", CALL_KEYS),
    "wait": _Kind(_read_wait, "5m", ("next",)),
    "block": _Kind(_read_block, "What is needed", ("next",)),
    "approve": _Kind(
        _read_approve,
        "What to decide",
        ("timeout", "approved", "rejected", "on_timeout", "four_eyes"),
    ),
    "wait_for": _Kind(_read_wait_for, "payment_received", ("key", "timeout", "next", "on_timeout")),
    "parallel": _Kind(partial(fans.read_parallel, read_body), fans.BRANCHES, fans.KEYS),
    "for_each": _Kind(partial(fans.read_for_each, read_body), "input.items", ("do", *fans.KEYS)),
    "end": _Kind(_read_end, "succeeded", ("output",)),
}
_KNOWN_KEYS = {key for kind in KINDS.values() for key in (*kind.keys, *COMMON_KEYS)}

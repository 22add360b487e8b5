"""Reads the `start` and `steps` of a workflow or a branch, each step by its own kind."""

from dataclasses import replace

from orchestration.core.util.words import describe
from workflows.language import definition
from workflows.language.outline import BodyOutline, LimitOutline, StepOutline
from workflows.language.sections import Section
from workflows.language.spelling import code, listed
from workflows.language.steps.base import KINDS, count_key, duration_key, object_key, text_key

MAX_ID_LENGTH = 100
MAX_VISITS = 1_000_000
_LIMIT = {
    "visits": count_key("How often it may be entered.", MAX_VISITS),
    "within": duration_key("Of its first entry."),
    "then": text_key("Where the run goes once the limit is used up."),
}
COMMON_KEYS = {
    "limit": object_key(_LIMIT, *_LIMIT),
    "owner": text_key("The team that gets its incidents."),
}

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
    step.kind = _find_kind(section)
    if step.kind is None:
        # Its ways on still count, so that the rest of the graph is judged as its author meant it.
        step.exits += filter(None, map(section.exit, EXIT_KEYS))
        built = None
    else:
        kind = KINDS[step.kind]
        section.allow((*kind.keys, *COMMON_KEYS), f"this {code(step.kind)} step")
        section.require(step.kind, kind.example)
        built = kind.read(section, step, body)
    owner = section.team("owner")
    limit = _read_limit(section, step)
    if built and (limit or "limit" not in section):
        step.step = replace(built, owner=owner, limit=limit)


def _find_kind(section: Section) -> str | None:
    kinds = [key for key in section.names() if key in KINDS]
    if len(kinds) > 1:
        message = f"A step does one thing, but this one has {listed(kinds, 'and')}."
        section.report(kinds[1], message, "Give each a step of its own, joined by `next`.")
    elif kinds:
        return kinds[0]
    else:
        known = {key for kind in KINDS.values() for key in (*kind.keys, *COMMON_KEYS)}
        for key in [key for key in section.names() if key not in known]:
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
    section.allow(_LIMIT, "`limit`")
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


def whole_body(body: BodyOutline) -> definition.Body | None:
    """The body, if all of it is well formed."""
    steps = {name: step.step for name, step in body.steps.items() if step.step}
    if body.start is None or len(steps) < len(body.steps):
        return None
    return definition.Body(scope=body.scope, start=body.start.target, steps=steps)

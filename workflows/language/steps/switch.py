"""Reads `if` and `switch` steps."""

from workflows.language import definition
from workflows.language.definition import Step
from workflows.language.outline import BodyOutline, StepOutline
from workflows.language.sections import Section


def _read_case(section: Section, key: str, step: StepOutline, label: str) -> definition.Case | None:
    when, then = section.condition(key), section.way_on("then", step, label)
    return definition.Case(when=when, then=then) if when and then else None


def read_if(section: Section, step: StepOutline, body: BodyOutline) -> Step | None:
    return _branching(definition.If, [_read_case(section, "if", step, "then")], section, step)


def read_switch(section: Section, step: StepOutline, body: BodyOutline) -> Step | None:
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

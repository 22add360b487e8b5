"""Reads a `set` step."""

from workflows.language import definition
from workflows.language.definition import Step
from workflows.language.outline import BodyOutline, StepOutline
from workflows.language.sections import Section
from workflows.language.spelling import code


def read_set(section: Section, step: StepOutline, body: BodyOutline) -> Step | None:
    values, onward = section.mapping("set", "{name: value}"), section.way_on("next", step)
    section.note_templates("set")
    step.variables = values or {}
    for name in step.variables:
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

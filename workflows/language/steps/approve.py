"""Reads an `approve` step."""

from workflows.language import definition
from workflows.language.definition import Step
from workflows.language.outline import BodyOutline, StepOutline
from workflows.language.sections import Section
from workflows.language.steps.wait import read_timeout


def read_approve(section: Section, step: StepOutline, body: BodyOutline) -> Step | None:
    text, four_eyes = section.template("approve", "What to decide"), section.flag("four_eyes")
    timeout = read_timeout(section, step, "an answer")
    approved, rejected = section.way_on("approved", step), section.way_on("rejected", step)
    on_timeout = section.way_on("on_timeout", step)
    if not (text and timeout and approved and rejected and on_timeout):
        return None
    return definition.Approve(
        id=step.id,
        text=text,
        timeout=timeout,
        approved=approved,
        rejected=rejected,
        on_timeout=on_timeout,
        four_eyes=bool(four_eyes),
    )

"""Reads a `block` step."""

from workflows.language import definition
from workflows.language.definition import Step
from workflows.language.outline import BodyOutline, StepOutline
from workflows.language.sections import Section


def read_block(section: Section, step: StepOutline, body: BodyOutline) -> Step | None:
    text, onward = section.template("block", "What is needed"), section.way_on("next", step)
    return definition.Block(id=step.id, text=text, next=onward) if text and onward else None

"""Checker rules on steps that ask a person: who may decide, and what their form holds."""

from workflows.language.inputs import is_file_field
from workflows.language.outline import Outline
from workflows.language.steps.approve import Approve
from workflows.language.templates import walk


def check_approvals(outline: Outline) -> None:
    for at, (_, found) in outline.places.items():
        if not isinstance(step := found.step, Approve):
            continue
        if not step.deciders:
            message = "It names no `deciders`, so an approver of any team can decide it."
            fix = "Add `deciders: TEAM`, naming the team whose decision it is."
            outline.report("no-deciders", message, fix, at=at, step=step.id, severity="warning")
        parts = (each for _, each in walk(step.schema, ()) if isinstance(each, dict))
        if step.quorum > 1 and any(map(is_file_field, parts)):
            message = "A quorum must approve the same values, and no two uploads are the same."
            fix = "Collect the file with an `ask` step before this one."
            outline.report("invalid", message, fix, at=at, step=step.id)

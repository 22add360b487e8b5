"""Reads an `end` step."""

from typing import Literal

from workflows.language import definition
from workflows.language.definition import Step
from workflows.language.outline import BodyOutline, StepOutline
from workflows.language.sections import Section
from workflows.language.spelling import code, keyword, listed

_STATUSES: dict[str, Literal["succeeded", "failed", "cancelled"]] = {
    "succeeded": "succeeded",
    "failed": "failed",
    "cancelled": "cancelled",
    "canceled": "cancelled",
}
KEYS = ("output", "reason", "quiet", "escalate")


def read_end(section: Section, step: StepOutline, body: BodyOutline) -> Step | None:
    section.note_templates("output")
    reason = section.template("reason", "The card was declined.")
    quiet, escalate = section.flag("quiet"), section.flag("escalate")
    written = section.text("end", "succeeded")
    if written is None:
        return None
    status = _STATUSES.get(keyword(written))
    if status is None:
        statuses = dict.fromkeys(_STATUSES.values())
        fix = section.outline.speller.advice(written, statuses, f"Use {listed(statuses)}.")
        section.report("end", f"A run cannot end as {code(written)}.", fix)
        return None
    if status != "failed" and (quiet or escalate):
        key = "quiet" if quiet else "escalate"
        section.report(key, f"{code(key)} goes only with `end: failed`.", "Remove it.")
    elif quiet and escalate:
        section.report("quiet", "A failure cannot be both quiet and escalated.", "Remove one.")
    return definition.End(
        id=step.id,
        status=status,
        output=section.get("output"),
        reason=reason or "",
        quiet=bool(quiet),
        escalate=bool(escalate),
    )

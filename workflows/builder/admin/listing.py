"""Findings as the builder lists them: with their step, and their one-click fixes."""

from collections.abc import Iterable
from dataclasses import dataclass

from workflows.builder.admin.picture import step_url
from workflows.builder.fixes import fixes_for
from workflows.builder.models import Draft
from workflows.builder.sheet import Sheet
from workflows.checker import Finding
from workflows.graph.faults import title_of

MOST_LISTED = 100
# The checker speaks of the file's keys. Here there are forms.
_MESSAGES = {
    "missing-else": "A run has nowhere to go when the answer is no.",
    "missing-unknown": "A run has nowhere to go when the data is missing or of the wrong type.",
}
_ADVICE = {
    "missing-else": "Choose where “If no” leads.",
    "missing-unknown": "Choose where “If it cannot be evaluated” leads.",
    "unbounded-wait": "Say how long to wait, and where to go when the time runs out.",
    "unbounded-loop": "Limit how often a run comes to this step, and lead it out of the loop.",
    "dead-end": "Lead it on to another step, or to an end.",
    "unsafe-retry": "Look the write up before sending it again, or send failures to review.",
    "unverified-write": (
        "Under “So that it happens only once”, tick one of the two safeguards. "
        "A fallback that writes needs a step of its own."
    ),
    "recursive-recovery": "Send failures to review, which reruns once and then escalates.",
    "no-owner": "Choose an owner under Settings.",
    "unknown-team": "Choose another, or add it under Teams.",
    "unknown-connection": "Choose another, or add it under Connections.",
}


@dataclass(frozen=True)
class Listed:
    finding: Finding
    title: str
    message: str
    advice: str
    where: str
    url: str
    fixes: list[tuple[str, str]]  # what to post, and its words


def listed(draft: Draft, sheet: Sheet, findings: Iterable[Finding]) -> list[Listed]:
    numbers = {finding: number for number, finding in enumerate(sheet.report.findings)}
    errors_first = sorted(findings, key=lambda finding: finding.severity)
    return [_listed(draft, sheet, each, numbers[each]) for each in errors_first[:MOST_LISTED]]


def _listed(draft: Draft, sheet: Sheet, finding: Finding, number: int) -> Listed:
    place = sheet.place_of(finding)
    where, url = (
        (place.name, step_url(draft, place.id)) if place else ("Settings", draft.url("settings"))
    )
    if not sheet.is_editable:
        where, url = f"Line {finding.line}", draft.url("yaml")
    fixes = [(f"{number} {fix.label}", fix.label) for fix in fixes_for(sheet, finding)]
    return Listed(
        finding,
        title_of(finding),
        _MESSAGES.get(finding.code, finding.message),
        _ADVICE.get(finding.code, finding.fix),
        where,
        url,
        fixes,
    )

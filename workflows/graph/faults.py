"""Findings as marks on a box."""

from collections.abc import Iterable

from workflows.graph.overlay import Mark
from workflows.language.findings import Finding

_WORDS = {
    "missing-else": "No branch for “no”",
    "missing-unknown": "No “cannot evaluate”",
    "dead-end": "Dead end",
    "unknown-step": "Leads nowhere",
    "unbounded-loop": "Loop with no bound",
    "unbounded-wait": "Can wait for ever",
    "recursive-recovery": "Endless recovery",
    "unsafe-retry": "Can fire twice",
    "unverified-write": "Unverified write",
    "unreachable": "Never reached",
    "no-owner": "No owner",
    "bad-reference": "Wrong field",
    "invalid": "Needs correcting",
}


def title_of(finding: Finding) -> str:
    return _WORDS.get(finding.code, finding.code.replace("-", " ").capitalize())


def marks_for(findings: Iterable[Finding]) -> list[Mark]:
    """One for each kind of fault."""
    marks = {
        (each.code, each.severity): Mark(
            title_of(each), "red" if each.severity == "error" else "amber", each.message
        )
        for each in findings
    }
    return list(marks.values())

"""Loads a published workflow."""

from orchestration.core.errors import Invalid
from workflows.language.definition import Workflow
from workflows.language.reading import read_outline


def load(source: str) -> Workflow:
    """Applies none of the checker's rules, so that stored versions outlive stricter ones."""
    outline = read_outline(source)
    if outline.workflow:
        return outline.workflow
    errors = [finding for finding in outline.findings if finding.severity == "error"]
    errors += [found for _, step in outline.places.values() if (found := step.incomplete_limit())]
    first = min(errors, key=lambda finding: finding.line or 0)
    raise Invalid(
        "bad_workflow",
        f"The workflow is malformed at line {first.line}: {first.message}",
        findings=[finding.as_json() for finding in errors],
    )

"""Shows a draft's graph and its findings, with links to the forms that mend them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from django.utils.safestring import SafeString, mark_safe

from workflows.builder.diagram import Drawing
from workflows.builder.fixes import fixes_for
from workflows.builder.models import Draft
from workflows.builder.sheet import Place, Sheet
from workflows.checker import Finding
from workflows.graph import Mark, Overlay, Trace
from workflows.graph.diagram import Edge, marks_for, title_of
from workflows.graph.svg import render

MOST_LISTED = 100
# The checker speaks of the file's keys. Here there are forms.
_MESSAGES = {
    "missing-else": "A run has nowhere to go when the answer is no.",
    "missing-unknown": "A run has nowhere to go when the data is missing or of the wrong type.",
}


def step_url(draft: Draft, node: str, page: str = "step") -> str:
    return f"{draft.url(page)}?{urlencode({'at': node})}"


def insert_url(draft: Draft, node: str, labels: Sequence[str]) -> str:
    return f"{draft.url('insert')}?{urlencode({'after': node, 'way': labels}, doseq=True)}"


def before_url(draft: Draft, place: Place) -> str:
    return f"{draft.url('insert')}?{urlencode({'before': place.id})}"


def for_editing(draft: Draft, sheet: Sheet, selected: str | None) -> SafeString:
    drawing = Drawing(sheet)
    links = {node: step_url(draft, node) for node in sheet.places}
    for node, (body, place, way) in drawing.gaps.items():
        first = f"{draft.url('insert')}?{urlencode({'first': body.scope})}"
        links[node] = insert_url(draft, place.id, [way.label]) if place else first

    def edge_link(edge: Edge) -> str:
        return insert_url(draft, edge.source, edge.exits)

    marks = {node: marks_for(sheet.findings_at(place)) for node, place in sheet.places.items()}
    overlay = Overlay(marks=marks, links=links, edge_link=edge_link, selected=selected)
    return mark_safe(render(drawing.diagram, None, overlay))


def for_looking(
    sheet: Sheet, trace: Trace | None = None, marks: Mapping[str, Sequence[Mark]] | None = None
) -> SafeString:
    return mark_safe(render(Drawing(sheet).diagram, trace, Overlay(marks=marks or {})))


_ADVICE = {
    "missing-else": "Choose where “If no” leads.",
    "missing-unknown": "Choose where “If it cannot be evaluated” leads.",
    "unbounded-wait": "Say how long to wait, and where to go when the time runs out.",
    "unbounded-loop": "Limit how often a run comes to this step, and lead it out of the loop.",
    "dead-end": "Lead it on to another step, or to an end.",
    "unsafe-retry": "Look the write up before sending it again, or send failures to review.",
    "unverified-write": (
        "Under “So that it happens only once”, tick a safeguard that the partner supports. "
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

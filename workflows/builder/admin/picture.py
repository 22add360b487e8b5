"""The draft's graph, with links to its forms and marks for its findings."""

from collections.abc import Mapping, Sequence
from urllib.parse import urlencode

from django.utils.safestring import SafeString, mark_safe

from workflows.builder.drawing import Drawing
from workflows.builder.models import Draft
from workflows.builder.sheet import Place, Sheet
from workflows.graph import Mark, Overlay, Trace
from workflows.graph.diagram import Edge
from workflows.graph.faults import marks_for
from workflows.graph.svg import render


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

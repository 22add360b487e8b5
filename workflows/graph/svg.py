"""A diagram as one SVG element. It uses no ids, so a page can hold several."""

from importlib.resources import files

from orchestration.core.util.words import counted
from workflows.graph.arrows import arrow, label_size
from workflows.graph.boxes import Box, Panel
from workflows.graph.diagram import Diagram, Edge
from workflows.graph.layout import lay_out
from workflows.graph.overlay import Overlay
from workflows.graph.text import escape
from workflows.graph.trace import Trace

_STYLE = " ".join(files("workflows.graph").joinpath("style.css").read_text("utf-8").split())


def render(diagram: Diagram, trace: Trace | None = None, overlay: Overlay | None = None) -> str:
    overlay = overlay or Overlay()
    _, (width, height), markup = _draw(diagram, trace, overlay)
    role = "group" if overlay.has_links else "img"  # an image's links are hidden from readers
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" class="flow{" traced" if trace else ""}" '
            f'width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
            f'style="--width: {width}px" '
            f'role="{role}" aria-label="{escape(_spoken(diagram, trace))}">',
            f"<style>{_STYLE}</style>",
            markup,
            "</svg>",
        ]
    )


def _draw(diagram: Diagram, trace: Trace | None, overlay: Overlay) -> Panel:
    taken = _taken_edges(diagram, trace)
    left_from = {edge.source for edge in taken}
    boxes = {
        node.id: Box(
            node,
            is_start=node.id == diagram.start,
            visits=trace.visits.get(node.id, 0) if trace else 0,
            stop_status=trace.status_at(node.id) if trace else None,
            tag=trace.tags.get(node.id, "") if trace else "",
            was_left=node.id in left_from,
            panels=[_draw(body, trace, overlay) for body in node.bodies],
            marks=overlay.marks.get(node.id, ()),
            href=overlay.links.get(node.id, ""),
            is_selected=node.id == overlay.selected,
        )
        for node in diagram.nodes
    }
    layout = lay_out(
        diagram,
        {node: box.size for node, box in boxes.items()},
        {edge: label_size(edge) for edge in diagram.edges if edge.label},
    )
    # Edges share trunks, so the ones taken go on top.
    edges = sorted(diagram.edges, key=taken.__contains__)
    # The keyboard meets the boxes from the top down.
    downwards = sorted(boxes, key=lambda node: (layout.boxes[node].y, layout.boxes[node].x))
    parts = [
        *(
            arrow(edge, layout.routes[edge], taken=edge in taken, href=overlay.edge_link(edge))
            for edge in edges
        ),
        *(boxes[node].svg(layout.boxes[node]) for node in (downwards if overlay.links else boxes)),
    ]
    return Panel(diagram.title, layout.size, "\n".join(parts))


def _taken_edges(diagram: Diagram, trace: Trace | None) -> set[Edge]:
    exits = {(step, name) for step, name in trace.edges} if trace else set()
    return {
        edge for edge in diagram.edges if any((edge.source, name) in exits for name in edge.exits)
    }


def _spoken(diagram: Diagram, trace: Trace | None) -> str:
    words = f"{diagram.title}: {counted(len(diagram.nodes), 'step')}, starting at {diagram.start}."
    if trace is None:
        return words
    return f"{words} Run {trace.status}{f' at {trace.stop}' if trace.stop else ''}."

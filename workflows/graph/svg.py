"""Draws a diagram as one SVG element. It uses no ids, so a page can hold several."""

from collections.abc import Sequence
from importlib.resources import files
from math import ceil

from orchestration.core.util.words import counted
from workflows.graph.boxes import Box, Panel
from workflows.graph.diagram import Diagram, Edge, Overlay, Trace, linked
from workflows.graph.layout import Point, Rect, Route, Size, lay_out
from workflows.graph.text import escape, width_of, wrap

_FONT_SIZE = 10.5
_LINE_HEIGHT = 13
_LABEL_WIDTH = 124
_LABEL_PADDING = Size(6, 3)
_CORNER = 8
_HEAD_LENGTH = 8
_HEAD_HALF_WIDTH = 4.5
_STYLE = " ".join(files("workflows.graph").joinpath("style.css").read_text("utf-8").split())


def label_size(edge: Edge) -> Size:
    lines = _label_lines(edge)
    width = ceil(max(width_of(line, _FONT_SIZE) for line in lines))
    return Size(
        width + 2 * _LABEL_PADDING.width, len(lines) * _LINE_HEIGHT + 2 * _LABEL_PADDING.height
    )


def arrow(edge: Edge, route: Route, *, taken: bool, href: str = "") -> str:
    classes = "edge" + (" loop" if route.loops else "") + (" taken" if taken else "")
    # Drawn from the tip, so that the dashes of loops that share a trunk fall in step.
    tip, *rest = reversed(route.points)
    base = _towards(tip, rest[0], _HEAD_LENGTH)
    line = _rounded([base, *rest])
    grip = f'<path class="grip" d="{line}"/>' if href else ""
    markup = (
        f'<g class="{classes}" data-from="{escape(edge.source)}" data-to="{escape(edge.target)}">'
        f"<title>{escape(f'{edge.source} → {edge.target} ({edge.detail})')}</title>"
        f'<path d="{line}"/>{grip}{_head(tip, base)}'
        f"{_label(edge, route.label) if route.label else ''}</g>"
    )
    # The keyboard reaches the same link from the step's form, with far fewer stops.
    return linked(markup, href, f"Insert a step at {edge.source}: {edge.detail}", tabbable=False)


def _label_lines(edge: Edge) -> list[str]:
    return wrap(edge.label, size=_FONT_SIZE, width=_LABEL_WIDTH, most_lines=2)


def _label(edge: Edge, rect: Rect) -> str:
    first_baseline = rect.y + _LABEL_PADDING.height + 10
    lines = (
        f'<text x="{rect.x + rect.width // 2}" y="{first_baseline + index * _LINE_HEIGHT}" '
        f'font-size="{_FONT_SIZE}">{escape(line)}</text>'
        for index, line in enumerate(_label_lines(edge))
    )
    return (
        f'<rect x="{rect.x}" y="{rect.y}" width="{rect.width}" height="{rect.height}" rx="9"/>'
        + "".join(lines)
    )


def _head(tip: Point, base: Point) -> str:
    dx, dy = (_HEAD_HALF_WIDTH, 0) if tip.x == base.x else (0, _HEAD_HALF_WIDTH)
    wings = f"{base.x - dx},{base.y - dy} {base.x + dx},{base.y + dy}"
    return f'<polygon points="{tip.x},{tip.y} {wings}"/>'


def _rounded(points: Sequence[Point]) -> str:
    commands = [f"M{points[0].x} {points[0].y}"]
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        radius = min(_CORNER, _distance(before, corner) // 2, _distance(corner, after) // 2)
        start, end = _towards(corner, before, radius), _towards(corner, after, radius)
        commands.append(f"L{start.x} {start.y}Q{corner.x} {corner.y} {end.x} {end.y}")
    return "".join(commands) + f"L{points[-1].x} {points[-1].y}"


def _distance(one: Point, other: Point) -> int:
    return abs(one.x - other.x) + abs(one.y - other.y)


def _towards(start: Point, end: Point, distance: int) -> Point:
    def step(here: int, there: int) -> int:
        return here + max(-distance, min(distance, there - here))

    return Point(step(start.x, end.x), step(start.y, end.y))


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

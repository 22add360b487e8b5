"""The SVG of one edge: its line, its arrowhead and its label."""

from collections.abc import Sequence
from math import ceil

from workflows.graph.diagram import Edge
from workflows.graph.layout import Point, Rect, Route, Size
from workflows.graph.overlay import linked
from workflows.graph.text import escape, width_of, wrap

_FONT_SIZE = 10.5
_LINE_HEIGHT = 13
_LABEL_WIDTH = 124
_LABEL_PADDING = Size(6, 3)
_CORNER = 8
_HEAD_LENGTH = 8
_HEAD_HALF_WIDTH = 4.5


def label_size(edge: Edge) -> Size:
    lines = _label_lines(edge)
    width = ceil(max(width_of(line, _FONT_SIZE) for line in lines))
    return Size(
        width + 2 * _LABEL_PADDING.width, len(lines) * _LINE_HEIGHT + 2 * _LABEL_PADDING.height
    )


def arrow(edge: Edge, route: Route, *, taken: bool, href: str = "") -> str:
    classes = "edge" + " loop" * route.loops + " taken" * taken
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

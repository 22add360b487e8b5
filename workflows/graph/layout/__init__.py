"""Lays a diagram out from top to bottom: rows, then columns, then arrows."""

from collections.abc import Mapping

from workflows.graph.diagram import Diagram, Edge
from workflows.graph.layout.columns import place, untangle
from workflows.graph.layout.edges import route
from workflows.graph.layout.rows import build_grid, rank
from workflows.graph.layout.shapes import Layout, Point, Rect, Route, Size

__all__ = ["Layout", "Point", "Rect", "Route", "Size", "lay_out"]


def lay_out(diagram: Diagram, boxes: Mapping[str, Size], labels: Mapping[Edge, Size]) -> Layout:
    """`boxes` gives the size of every node, and `labels` that of every label."""
    grid = build_grid(diagram, rank(diagram), boxes, labels)
    untangle(grid.rows)
    place(grid)
    return route(grid)

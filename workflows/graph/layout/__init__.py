"""Layered layout, top to bottom: rank, order, place, then route."""

from collections.abc import Mapping

from workflows.graph.diagram import Diagram, Edge
from workflows.graph.layout.grid import build_grid
from workflows.graph.layout.ordering import untangle
from workflows.graph.layout.placement import place
from workflows.graph.layout.ranking import rank
from workflows.graph.layout.routing import route
from workflows.graph.layout.shapes import Layout, Point, Rect, Route, Size

__all__ = ["Layout", "Point", "Rect", "Route", "Size", "lay_out"]


def lay_out(diagram: Diagram, boxes: Mapping[str, Size], labels: Mapping[Edge, Size]) -> Layout:
    """`boxes` gives the size of every node, and `labels` that of every label."""
    grid = build_grid(diagram, rank(diagram), boxes, labels)
    untangle(grid.rows)
    place(grid)
    return route(grid)

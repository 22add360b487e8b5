"""The boxes, routes and points of a finished diagram layout, in whole pixels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from workflows.graph.diagram import Edge

MARGIN = 6


class Point(NamedTuple):
    x: int
    y: int


class Size(NamedTuple):
    width: int
    height: int


class Rect(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height


@dataclass(frozen=True, kw_only=True)
class Route:
    points: tuple[Point, ...]  # from the source's border to the target's, at right angles
    label: Rect | None
    loops: bool


@dataclass(frozen=True, kw_only=True)
class Layout:
    size: Size
    boxes: Mapping[str, Rect]
    routes: Mapping[Edge, Route]

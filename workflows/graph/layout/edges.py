"""Gives a diagram's rows their vertical positions, and routes each arrow between them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from workflows.graph.layout.rows import Grid, Slot
from workflows.graph.layout.shapes import MARGIN, Layout, Point, Rect, Route, Size

_CLEARANCE = 14
_NEAR = 5  # upright lines closer than this read as one
SIDESTEP = 7
_TRACK_GAP = 9
_BOX_CLEARANCE = 16  # room for an arrowhead and a corner
_LABEL_CLEARANCE = 10
_STRAIGHT_CHANNEL = 14
_PORT_SPREAD = 8


class Port(NamedTuple):
    x: int  # where the line runs upright
    beside: bool = False  # it then turns in to the side of the box


def loop_ports(grid: Grid) -> dict[tuple[Slot, int], Port]:
    """By box and by the neighbouring row that the loop goes through."""
    lines: dict[tuple[Slot, int], list[int]] = {}
    for path in grid.paths.values():
        if path[1].upward:
            for box, line in ((path[0], path[1]), (path[-1], path[-2])):
                lines.setdefault((box, line.row), []).append(line.x)

    ports = {}
    claimed: dict[Slot, list[int]] = {}
    for (box, row), xs in lines.items():
        x = min(xs, key=lambda x: abs(x - box.x))
        if _side_is_clear(grid.rows[box.row], box, x, claimed):
            claimed.setdefault(box, []).append(x)
            ports[box, row] = Port(x, beside=True)
        elif _CLEARANCE <= abs(x - box.x) <= box.size.width // 2 - _CLEARANCE // 2:
            ports[box, row] = Port(x)
        else:
            offset = box.size.width // 4
            ports[box, row] = Port(box.x + (offset if x >= box.x else -offset))
    return ports


def _side_is_clear(row: list[Slot], box: Slot, x: int, claimed: dict[Slot, list[int]]) -> bool:
    if x <= box.left - _CLEARANCE:
        return all(
            max([neighbour.right, *claimed.get(neighbour, ())]) + _CLEARANCE <= x
            for neighbour in row[max(box.index - 1, 0) : box.index]
        )
    if x >= box.right + _CLEARANCE and not box.loop_room:
        return all(
            x + _CLEARANCE <= min([neighbour.left, *claimed.get(neighbour, ())])
            for neighbour in row[box.index + 1 : box.index + 2]
        )
    return False


@dataclass(eq=False)
class Net:
    """Lines that fan out from one point, or in to one, along a single horizontal track."""

    tops: set[int] = field(default_factory=set)  # x of each line that enters from above
    bottoms: set[int] = field(default_factory=set)
    track: int = 0
    sidesteps: set[int] = field(default_factory=set)  # tops that move aside on track 0 first


def assign_tracks(nets: list[Net]) -> int:
    """Give each net that bends a track, counted from the top, and return how many there are."""
    bending = sorted((net for net in nets if len(net.tops | net.bottoms) > 1), key=_nesting)
    ordered = _keep_uprights_apart(bending)
    first = int(any(net.sidesteps for net in ordered))
    placed: list[tuple[int, int, int]] = []
    for net in ordered:
        ends = net.tops | net.bottoms
        left, right = min(ends) - SIDESTEP, max(ends) + SIDESTEP
        overlapped = (track for start, end, track in placed if start < right and left < end)
        net.track = max(overlapped, default=first - 1) + 1
        placed.append((left, right, net.track))
    return max((net.track + 1 for net in ordered), default=0)


def _nesting(net: Net) -> tuple[bool, int]:
    """Of lines that head the same way, the one in front turns first, so that none cross."""
    rightward = max(net.bottoms) > max(net.tops) or min(net.bottoms) > min(net.tops)
    return rightward, -max(net.tops) if rightward else min(net.tops)


def _keep_uprights_apart(nets: list[Net]) -> list[Net]:
    """Where one net enters at the x that another leaves at, the one that enters must turn first."""
    entering = {x: net for net in nets for x in net.tops}
    waits_for = {
        net: [
            (x, entering[x])
            for bottom in net.bottoms
            for x in range(bottom - _NEAR, bottom + _NEAR + 1)
            if entering.get(x, net) is not net
        ]
        for net in nets
    }
    ordered = []
    while waits_for:
        free = (
            net
            for net, others in waits_for.items()
            if not any(other in waits_for for _, other in others)
        )
        net = next(free, next(iter(waits_for)))
        # Two lines that swap places each wait for the other, so one has to move aside.
        for x, other in waits_for.pop(net):
            if other in waits_for:
                other.sidesteps.add(x)
        ordered.append(net)
    return ordered


class _Hop(NamedTuple):
    """One line's way across the channel under a row."""

    row: int
    top: int
    bottom: int
    net: Net


def route(grid: Grid) -> Layout:
    return _Router(grid).layout()


class _Router:
    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.ports = loop_ports(grid)
        self.channels: list[dict[tuple[Slot, bool], Net]] = [{} for _ in grid.rows]
        self.hops = {edge: list(self._hops(path)) for edge, path in grid.paths.items()}
        self.heights = [max((slot.size.height for slot in row), default=0) for row in grid.rows]
        self.tops = [MARGIN]
        for row in range(len(grid.rows) - 1):
            self.tops.append(self.tops[row] + self.heights[row] + self._channel_height(row))

    def layout(self) -> Layout:
        grid = self.grid
        routes = {edge: self._route(path, self.hops[edge]) for edge, path in grid.paths.items()}
        for edge, label in grid.self_loops.items():
            routes[edge] = self._self_loop(grid.boxes[edge.source], label)
        slots = [*grid.boxes.values(), *(slot for path in grid.paths.values() for slot in path)]
        return Layout(
            size=Size(
                max(slot.right for slot in slots) + MARGIN,
                self.tops[-1] + self.heights[-1] + MARGIN,
            ),
            boxes={node: self._rect(slot) for node, slot in grid.boxes.items()},
            routes=routes,
        )

    def _hops(self, path: list[Slot]) -> Iterator[_Hop]:
        upward = path[1].upward
        for pair in pairwise(path):
            upper, lower = reversed(pair) if upward else pair
            if lower.row - upper.row > 1:
                continue  # straight along a gutter
            # Lines split and join only at slots in the box rows.
            hub = lower if upper.row % 2 else upper
            net = self.channels[upper.row].setdefault((hub, upward), Net())
            top, bottom = self._port(upper, lower).x, self._port(lower, upper).x
            net.tops.add(top)
            net.bottoms.add(bottom)
            yield _Hop(upper.row, top, bottom, net)

    def _port(self, slot: Slot, towards: Slot) -> Port:
        return self.ports[slot, towards.row] if slot.is_box and towards.upward else Port(slot.x)

    def _channel_height(self, row: int) -> int:
        tracks = assign_tracks(list(self.channels[row].values()))
        if not tracks:
            return _STRAIGHT_CHANNEL
        return _BOX_CLEARANCE + (tracks - 1) * _TRACK_GAP + _LABEL_CLEARANCE

    def _track_y(self, row: int, track: int) -> int:
        clearance = _LABEL_CLEARANCE if row % 2 else _BOX_CLEARANCE
        return self.tops[row] + self.heights[row] + clearance + track * _TRACK_GAP

    def _rect(self, slot: Slot) -> Rect:
        drop = 0 if slot.is_box else (self.heights[slot.row] - slot.size.height) // 2
        return Rect(slot.left, self.tops[slot.row] + drop, *slot.size)

    def _route(self, path: list[Slot], hops: list[_Hop]) -> Route:
        label = path[1]
        points = self._attachment(path[0], label)
        for hop in hops:
            corners = self._corners(hop)
            points += reversed(corners) if label.upward else corners
        points += reversed(self._attachment(path[-1], path[-2]))
        return Route(
            points=tuple(points),
            label=self._rect(label) if label.size.width else None,
            loops=label.upward,
        )

    def _attachment(self, box: Slot, towards: Slot) -> list[Point]:
        """From the border of the box outwards."""
        rect, port, below = self._rect(box), self._port(box, towards), towards.row > box.row
        if not port.beside:
            return [Point(port.x, rect.bottom if below else rect.y)]
        y = rect.y + rect.height // 2 + (_PORT_SPREAD if below else -_PORT_SPREAD)
        return [Point(rect.right if port.x > box.x else rect.x, y), Point(port.x, y)]

    def _corners(self, hop: _Hop) -> list[Point]:
        """From the top down."""
        if hop.top == hop.bottom:
            return []
        x, corners = hop.top, []
        if x in hop.net.sidesteps:
            y = self._track_y(hop.row, 0)
            x += SIDESTEP if hop.bottom > x else -SIDESTEP
            corners = [Point(hop.top, y), Point(x, y)]
        y = self._track_y(hop.row, hop.net.track)
        return [*corners, Point(x, y), Point(hop.bottom, y)]

    def _self_loop(self, box: Slot, label: Size) -> Route:
        rect = self._rect(box)
        x, middle = box.right - label.width // 2, rect.y + rect.height // 2
        reach = label.height // 2 + 12
        return Route(
            points=(
                Point(rect.right, middle + reach),
                Point(x, middle + reach),
                Point(x, middle - reach),
                Point(rect.right, middle - reach),
            ),
            label=Rect(box.right - label.width, middle - label.height // 2, *label)
            if label.width
            else None,
            loops=True,
        )

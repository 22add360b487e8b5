"""Puts each box of a diagram in a row, and finds the arrows that form the main line.

Even rows hold boxes and odd rows hold labels. An edge has a slot of its own in each row that it
passes, so keeping the slots of a row apart is all it takes to keep lines off boxes and labels.
Edges to one target share their slots once past their labels, which joins them into one trunk.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from workflows.graph.diagram import Diagram, Edge
from workflows.graph.layout.shapes import Size

_Exits = Mapping[str, list[Edge]]
NO_SIZE = Size(0, 0)
SELF_LOOP_GAP = 14
# Slots can grow with edges times rows. Past this, long edges use a gutter on the right instead.
_SLOT_BUDGET = 20_000


@dataclass(frozen=True)
class Ranking:
    layers: Mapping[str, int]
    main_line: frozenset[Edge]


class _Cost(NamedTuple):
    """Of a way to an end. The least is a long way to success with nothing going wrong."""

    unsuccessful: bool
    detours: int
    shortness: int


def rank(diagram: Diagram) -> Ranking:
    exits: dict[str, list[Edge]] = {node.id: [] for node in diagram.nodes}
    for edge in sorted(diagram.edges, key=lambda edge: edge.detour):
        exits[edge.source].append(edge)

    seen: set[str] = set()
    reachable = _deepest_first(diagram.start, exits, seen)
    unreachable = [node for root in exits for node in _deepest_first(root, exits, seen)]
    # The start goes first, so that nothing can be above it.
    order = [diagram.start, *reversed(unreachable), *reversed(reachable[:-1])]
    position = {node: index for index, node in enumerate(order)}
    downward = {
        node: [edge for edge in exits[node] if position[edge.target] > position[node]]
        for node in order
    }

    layers = dict.fromkeys(order, 1) | {diagram.start: 0}
    for node in order:
        for edge in downward[node]:
            layers[edge.target] = max(layers[edge.target], layers[node] + 1)
    for node in unreachable:
        if downward[node]:
            layers[node] = min(layers[edge.target] for edge in downward[node]) - 1
    return Ranking(layers, _main_line(diagram, reachable, downward))


def _deepest_first(root: str, exits: _Exits, seen: set[str]) -> list[str]:
    """Post-order, with a stack of its own because a workflow can be thousands of steps deep."""
    if root in seen:
        return []
    seen.add(root)
    finished, stack = [], [(root, iter(exits[root]))]
    while stack:
        edge = next((edge for edge in stack[-1][1] if edge.target not in seen), None)
        if edge:
            seen.add(edge.target)
            stack.append((edge.target, iter(exits[edge.target])))
        else:
            finished.append(stack.pop()[0])
    return finished


def _main_line(diagram: Diagram, deepest_first: list[str], downward: _Exits) -> frozenset[Edge]:
    costs = {node.id: _Cost(node.outcome != "succeeded", 0, 0) for node in diagram.nodes}

    def cost_through(edge: Edge) -> _Cost:
        rest = costs[edge.target]
        return _Cost(rest.unsuccessful, rest.detours + edge.detour, rest.shortness - 1)

    best_exit = {}
    for node in deepest_first:
        if downward[node]:
            best_exit[node] = min(downward[node], key=cost_through)
            costs[node] = cost_through(best_exit[node])

    line, node = [], diagram.start
    while node in best_exit:
        line.append(best_exit[node])
        node = best_exit[node].target
    return frozenset(line)


@dataclass(eq=False, slots=True)
class Slot:
    row: int
    size: Size = NO_SIZE
    is_box: bool = False
    upward: bool = False
    on_main_line: bool = False
    loop_room: int = 0  # kept free on the right for a self-loop
    above: list["Slot"] = field(default_factory=list)
    below: list["Slot"] = field(default_factory=list)
    index: int = 0
    x: int = 0  # of the centre

    @property
    def left(self) -> int:
        return self.x - self.size.width // 2

    @property
    def right(self) -> int:
        return self.left + self.size.width + self.loop_room


@dataclass
class Gutter:
    """A trunk that runs beside the diagram, so it has slots only where edges join or leave it."""

    slots: dict[int, Slot] = field(default_factory=dict)


@dataclass
class Grid:
    rows: list[list[Slot]]
    boxes: dict[str, Slot]
    paths: dict[Edge, list[Slot]] = field(default_factory=dict)  # source, label, ..., target
    self_loops: dict[Edge, Size] = field(default_factory=dict)
    gutters: list[Gutter] = field(default_factory=list)


def build_grid(
    diagram: Diagram, ranking: Ranking, sizes: Mapping[str, Size], labels: Mapping[Edge, Size]
) -> Grid:
    grid = Grid(
        rows=[[] for _ in range(2 * max(ranking.layers.values()) + 1)],
        boxes={
            node: Slot(2 * layer, sizes[node], is_box=True)
            for node, layer in ranking.layers.items()
        },
    )
    for box in grid.boxes.values():
        grid.rows[box.row].append(box)

    trunks: dict[tuple[str, bool], list[Edge]] = {}
    for edge in diagram.edges:
        source, target = grid.boxes[edge.source], grid.boxes[edge.target]
        size = labels.get(edge, NO_SIZE)
        if source is target:
            grid.self_loops[edge] = size
            source.loop_room = 2 * SELF_LOOP_GAP + max(size.width - SELF_LOOP_GAP, 0)
            continue
        upward = target.row < source.row
        label = Slot(source.row + (-1 if upward else 1), size, upward=upward)
        grid.rows[label.row].append(label)
        grid.paths[edge] = [source, label]
        trunks.setdefault((edge.target, upward), []).append(edge)

    longest = max(4, _SLOT_BUDGET // max(len(diagram.edges), 1))
    for (node, _), edges in trunks.items():
        _join(grid, [grid.paths[edge] for edge in edges], grid.boxes[node], longest)
    _link(grid)
    for edge in ranking.main_line:
        for slot in grid.paths[edge]:
            slot.on_main_line = True
    return grid


def _join(grid: Grid, paths: list[list[Slot]], target: Slot, longest: int) -> None:
    """Extend paths, which so far end at their labels, along one trunk to the target."""
    upward = paths[0][-1].upward
    step = -1 if upward else 1
    in_gutter = any(abs(target.row - path[0].row) > longest for path in paths)
    trunk: dict[int, Slot] = {}
    for path in paths:
        rows = range(path[-1].row + step, target.row, step)
        for row in (rows[0], rows[-1]) if in_gutter and rows else rows:
            if row not in trunk:
                trunk[row] = Slot(row, upward=upward)
            path.append(trunk[row])
        path.append(target)
    if in_gutter:
        grid.gutters.append(Gutter(trunk))
    else:
        for slot in trunk.values():
            grid.rows[slot.row].append(slot)


def _link(grid: Grid) -> None:
    in_rows = {slot for row in grid.rows for slot in row}
    for one, other in dict.fromkeys(pair for p in grid.paths.values() for pair in pairwise(p)):
        if one in in_rows and other in in_rows:
            upper, lower = (one, other) if one.row < other.row else (other, one)
            upper.below.append(lower)
            lower.above.append(upper)

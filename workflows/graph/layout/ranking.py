"""Which layer each node is on, and which edges form the main line."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from workflows.graph.diagram import Diagram, Edge

_Exits = Mapping[str, list[Edge]]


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

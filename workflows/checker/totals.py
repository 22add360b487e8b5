"""The most that any run can add up, for a cost that each entry into a step has.

With every bound used up, no cycle is left. So inside a loop, a run is a first stretch through that
acyclic graph, then one lap for each entry into a bounded step: the step, and another such stretch.
"""

from collections.abc import Mapping

import networkx as nx

from workflows.checker.graph import Graph, Node


def totals(graph: Graph, cost: Mapping[str, float], *, is_time: bool = False) -> dict[str, float]:
    """For each step, a bound on the sum by the time a run has left it, and its loop, behind.

    The graph must have no endless loop. If the cost is time, `within` bounds the laps too.
    """
    stretch = _stretches(graph, cost)
    arriving = {graph.start.target: 0.0} if graph.start else {}
    leaving: dict[str, float] = {}
    for part in graph.parts:
        first = [arriving[name] + stretch[name] for name in part if name in arriving]
        if not first:
            continue
        total = max(first) + sum(
            _laps(graph, graph.nodes[name], cost[name], stretch, is_time)
            for name in graph.in_file_order(part)
        )
        for name in part:
            leaving[name] = total
            for target in graph.flow[name]:
                arriving[target] = max(arriving.get(target, 0), total)
    return leaving


def _stretches(graph: Graph, cost: Mapping[str, float]) -> dict[str, float]:
    """From each step, the dearest way on within its loop that enters no bounded step."""
    stretch: dict[str, float] = {}
    for name in reversed(list(nx.topological_sort(graph.used_up))):
        part = graph.part_of[name]
        onward = max((stretch[each] for each in graph.used_up[name] if each in part), default=0)
        stretch[name] = onward + (0 if graph.nodes[name].bound else cost[name])
    return stretch


def _laps(
    graph: Graph, node: Node, cost: float, stretch: Mapping[str, float], is_time: bool
) -> float:
    if node.bound is None:
        return 0
    part = graph.part_of[node.name]
    onward = [stretch[name] for name in graph.targets(node.exits) if name in part]
    if not onward:
        return cost  # entering it leaves the loop for good
    lap = cost + max(onward)
    # Every lap but the last is over by the last entry, which `within` bounds.
    return (
        min(node.bound.visits * lap, node.bound.seconds + lap)
        if is_time
        else node.bound.visits * lap
    )

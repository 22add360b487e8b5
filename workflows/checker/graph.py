"""A workflow's control flow as a graph, and the most that a cost can add up to along it.

With every bound used up, no cycle is left. So inside a loop, a run is a first stretch through that
acyclic graph, then one lap for each entry into a bounded step: the step, and another such stretch.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import networkx as nx

from workflows.language.outline import BodyOutline, Exit, LimitOutline, StepOutline
from workflows.language.steps.base import kind_of


@dataclass(frozen=True, kw_only=True)
class Bound:
    """A node is entered so many times, within so long of its first entry, and then bypassed."""

    visits: int
    seconds: float


@dataclass(frozen=True, kw_only=True)
class Node:
    name: str
    line: int
    exits: tuple[Exit, ...] = ()
    bound: Bound | None = None
    bypass: Exit | None = None  # where its limit sends a run
    lacks: tuple[str, ...] = ()  # what its limit would need in order to be a bound
    # In another tool's file: the ways that no counter, clock or end of a list closes.
    lasting: tuple[Exit, ...] | None = None
    ends: bool = False
    asks_a_person: bool = False
    waits: bool = False
    incomplete: bool = False  # it has, or should have, a way on that is not known

    @property
    def all_exits(self) -> tuple[Exit, ...]:
        return (*self.exits, self.bypass) if self.bypass else self.exits

    @property
    def exits_when_used_up(self) -> tuple[Exit, ...]:
        if self.bound is None:
            return self.all_exits if self.lasting is None else self.lasting
        return (self.bypass,) if self.bypass else ()


@dataclass(frozen=True)
class Graph:
    start: Exit | None
    nodes: Mapping[str, Node]  # in the order of the file

    def targets(self, exits: Iterable[Exit]) -> list[str]:
        return [each.target for each in exits if each.target in self.nodes]

    def has_loose_end(self, name: str) -> bool:
        node = self.nodes[name]
        return node.incomplete or any(each.target not in self.nodes for each in node.all_exits)

    def in_file_order(self, names: Iterable[str]) -> list[str]:
        return sorted(names, key=self._positions.__getitem__)

    @cached_property
    def reached(self) -> set[str]:
        if self.start is None or self.start.target not in self.nodes:
            return set()
        return {self.start.target, *nx.descendants(self._whole, self.start.target)}

    @cached_property
    def live(self) -> list[str]:
        """The nodes to judge. A loose end might lead anywhere, so then that is all of them."""
        if not self.reached or any(map(self.has_loose_end, self.reached)):
            return list(self.nodes)
        return self.in_file_order(self.reached)

    @cached_property
    def flow(self) -> nx.DiGraph[str]:
        """Every move that a run can make."""
        return self._digraph(self.live, lambda node: node.all_exits)

    @cached_property
    def used_up(self) -> nx.DiGraph[str]:
        """The moves that are left once every bound is used up."""
        return self._digraph(self.live, lambda node: node.exits_when_used_up)

    @cached_property
    def parts(self) -> list[frozenset[str]]:
        """The strongly connected parts of the flow, each before those that it leads to."""
        condensed = nx.condensation(self.flow)
        order = nx.topological_sort(condensed)
        return [frozenset(condensed.nodes[part]["members"]) for part in order]

    @cached_property
    def part_of(self) -> dict[str, frozenset[str]]:
        return {name: part for part in self.parts for name in part}

    @cached_property
    def endless_loops(self) -> list[list[str]]:
        return [
            self.in_file_order(part)
            for part in nx.strongly_connected_components(self.used_up)
            if len(part) > 1 or self.used_up.has_edge(*part, *part)
        ]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.nodes)}

    @cached_property
    def _whole(self) -> nx.DiGraph[str]:
        return self._digraph(list(self.nodes), lambda node: node.all_exits)

    def _digraph(
        self, names: list[str], exits_of: Callable[[Node], Iterable[Exit]]
    ) -> nx.DiGraph[str]:
        digraph: nx.DiGraph[str] = nx.DiGraph()
        digraph.add_nodes_from(names)
        digraph.add_edges_from(
            (name, target) for name in names for target in self.targets(exits_of(self.nodes[name]))
        )
        return digraph


def graph_of(body: BodyOutline) -> Graph:
    return Graph(body.start, {name: _node(step) for name, step in body.steps.items()})


def _node(step: StepOutline) -> Node:
    limit, kind = step.limit, kind_of(step)
    return Node(
        name=step.id,
        line=step.line,
        exits=tuple(step.exits),
        bound=_bound(limit) if limit and not limit.lacks else None,
        bypass=limit.then if limit else None,
        lacks=limit.lacks if limit else (),
        ends=kind.ends,
        asks_a_person=kind.asks_a_person,
        waits=kind.waits,
        incomplete=step.kind is None or step.lacks_an_exit,
    )


def _bound(limit: LimitOutline) -> Bound:
    # A bound that is written wrongly has its own finding, and gets the benefit of the doubt here.
    seconds = limit.within.total_seconds() if limit.within else math.inf
    return Bound(visits=limit.visits or 1, seconds=seconds)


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

"""How often a failure can lead back to the step that failed.

Bounds are capacities, so this is a flow problem. To run a step again twice, one run must reach it
from the start once and from its failure twice, all within the visits that each bound allows. A
bound that the run has already used on its way in therefore leaves one visit fewer for the way back.
"""

import enum
import math
from collections import Counter, deque
from collections.abc import Iterator

from workflows.checker.graph import Graph


class _Stage(enum.IntEnum):
    OUTSIDE = enum.auto()
    ARRIVING = enum.auto()
    ENTERED = enum.auto()


# A step, how far the run is into it, and whether the run still has to meet a person.
_Place = tuple[str, _Stage, bool]
_FIRST_TIME: _Place = ("", _Stage.OUTSIDE, False)


def can_rerun(graph: Graph, name: str, failure: str, *, times: int, via_person: bool) -> bool:
    """Whether going from the step to `failure` can lead back into it so many times in one run."""
    part, bound = graph.part_of[name], graph.nodes[name].bound
    if failure not in part or (bound and bound.visits <= times):
        return False
    if not _Network(graph, name, via_person=via_person).carries(failure, times):
        return False
    # Tracking the person counts a step's visits before and after them apart. This counts them once.
    return not via_person or _Network(graph, name, via_person=False).carries(failure, times)


def _arrival(name: str, needs_person: bool) -> _Place:
    return name, _Stage.ARRIVING, needs_person


class _Network:
    def __init__(self, graph: Graph, goal: str, *, via_person: bool) -> None:
        self.graph = graph
        self.part = graph.part_of[goal]
        self.goal = _arrival(goal, False)
        self.via_person = via_person
        self.flow: Counter[tuple[_Place, _Place]] = Counter()
        self.senders: dict[_Place, set[_Place]] = {}
        self.met_a_bound = False

    def carries(self, failure: str, times: int) -> bool:
        source = _arrival(failure, self.via_person)
        for _ in range(times):
            if not self._send(source):
                return False
            if not self.met_a_bound:
                return True  # this way back can be taken any number of times
        return self._send(_FIRST_TIME)

    def _moves(self, place: _Place) -> Iterator[tuple[_Place, float]]:
        """Each place that is one move on, and how many runs that move can carry."""
        name, stage, needs_person = place
        if place == _FIRST_TIME:
            yield from ((_arrival(door, False), math.inf) for door in self._doors())
            return
        if name == self.goal[0]:
            return
        node = self.graph.nodes[name]
        if stage is _Stage.ENTERED:
            exits = node.exits
        else:
            exits = (node.bypass,) if node.bypass else ()
            entered = (name, _Stage.ENTERED, needs_person and not node.asks_a_person)
            yield entered, node.bound.visits if node.bound else math.inf
        for each in exits:
            if each.target in self.part:
                yield _arrival(each.target, needs_person), math.inf

    def _doors(self) -> list[str]:
        """Where a run can come into the loop. What it passed before that cannot come up again."""
        start = self.graph.start.target if self.graph.start else None
        doors = [
            name
            for name in self.part
            if name == start or not self.part.issuperset(self.graph.flow.predecessors(name))
        ]
        return doors or [self.goal[0]]

    def _send(self, source: _Place) -> bool:
        """Finds room for one more passage to the goal, rerouting earlier ones if need be."""
        came_from: dict[_Place, tuple[_Place, float]] = {source: (source, math.inf)}
        pending = deque([source])
        while pending and self.goal not in came_from:
            place = pending.popleft()
            undoing = ((sender, 0.0) for sender in self.senders.get(place, ()))
            for onward, capacity in (*self._moves(place), *undoing):
                if onward not in came_from and self.flow[place, onward] < capacity:
                    came_from[onward] = (place, capacity)
                    pending.append(onward)
        if self.goal not in came_from:
            return False
        place = self.goal
        while place != source:
            before, capacity = came_from[place]
            self.flow[before, place] += 1
            self.flow[place, before] -= 1
            self.senders.setdefault(place, set()).add(before)
            self.met_a_bound |= capacity < math.inf
            place = before
        return True

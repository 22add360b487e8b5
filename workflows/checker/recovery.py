"""Checker rules on failing calls: nothing may fire twice, and recovery must be bounded.

Bounds are capacities, so this is a flow problem. To run a step again twice, one run must reach it
from the start once and from its failure twice, all within the visits that each bound allows. A
bound that the run has already used on its way in therefore leaves one visit fewer for the way back.
"""

import enum
import math
from collections import Counter, deque
from collections.abc import Callable, Iterator

from orchestration.core import actions
from orchestration.core.outbound import http_arguments
from orchestration.core.outbound.openapi.arguments import is_api
from workflows.checker.graph import Graph, Node
from workflows.language.findings import Finding
from workflows.language.outline import BodyOutline, RequestOutline, StepOutline
from workflows.language.spelling import code

# Each call needs a search of its loop, which for thousands of calls in one loop would take minutes.
_PLACES_PER_GRAPH = 100_000
_SAFEGUARD = (
    "Add `idempotent: true` if the partner honours Idempotency-Key, "
    "or `verify` to look the write up before it is sent again."
)
_SAFEGUARDS = {
    "mail": "That is usual for mail. Add `verify` if your provider can look a message up.",
    "sql": "Give the connection a `--ledger-table`, and each write then happens exactly once.",
}


class _Stage(enum.IntEnum):
    OUTSIDE = enum.auto()
    ARRIVING = enum.auto()
    ENTERED = enum.auto()


# A step, how far the run is into it, and whether the run still has to meet a person.
_Place = tuple[str, _Stage, bool]
_FIRST_TIME: _Place = ("", _Stage.OUTSIDE, False)


class _TooTangled(Exception):
    pass


class Reruns:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._budget = _PLACES_PER_GRAPH
        self._person_visits: dict[frozenset[str], float] = dict.fromkeys(graph.parts, 0)
        for name in graph.live:
            if (node := graph.nodes[name]).asks_a_person:
                self._person_visits[graph.part_of[name]] += _capacity(node)

    def possible(self, name: str, failure: str, *, times: int, via_person: bool) -> bool:
        """Whether going from the step to `failure` can lead back into it so often in one run.

        Where it cannot tell, it says yes.
        """
        part = self.graph.part_of[name]
        if failure not in part or _capacity(self.graph.nodes[name]) <= times:
            return False
        if via_person and self._person_visits[part] < times:
            return False
        # Tracking the person counts a step's visits before and after them apart, so a second
        # network, which does not track them, has to agree.
        try:
            return all(
                _Network(self.graph, name, self._spend).carries(_arrival(failure, tracked), times)
                for tracked in ((True, False) if via_person else (False,))
            )
        except _TooTangled:
            return True

    def _spend(self, places: int) -> None:
        self._budget -= places
        if self._budget < 0:
            raise _TooTangled


def _capacity(node: Node) -> float:
    return node.bound.visits if node.bound else math.inf


def _arrival(name: str, needs_person: bool) -> _Place:
    return name, _Stage.ARRIVING, needs_person


class _Network:
    def __init__(self, graph: Graph, goal: str, spend: Callable[[int], None]) -> None:
        self.graph = graph
        self.part = graph.part_of[goal]
        self.goal = _arrival(goal, False)
        self.spend = spend
        self.flow: Counter[tuple[_Place, _Place]] = Counter()
        self.senders: dict[_Place, set[_Place]] = {}
        self.met_a_bound = False

    def carries(self, source: _Place, times: int) -> bool:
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
            yield entered, _capacity(node)
        for each in exits:
            if each.target in self.part:
                yield _arrival(each.target, needs_person), math.inf

    def _doors(self) -> list[str]:
        """Where a run can come into the loop. What it passed before that cannot come up again."""
        self.spend(len(self.part))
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
            self.spend(1)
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


def check_recovery(body: BodyOutline, graph: Graph) -> Iterator[Finding]:
    reruns = Reruns(graph)
    for name in graph.live:
        step = body.steps[name]
        if step.kind == "call" or any(_has_calls(inner) for inner in step.bodies.values()):
            yield from _check_call(step, reruns)


def _has_calls(body: BodyOutline) -> bool:
    return any(step.requests for each in body.inwards() for step in each.steps.values())


def _can_be_in_doubt(request: RequestOutline) -> bool:
    return is_write(request) and not actions.registered()[request.action.text].in_transaction


def is_write(request: RequestOutline) -> bool:
    """False where it cannot be told, because that has a finding of its own."""
    action = actions.registered().get(request.action.text)
    if action is None or request.arguments is None:
        return False
    if is_api(action):
        operation = request.operation
        return operation is not None and http_arguments.is_write(
            {**request.arguments, "method": operation.method}
        )
    return action.writes(request.arguments)


def _check_call(step: StepOutline, reruns: Reruns) -> Iterator[Finding]:
    writers = {request.role for request in step.requests if _can_be_in_doubt(request)}
    writers -= {"verify", "undo"}
    unguarded = bool(writers) and not step.idempotent and not step.verified
    own = next((actions.registered().get(each.action.text) for each in step.requests), None)
    safeguard = _SAFEGUARDS.get(own.connection_kind if own else "", _SAFEGUARD)
    if own and own.connection_kind == "mail" and step.idempotent:
        yield Finding(
            code="unsafe-retry",
            step=step.id,
            line=step.line,
            message="A mail server delivers a message again if it is sent again.",
            fix="Remove `idempotent`.",
        )
    failure = next((each for each in step.exits if each.label == "on_failure"), None)

    if failure and reruns.possible(step.id, failure.target, times=2, via_person=True):
        yield Finding(
            code="recursive-recovery",
            step=step.id,
            line=failure.line,
            message=f"A failure goes to {code(failure.target)}, and by way of a person back to "
            f"this {'step' if step.bodies else 'call'}, more than once: "
            "each failed rerun can ask for another.",
            fix="Use `on_failure: review`, which reruns once and then escalates, or give the step "
            "that asks the person `limit: {visits: 1, within: 7d, then: STEP}`.",
        )
    if (
        failure
        and unguarded
        and reruns.possible(step.id, failure.target, times=1, via_person=False)
    ):
        yield Finding(
            code="unsafe-retry",
            step=step.id,
            line=failure.line,
            message="A failure of this write leads back to it, so it could be applied twice.",
            fix=safeguard,
        )
    elif unguarded and "call" in writers:
        yield _unverified(step, "this write", safeguard)
    elif "fallback" in writers:
        fix = (
            "`idempotent` and `verify` cover the step's own call only. "
            "Make the fallback a step of its own, reached by `on_failure`."
        )
        yield _unverified(step, "a fallback that writes", fix)


def _unverified(step: StepOutline, subject: str, fix: str) -> Finding:
    return Finding(
        code="unverified-write",
        severity="warning",
        step=step.id,
        line=step.line,
        message=f"If {subject} times out, a person will have to find out whether it was applied.",
        fix=fix,
    )

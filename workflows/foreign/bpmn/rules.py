"""Checker rules for the faults that only BPMN has, such as a process that calls itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import networkx as nx

from workflows.foreign.bpmn.elements import Element
from workflows.foreign.comparisons import cover_everything
from workflows.foreign.model import Flow, Step, Way
from workflows.language.spelling import code

GUARD_A_WRITE = (
    "Have the worker pass an idempotency key, such as the business key, "
    "or lead the failure to a user task that checks before it is tried again."
)
ONLY_A_PICTURE = "The process is not marked executable, so it may be only a picture."
_CHOOSING = ("exclusiveGateway", "eventBasedGateway")
_COUNTED = "The process steps a counter, which may end it."


@dataclass(frozen=True)
class Scope:
    holder: Element
    elements: dict[str, Element]
    is_executable: bool

    def host_of(self, element: Element) -> str | None:
        """The reference is a QName, so it may have a prefix."""
        is_attached = element.tag == "boundaryEvent"
        return element.get("attachedToRef").rpartition(":")[2] if is_attached else None

    def timers_on(self, name: str) -> list[Element]:
        return self._timers.get(name, [])

    @cached_property
    def _timers(self) -> dict[str | None, list[Element]]:
        timers: dict[str | None, list[Element]] = {}
        for each in self.elements.values():
            timers.setdefault(self.host_of(each), []).extend(
                [each] if "timer" in events_of(each) else []
            )
        return timers

    def tag_of(self, name: str | None) -> str:
        return self.elements[name].tag if name in self.elements else ""

    def arrows(self, step: Step) -> list[Way]:
        """Its ways on, without those to its own boundary events."""
        return [way for way in step.ways if self.tag_of(way.target) != "boundaryEvent"]


def events_of(element: Element) -> set[str]:
    tags = (child.tag for child in element.children)
    return {tag.removesuffix("EventDefinition") for tag in tags if tag.endswith("EventDefinition")}


def check(flow: Flow, scope: Scope) -> None:
    gateways = (
        step for step in flow.steps.values() if scope.tag_of(step.name) == "eventBasedGateway"
    )
    raced = {way.target for step in gateways for way in step.ways}
    for step in flow.steps.values():
        _check_conditions(step, scope)
        _check_way_on(step, scope)
        _check_retries(step, scope)
        if step.name not in raced:
            _check_wait(step, scope)
    _check_joins(flow, scope)


def _check_conditions(step: Step, scope: Scope) -> None:
    arrows = scope.arrows(step)
    if (
        arrows
        and all(way.condition for way in arrows)
        and scope.tag_of(step.name) != "parallelGateway"
    ):
        step.ways.append(Way(label="none holds", target=None, is_default=True))
        step.fault(
            "missing-else",
            "Every flow from it has a condition and none is the default, "
            "so when none holds, the instance stops here with an error.",
            "Make one flow the default flow, or add a default flow that leads to a user task.",
            "Its conditions are complementary."
            if cover_everything(way.condition for way in arrows)
            else "",
        )


def _check_way_on(step: Step, scope: Scope) -> None:
    element = scope.elements[step.name]
    if step.ends or scope.arrows(step):
        return
    step.ends = True
    is_aside = "true" in (element.get("isForCompensation"), element.get("triggeredByEvent"))
    if is_aside or "compensate" in events_of(element) or scope.holder.tag == "adHocSubProcess":
        return
    is_stuck = "Gateway" in element.tag or element.tag == "boundaryEvent"
    step.fault(
        "dead-end",
        "No sequence flow leaves it, so the token vanishes here without reaching an end event.",
        "Connect it to what comes next, or to an end event.",
        (ONLY_A_PICTURE if not scope.is_executable else "")
        if is_stuck
        else "BPMN allows such an implicit end.",
    )


def _check_retries(step: Step, scope: Scope) -> None:
    extensions = (
        each
        for holder in scope.elements[step.name].all("extensionElements")
        for each in holder.inwards()
    )
    if step.write and any(
        each.tag == "failedJobRetryTimeCycle" or each.get("retries") not in ("", "0", "1")
        for each in extensions
    ):
        message = f"The engine retries it, {step.write.risk}."
        step.fault(
            "unsafe-retry",
            message,
            GUARD_A_WRITE,
            step.write.doubt or "Its worker may guard against that.",
        )


def _check_wait(step: Step, scope: Scope) -> None:
    element, timers = scope.elements[step.name], scope.timers_on(step.name)
    excuse = "" if scope.is_executable else ONLY_A_PICTURE
    if element.tag == "eventBasedGateway" and element.get("instantiate") != "true":
        events = (
            events_of(scope.elements[way.target])
            for way in step.ways
            if way.target in scope.elements
        )
        if not any("timer" in each for each in events):
            message = "None of the events that it waits for is a timer, so it can wait for ever."
            step.fault("unbounded-wait", message, "Add a flow to a timer catch event.", excuse)
    elif element.tag == "userTask" and scope.is_executable:
        if not timers and not any(each.get("dueDate") for each in element.inwards()):
            message, fix = (
                "It has no timer and no due date.",
                "Attach a timer boundary event that escalates it.",
            )
            step.fault(
                "unbounded-wait", message, fix, "It does show in a task list until it is done."
            )
    elif step.awaits and "user" not in element.tag and element.tag != "manualTask" and not timers:
        fix = "Attach a timer boundary event."
        if element.tag != "receiveTask":
            fix = "Put an event-based gateway before it, with a second flow to a timer catch event."
        if element.get("instantiate") != "true":
            message = (
                f"It waits for {step.awaits} with no timer, so if none comes, it waits for ever."
            )
            step.fault("unbounded-wait", message, fix, excuse)


def _check_joins(flow: Flow, scope: Scope) -> None:
    """A parallel gateway waits for every incoming flow, though a choice has started only one."""
    graph = flow.graph.flow
    joins = [
        name
        for name in flow.steps
        if scope.tag_of(name) == "parallelGateway" and graph.in_degree(name) > 1
    ]
    if not joins:
        return
    rooted: nx.DiGraph[Any] = graph.copy()
    rooted.add_edges_from(("\n", start) for start in flow.starts)
    rooted.add_node("\n")
    dominators = nx.immediate_dominators(rooted, "\n")
    for join in joins:
        choice = dominators.get(join, "")
        if scope.tag_of(choice) not in _CHOOSING or flow.loop_of(join):
            continue
        between = flow.onward_from([choice], avoiding=frozenset([join])) & nx.ancestors(
            rooted, join
        )
        if all(
            scope.tag_of(name) in _CHOOSING or len(flow.steps[name].ways) < 2 for name in between
        ):
            flow.steps[join].fault(
                "dead-end",
                f"It waits for all its incoming flows, but {code(flow.steps[choice].title)} "
                "takes only one, so the instance stops here for ever.",
                "Make it an exclusive gateway, or make the split a parallel one.",
            )


def check_recursion(processes: Sequence[Element], flows: Sequence[Flow]) -> None:
    calls = [
        (process.get("id"), _called_by(element), flow, element.get("id"))
        for process, flow in zip(processes, flows, strict=True)
        for element in process.inwards()
        if element.tag == "callActivity" and _called_by(element)
    ]
    graph: nx.DiGraph[str] = nx.DiGraph([(caller, called) for caller, called, _, _ in calls])
    circle_of = {name: part for part in nx.strongly_connected_components(graph) for name in part}
    steps = {
        flow: {name: step for each in flow.inwards() for name, step in each.steps.items()}
        for flow in flows
    }
    for caller, called, flow, name in calls:
        if called in circle_of[caller] and name in steps[flow]:
            steps[flow][name].fault(
                "unbounded-loop",
                f"It calls the process `{called}`, which leads back to this call.",
                "Count the depth in a variable, and test it at a gateway before this one.",
                flow.excuse
                or (_COUNTED if any(each.counts for each in steps[flow].values()) else ""),
            )


def _called_by(activity: Element) -> str:
    """Camunda 8 names the process in an extension."""
    extended = (each.get("processId") for each in activity.inwards() if each.tag == "calledElement")
    return activity.get("calledElement").rpartition(":")[2] or next(extended, "")

"""Finds processes that call themselves, directly or through others of the same file."""

from collections.abc import Sequence

import networkx as nx

from workflows.foreign.bpmn.elements import Element
from workflows.foreign.model import Flow

_COUNTED = "The process steps a counter, which may end it."


def check(processes: Sequence[Element], flows: Sequence[Flow]) -> None:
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

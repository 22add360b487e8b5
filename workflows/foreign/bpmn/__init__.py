"""Reads each process and sub-process of a BPMN 2.0 diagram for the checker."""

import re
from collections.abc import Iterator

from workflows.foreign import heuristics
from workflows.foreign.bpmn import rules
from workflows.foreign.bpmn.elements import Element
from workflows.foreign.bpmn.rules import Scope, events_of
from workflows.foreign.comparisons import read_condition
from workflows.foreign.model import Fault, Flow, Step, Tool, Way, Write
from workflows.language.findings import Unusable

BPMN = Tool(
    name="BPMN",
    notes="the element's documentation",
    bound_a_loop="Count the laps in a variable and test it at the gateway, or put the loop in a "
    "sub-process with an interrupting timer boundary event.",
    guard_a_write=rules.GUARD_A_WRITE,
    reach_an_end="Add a gateway or a boundary event with a flow that leads to an end event.",
)
_CONTAINERS = {"subProcess", "transaction", "adHocSubProcess"}
_NODE = re.compile(r"task|callActivity|.+(Task|Event|Gateway)")
_AWAITED = {"message": "a message", "signal": "a signal", "conditional": "a condition"}


def read(root: Element) -> list[Flow]:
    if root.tag != "definitions" or "bpmn" not in root.namespace.lower():
        message = "This is XML, but not BPMN 2.0, whose root element is `definitions`."
        raise Unusable("unreadable", root.line, message, "Export it as BPMN 2.0 XML.")
    processes = root.all("process")
    flows = [
        _flow(each, is_executable=each.get("isExecutable") in ("true", "1")) for each in processes
    ]
    rules.check_recursion(processes, flows)
    return [flow for flow in flows if flow.steps or flow.faults]


def is_node(element: Element) -> bool:
    return element.tag in _CONTAINERS or _NODE.fullmatch(element.tag) is not None


def _title(element: Element) -> str:
    is_generated = re.search("[0-9a-fA-F]{8}-", element.get("id"))
    return " ".join(element.get("name").split()) or (
        "unnamed" if is_generated else element.get("id")
    )


def _flow(holder: Element, *, is_executable: bool, is_timed: bool = False) -> Flow:
    own = [each for each in holder.children if each.namespace == holder.namespace]
    elements = {each.get("id"): each for each in own if is_node(each)}
    scope = Scope(holder, elements, is_executable)
    flow = Flow(title=_title(holder) or "the process", line=holder.line)
    flow.is_timed = is_timed or any(map(_is_a_deadline, elements.values()))
    flow.excuse = "" if is_executable else rules.ONLY_A_PICTURE
    flow.steps = {name: _step(element, scope) for name, element in elements.items()}
    for arrow in holder.all("sequenceFlow"):
        _follow(arrow, flow, scope)
    for source, way in _unseen_ways(scope):
        flow.steps[source].ways.append(way)
    led_to = {way.target for step in flow.steps.values() for way in step.ways}
    starts = [name for name, element in elements.items() if element.tag == "startEvent"]
    # Whatever nothing leads to starts with its process.
    flow.starts = list(dict.fromkeys([*starts, *(name for name in elements if name not in led_to)]))
    rules.check(flow, scope)
    return flow


def _is_a_deadline(element: Element) -> bool:
    """An event sub-process that a timer starts, and that interrupts all the rest."""
    starts = element.all("startEvent") if element.get("triggeredByEvent") == "true" else []
    return any(
        "timer" in events_of(each) and each.get("isInterrupting") != "false" for each in starts
    )


def _step(element: Element, scope: Scope) -> Step:
    tag, events = element.tag, events_of(element)
    step = Step(
        name=element.get("id"),
        title=_title(element),
        kind=re.sub("(?<=[a-z])(?=[A-Z])", " ", tag.removeprefix("intermediate")).lower(),
        line=element.line,
        summary=", ".join(sorted(events)),
        notes=element.text_of("documentation"),
        ends=tag == "endEvent",
        counts=heuristics.counters_in(_scripts_of(element), element.get("resultVariable")),
    )
    if tag in ("userTask", "manualTask"):
        step.awaits = "a person"
    elif tag == "receiveTask" or tag == "intermediateCatchEvent":
        step.awaits = next(
            (_AWAITED[each] for each in events if each in _AWAITED),
            "a message" if tag == "receiveTask" else "",
        )
    elif tag == "sendTask":
        step.write = Write("the sending")
    elif tag == "serviceTask":
        step.write = heuristics.by_name(step.title)
    step.look = (
        "approve"
        if step.awaits
        else "if"
        if "Gateway" in tag
        else "wait"
        if "timer" in events
        else "call"
    )
    if step.ends:
        step.look, step.outcome = "end", "failed" if events & {"error", "cancel"} else "succeeded"
    if tag in _CONTAINERS:
        is_timed = any(each.get("cancelActivity") != "false" for each in scope.timers_on(step.name))
        body = _flow(element, is_executable=scope.is_executable, is_timed=is_timed)
        step.bodies = [body] if body.steps else []
    return step


def _scripts_of(element: Element) -> str:
    """Scripts, expressions and variable mappings, wherever an engine's extensions keep them."""
    inside = [element] if element.tag in _CONTAINERS else element.inwards()
    names = ("expression", "source", "value")
    return " ; ".join(
        text for each in inside for text in ("".join(each.texts), *map(each.get, names))
    )


def _follow(arrow: Element, flow: Flow, scope: Scope) -> None:
    source, written = arrow.get("sourceRef"), arrow.text_of("conditionExpression")
    if source not in flow.steps:
        message = f"The sequence flow `{arrow.get('id')}` starts at no element of its process."
        flow.faults.append(
            Fault("unknown-step", message, "Reconnect it, or delete it.", "It is never taken.")
        )
        return
    is_default = scope.elements[source].get("default") == arrow.get("id") != ""
    condition = read_condition(written) if written and not is_default else None
    label = " ".join(arrow.get("name").split()) or (
        "default" if is_default else str(condition or "")
    )
    way = Way(
        label=label, target=arrow.get("targetRef"), condition=condition, is_default=is_default
    )
    flow.steps[source].ways.append(way)
    flow.steps[source].counts |= heuristics.counters_in(_scripts_of(arrow)) if not written else {}


def _unseen_ways(scope: Scope) -> Iterator[tuple[str, Way]]:
    """From an activity to its boundary events, and from a link to where it is caught."""
    caught = {
        _link_name(each): name
        for name, each in scope.elements.items()
        if each.tag == "intermediateCatchEvent" and "link" in events_of(each)
    }
    for name, element in scope.elements.items():
        events, host = events_of(element), scope.host_of(element)
        if host in scope.elements:
            is_unsure = bool(events & {"timer", "error"})
            yield (
                host,
                Way(
                    label=f"on {', '.join(sorted(events)) or 'event'}",
                    target=name,
                    on_failure=is_unsure,
                ),
            )
        elif element.tag == "intermediateThrowEvent" and "link" in events:
            link = _link_name(element)
            yield name, Way(label="link", target=caught.get(link, f"the link {link}"))


def _link_name(event: Element) -> str:
    return next((each.get("name") for each in event.all("linkEventDefinition")), "") or event.get(
        "name"
    )

"""Reads the nodes and connections of an n8n export for the checker."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from workflows.foreign.model import Flow, Step, Tool, Way, items, mapping, mappings, text, whole
from workflows.foreign.n8n import branches, nodes
from workflows.foreign.n8n.nodes import Node
from workflows.language.document import Document
from workflows.language.paths import Location

N8N = Tool(
    name="n8n",
    notes="the node's Notes, under Settings",
    bound_a_loop="Add an If node in the loop that tests `{{ $runIndex }}` against a limit, "
    "and wire its other output to a Stop and Error node.",
    guard_a_write=nodes.GUARD_A_WRITE,
)


def is_workflow(value: dict[str, Any]) -> bool:
    listed = value.get("nodes")
    has_types = any("type" in node and "name" in node for node in mappings(listed))
    return isinstance(listed, list) and ("connections" in value or has_types)


def read(value: dict[str, Any], at: Location, document: Document) -> Flow:
    flow = Flow(title=text(value.get("name")) or "the workflow", line=document.line_of(at))
    connections = mapping(value.get("connections"))
    wired = {name: _outputs(mapping(each).get("main")) for name, each in connections.items()}
    led_to = {target for outputs in wired.values() for targets in outputs for target in targets}
    found: dict[str, Node] = {}
    for index, written in enumerate(items(value["nodes"])):
        node = Node(mapping(written))
        kinds = set(mapping(connections.get(node.name)))
        # A model, a tool or a memory serves the node that it is attached to.
        is_attachment = kinds and "main" not in kinds and node.name not in led_to
        if node.name and node.type != "stickyNote" and not is_attachment:
            found[node.name] = node
            line = document.line_of((*at, "nodes", index, "name"))
            flow.steps[node.name] = _step(node, wired.get(node.name, []), line)
    triggers = [name for name, node in found.items() if node.is_trigger]
    flow.starts = [name for name in triggers if not flow.steps[name].is_off] or triggers
    _note_timeout(flow, mapping(value.get("settings")))
    for name, node in found.items():
        nodes.check(node, flow.steps[name], flow)
        branches.check(node, flow.steps[name], flow, found)
    return flow


def _outputs(main: Any) -> list[list[str]]:
    """The names that each output leads to. An output can be `[]`, `null` or absent."""
    return [
        [
            text(each.get("node"))
            for each in mappings([output] if isinstance(output, dict) else output)
        ]
        for output in items(main)
    ]


def _step(node: Node, outputs: list[list[str]], line: int) -> Step:
    ways = list(_ways(node, outputs))
    return Step(
        name=node.name,
        title=node.name,
        kind=re.sub("(?<=[a-z])(?=[A-Z])", " ", node.type.rpartition(".")[2]).lower() or "node",
        line=line,
        look=nodes.look_of(node),
        summary=str(
            next((way.condition for way in ways if way.condition and node.type == "if"), "")
        ),
        notes=text(node.written.get("notes")),
        outcome="failed" if node.type == "stopAndError" else None,
        ends=not any(way.target for way in ways),
        is_off=node.written.get("disabled") is True,
        ways=ways,
        counts=nodes.counters_of(node),
        awaits=nodes.awaited_by(node),
        write=nodes.write_of(node),
    )


def _ways(node: Node, outputs: list[list[str]]) -> Iterator[Way]:
    declared = branches.outputs_of(node) or nodes.outputs_of(node)
    if node.has_error_output:
        # Of a node whose type is not known, the last output that the file has is taken for it.
        declared += [Way(target=None)] * (len(outputs) - 1 - len(declared))
        declared.append(Way(label="error", target=None, on_failure=True))
    for index in range(max(len(declared), len(outputs))):
        way = (
            declared[index] if index < len(declared) else Way(label=f"output {index}", target=None)
        )
        targets = outputs[index] if index < len(outputs) else []
        yield from (replace(way, target=target) for target in targets)
        if not targets and index < len(declared) and way.label:
            yield way


def _note_timeout(flow: Flow, settings: dict[str, Any]) -> None:
    if (whole(settings.get("executionTimeout")) or 0) <= 0:
        return
    if any(step.look in ("wait", "approve") for step in flow.steps.values()):
        flow.excuse = "The workflow has a timeout, which may not count the time spent waiting."
    else:
        flow.is_timed = True

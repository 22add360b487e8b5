"""Runs the checker's rules on another tool's workflow, and collects a whole file's findings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from workflows.checker.flow import route_round, traps
from workflows.checker.graph import Graph
from workflows.foreign import heuristics
from workflows.foreign.model import Fault, Flow, Reading, Step, Tool, exits_of
from workflows.language.findings import Finding
from workflows.language.spelling import Speller, code

MARKER = "opsconsole: accept CODE REASON"
_ACCEPTANCE = re.compile(
    r"opsconsole:\s*accept\s+([a-z]+(?:-[a-z]+)?)[ \t:,.\-]*(.*)", re.IGNORECASE
)


@dataclass(frozen=True)
class Verdict:
    finding: Finding
    step: Step | None


def judge(reading: Reading) -> list[Verdict]:
    speller = Speller()
    verdicts = (each for flow in reading.flows for each in _of_flow(flow, reading.tool, speller))
    return sorted(verdicts, key=lambda each: each.finding.line or 0)


def _of_flow(
    flow: Flow, tool: Tool, speller: Speller, *, is_timed: bool = False
) -> Iterator[Verdict]:
    is_timed = is_timed or flow.is_timed
    faults = [(step, fault) for step in flow.steps.values() for fault in step.faults]
    faults += [*_unknown_steps(flow, speller), *_writes_led_back_to(flow, tool)]
    faults += [] if is_timed else _loops(flow, tool)
    faults += _traps(flow, tool) if tool.reach_an_end else []
    for fault in flow.faults:
        yield Verdict(_finding(fault, None, flow.line), None)
    for step, fault in faults:
        if is_timed and fault.code == "unbounded-wait":
            continue
        finding = _finding(replace(fault, excuse=_excuse(flow, step, fault)), step.name, step.line)
        holders = [flow.steps[name] for name in fault.steps] or [step]
        yield Verdict(replace(finding, accepted=_acceptance(holders, fault.code)), step)
    for step in flow.steps.values():
        for body in step.bodies:
            yield from _of_flow(body, tool, speller, is_timed=is_timed)


def _excuse(flow: Flow, step: Step, fault: Fault) -> str:
    if step.is_off:
        return "It is switched off."
    is_stranded = flow.reached and step.name not in flow.reached
    return (
        "Nothing leads to it at present."
        if is_stranded and fault.code != "unreachable"
        else fault.excuse
    )


def _finding(fault: Fault, step: str | None, line: int) -> Finding:
    return Finding(
        code=fault.code,
        severity="warning" if fault.excuse else "error",
        step=step,
        line=line,
        message=f"{fault.message} {fault.excuse}".strip(),
        fix=fault.fix,
        steps=fault.steps,
    )


def _acceptance(steps: list[Step], wanted: str) -> str | None:
    said = (found for step in steps for found in _ACCEPTANCE.finditer(step.notes))
    return next((found[2].strip() for found in said if found[1].lower() == wanted), None)


def _unknown_steps(flow: Flow, speller: Speller) -> Iterator[tuple[Step, Fault]]:
    for step in flow.steps.values():
        for target in dict.fromkeys(way.target for way in step.ways):
            if target is not None and target not in flow.steps:
                message = f"It leads to {code(target)}, which is not in {flow.title}."
                fix = speller.advice(target, flow.steps, "Lead it to one that is there.")
                yield step, Fault("unknown-step", message, fix)


def _loops(flow: Flow, tool: Tool) -> Iterator[tuple[Step, Fault]]:
    nodes = dict(flow.graph.nodes)
    for part in flow.graph.parts:
        counters = {name: sign for each in part for name, sign in flow.steps[each].counts.items()}
        for step in (flow.steps[name] for name in part):
            lasting = exits_of(step, heuristics.lasting_ways(step, counters))
            nodes[step.name] = replace(nodes[step.name], lasting=lasting)
    graph = Graph(None, nodes)
    for loop in graph.endless_loops:
        members = set(loop)
        steps = [flow.steps[name] for name in loop]
        deciding = (step for step in steps if any(way.target not in members for way in step.ways))
        step = next(deciding, steps[0])
        route = route_round(graph, loop, step.name, lambda name: flow.steps[name].title)
        message = f"No bound was found for this loop: {route}."
        excuse = heuristics.excuse_for(flow, dict.fromkeys(loop))
        yield step, Fault("unbounded-loop", message, tool.bound_a_loop, excuse, tuple(loop))


def _traps(flow: Flow, tool: Tool) -> Iterator[tuple[Step, Fault]]:
    for trap in traps(flow.graph):
        message = "No end can be reached from here, so an execution that gets here never finishes."
        yield flow.steps[trap[0]], Fault("dead-end", message, tool.reach_an_end)


def _writes_led_back_to(flow: Flow, tool: Tool) -> Iterator[tuple[Step, Fault]]:
    """Unless a person, or the next item of a batch, comes in between."""
    between = frozenset(
        name
        for name, step in flow.steps.items()
        if step.awaits or any(way.runs_out for way in step.ways)
    )
    for step in flow.steps.values():
        failures = [way.target for way in step.ways if way.on_failure and way.target]
        is_told = any(fault.code == "unsafe-retry" for fault in step.faults)
        if not (step.write and failures and flow.loop_of(step.name)) or is_told:
            continue
        if step.name in flow.onward_from(failures, avoiding=between - {step.name}):
            message = f"A failure leads back to it, {step.write.risk}."
            yield step, Fault("unsafe-retry", message, tool.guard_a_write, step.write.doubt)

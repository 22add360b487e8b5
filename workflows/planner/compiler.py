"""Compiles the steps of a plan that have yet to run into a workflow."""

import re
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import networkx as nx
import yaml

from orchestration.core.util.exact_json import ExactNumber
from workflows.language.definition import CHILD_RUN, MAX_DEPTH
from workflows.planner import validation
from workflows.planner.steps import Status, Step, as_literal, having, map_texts
from workflows.planner.tools.toolbox import Toolbox

# Someone is waiting, so these are far shorter than a workflow's defaults.
RETRY = {"attempts": 3, "delay": "2s", "within": "2m"}
TIMEOUT, APPROVAL_TIMEOUT, DEADLINE = "20s", "1d", "30d"

Steps = dict[str, dict[str, Any]]
Part = Callable[[str], Steps]  # given the step that comes next; its own first is its start


def approval_of(step_id: str) -> str:
    return f"{step_id}-approval"


def calls_of(step: Step, steps: Sequence[Step], toolbox: Toolbox) -> list[tuple[str, Any]]:
    """Its own call, and then the alternatives that have not failed before."""
    others = [(each.action, each.arguments) for each in toolbox.alternatives(step.tool, step.args)]
    untried = [call for call in others if not validation.has_failed(*call, steps, toolbox)]
    return [(step.tool, step.args), *untried]


def compile_plan(
    steps: Sequence[Step], toolbox: Toolbox, *, name: str, owner: str, why: str
) -> str:
    """The run's input must hold the finished steps' `results`. `why` is for approvers."""
    body = _Compiler(steps, toolbox, why).body(having(steps, Status.PENDING), depth=0)
    workflow = {"name": name, "owner": owner, "deadline": DEADLINE, **body}
    return yaml.dump(workflow, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    """Quoted unless it is a plain word, because workflows read numbers by other rules."""
    style = None if re.fullmatch(r"[a-z][a-z0-9_.-]*", text) else '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style=style)


def _number(dumper: yaml.SafeDumper, number: ExactNumber) -> yaml.Node:
    digits = repr(number)
    return dumper.represent_scalar(
        f"tag:yaml.org,2002:{'float' if '.' in digits else 'int'}", digits
    )


_Dumper.add_representer(str, _text)
_Dumper.add_representer(ExactNumber, _number)


class _Compiler:
    def __init__(self, steps: Sequence[Step], toolbox: Toolbox, why: str) -> None:
        self.steps, self.toolbox, self.why = steps, toolbox, why
        self.pending = {step.id for step in having(steps, Status.PENDING)}
        self.order = nx.transitive_closure_dag(validation.graph_of(having(steps, Status.PENDING)))
        self.numbers = count(1)

    def body(self, steps: Sequence[Step], depth: int) -> dict[str, Any]:
        onward = "all-done"
        written: Steps = {onward: {"end": "succeeded"}}
        for part in reversed(self._in_series(steps, depth)):
            written = part(onward) | written
            onward = next(iter(written))
        return {"start": onward, "steps": written}

    def _in_series(self, steps: Sequence[Step], depth: int) -> list[Part]:
        if len(steps) == 1:
            return [lambda onward: self._step(steps[0], onward)]
        graph = self.order.subgraph(step.id for step in steps)
        groups = [
            [s for s in steps if s.id in ids] for ids in nx.weakly_connected_components(graph)
        ]
        if len(groups) == len(steps) or (len(groups) > 1 and depth < MAX_DEPTH - 1):
            groups.sort(key=lambda group: steps.index(group[0]))
            branches = {group[0].id + "-branch": self.body(group, depth + 1) for group in groups}
            name = f"together-{next(self.numbers)}"
            return [lambda onward: {name: {"parallel": branches, "next": onward}}]
        first = _first_of(graph)
        halves = ([s for s in steps if (s.id in first) is early] for early in (True, False))
        return [part for half in halves for part in self._in_series(half, depth)]

    def _step(self, step: Step, onward: str) -> Steps:
        """A step that fails or lacks its data is passed over, and judged once the run has ended."""
        own, *others = (self._call(*each) for each in calls_of(step, self.steps, self.toolbox))
        limits = {"retry": RETRY} | ({} if own["call"] == CHILD_RUN else {"timeout": TIMEOUT})
        call = own | limits | ({"fallback": others} if others else {})
        written: Steps = {step.id: call | {"next": onward, "on_failure": onward}}
        if step.writes:
            written = self._approval(step, own["with"], onward) | written
        tests = [f"steps.{need} is not missing" for need in step.after if need in self.pending]
        tests += [f"{path} is not empty" for path, of in step.reads.items() if of in self.pending]
        if tests:
            ways = {"then": next(iter(written)), "else": onward, "unknown": onward}
            written = {f"{step.id}-ready": {"if": " and ".join(tests), **ways}} | written
        return written

    def _approval(self, step: Step, arguments: Any, onward: str) -> Steps:
        shown = f"May {step.tool} run with {{{{ vars.{step.id} }}}}? {as_literal(self.why)}"
        ways = {"approved": step.id, "rejected": onward, "on_timeout": onward}
        return {
            f"{step.id}-arguments": {"set": {step.id: arguments}, "next": approval_of(step.id)},
            approval_of(step.id): {"approve": shown, "timeout": APPROVAL_TIMEOUT, **ways},
        }

    def _call(self, tool: str, args: Any) -> dict[str, Any]:
        request = self.toolbox.tools[tool].request(args)
        return {"call": request.action, "with": map_texts(request.arguments, self._repointed)}

    def _repointed(self, text: str) -> str:
        """An earlier run's results are in this one's input."""
        return re.sub(
            rf"(\{{\{{\s*)steps(?=(?:\.|\[ *[\"'])({validation.ID}))",
            lambda found: found[0] if found[2] in self.pending else f"{found[1]}input.results",
            text,
        )


def _first_of(order: "nx.DiGraph[str]") -> set[str]:
    """Steps that all the others need, so that nothing waits in vain. Else those that need none."""
    ranked = sorted(order, key=lambda node: len(order.pred[node]))
    for cut in range(1, len(ranked)):
        if all(order.has_edge(early, late) for early in ranked[:cut] for late in ranked[cut:]):
            return set(ranked[:cut])
    return {node for node in order if not order.pred[node]}

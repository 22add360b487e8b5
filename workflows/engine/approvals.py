"""Keeps a patch from getting round an approval."""

from collections.abc import Iterable

import networkx as nx

from workflows.engine.position import Position
from workflows.language.definition import Approve, Block, Switch, Workflow
from workflows.language.paths import split


def needs_approver(at: Position, paths: Iterable[str]) -> str:
    """Why only an approver may change these paths, or nothing if anyone may."""
    changed = list(paths)
    if changed and at.cursor.approved:
        return "This run was approved with its present data."
    # A block that leads straight back to a condition has its patch tested again.
    retested = at.step.next if isinstance(at.step, Block) else None
    for name in _before_an_approval(at.workflow) & set(at.cursor.choices_made) - {retested}:
        step = at.workflow.steps[name]
        assert isinstance(step, Switch)
        read = [path for case in step.cases for path in case.when.paths]
        if clash := next(
            (path for path in changed if any(_overlap(path, each) for each in read)), ""
        ):
            return f"“{name}” read {clash} on the way to deciding whether approval is needed."
    return ""


def _before_an_approval(workflow: Workflow) -> set[str]:
    graph: nx.DiGraph[str] = nx.DiGraph()
    for name, step in workflow.steps.items():
        graph.add_edges_from((name, target) for _, target in step.exits())
        if step.limit:
            graph.add_edge(name, step.limit.then)
    approvals = [name for name, step in workflow.steps.items() if isinstance(step, Approve)]
    return {earlier for name in approvals for earlier in nx.ancestors(graph, name)}


def _overlap(one: str, other: str) -> bool:
    return all(str(a) == str(b) for a, b in zip(split(one), split(other), strict=False))

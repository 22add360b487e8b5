"""The ways that a run can go through a workflow, into and out of its bodies."""

import networkx as nx

from workflows.language.definition import Place, Workflow
from workflows.language.steps.end import End
from workflows.language.steps.fan_out import Fan


def graph_of(workflow: Workflow) -> "nx.DiGraph[Place]":
    graph: nx.DiGraph[Place] = nx.DiGraph()
    for scope, step in workflow.every_step():
        here, targets = (scope, step.id), [target for _, target in step.exits() if target]
        graph.add_node(here)
        graph.add_edges_from((here, (scope, each)) for each in targets)
        if step.limit:
            graph.add_edge(here, (scope, step.limit.then))
        for body in step.bodies.values() if isinstance(step, Fan) else ():
            graph.add_edge(here, (body.scope, body.start))
            ends = [name for name, inner in body.steps.items() if isinstance(inner, End)]
            graph.add_edges_from(
                ((body.scope, end), (scope, each)) for end in ends for each in targets
            )
    return graph


def ahead_of(graph: "nx.DiGraph[Place]", place: Place, *, has_forked: bool = False) -> set[Place]:
    """It has the step itself only if a way leads back. Branches that have begun are left out."""
    following = [each for each in graph[place] if not has_forked or each[0] == place[0]]
    return {*following}.union(*(nx.descendants(graph, each) for each in following))

"""Checker rules on control flow: every run has a way on, can end, and cannot loop for ever."""

from collections.abc import Callable, Collection, Iterator

import networkx as nx

from workflows.checker.graph import Graph, Node
from workflows.language.findings import Finding
from workflows.language.spelling import Speller, code, listed

_LIMIT = "`limit: {visits: 3, within: 1d, then: STEP}`"
_LONGEST_ROUTE = 12
_CANDIDATES_TRIED = 8


def check_flow(
    graph: Graph, speller: Speller, holder: str | None = None, elsewhere: Collection[str] = ()
) -> Iterator[Finding]:
    """For a nested body, `holder` is its step. `elsewhere` names the steps of other bodies."""
    yield from _unknown_steps(graph, speller, holder, elsewhere)
    yield from (_loop_finding(graph, loop) for loop in graph.endless_loops)
    yield from _dead_ends(graph)
    yield from _unreachable(graph, speller)


def _unknown_steps(
    graph: Graph, speller: Speller, holder: str | None, elsewhere: Collection[str]
) -> Iterator[Finding]:
    exits = [(name, each) for name, node in graph.nodes.items() for each in node.all_exits]
    for name, each in [(holder, graph.start), *exits] if graph.start and graph.nodes else exits:
        if each.target in elsewhere and each.target not in graph.nodes:
            yield Finding(
                code="unknown-step",
                step=name,
                line=each.line,
                message=f"{code(each.label)} leads to {code(each.target)}, in another body.",
                fix="A way on stays within its body. Finish a body with an `end` step of its own.",
            )
        elif each.target not in graph.nodes:
            known = [*graph.nodes, *(("review", "escalate") if each.label == "on_failure" else ())]
            yield Finding(
                code="unknown-step",
                step=name,
                line=each.line,
                message=f"{code(each.label)} leads to {code(each.target)}, which is not a step.",
                fix=speller.advice(each.target, known, "Name a step that exists, or add this one."),
            )


def _loop_finding(graph: Graph, members: list[str]) -> Finding:
    node = _best_to_limit(graph, members)
    message = f"This loop can go round for ever: {route_round(graph, members, node.name)}."
    if node.lacks:
        message += (
            f" The limit on {code(node.name)} has no {listed(node.lacks)}, so it does not count."
        )
        fix = f"Give the limit both bounds, like {_LIMIT}."
    elif node.bound:
        message += f" Once the limit on {code(node.name)} is used up, it leads back into the loop."
        fix = "Point the limit's `then` at a step outside the loop, such as an `end`."
    else:
        fix = f"Add {_LIMIT} to {code(node.name)}, with `then` leading out of the loop."
    if not _breaks(graph, members, node.name):
        fix += " There are other ways round among these steps, and each needs a limit too."
    return Finding(
        code="unbounded-loop",
        step=node.name,
        line=node.bypass.line if node.bypass else node.line,
        message=message,
        fix=fix,
        steps=tuple(members),
    )


def _best_to_limit(graph: Graph, members: list[str]) -> Node:
    """A step whose limit is at fault, or else one where a single limit ends every way round."""
    nodes = sorted(
        (graph.nodes[name] for name in members),
        key=lambda node: (not node.lacks, not node.bound, not (node.waits or node.asks_a_person)),
    )
    if nodes[0].lacks or nodes[0].bound:
        return nodes[0]
    candidates = nodes[:_CANDIDATES_TRIED]
    return next((node for node in candidates if _breaks(graph, members, node.name)), nodes[0])


def _breaks(graph: Graph, members: list[str], name: str) -> bool:
    return nx.is_directed_acyclic_graph(graph.used_up.subgraph(set(members) - {name}))


def route_round(
    graph: Graph, members: list[str], name: str, title: Callable[[str], str] = str
) -> str:
    """One way from the step round to itself."""
    loop = graph.used_up.subgraph(members)
    onward = name if loop.has_edge(name, name) else next(iter(loop[name]))
    route = [title(each) for each in (name, *nx.shortest_path(loop, onward, name))]
    if len(route) > _LONGEST_ROUTE:
        route[_LONGEST_ROUTE - 2 : -1] = ["…"]
    return " → ".join(route)


def traps(graph: Graph) -> Iterator[list[str]]:
    """The steps that trap a run. Mending those also mends the steps that lead to them."""
    for part in graph.parts:
        if not any(
            graph.nodes[name].ends
            or graph.has_loose_end(name)
            or not part.issuperset(graph.flow[name])
            for name in part
        ):
            yield graph.in_file_order(part)


def _dead_ends(graph: Graph) -> Iterator[Finding]:
    for trap in traps(graph):
        for name in trap:
            yield Finding(
                code="dead-end",
                step=name,
                line=graph.nodes[name].line,
                message="No `end` can be reached from this step, so a run here never finishes.",
                fix="Add a branch, or a limit with `then`, that leads to an `end` step.",
            )


def _unreachable(graph: Graph, speller: Speller) -> Iterator[Finding]:
    if not graph.reached or any(_is_opaque(graph.nodes[name]) for name in graph.reached):
        return
    # A step is not also called unreachable because the way to it is misspelt.
    reached, pending = set(graph.reached), graph.in_file_order(graph.reached)
    while pending:
        for each in graph.nodes[pending.pop()].all_exits:
            known = each.target in graph.nodes
            meant = each.target if known else speller.nearest(each.target, graph.nodes)
            if meant is not None and meant not in reached:
                reached.add(meant)
                pending.append(meant)
    for name, node in graph.nodes.items():
        if name not in reached:
            yield Finding(
                code="unreachable",
                severity="warning",
                step=name,
                line=node.line,
                message="No path from `start` leads to this step, so it never runs.",
                fix="Lead another step to it, or remove it.",
            )


def _is_opaque(node: Node) -> bool:
    return node.incomplete and not node.exits

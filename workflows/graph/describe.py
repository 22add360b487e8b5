"""A workflow in the words that its diagram shows."""

from collections.abc import Iterable, Iterator, Mapping

from orchestration.core.util.words import as_text, counted
from workflows.graph.diagram import Diagram, Edge, Node
from workflows.language.definition import (
    CHILD_RUN,
    Approve,
    Block,
    Body,
    Call,
    End,
    Fan,
    ForEach,
    If,
    Request,
    Set,
    Step,
    Switch,
    Wait,
    WaitFor,
    WaitUntil,
    Workflow,
    describe_length,
)

_WORDING = {
    "then": "yes",
    "else": "no",
    "unknown": "cannot evaluate",
    "on_failure": "on failure",
    "on_timeout": "on timeout",
    "limit": "limit reached",
}
_DETOURS = {"on_failure", "on_timeout", "limit", "rejected", "unknown"}


def describe(workflow: Workflow) -> Diagram:
    return _diagram(f"Workflow {workflow.name}", workflow.bodies[""])


def _diagram(title: str, body: Body) -> Diagram:
    steps = body.steps.values()
    return Diagram(
        title=title,
        start=body.scope + body.start,
        nodes=tuple(node_of(body.scope, step) for step in steps),
        edges=tuple(edge for step in steps for edge in _edges(body.scope, step)),
    )


def node_of(scope: str, step: Step) -> Node:
    kind, summary = _kind_and_summary(step)
    bodies = step.bodies if isinstance(step, Fan) else {}
    return Node(
        id=scope + step.id,
        bodies=tuple(
            _diagram(body_title(isinstance(step, ForEach), name), body)
            for name, body in bodies.items()
        ),
        title=step.id,
        kind=kind,
        summary=summary,
        note=" · ".join(_notes(step)),
        outcome=step.status if isinstance(step, End) else None,
    )


def body_title(is_repeated: bool, name: str) -> str:
    return "each item" if is_repeated else name


def _notes(step: Step) -> Iterator[str]:
    if step.limit:
        yield f"at most {counted(step.limit.visits, 'visit')}"
    if isinstance(step, Call) and step.undo:
        yield "has an undo"
    if isinstance(step, Approve) and step.four_eyes:
        yield "four eyes"


def _kind_and_summary(step: Step) -> tuple[str, str]:
    match step:
        case If():
            return "if", step.cases[0].when.text
        case Switch():
            return "switch", f"first match of {counted(len(step.cases), 'case')}"
        case Set():
            pairs = (f"{name} = {as_text(value)}" for name, value in step.values.items())
            return "set", ", ".join(pairs)
        case Call():
            return "call", _request_summary(step.request)
        case Wait():
            return "wait", f"wait {describe_length(step.duration)}"
        case WaitUntil():
            return "wait", f"until {step.time}"
        case WaitFor():
            return "wait_for", f"{step.event}, up to {describe_length(step.timeout)}"
        case ForEach():
            return "for_each", f"{step.items}, {step.concurrency} at a time"
        case Fan():
            few = step.concurrency < len(step.bodies)
            return "parallel", f"{step.concurrency} at a time" if few else "all at once"
        case Approve():
            return "approve", step.text
        case Block():
            return "block", step.text
        case End():
            return "end", step.status
    raise TypeError(f"No wording for a {type(step).__name__} step.")


def _request_summary(request: Request) -> str:
    if request.action == CHILD_RUN:
        return f"run {request.arguments.get('name')}"
    if request.action != "http":
        return request.action
    method = str(request.arguments.get("method", "GET"))
    return f"{method if '{{' in method else method.upper()} {request.arguments.get('path', '/')}"


def _edges(scope: str, step: Step) -> Iterator[Edge]:
    ways = [*step.exits(), *([("limit", step.limit.then)] if step.limit else [])]
    targets = ((name, scope + target) for name, target in ways)
    return edges_from(scope + step.id, targets, _case_conditions(step))


def edges_from(
    source: str, targets: Iterable[tuple[str, str]], conditions: Mapping[str, str]
) -> Iterator[Edge]:
    """`targets` pairs each way on with the node that it leads to."""
    exits_by_target: dict[str, list[str]] = {}
    for name, target in targets:
        exits_by_target.setdefault(target, []).append(name)
    for target, exits in exits_by_target.items():
        words = [
            "otherwise" if name == "else" and conditions else _WORDING.get(name, name)
            for name in exits
        ]
        in_full = (f"{word}: {conditions[word]}" if word in conditions else word for word in words)
        yield Edge(
            source=source,
            target=target,
            exits=tuple(exits),
            label="" if exits == ["next"] else conditions.get(", ".join(words), ", ".join(words)),
            detail=", ".join(in_full),
            detour=_DETOURS.issuperset(exits),
        )


def _case_conditions(step: Step) -> dict[str, str]:
    """A switch has no room for its conditions, so they go on its arrows."""
    if isinstance(step, If) or not isinstance(step, Switch):
        return {}
    return {step.case_label(index): case.when.text for index, case in enumerate(step.cases)}

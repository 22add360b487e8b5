"""A plan as a graph: the question, the steps by what they need, and the answer."""

from collections.abc import Sequence

from workflows.graph import Trace
from workflows.graph.diagram import Diagram, Edge, Node
from workflows.graph.svg import render
from workflows.planner import labels
from workflows.planner.models import Plan
from workflows.planner.steps import Status, Step
from workflows.planner.wording import language_of

QUESTION, ANSWER = "-question", "-answer"  # no step can have these ids
_COLOURS = {Status.REPLACED: "failed", Status.SKIPPED: "cancelled", Status.REJECTED: "cancelled"}


def draw(plan: Plan, steps: Sequence[Step]) -> str:
    language = language_of(plan.question)
    nodes = [
        Node(id=QUESTION, title="Question", kind="ask", summary=plan.question),
        *(
            Node(
                id=step.id,
                title=f"{step.id} · {step.tool}",
                kind="approve" if step.writes else "call",
                summary=labels.label(step.model_copy(update={"result": None}), steps, language),
                note=f"by {step.answered_by or step.person}"
                if step.answered_by or step.person
                else "",
            )
            for step in steps
        ),
        Node(id=ANSWER, title="Answer", kind="end", outcome=plan.outcome or None),
    ]
    needed = {need for step in steps for need in step.needs}
    pairs = [(need, step.id) for step in steps for need in step.needs or [QUESTION]]
    pairs += [(step.id, ANSWER) for step in steps if step.id not in needed]
    edges = [Edge(source=one, target=other, exits=(other,), detail="needs") for one, other in pairs]

    statuses = {step.id: step.status for step in steps if step.status is not Status.PENDING}
    reached = {QUESTION, *statuses, *([ANSWER] if plan.outcome else [])}
    trace = Trace(
        visits=dict.fromkeys(reached, 1),
        edges=[pair for pair in pairs if reached.issuperset(pair)],
        stop=None,
        status=plan.status,
        inside={name: _COLOURS.get(status, status) for name, status in statuses.items()},
        tags={name: status.capitalize() for name, status in statuses.items()},
    )
    diagram = Diagram(title=str(plan), start=QUESTION, nodes=tuple(nodes), edges=tuple(edges))
    return render(diagram, trace)

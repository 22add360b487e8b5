"""Rules on what happens when a call fails: nothing fires twice, and recovery is bounded."""

from collections.abc import Iterator

from orchestration.core import actions
from workflows.checker.graph import Graph
from workflows.checker.reruns import Reruns
from workflows.language.findings import Finding
from workflows.language.outline import Body, RequestOutline, StepOutline
from workflows.language.spelling import code

_SAFEGUARD = (
    "Add `idempotent: true` if the partner honours Idempotency-Key, "
    "or `verify` to look the write up before it is sent again."
)


def check_recovery(body: Body, graph: Graph) -> Iterator[Finding]:
    reruns = Reruns(graph)
    for name in graph.live:
        step = body.steps[name]
        if step.kind == "call" or any(_has_calls(inner) for inner in step.bodies.values()):
            yield from _check_call(step, reruns)


def _has_calls(body: Body) -> bool:
    return any(step.requests for each in body.inwards() for step in each.steps.values())


def _can_be_in_doubt(request: RequestOutline) -> bool:
    return is_write(request) and not actions.registered()[request.action.text].in_transaction


def is_write(request: RequestOutline) -> bool:
    """False where it cannot be told, because that has a finding of its own."""
    action = actions.registered().get(request.action.text)
    return action is not None and request.arguments is not None and action.writes(request.arguments)


def _check_call(step: StepOutline, reruns: Reruns) -> Iterator[Finding]:
    writers = {request.role for request in step.requests if _can_be_in_doubt(request)}
    writers -= {"verify", "undo"}
    unguarded = bool(writers) and not step.idempotent and not step.verified
    failure = next((each for each in step.exits if each.label == "on_failure"), None)

    if failure and reruns.possible(step.id, failure.target, times=2, via_person=True):
        yield Finding(
            code="recursive-recovery",
            step=step.id,
            line=failure.line,
            message=f"A failure goes to {code(failure.target)}, and by way of a person back to "
            f"this {'step' if step.bodies else 'call'}, more than once: "
            "each failed rerun can ask for another.",
            fix="Use `on_failure: review`, which reruns once and then escalates, or give the step "
            "that asks the person `limit: {visits: 1, within: 7d, then: STEP}`.",
        )
    if (
        failure
        and unguarded
        and reruns.possible(step.id, failure.target, times=1, via_person=False)
    ):
        yield Finding(
            code="unsafe-retry",
            step=step.id,
            line=failure.line,
            message="A failure of this write leads back to it, so it could be applied twice.",
            fix=_SAFEGUARD,
        )
    elif unguarded and "call" in writers:
        yield _unverified(step, "this write", _SAFEGUARD)
    elif "fallback" in writers:
        fix = (
            "`idempotent` and `verify` cover the step's own call only. "
            "Make the fallback a step of its own, reached by `on_failure`."
        )
        yield _unverified(step, "a fallback that writes", fix)


def _unverified(step: StepOutline, subject: str, fix: str) -> Finding:
    return Finding(
        code="unverified-write",
        severity="warning",
        step=step.id,
        line=step.line,
        message=f"If {subject} times out, a person will have to find out whether it was applied.",
        fix=fix,
    )

"""Puts a new plan in the place of what remains. Pure."""

from collections.abc import Sequence

from orchestration.core.actions import Request
from workflows.planner import checking
from workflows.planner.steps import Status, Step, having
from workflows.planner.tools.toolbox import Toolbox

MOST_REPLANS = 2


def merged(steps: Sequence[Step], proposed: Sequence[Step]) -> list[Step]:
    """Settled steps stay. A failed one keeps its record, whether it is redone or left behind."""
    new = {step.id: step for step in proposed}
    kept = []
    for step in steps:
        if step.status in (Status.FAILED, Status.PENDING) and step.id in new:
            kept.append(new[step.id].model_copy(update={"failures": step.failures}))
        elif step.status in (Status.FAILED, Status.PENDING):
            kept.append(step.model_copy(update={"status": Status.REPLACED}))
        else:
            kept.append(step)
    redone = {step.id for step in having(steps, Status.FAILED, Status.PENDING)}
    return kept + [step for step in proposed if step.id not in redone or new[step.id] is not step]


def by_rules(steps: Sequence[Step], toolbox: Toolbox) -> list[Step] | None:
    """Goes on down each failed step's chain of alternatives. None if none has any left."""
    ways = {step.id: _untried(step, steps, toolbox) for step in having(steps, Status.FAILED)}
    if not any(ways.values()):
        return None

    def redone(step: Step, way: Request) -> Step:
        call = {"tool": way.action, "args": dict(way.arguments), "answered_by": way.action}
        return step.model_copy(update=call | {"status": Status.PENDING, "after": step.needs})

    return [redone(step, way) if (way := ways.get(step.id)) else step for step in steps]


def _untried(step: Step, steps: Sequence[Step], toolbox: Toolbox) -> Request | None:
    calls = [Request(step.tool, step.args)] if not step.lacks else []
    for call in calls:
        for other in toolbox.alternatives(call.action, call.arguments):
            if not checking.has_failed(other.action, other.arguments, steps, toolbox):
                return other
            if other.action not in [each.action for each in calls]:
                calls.append(other)
    return None

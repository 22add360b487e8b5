"""Judges each step of a plan by what its run recorded, and finds those that can no longer run."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import networkx as nx

from workflows.language.expressions.values import is_empty
from workflows.language.paths import MISSING, lookup
from workflows.models import Run, RunStatus, StrandState
from workflows.planner import compiler, validation
from workflows.planner.models import Plan, Stage
from workflows.planner.steps import Failure, Status, Step, filled, having, results_of

_OPEN = (Status.PENDING, Status.RUNNING, Status.WAITING, Status.BLOCKED, Status.FAILED)


def current_steps(plan: Plan) -> list[Step]:
    """With the progress of a run that is yet to be reviewed."""
    if plan.stage != Stage.EXECUTING or plan.run is None:
        return plan.steps
    return judged(plan.steps, plan.run)


def judged(steps: Sequence[Step], run: Run) -> list[Step]:
    results: dict[str, Any] = {}
    under_way: dict[str, str] = {}
    for strand in run.strands.only("run", "results", "has_overflow", "step", "state", "active"):
        results |= strand.results
        if strand.active and strand.state != StrandState.JOINING:
            under_way[strand.step.partition("-")[0]] = strand.state
    errors: defaultdict[str, list[str]] = defaultdict(list)
    gave_up, sent = set[str](), set[str]()
    told = run.history.filter(kind__in=["fallback", "failure", "sending"])
    for step_id, kind, detail in told.values_list("step", "kind", "detail"):
        errors[step_id] += [detail["error"]] if "error" in detail else []
        (gave_up if kind == "failure" else sent).add(step_id)

    known = results_of(steps) | results
    copies = [step.model_copy(deep=True) for step in steps]
    for step in having(copies, Status.PENDING):
        calls = run.input["calls"].get(step.id, [])
        step.failures += [
            Failure(tool=tool, args=filled(args, known), error=error)
            for (tool, args), error in zip(calls, errors[step.id], strict=False)
        ]
        decided = results.get(compiler.approval_of(step.id), {"decision": "approved"})
        if step.id in results:
            step.status, step.result = Status.SUCCEEDED, results[step.id]
            if errors[step.id]:
                step.answered_by = calls[len(errors[step.id])][0]
        elif step.id in gave_up:
            # Figures that are not numbers have no difference, and nobody need be asked for one.
            step.status = Status.SKIPPED if step.role else Status.FAILED
        elif decided["decision"] != "approved":
            step.status, step.person = Status.REJECTED, decided["by"] or ""
        elif step.id in under_way:
            step.status = Status(under_way[step.id])
        elif run.is_finished and run.status != RunStatus.SUCCEEDED and step.id in sent:
            step.status, step.result = Status.CANCELLED, {"sent": True}
    pass_on(copies)
    return copies


def pass_on(steps: Sequence[Step]) -> None:
    """Skips or fails the pending steps whose data will never come."""
    by_id = {step.id: step for step in steps}
    for step in map(by_id.__getitem__, nx.topological_sort(validation.graph_of(steps))):
        if step.status is Status.PENDING:
            _test_needs(step, by_id)


def _test_needs(step: Step, by_id: Mapping[str, Step]) -> None:
    for need in map(by_id.__getitem__, step.after):
        # A read loses nothing by going ahead. A write was meant to follow that step.
        if step.writes and need.status not in (*_OPEN, Status.SUCCEEDED):
            step.status, step.lacks = Status.SKIPPED, f"steps.{need.id}"
    for path, need in ((path, by_id[name]) for path, name in step.reads.items()):
        found = lookup({"steps": {need.id: need.result}}, path)
        if need.status in _OPEN or not (found is MISSING or is_empty(found)) or step.lacks:
            continue
        step.status, step.lacks = Status.SKIPPED, path
        as_planned = need.status is Status.SUCCEEDED and not (need.answered_by or need.person)
        if as_planned and found is MISSING:  # the plan is at fault, and another may do better
            error = f"The result of {need.id} has no {path.removeprefix(f'steps.{need.id}.')}"
            step.status = Status.FAILED
            args = filled(step.args, results_of(list(by_id.values())))
            step.failures.append(Failure(tool=step.tool, args=args, error=error))

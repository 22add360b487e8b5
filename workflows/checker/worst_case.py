"""The most steps, calls and time that a run of a sound workflow can take."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from orchestration.core.actions import MAX_TIMEOUT
from orchestration.core.util.durations import format_duration
from orchestration.core.util.words import counted
from workflows.checker.graph import Graph, totals
from workflows.language.definition import (
    CHILD_RUN,
    FINISH,
    STEP_BUDGET,
    UNDO_DEADLINE,
    Step,
    Workflow,
)
from workflows.language.steps.base import as_kind
from workflows.language.steps.call import Call
from workflows.language.steps.fan_out import Fan
from workflows.language.steps.for_each import ForEach


@dataclass(frozen=True, kw_only=True)
class WorstCase:
    steps: int
    calls: int
    seconds: float
    deadline: timedelta
    longest_list: int | None = None
    has_children: bool = False

    def sentence(self) -> str:
        time = format_duration(timedelta(seconds=self.seconds))
        return (
            f"At worst a run enters {counted(self.steps, 'step')}, "
            f"makes {counted(self.calls, 'call')} and takes {time}. "
            "Time blocked on a person, or held by a pause, rate limit or breaker, is not counted: "
            f"the {format_duration(self.deadline)} deadline bounds that."
            + (
                f" Lists are counted at up to {self.longest_list or 0:,} items."
                if self.longest_list
                else ""
            )
            + (" What its child runs do is not counted either." if self.has_children else "")
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "calls": self.calls,
            "seconds": self.seconds,
            "deadline_seconds": self.deadline.total_seconds(),
        }


def worst_case(workflow: Workflow, graphs: Mapping[str, Graph]) -> WorstCase:
    """`graphs` has each body's, by its scope."""
    every = [step for _, step in workflow.every_step()]
    calls = [step for step in every if isinstance(step, Call)]
    lists = [step.most_branches(workflow) for step in every if isinstance(step, ForEach)]
    # The deadline stops new sends, but a call in flight is left to settle, and undos then run.
    cap = workflow.deadline + max((step.timeout for step in calls), default=timedelta(0))
    if undos := any(step.undo for step in calls):
        cap += UNDO_DEADLINE + MAX_TIMEOUT
    tally = _Tally(workflow, graphs)
    last = list(workflow.on_end.steps.values()) if workflow.on_end else []
    return WorstCase(
        steps=len(last) + int(min(tally.of_body("", lambda step: 1), STEP_BUDGET)),
        calls=sum(map(_calls, last))
        + int(min(tally.of_body("", _calls), STEP_BUDGET * max(map(_calls, every)) * (1 + undos))),
        seconds=sum(map(_seconds, last)) + min(tally.time(), cap.total_seconds()),
        deadline=workflow.deadline,
        longest_list=max(lists, default=None),
        has_children=any(
            request.action == CHILD_RUN
            for step in calls
            for request in (step.request, *step.fallbacks)
        ),
    )


class _Tally:
    def __init__(self, workflow: Workflow, graphs: Mapping[str, Graph]) -> None:
        self.workflow, self.graphs = workflow, graphs

    def time(self) -> float:
        # Undos run one by one, even those of steps that ran side by side.
        undoing = self.of_body("", lambda step: _seconds(step) if _is_undo(step) else 0)
        return self.of_body("", _seconds, is_time=True) + undoing

    def of_body(self, scope: str, cost: Callable[[Step], float], *, is_time: bool = False) -> float:
        graph, steps = self.graphs[scope], self.workflow.bodies[scope].steps
        costs = {name: self._of_step(steps[name], cost, is_time) for name in graph.live}
        return max(totals(graph, costs, is_time=is_time).values())

    def _of_step(self, step: Step, cost: Callable[[Step], float], is_time: bool) -> float:
        if isinstance(step, Call) and step.undo and not is_time:
            return cost(step) + cost(step.undo.steps[step.undo.start])
        if not isinstance(step, Fan):
            return cost(step)
        each = [self.of_body(body.scope, cost, is_time=is_time) for body in step.bodies.values()]
        count = step.most_branches(self.workflow)
        total = count * each[0] if isinstance(step, ForEach) else sum(each)
        if is_time:
            total = min(total, math.ceil(count / step.concurrency) * max(each))
        return cost(step) + step.most_rounds * total


def _calls(step: Step) -> int:
    return as_kind(step).most_calls()


def _seconds(step: Step) -> float:
    return as_kind(step).most_seconds()


def _is_undo(step: Step) -> bool:
    return isinstance(step, Call) and step.next == FINISH

"""The most steps, calls and time that a run of a sound workflow can take."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from orchestration.core.durations import format_duration
from workflows.checker.graph import Graph
from workflows.checker.totals import totals
from workflows.language.definition import REVIEW, Approve, Call, Step, Wait, Workflow


@dataclass(frozen=True, kw_only=True)
class WorstCase:
    steps: int
    calls: int
    seconds: float
    deadline: timedelta

    def sentence(self) -> str:
        time = format_duration(timedelta(seconds=self.seconds))
        return (
            f"At worst a run enters {counted(self.steps, 'step')}, "
            f"makes {counted(self.calls, 'call')} and takes {time}. "
            "Time blocked on a person, or held by a pause, rate limit or breaker, is not counted: "
            f"the {format_duration(self.deadline)} deadline bounds that."
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "calls": self.calls,
            "seconds": self.seconds,
            "deadline_seconds": self.deadline.total_seconds(),
        }


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def worst_case(workflow: Workflow, graph: Graph) -> WorstCase:
    steps = {name: workflow.steps[name] for name in graph.live}
    entries = totals(graph, dict.fromkeys(steps, 1))
    calls = totals(graph, {name: _calls(step) for name, step in steps.items()})
    times = {name: _seconds(step) for name, step in steps.items()}
    # The deadline stops new sends, but a call in flight is left to settle.
    timeouts = (step.timeout for step in steps.values() if isinstance(step, Call))
    cap = workflow.deadline + max(timeouts, default=timedelta(0))
    return WorstCase(
        steps=int(max(entries.values())),
        calls=int(max(calls.values())),
        seconds=min(max(totals(graph, times, is_time=True).values()), cap.total_seconds()),
        deadline=workflow.deadline,
    )


def _rounds(call: Call) -> int:
    return 2 if call.on_failure == REVIEW else 1


def _calls(step: Step) -> int:
    if not isinstance(step, Call):
        return 0
    attempts = step.retry.attempts
    look_ups = attempts * attempts if step.verify else 0
    return _rounds(step) * (attempts * (1 + len(step.fallbacks)) + look_ups)


def _seconds(step: Step) -> float:
    if isinstance(step, Wait):
        return step.duration.total_seconds()
    if isinstance(step, Approve):
        return step.timeout.total_seconds()
    if not isinstance(step, Call):
        return 0
    attempts = step.retry.attempts
    # A partner's Retry-After can stretch the pauses to the whole of `within`.
    pauses = step.retry.within.total_seconds() if attempts > 1 else 0
    series = attempts * step.timeout.total_seconds() + pauses
    verifying = attempts * (step.verify.after.total_seconds() + series) if step.verify else 0
    return _rounds(step) * (series * (1 + len(step.fallbacks)) + verifying)

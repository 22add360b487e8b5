"""Checker warnings about waits, timeouts and deadlines that contradict each other."""

from collections.abc import Iterator, Mapping
from datetime import timedelta

from orchestration.core.util.durations import LONGEST, format_duration
from workflows.checker.graph import Graph, totals
from workflows.language.definition import DEFAULT_TIMEOUT
from workflows.language.findings import Finding
from workflows.language.outline import BodyOutline, StepOutline
from workflows.language.steps.base import kind_of
from workflows.language.steps.call import Call


def check_deadlines(
    body: BodyOutline, graphs: Mapping[BodyOutline, Graph], deadline: timedelta | None
) -> Iterator[Finding]:
    graph = graphs[body]
    steps = [body.steps[name] for name in graph.live]
    for step in steps:
        yield from (_conflict(step, *each) for each in kind_of(step).time_conflicts(step))
    if deadline is None:
        return
    too_long = [found for step in steps if (found := _outlasts(step, deadline))]
    yield from too_long
    if not graph.endless_loops:
        named = {finding.step for finding in too_long}
        yield from _sums(body, graphs, deadline, named)


def _outlasts(step: StepOutline, deadline: timedelta) -> Finding | None:
    length = step.waits
    if isinstance(step.step, Call):
        timeout = step.step.timeout
        length = step.step.child_deadline if timeout == DEFAULT_TIMEOUT else timeout
    if length is None or length < deadline:
        return None
    what = "wait" if step.kind == "wait" else "timeout"
    return _conflict(
        step,
        f"This {what} of {format_duration(length)} does not fit in the workflow's deadline of "
        f"{format_duration(deadline)}, which would end the run first.",
        f"Shorten the {what}, or set a longer `deadline`.",
    )


def _waits(
    body: BodyOutline, graphs: Mapping[BodyOutline, Graph], deadline: timedelta
) -> dict[str, float]:
    """Each step's longest wait, in seconds. A body that is too long has its own finding."""

    def longest(inner: BodyOutline) -> float:
        if graphs[inner].endless_loops:
            return 0
        sums = totals(graphs[inner], _waits(inner, graphs, deadline), is_time=True)
        seconds = max(sums.values(), default=0)
        return seconds if seconds < deadline.total_seconds() else 0

    return {
        name: max(
            [(step.waits or timedelta(0)).total_seconds(), *map(longest, step.bodies.values())]
        )
        for name, step in body.steps.items()
    }


def _sums(
    body: BodyOutline,
    graphs: Mapping[BodyOutline, Graph],
    deadline: timedelta,
    named: set[str | None],
) -> Iterator[Finding]:
    """Names the step at which each path's waiting first reaches the deadline."""
    graph, waits = graphs[body], _waits(body, graphs, deadline)
    total = totals(graph, waits, is_time=True)
    late = {name for name, seconds in total.items() if seconds >= deadline.total_seconds()}
    for part in graph.parts:
        before = {each for name in part for each in graph.flow.predecessors(name)} - part
        if part <= late and not before & late and not part & named:
            name = max(graph.in_file_order(part), key=waits.__getitem__)
            length = timedelta(seconds=min(total[name], LONGEST.total_seconds()))
            yield _conflict(
                body.steps[name],
                f"With this step, a run's waits can add up to {format_duration(length)}, which "
                f"does not fit in the workflow's deadline of {format_duration(deadline)}.",
                "Shorten the waits, allow fewer visits, or set a longer `deadline`.",
            )


def _conflict(step: StepOutline, message: str, fix: str) -> Finding:
    return Finding(
        code="deadline-conflict",
        severity="warning",
        step=step.id,
        line=step.line,
        message=message,
        fix=fix,
    )

"""Warns of a scheduled workflow that is another one under a new name, since both would fire."""

from collections.abc import Iterator

from workflows.language import definition
from workflows.language.findings import Finding
from workflows.language.spelling import code
from workflows.models import Trigger, Workflow
from workflows.triggers import registry

_MOST_NAMED = 3


def findings(published: definition.Workflow, renamed: Workflow | None = None) -> Iterator[Finding]:
    """A new name need only resemble another workflow. One in use must do exactly the same."""
    if not published.crons:
        return
    own = renamed or Workflow.objects.filter(name=published.name).first()
    firing = registry.current().filter(kind=Trigger.Kind.CRON, enabled=True)
    if own:
        off = own.triggers.filter(enabled=False).values("name")
        schedules = [str(cron.schedule) for cron in published.crons]
        firing = firing.filter(name__in=schedules).exclude(name__in=off).exclude(workflow=own)
    others = Workflow.objects.filter(pk__in=firing.values("workflow")).select_related("current")
    alike = [
        other.name
        for other in others.defer("current__source")
        if other.current and _is_alike(published, other.current.definition, exactly=bool(own))
    ]
    for name in alike[:_MOST_NAMED]:
        yield Finding(
            code="duplicate-schedule",
            severity="warning",
            message=f"This looks like {code(name)} under another name, and both are on a "
            "schedule, so the work would be done twice.",
            fix="If only one should run, switch the other's schedule off. To rename a workflow, "
            f"change its name in the builder, or publish with `--rename-from {name}` "
            "(`rename_from` in the API) before the new name exists.",
        )


def _is_alike(one: definition.Workflow, other: definition.Workflow, *, exactly: bool) -> bool:
    work = [_work(each) for each in (one, other)]
    times = [{f"{cron.schedule} {cron.input}" for cron in each.crons} for each in (one, other)]
    if exactly:
        return work[0] == work[1] and bool(times[0] & times[1])
    # A schedule in common counts in favour, but one that was changed does not count against.
    shared_time = int(bool(times[0] & times[1]))
    return 2 * (len(work[0] & work[1]) + shared_time) >= len(work[0] | work[1]) + shared_time


def _work(workflow: definition.Workflow) -> set[str]:
    """Its steps' names and contents. Ends are alike everywhere, so they count only if alone."""
    steps = [step for _, step in workflow.every_step()]
    working = [step for step in steps if not isinstance(step, definition.End)] or steps
    return {
        *(f"step {step.id}" for step in working),
        *(repr(step.request if isinstance(step, definition.Call) else step) for step in working),
    }

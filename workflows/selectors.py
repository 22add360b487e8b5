"""Finds published workflows and their versions, and the branch of a run that needs attention."""

from django.db.models import Case, QuerySet, Value, When

from orchestration.core.errors import Invalid, NotFound
from workflows.models import Run, Strand, StrandState, Version, Workflow


def listed() -> QuerySet[Workflow]:
    return Workflow.objects.filter(unlisted=False)


def names() -> list[str]:
    return list(listed().values_list("name", flat=True))


def named(name: str) -> Workflow | None:
    """By its name, or by one that it had before."""
    return listed().filter(name=name).first() or listed().filter(former_names__name=name).first()


def current_name(name: str) -> str:
    workflow = named(name)
    return workflow.name if workflow else name


def find_version(name: str, number: int | None = None) -> Version:
    """The current version, unless another is asked for."""
    # The source can be large, and starting a run does not read it.
    with_current = listed().select_related("current").defer("current__source")
    workflow = with_current.filter(name=name).first() or named(name)
    if workflow is None or workflow.current is None:
        raise Invalid("unknown_workflow", f"No workflow named {name!r} has been published.")
    version = workflow.versions.filter(number=number).first() if number else workflow.current
    if version is None:
        raise NotFound("unknown_version", f"{name} has no version {number}.")
    return version


def foremost(run: Run) -> Strand | None:
    """The active strand that most needs attention."""
    urgency = Case(
        When(state=StrandState.BLOCKED, then=Value(0)),
        When(state=StrandState.JOINING, then=Value(4)),
        When(last_error__gt="", then=Value(1)),
        When(state=StrandState.RUNNING, then=Value(2)),
        default=Value(3),
    )
    active = Strand.objects.filter(run=run, active=True).defer(
        "vars", "results", "failures", "given", "cursor"
    )
    # Of those that wait for children, the latest is the innermost.
    innermost = Case(When(state=StrandState.JOINING, then="pk"), default=Value(0))
    return active.order_by(urgency, innermost.desc(), "pk").first()

"""Makes the OpenTelemetry spans of a run and of its steps. They hold none of its data."""

from collections.abc import Iterable, Iterator

from django.utils import timezone

from orchestration.core import tracing
from workflows.language.state.commands import StepVisit
from workflows.models import Run, RunStatus, Strand


def of_turn(run: Run, strand: Strand, visits: Iterable[StepVisit]) -> Iterator[tracing.Span]:
    """For the visits that a strand has ended, and for its run if that has ended with it."""
    if not (run.trace and run.trace["span"]):
        return
    version = run.version
    about: dict[str, str | int] = {
        "opsconsole.run.id": run.pk,
        "opsconsole.workflow": version.workflow.name,
        "opsconsole.version": version.number,
    }
    for visit in visits:
        yield tracing.Span(
            name=visit.step,
            trace_id=run.trace["id"],
            id=tracing.span_id(run.trace, strand.pk, visit.number),
            parent=run.trace["span"],
            began=visit.began,
            ended=timezone.now(),
            has_failed=visit.way_out in ("on_failure", RunStatus.FAILED),
            attributes=about | {"opsconsole.strand": strand.pk, "opsconsole.exit": visit.way_out},
        )
    if run.finished_at and strand.parent_id is None:
        yield tracing.Span(
            name=version.workflow.name,
            trace_id=run.trace["id"],
            id=run.trace["span"],
            parent=run.trace["parent"],
            began=run.started_at,
            ended=timezone.now(),
            has_failed=run.status == RunStatus.FAILED,
            attributes=about | {"opsconsole.status": str(run.status)},
        )

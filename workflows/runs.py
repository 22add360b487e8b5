"""Starts, finds and cancels runs."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from orchestration.core import subjects
from orchestration.core.actors import Actor
from orchestration.core.errors import NotFound, Refused
from orchestration.core.people import audit, visibility
from orchestration.core.util.values import is_id
from workflows.engine.runtime import endings, new_runs
from workflows.engine.runtime.batch import Batch, Work
from workflows.engine.runtime.saving import save
from workflows.language.state.cursor import Ending
from workflows.models import Run, RunStatus
from workflows.selectors import find_version


@transaction.atomic
def start_run(*, workflow: str, input: Any, actor: Actor, traceparent: str = "") -> Run:
    actor.require(new_runs.PERMISSION)
    new_runs.require_input(input)  # its fault is named before an unknown workflow's
    return new_runs.start(find_version(workflow), input, actor, traceparent=traceparent)


@transaction.atomic
def cancel_run(*, run_id: int, actor: Actor, reason: str = "") -> Run:
    actor.require("workflows.cancel_run")
    read_run(run_id, actor)
    batch = Batch(actor)
    trunk = batch.lock(run_id)
    run = trunk.run
    if run.is_finished:
        raise Refused("already_finished", f"{run} has already ended as {run.status}.")
    audit.record("run.cancel_requested", subject=run.subject, actor=actor, reason=reason)
    cancel(trunk, reason)
    save(batch)
    return run


def cancel(trunk: Work, reason: str) -> None:
    said = f" “{reason}”" if reason else ""
    cause = f"Cancelled by {trunk.batch.actor}.{said}"
    endings.stop(trunk, Ending(status=RunStatus.CANCELLED, cause=cause))


def cancellation_sentence(run: Run) -> str:
    if run.is_finished:
        return f"{run} is cancelled." if run.status == "cancelled" else f"{run} has {run.status}."
    return f"{run} sends nothing new, and ends once its calls in flight have settled."


def listed() -> QuerySet[Run]:
    return every_run().filter(unlisted=False)


def every_run() -> QuerySet[Run]:
    """Runs without their data, which can be large."""
    runs = Run.objects.select_related("version__workflow", "version__owner", "started_by")
    return runs.defer("version__source", "version__operations", "input", "output")


def find_run(run_id: int | str) -> Run:
    if is_id(str(run_id)) and (run := every_run().filter(pk=run_id).first()):
        return run
    raise NotFound("unknown_run", f"There is no run {run_id}.")


def read_run(run_id: int | str, actor: Actor) -> Run:
    """An unlisted run is for those who may read the work that it was made for."""
    actor.require("workflows.view_run")
    visibility.require(actor, run := find_run(run_id))
    if run.unlisted:
        kind, subject_id = run.version.workflow.made_for
        subjects.kind_named(kind).require_reader(subject_id, actor)
    return run

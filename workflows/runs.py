"""Starts, finds and cancels runs."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from orchestration.core import audit
from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid, NotFound, Refused
from orchestration.core.queue import jobs
from orchestration.core.values import (
    MAX_MESSAGE_BYTES,
    is_id,
    require_storable,
    shorten,
    size_exceeds,
)
from workflows.engine import finishing, store
from workflows.engine.cursor import Ending
from workflows.models import HistoryEntry, Run, RunStatus, Strand
from workflows.publishing import find_version


def require_input(input: Any) -> dict[str, Any]:
    if not isinstance(input, dict):
        raise Invalid("bad_input", 'input must be an object, such as {"order_id": 4821}.')
    require_storable(input, "input")
    if size_exceeds(input, MAX_MESSAGE_BYTES):
        raise Invalid("too_large", "input is larger than the limit of 1 MB.")
    return input


def _plain_values(value: Any, name: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _plain_values(item, key)
    elif isinstance(value, str | int | float) and str(value).strip():
        yield f"{name} {shorten(str(value), 60)}"


@transaction.atomic
def start_run(*, workflow: str, input: Any, actor: Actor) -> Run:
    actor.require("workflows.start_run")
    require_input(input)
    version = find_version(workflow)
    definition, now = version.definition, timezone.now()
    run = Run.objects.create(
        version=version,
        input=input,
        label=shorten(", ".join(islice(_plain_values(input), 4))),
        step=definition.start,
        started_by=actor.user,
        started_through=actor.channel,
        started_at=now,
        deadline_at=now + definition.deadline,
    )
    strand = Strand.objects.create(run=run, cursor={"step": definition.start})
    text = f"Started by {actor}, on version {version.number}."
    HistoryEntry.objects.create(run=run, strand=strand, kind="started", text=text)
    audit.record("run.started", subject=run.subject, actor=actor, after=run.status)
    jobs.enqueue(store.DEADLINE, subject=run.subject, at=run.deadline_at)
    jobs.enqueue(store.ADVANCE, subject=run.subject, strand=strand.key)
    return run


@transaction.atomic
def cancel_run(*, run_id: int, actor: Actor, reason: str = "") -> Run:
    actor.require("workflows.cancel_run")
    work = store.lock(run_id, actor=actor)
    run = work.run
    if run.is_finished:
        raise Refused("already_finished", f"{run} has already ended as {run.status}.")
    audit.record("run.cancel_requested", subject=run.subject, actor=actor, reason=reason)
    cancel(work, reason)
    return run


def cancel(work: store.Work, reason: str) -> None:
    said = f" “{reason}”" if reason else ""
    ending = Ending(status=RunStatus.CANCELLED, cause=f"Cancelled by {work.actor}.{said}")
    finishing.stop(work, ending)
    store.save([work])
    finishing.tidy([work], withdraw=[store.ADVANCE, store.DEADLINE])


def cancellation_sentence(run: Run) -> str:
    if run.is_finished:
        return f"{run} is cancelled."
    return f"{run} sends nothing new, and ends once its call in flight has settled."


def listed() -> QuerySet[Run]:
    """Runs without their data, which can be large."""
    runs = Run.objects.select_related("version__workflow", "version__owner", "started_by")
    return runs.defer("version__source", "input", "output")


def find_run(run_id: int | str) -> Run:
    if is_id(str(run_id)) and (run := listed().filter(pk=run_id).first()):
        return run
    raise NotFound("unknown_run", f"There is no run {run_id}.")

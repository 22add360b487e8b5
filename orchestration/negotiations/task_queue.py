"""Adds, finishes and withdraws a negotiation's sub-tasks. The caller holds its lock."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from orchestration.core.inbox import incidents
from orchestration.core.models import Effect, EffectState
from orchestration.core.queue import jobs
from orchestration.negotiations.models import Negotiation, Queue, Task

DECIDE = "negotiation.decide"
SCHEDULED_REMOVAL = "scheduled_removal"


def job_kind(queue: str) -> str:
    return f"negotiation.{queue}"


def wake(negotiation: Negotiation) -> None:
    jobs.enqueue(DECIDE, subject=negotiation.subject)


def all_open(negotiation: Negotiation) -> QuerySet[Task]:
    return negotiation.tasks.filter(status=Task.Status.QUEUED)


def open_in(negotiation: Negotiation, queue: str) -> Task | None:
    return all_open(negotiation).filter(queue=queue).first()


def blocking(negotiation: Negotiation) -> Task | None:
    return all_open(negotiation).exclude(queue=Queue.FOLLOW_UP).first()


def add(
    negotiation: Negotiation, queue: str, action: str, at: datetime | None = None, **progress: Any
) -> Task:
    task = negotiation.tasks.create(
        queue=queue, action=action, due_at=at or timezone.now(), progress=progress
    )
    attend(task, at)
    return task


def attend(task: Task, at: datetime | None = None) -> None:
    jobs.enqueue(job_kind(task.queue), subject=task.negotiation.subject, strand=task.queue, at=at)


def finish(task: Task, status: str = Task.Status.DONE) -> None:
    task.status, task.ended_at = status, timezone.now()
    task.needs_review = task.with_person = False
    task.progress, task.held_because = {}, ""
    task.save()
    for incident in incidents.open_for(task.negotiation.subject).filter(strand=task.queue):
        incidents.close(incident, "withdrawn", note="It is no longer needed.")
    wake(task.negotiation)


def withdraw(task: Task | None) -> None:
    """A write that has left, or may have, cannot be withdrawn: its task stays to settle it."""
    if task and not committed_write(task):
        finish(task, Task.Status.WITHDRAWN)
        attend(task)  # its job finds nothing to do, and ends


def write_key(task: Task) -> str:
    return f"negotiation:{task.reference}"


def committed_write(task: Task) -> Effect | None:
    if task.queue not in (Queue.MESSAGE, Queue.REMOVE_FRIEND):
        return None
    writes = Effect.objects.filter(key=write_key(task), **task.negotiation.subject.columns)
    return writes.exclude(state=EffectState.NOT_APPLIED).first()

"""Says how unfinished work stands, from the job that has it in hand."""

from dataclasses import replace

from django.utils import timezone

from orchestration.core.models import Job
from orchestration.core.queue import heartbeat
from orchestration.core.subjects import Disposition, Why


def by_job(why: Why, job: Job | None) -> Why:
    if job is None:
        return replace(
            why,
            disposition=Disposition.NONE,
            cause="No job or person has this in hand, which should never happen.",
            next_action="The watchdog opens a stall for it within a minute.",
        )
    waiting = job.due_at > timezone.now() and not job.lease_until
    return replace(
        why,
        disposition=Disposition.WAITING if waiting else Disposition.LIVE,
        next_action=heartbeat.workers().problem_for(job.lane) or "It carries on by itself.",
        due_at=job.due_at,
    )

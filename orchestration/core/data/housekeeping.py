"""The django-q2 schedule that prunes old data every day."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django_q.models import Schedule
from django_q.tasks import async_task

from orchestration.core.actors import Actor
from orchestration.core.inbox import alerts
from orchestration.core.people import teams
from orchestration.core.privacy import retention

SCHEDULE, TASK = "prune", f"{__name__}.prune_on_schedule"
# The watchdog shares a process with ordinary tasks, so a long backlog is taken in turns.
TURN_SECONDS = 20


def install_schedule() -> None:
    first = (timezone.now() + timedelta(days=1)).replace(hour=3, minute=0, second=0, microsecond=0)
    daily = {"func": TASK, "schedule_type": Schedule.DAILY, "repeats": -1}
    Schedule.objects.update_or_create(
        name=SCHEDULE, defaults=daily, create_defaults=daily | {"next_run": first}
    )


def prune_on_schedule() -> dict[str, int]:
    try:
        pruned, has_more = retention.prune(actor=Actor(None, "schedule"), seconds=TURN_SECONDS)
    except Exception as error:
        _report_failure(error)
        raise
    if has_more:
        async_task(TASK, group=SCHEDULE)
    return dict(pruned)


@transaction.atomic
def _report_failure(error: Exception) -> None:
    alerts.raise_alert(
        topic="prune-failed",
        team=teams.administrators(),
        title="Old data could not be pruned",
        body=f"It raised {type(error).__name__}; see Failed tasks. It is tried again tomorrow.",
    )

"""What core itself prunes, and the django-q2 schedule that prunes daily."""

from datetime import timedelta

from django.contrib.sessions.models import Session
from django.db import transaction
from django.utils import timezone
from django_q.models import Schedule, Task
from django_q.tasks import async_task
from knox.models import AuthToken

from orchestration.core import teams
from orchestration.core.actors import Actor
from orchestration.core.data import retention
from orchestration.core.data.retention import Rule
from orchestration.core.inbox import alerts
from orchestration.core.models import Alert, AlertStatus, StoredAnswer

SCHEDULE, TASK = "prune", f"{__name__}.prune_on_schedule"
# The watchdog shares a process with ordinary tasks, so a long backlog is taken in turns.
TURN_SECONDS = 20

RULES = (
    Rule(
        name="alerts",  # those of an incident go with its work
        old=lambda before: Alert.objects.filter(incident=None, raised_at__lt=before).exclude(
            status=AlertStatus.PENDING
        ),
        order="id",
    ),
    Rule(
        name="api_replays",
        old=lambda before: StoredAnswer.objects.filter(stored_at__lt=before),
        order="stored_at",
    ),
    Rule(
        name="sessions",
        old=lambda before: Session.objects.filter(expire_date__lt=timezone.now()),
        order="expire_date",
    ),
    Rule(
        name="tokens",
        old=lambda before: AuthToken.objects.filter(expiry__lt=timezone.now()),
        order="expiry",
    ),
    Rule(
        name="background_tasks",
        old=lambda before: Task.objects.filter(stopped__lt=before),
        order="stopped",
    ),
)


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

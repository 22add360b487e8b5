"""Delivers alerts, with bounded retries. A failure shows in the console and opens no incident."""

from datetime import timedelta
from functools import partial

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from orchestration.core import subjects
from orchestration.core.inbox import last_resort, routes
from orchestration.core.inbox.alerts import DELIVER
from orchestration.core.models import Alert, AlertStatus, Incident, Job
from orchestration.core.outbound.outcomes import Outcome
from orchestration.core.outbound.retry import RetryPolicy
from orchestration.core.queue.handlers import Call, Done, Handler, Later, Next, Reply

RETRY = RetryPolicy(attempts=5, within=timedelta(days=1))


def undelivered() -> QuerySet[Alert]:
    """The last day's failed alerts, for teams that no later alert has reached."""
    reached = Alert.objects.filter(
        team=OuterRef("team"), status=AlertStatus.SENT, pk__gt=OuterRef("pk")
    )
    since = timezone.now() - timedelta(days=1)
    return Alert.objects.filter(~Exists(reached), status=AlertStatus.FAILED, raised_at__gt=since)


def begin_attempt(alert: Alert) -> Call | None:
    """Counts an attempt and returns the call to make, or None if there is nowhere to send."""
    targets = [
        route for route in routes.routes_for(alert.team) if route.pk not in alert.delivered_routes
    ]
    if not targets:
        alert.status = AlertStatus.SENT if alert.delivered_routes else AlertStatus.UNROUTED
        alert.save(update_fields=["status"])
        return None
    if not alert.attempts and (news := _latest_news(alert.incident)):
        cause, _, rest = alert.body.partition("\n")
        alert.body = f"{cause}\n{news}\n{rest}"
    alert.attempts += 1
    alert.save(update_fields=["attempts", "body"])
    seconds = routes.TIMEOUT.total_seconds() * len(targets)
    return Call(partial(routes.send, targets, alert.title, alert.body), seconds)


def _latest_news(incident: Incident | None) -> str:
    """Read as the alert leaves, because work piles up only after its incident has opened."""
    if not (incident and incident.is_open and incident.subject_type in subjects.kinds()):
        return ""
    return last_resort.kind_of(incident).latest_news(incident)


def record_outcome(alert: Alert, outcome: Outcome) -> None:
    alert.delivered_routes += outcome.result
    alert.status = AlertStatus.SENT if outcome.ok else AlertStatus.FAILED
    alert.error = outcome.detail
    alert.save(update_fields=["delivered_routes", "status", "error"])


def _lock(job: Job) -> Alert:
    return (
        Alert.objects.select_for_update(of=["self"]).select_related("team").get(pk=job.subject_id)
    )


def _turn(job: Job, reply: Reply | None) -> Next:
    alert = _lock(job)
    if reply is None:
        if alert.status == AlertStatus.SENT:
            return Done()
        if alert.attempts >= RETRY.attempts:
            _give_up(job, "The worker stopped while sending it.")
            return Done()
        return begin_attempt(alert) or Done()
    record_outcome(alert, reply.outcome)
    again_at = RETRY.next_attempt(
        attempts_made=alert.attempts, began_at=alert.raised_at, now=timezone.now()
    )
    return Later(again_at) if again_at and not reply.outcome.ok else Done()


def _keep_late_reply(job: Job, reply: Reply) -> None:
    """The routes that took it are not sent it again."""
    alert = _lock(job)
    if reply.outcome.result and alert.status != AlertStatus.SENT:
        record_outcome(alert, reply.outcome)


def _give_up(job: Job, problem: str) -> None:
    Alert.objects.filter(pk=job.subject_id).update(status=AlertStatus.FAILED, error=problem)


HANDLER = Handler(DELIVER, "escalation", _turn, late_reply=_keep_late_reply, give_up=_give_up)

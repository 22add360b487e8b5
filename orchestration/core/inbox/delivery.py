"""Delivers alerts to a team's routes, which are Apprise URLs, with bounded retries."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from orchestration.core import subjects
from orchestration.core.actors import Actor
from orchestration.core.crypto import encryption
from orchestration.core.errors import Invalid, NotFound, Refused
from orchestration.core.inbox import stalls
from orchestration.core.inbox.alerts import DELIVER, link
from orchestration.core.models import (
    ADMINISTRATORS,
    Alert,
    AlertRoute,
    AlertStatus,
    Incident,
    Job,
    Subject,
    Team,
)
from orchestration.core.outcomes import Outcome, Verdict
from orchestration.core.people import audit
from orchestration.core.queue.handlers import Call, Done, Handler, Later, Next, Reply
from orchestration.core.queue.retry import RetryPolicy

TIMEOUT = timedelta(seconds=30)
RETRY = RetryPolicy(attempts=5, within=timedelta(days=1))


@transaction.atomic
def add_route(*, team: Team, url: str, actor: Actor) -> AlertRoute:
    import apprise  # slow to import, and most processes never need it

    actor.require("core.add_alertroute")
    service = apprise.Apprise.instantiate(url.strip())
    if service is None:
        raise Invalid(
            "bad_route",
            "Apprise does not understand that route. It should look like slack://TOKEN/CHANNEL, "
            "mailtos://USER:PASSWORD@HOST or jsons://HOST/PATH.",
        )
    route = AlertRoute.objects.create(
        team=team, service=str(service.service_name), sealed_url=encryption.seal(url.strip())
    )
    audit.record("alert_route.added", subject=Subject("team", team.slug), actor=actor, after=route)
    return route


@transaction.atomic
def remove_route(*, team: Team, route_id: int, actor: Actor) -> None:
    actor.require("core.delete_alertroute")
    route = team.routes.filter(pk=route_id).first()
    if route is None:
        raise NotFound("unknown_route", f"{team} has no route {route_id}.")
    subject = Subject("team", team.slug)
    audit.record("alert_route.removed", subject=subject, actor=actor, before=route)
    route.delete()


def routes_for(team: Team, *, is_private: bool = False) -> list[AlertRoute]:
    """The team's own routes, or else the administrators', or else every other team's.

    News of private work never takes that last way.
    """
    every = AlertRoute.objects.order_by("pk")
    others = () if is_private or team.is_private else every
    return list(team.routes.all() or every.filter(team__slug=ADMINISTRATORS) or others)


def administrators_have_none() -> bool:
    return not AlertRoute.objects.filter(team__slug=ADMINISTRATORS).exists()


def send(routes: Sequence[AlertRoute], title: str, body: str) -> Outcome:
    """Tries every route. The result lists the ids of those that took the message."""
    import apprise

    delivered, problems = [], []
    for route in routes:
        try:
            target = apprise.Apprise(encryption.unseal(route.sealed_url))
        except Refused as refusal:
            problems.append(f"{route}: {refusal.detail}")
            continue
        # Apprise reports failure by a falsy result, and its logs may hold the route's secret.
        if target.notify(body, title, body_format="text", timeout=TIMEOUT.total_seconds()):
            delivered.append(route.pk)
        else:
            problems.append(f"{route} did not take the message.")
    return Outcome(Verdict.TRANSIENT if problems else Verdict.OK, " ".join(problems), delivered)


def send_test(*, team: Team, actor: Actor) -> list[AlertRoute]:
    actor.require("core.add_alertroute")
    routes = routes_for(team)
    if not routes:
        raise Refused("no_route", f"{team} has no alert route. Add one with `alert add {team}`.")
    body = f"Alerts for {team} arrive here.\n{link('/')}"
    if not (outcome := send(routes, "Test alert from opsconsole", body)).ok:
        raise Refused("not_delivered", f"{outcome.detail} Check its address and credentials.")
    return routes


def undelivered() -> QuerySet[Alert]:
    """The last day's failed alerts, for teams that no later alert has reached."""
    reached = Alert.objects.filter(
        team=OuterRef("team"), status=AlertStatus.SENT, pk__gt=OuterRef("pk")
    )
    since = timezone.now() - timedelta(days=1)
    return Alert.objects.filter(~Exists(reached), status=AlertStatus.FAILED, raised_at__gt=since)


def begin_attempt(alert: Alert) -> Call | None:
    """Counts an attempt and returns the call to make, or None if there is nowhere to send."""
    routes = routes_for(alert.team, is_private=bool(alert.work_team and alert.work_team.is_private))
    targets = [route for route in routes if route.pk not in alert.delivered_routes]
    if not targets:
        alert.status = AlertStatus.SENT if alert.delivered_routes else AlertStatus.UNROUTED
        alert.save(update_fields=["status"])
        return None
    if not alert.attempts and (news := _latest_news(alert.incident)):
        cause, _, rest = alert.body.partition("\n")
        alert.body = f"{cause}\n{news}\n{rest}"
    alert.attempts += 1
    alert.save(update_fields=["attempts", "body"])
    seconds = TIMEOUT.total_seconds() * len(targets)
    return Call(partial(send, targets, alert.title, alert.body), seconds)


def _latest_news(incident: Incident | None) -> str:
    """Read as the alert leaves, because work piles up only after its incident has opened."""
    if not (incident and incident.is_open and incident.subject_type in subjects.KINDS):
        return ""
    return stalls.kind_of(incident).latest_news(incident)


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

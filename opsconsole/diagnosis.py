"""The checks behind `doctor`. Each returns what is wrong, and how to mend it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from django.db import DatabaseError, connection

from orchestration.core import sealing, teams
from orchestration.core.errors import Refused
from orchestration.core.inbox import delivery, routes, watchdog
from orchestration.core.management.base import database_trouble, unapplied_migrations
from orchestration.core.models import AlertRoute, Connection, Rung, Team
from orchestration.core.queue import heartbeat, leases
from orchestration.negotiations.models import Account
from workflows.triggers import registry

_MOST_NAMED = 10


@dataclass(frozen=True)
class Result:
    check: str
    problems: list[str]


def _database() -> Iterator[str]:
    try:
        connection.ensure_connection()
    except DatabaseError as error:
        yield f"{database_trouble(error)} Check DATABASE_URL or OPSCONSOLE_HOME."


def _migrations() -> Iterator[str]:
    if count := unapplied_migrations():
        yield f"{count} migrations are not applied. Run the migrate command."


def _workers() -> Iterator[str]:
    if problem := heartbeat.workers().problem:
        yield problem


def _teams() -> Iterator[str]:
    if teams.administrator_on_duty() is None:
        yield "There is no active administrator to escalate to. Run the createsuperuser command."
    for team in Team.objects.all():
        if teams.responder(team, Rung.ON_CALL).note:
            yield (
                f"{team} has no active operator on call. Run `team add {team} --member USER`, "
                f"and `team on-call {team} USER`."
            )


def _alerts() -> Iterator[str]:
    for team in Team.objects.all():
        if not routes.routes_for(team):
            yield f"Alerts for {team} reach nobody. Run `alert add {team}`."
    for slug in delivery.undelivered().values_list("team__slug", flat=True).distinct():
        yield f"Alerts for {slug} have failed. Run `alert test {slug}`, and mend its route."


def _secrets() -> Iterator[str]:
    sealed = {f"Connection {each}": each.sealed_secret for each in Connection.objects.all()}
    sealed |= {f"Alert route {each.pk}": each.sealed_url for each in AlertRoute.objects.all()}
    sealed |= {f"Account {each}": each.sealed_secret for each in Account.objects.all()}
    sealed |= {str(each): each.sealed_secret for each in registry.webhooks()}
    for name, secret in sealed.items():
        try:
            if secret:
                sealing.unseal(secret)
        except Refused as refusal:
            yield f"{name}: {refusal.detail}"


def _promise() -> Iterator[str]:
    if adrift := [str(subject) for subject, _ in watchdog.adrift()]:
        named = ", ".join(adrift[:_MOST_NAMED])
        yield (
            f"Work with no disposition ({len(adrift)}): {named}. A running worker opens a stall "
            "for each within a minute; requeue them from the inbox."
        )
    if overdue := leases.overdue(watchdog.OVERDUE_AFTER).count():
        yield f"Jobs more than 5 minutes overdue: {overdue}. Start a worker, or add one."


_FOUNDATIONS = {"database": _database, "migrations": _migrations}
_CHECKS: dict[str, Callable[[], Iterator[str]]] = {
    **_FOUNDATIONS,
    "workers": _workers,
    "teams": _teams,
    "alerts": _alerts,
    "secrets": _secrets,
    "promise": _promise,
}


def examine() -> Iterator[Result]:
    for name, check in _CHECKS.items():
        result = Result(name, list(check()))
        yield result
        if result.problems and name in _FOUNDATIONS:
            return

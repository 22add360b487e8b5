"""The checks behind `doctor`. Each returns what is wrong, and how to mend it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from django.db import DatabaseError, connection

from opsconsole.chat import setup as chat
from opsconsole.monitoring import access
from orchestration.core import erased_keys, subjects, tracing
from orchestration.core.crypto import encryption
from orchestration.core.db import migration_status, storage
from orchestration.core.errors import Refused
from orchestration.core.inbox import delivery
from orchestration.core.management.base import database_trouble
from orchestration.core.models import HashKey, Rung, Subject, Team
from orchestration.core.monitoring import database_monitor, watchdog
from orchestration.core.people import teams
from orchestration.core.queue import heartbeat, leases
from orchestration.core.util.values import MEGABYTE
from orchestration.core.util.words import name_some

_MOST_NAMED = 10
_ENOUGH_BYTES = 2000 * MEGABYTE


@dataclass(frozen=True)
class Result:
    check: str
    problems: list[str]
    notes: list[str] = field(default_factory=list)  # what is left open, which is no fault


def _database() -> Iterator[str]:
    try:
        connection.ensure_connection()
    except DatabaseError as error:
        yield f"{database_trouble(error)} Check DATABASE_URL or OPSCONSOLE_HOME."


def _migrations() -> Iterator[str]:
    if mismatch := migration_status.mismatch():
        yield f"{mismatch} Until then, a worker with this code takes no jobs."


def _storage() -> Iterator[str]:
    if problem := database_monitor.write_problem():
        yield f"{problem} Leave the workers running: they go on once it does."
    if (space := storage.space()) and space.free < min(space.total // 10, _ENOUGH_BYTES):
        yield (
            f"The disk of {space.folder} has only {space.free / MEGABYTE:,.0f} MB free, of "
            f"{space.total / MEGABYTE:,.0f}. Make room before it fills, or all work will stop."
        )


def _tracing() -> Iterator[str]:
    if tracing.lacks_extra():
        yield tracing.NEEDS_EXTRA


def _workers() -> Iterator[str]:
    if database_monitor.write_problem():
        yield "Their heartbeats cannot be trusted until the database takes writes."
        return
    workers = heartbeat.workers()
    problems = [workers.problem, *(each.complaint for each in workers.refusing)]
    yield from filter(None, dict.fromkeys(problems))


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
        if not delivery.routes_for(team):
            yield f"Alerts for {team} reach nobody. Run `alert add {team}`."
    for slug in delivery.undelivered().values_list("team__slug", flat=True).distinct():
        yield f"Alerts for {slug} have failed. Run `alert test {slug}`, and mend its route."


def _secrets() -> Iterator[str]:
    for sealed in encryption.stored():
        try:
            encryption.unseal(sealed.value)
        except Refused as refusal:
            advice = erased_keys.LOST if isinstance(sealed.row, HashKey) else refusal.detail
            yield f"{sealed}: {advice}"


def _promise() -> Iterator[str]:
    adrift: list[str] = []
    for name, kind in subjects.KINDS.items():
        try:
            adrift += [str(Subject(name, subject_id)) for subject_id, _ in kind.adrift()]
        except Exception as error:
            yield f"The search for stalled {name} work raised {error!r}. Mend its app."
    if adrift:
        named = name_some(adrift, _MOST_NAMED)
        yield (
            f"Work with no disposition ({len(adrift)}): {named}. A running worker opens a stall "
            "for each within a minute; requeue them from the inbox."
        )
    if overdue := leases.overdue(watchdog.OVERDUE_AFTER).count():
        yield f"Jobs more than 5 minutes overdue: {overdue}. Start a worker, or add one."


_FOUNDATIONS = {"database": _database, "migrations": _migrations}
_CHECKS: dict[str, Callable[[], Iterator[str]]] = {
    **_FOUNDATIONS,
    "storage": _storage,
    "workers": _workers,
    "teams": _teams,
    "alerts": _alerts,
    "sign-in": access.sign_in_problems,
    "chat": chat.problems,
    "secrets": _secrets,
    "tracing": _tracing,
    "promise": _promise,
}


def examine() -> Iterator[Result]:
    for name, check in _CHECKS.items():
        result = Result(name, list(check()))
        yield result
        if result.problems and name in _FOUNDATIONS:
            return
    yield Result("access", [], list(access.left_open()))

"""Pauses and resumes outbound work: all of it, or that of one connection, workflow or venue."""

from collections.abc import Callable, Iterable
from datetime import timedelta

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from orchestration.core.actors import Actor
from orchestration.core.db import bulk
from orchestration.core.errors import Invalid, NotFound, Refused
from orchestration.core.inbox import alerts
from orchestration.core.models import Hold, Subject, Team
from orchestration.core.people import audit, visibility
from orchestration.core.queue import jobs
from orchestration.core.util.registry import Registry

ALL = "all"
PERMISSION = "core.pause_work"
# How long a partner's Retry-After can hold all calls to it, and when that is worth an alert.
LONGEST_ASKED = timedelta(days=1)
ALERT_FROM = timedelta(minutes=5)

# Each gives the names that can be paused, as the scope `kind:NAME`.
PAUSABLE = Registry[Callable[[], Iterable[str]]]("kind of pause")


def queue_of(hold: Hold) -> str:
    return f"pause:{hold.scope}"


def holding(scopes: Iterable[str]) -> list[Hold]:
    """Locks what it finds, so that a resume cannot miss the job about to park behind it."""
    statement = (
        "SELECT {columns} FROM core_hold WHERE scope IN %s AND (until IS NULL OR until > %s) "
        "ORDER BY id FOR UPDATE"
    )
    return bulk.select(Hold, statement, [ALL, *scopes], timezone.now())


def explain(hold: Hold) -> str:
    if hold.until:
        return f"{hold} asked for no calls until {hold.until:%Y-%m-%d %H:%M:%S %Z}."
    said = f" “{hold.reason}”" if hold.reason else ""
    return f"{hold} is paused, by {hold.placed_by or 'the command line'}.{said}"


def pause_as_asked(scope: str, retry_after: timedelta, *, team: Team) -> None:
    """Holds every call to a partner that has said when to come back."""
    now = timezone.now()
    until = now + min(retry_after, LONGEST_ASKED)
    hold, _ = Hold.with_ended.select_for_update().get_or_create(
        scope=scope, defaults={"until": now}
    )
    if hold.until is None or hold.until >= until:
        return  # a person's pause, or a longer one, stands
    hold.placed_at, hold.until = now, until
    hold.save()
    if retry_after >= ALERT_FROM:
        alerts.raise_alert(
            topic=f"retry-after:{scope}",
            team=team,
            title=explain(hold),
            body="Its calls wait, and go on by themselves. Resume it to try sooner.\n"
            + alerts.link(reverse("admin:core_hold_changelist")),
        )


@transaction.atomic
def pause(*, scope: str, actor: Actor, reason: str = "") -> Hold:
    actor.require(PERMISSION)
    kind, _, name = scope.partition(":")
    if scope != ALL and kind not in PAUSABLE:
        forms = ", ".join([ALL, *(f"{each}:NAME" for each in PAUSABLE)])
        raise Invalid("bad_scope", f"The scope must be one of: {forms}.")
    if scope != ALL and name not in visibility.visible(PAUSABLE[kind](), actor):
        raise NotFound("unknown_scope", f"There is no {kind} named {name!r}.")
    Hold.with_ended.filter(scope=scope).exclude(until=None).delete()  # a person's replaces it
    details = {"reason": reason, "placed_by": actor.user}
    hold, created = Hold.objects.get_or_create(scope=scope, defaults=details)
    if not created:
        raise Refused("already_paused", f"{hold} is already paused.")
    audit.record("work.paused", subject=Subject("pause", scope), actor=actor, reason=reason)
    return hold


@transaction.atomic
def resume(*, scope: str, actor: Actor, reason: str = "") -> Hold:
    actor.require(PERMISSION)
    holds = visibility.visible(Hold.objects.all(), actor)
    hold = holds.select_for_update().filter(scope=scope).first()
    if hold is None:
        others = ", ".join(holds.values_list("scope", flat=True))
        raise Refused(
            "not_paused",
            f"{Hold(scope=scope)} is not paused." + (f" These are: {others}." if others else ""),
        )
    hold.delete()
    audit.record("work.resumed", subject=Subject("pause", scope), actor=actor, reason=reason)
    jobs.release(queue_of(hold))
    return hold

"""Teams, and who in them answers for an incident."""

import re
from collections.abc import Collection, Sequence
from itertools import chain
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid, NotFound, Refused
from orchestration.core.models import (
    ADMINISTRATORS,
    Incident,
    IncidentKind,
    Rung,
    Subject,
    Team,
    User,
)
from orchestration.core.people import audit


class Responder(NamedTuple):
    person: User | None
    note: str = ""  # why it is not the person one would expect


def find_team(slug: str) -> Team:
    try:
        return Team.objects.get(slug=slug)
    except Team.DoesNotExist:
        raise NotFound(
            "unknown_team", f"There is no team named {slug!r}. Create it with `team add`."
        ) from None


def administrators() -> Team:
    return Team.objects.get_or_create(slug=ADMINISTRATORS)[0]


def _active(person: User | None) -> User | None:
    return person if person and person.is_active else None


def names_of(people: Sequence[User]) -> str:
    return ", ".join(sorted({person.username for person in people}))


def superusers() -> QuerySet[User]:
    return User.objects.filter(is_superuser=True, is_active=True).order_by("pk")


def administrator_on_duty() -> User | None:
    team, active = administrators(), User.objects.filter(is_active=True).order_by("pk")
    return _active(team.on_call) or active.filter(teams=team).first() or superusers().first()


def can_resolve(person: User, kind: str) -> bool:
    permission = (
        "core.decide_approval" if kind == IncidentKind.APPROVAL else "core.resolve_incident"
    )
    return person.is_staff and person.has_perm(permission)


def responder(
    team: Team, rung: int, kind: str = IncidentKind.BLOCKED, barred: Collection[int] = ()
) -> Responder:
    """Whoever is on that rung, or else a member or administrator who can resolve this kind."""
    if rung == Rung.ADMINISTRATORS or team.slug == ADMINISTRATORS:
        return Responder(administrator_on_duty())
    expected = team.on_call if rung == Rung.ON_CALL else team.lead
    if expected is None:
        gap = f"{team} has {'nobody on call' if rung == Rung.ON_CALL else 'no lead'}"
    elif not expected.is_active:
        gap = f"{expected} is deactivated"
    else:
        candidates = chain([expected], team.members.filter(is_active=True).order_by("pk"))
        able = (each for each in candidates if each.pk not in barred and can_resolve(each, kind))
        if person := next(able, None):
            return Responder(person)
        gap = f"Nobody {'else ' if barred else ''}in {team} has the role to resolve it"
    return Responder(administrator_on_duty(), f"{gap}, so this fell to the administrators.")


@transaction.atomic
def add_team(*, slug: str, members: Sequence[User], actor: Actor, lead: User | None = None) -> Team:
    """Creates the team or adds to it. Its first member is on call, and leads unless told."""
    actor.require("core.add_team")
    if not re.fullmatch(r"[a-z0-9_-]{1,50}", slug):
        raise Invalid("bad_name", f"{slug!r} is not a team name: use up to 50 of a-z, 0-9, - or _.")
    team, created = Team.objects.select_for_update(no_key=True).get_or_create(slug=slug)
    people = [*members, *([lead] if lead else [])]
    team.members.add(*people)
    team.on_call = team.on_call or next(iter(people), None)
    team.lead = lead or team.lead or team.on_call
    team.save()
    event = "team.created" if created else "team.changed"
    audit.record(event, subject=Subject("team", slug), actor=actor, after=names_of(people))
    return team


@transaction.atomic
def hand_over(*, slug: str, person: User, actor: Actor) -> int:
    """Puts a member on call, with the incidents that go with the duty. Returns how many."""
    actor.require("core.hand_over_duty")
    team = Team.objects.select_for_update(no_key=True).get(pk=find_team(slug).pk)
    if not team.members.filter(pk=person.pk, is_active=True).exists():
        raise Refused("not_a_member", f"{person} is not an active member of {team}.")
    previous, team.on_call = team.on_call, person
    team.save(update_fields=["on_call"])
    subject = Subject("team", slug)
    audit.record("team.handed_over", subject=subject, actor=actor, before=previous, after=person)

    first_rung = team.incidents.filter(status="open", rung=Rung.ON_CALL)
    with_duty = first_rung.filter(assignee=previous) | first_rung.exclude(routing_note="")
    locked = with_duty.select_for_update(no_key=True).order_by("pk")
    moved = [incident for incident in locked if can_resolve(person, incident.kind)]
    for incident in moved:
        assign(incident, Responder(person), actor=actor, reason="On-call duty was handed over.")
    return len(moved)


def assign(incident: Incident, to: Responder, *, actor: Actor, reason: str = "") -> None:
    """Gives a locked incident to a person."""
    audit.record(
        "incident.assigned",
        subject=Subject("incident", str(incident.pk)),
        actor=actor,
        before=incident.assignee,
        after=to.person,
        reason=to.note or reason,
    )
    incident.assignee, incident.routing_note = to
    incident.save(update_fields=["assignee", "routing_note"])

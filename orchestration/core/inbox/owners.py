"""Whether an incident's owner can still deal with it, and who takes it if not."""

from orchestration.core import teams
from orchestration.core.actors import Actor
from orchestration.core.inbox import alerts, last_resort, resolving
from orchestration.core.models import Incident, User


def is_own(person: User, incident: Incident) -> bool:
    """Whether it is theirs whatever their team, as a plan's question is its asker's."""
    return person.is_staff and last_resort.kind_of(incident).is_own(incident, person)


def can_handle(person: User, incident: Incident) -> bool:
    if not teams.can_resolve(person, incident.kind):
        return is_own(person, incident)
    return person.is_superuser or any(
        person.has_perm(resolution.permission) for resolution in resolving.offered(incident)
    )


def heir(incident: Incident, named: User | None = None) -> teams.Responder:
    """The one who is named, or else someone on its rung, or else an administrator."""
    barred = set(last_resort.kind_of(incident).barred(incident))
    if named and named.pk not in barred and can_handle(named, incident):
        return teams.Responder(named)
    while True:
        found = teams.responder(incident.team, incident.rung, incident.kind, barred)
        if found.person is None or can_handle(found.person, incident):
            return found
        if found.person.pk in barred:  # the administrator on duty, who lacks the role
            return found._replace(person=teams.superusers().first() or found.person)
        barred.add(found.person.pk)


def pass_on(incident: Incident, to: teams.Responder, *, actor: Actor, reason: str) -> None:
    """Gives a locked incident to its heir, and tells them. Its deadline and rung stay."""
    teams.assign(incident, to, actor=actor, reason=reason)
    alerts.announce(incident)

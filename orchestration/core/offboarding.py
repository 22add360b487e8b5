"""Takes away a user's access, and leaves nothing of theirs without an owner."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from knox.models import AuthToken

from orchestration.core import audit, subjects, teams, tokens, users
from orchestration.core.actors import Actor, find_user
from orchestration.core.errors import Refused
from orchestration.core.inbox import alerts, incidents
from orchestration.core.models import ADMINISTRATORS, AuditEntry, IncidentKind, Subject, Team, User

PERMISSION = "core.change_user"


@dataclass(frozen=True)
class Departure:
    leaver: User
    to: User | None
    administrator: User | None
    actor: Actor

    @property
    def reason(self) -> str:
        return f"{self.leaver} was offboarded."

    def entry(self, event: str, subject: Subject, heir: User | None) -> AuditEntry:
        """An unsaved audit entry, for something that passes from the leaver."""
        return audit.entry(
            event,
            subject=subject,
            actor=self.actor,
            before=self.leaver,
            after=heir,
            reason=self.reason,
        )

    def successor(self, permissions: Iterable[str]) -> User:
        """The one who was named if they may do all of this, or else an administrator."""
        if self.to and self.to.has_perms(list(permissions)):
            return self.to
        if self.administrator is None:
            raise Refused(
                "no_successor",
                f"Nobody can take over the work of {self.leaver}. Name someone with the same "
                "roles, or add an administrator.",
            )
        return self.administrator


# Each passes on one app's work, and says in short sentences what it did.
Handover = Callable[[Departure], Iterable[str]]
_handovers: list[Handover] = []


def register(handover: Handover) -> None:
    """They run latest first, because a later app's locks come before those of the apps it uses."""
    _handovers.insert(0, handover)


def require_another_administrator(user: User) -> None:
    """It locks them all, so that two cannot remove each other at once."""
    active = User.objects.filter(is_superuser=True, is_active=True).order_by("pk")
    if list(active.select_for_update(no_key=True)) == [user]:
        raise Refused(
            "last_administrator",
            f"{user} is the last administrator. First add another, with "
            "`user add NAME --role administrator`.",
        )


@transaction.atomic
def offboard(*, name: str, actor: Actor, to: User | None = None) -> list[str]:
    """Says what was done. Doing it again passes on whatever has come to them since."""
    actor.require(PERMISSION)
    leaver = User.objects.select_for_update(no_key=True).get(pk=find_user(name).pk)
    require_another_administrator(leaver)
    if to and (to == leaver or not to.is_active):
        who = "is the one who leaves" if to == leaver else "is deactivated"
        raise Refused("bad_successor", f"{to} {who}, so cannot take over. Name someone else.")

    ended = _end_access(leaver, to, actor)
    departure = Departure(leaver, to, _an_administrator(), actor)
    # Subjects come first in the lock order, and incidents last.
    work = [line for handover in _handovers for line in handover(departure)]
    work += [*_leave_teams(departure), *_pass_on_incidents(departure)]
    if work:
        alerts.raise_alert(
            topic=f"offboarded:{leaver.pk}",
            team=teams.administrators(),
            title=f"{leaver} was offboarded by {actor}",
            body="\n".join(work),
        )
    return [ended, *work]


def _an_administrator() -> User | None:
    """The one on duty may be a member of that team without being a superuser."""
    on_duty = teams.administrator_on_duty()
    if on_duty and on_duty.is_superuser:
        return on_duty
    return User.objects.filter(is_superuser=True, is_active=True).order_by("pk").first()


def _end_access(leaver: User, to: User | None, actor: Actor) -> str:
    leaver.is_active = False
    leaver.set_unusable_password()
    leaver.save(update_fields=["is_active", "password"])

    held = list(AuthToken.objects.filter(user=leaver).values_list("token_key", flat=True))
    for token_id in held:
        tokens.revoke_token(token_id=token_id, actor=actor)

    unexpired = Session.objects.filter(expire_date__gt=timezone.now()).iterator()
    theirs = [s.pk for s in unexpired if s.get_decoded().get(SESSION_KEY) == str(leaver.pk)]
    Session.objects.filter(pk__in=theirs).delete()

    said = f"Sessions ended: {len(theirs)}. Tokens revoked: {len(held)}."
    audit.record(
        "user.offboarded", subject=users.as_subject(leaver), actor=actor, after=to, reason=said
    )
    return f"{leaver} is deactivated. {said}"


def _leave_teams(departure: Departure) -> Iterator[str]:
    leaver = departure.leaver
    theirs = Q(on_call=leaver) | Q(lead=leaver) | Q(pk__in=leaver.teams.values("pk"))
    for team in Team.objects.filter(theirs).select_for_update(no_key=True).order_by("pk"):
        subject = Subject("team", team.slug)
        team.members.remove(leaver)
        departure.entry("team.left", subject, None).save()
        heir = _heir_in(team, departure.to)
        for post, event, words in (
            ("on_call", "team.handed_over", "On call for"),
            ("lead", "team.lead_changed", "Lead of"),
        ):
            if getattr(team, post) == leaver:
                setattr(team, post, heir)
                team.members.add(*filter(None, [heir]))
                departure.entry(event, subject, heir).save()
                yield f"{words} {team}: {heir or 'nobody, so it falls to the administrators'}."
        team.save()


def _heir_in(team: Team, to: User | None) -> User | None:
    """Whoever is named if they can do the job, or else the member who best can."""

    def is_able(person: User) -> bool:
        kinds = (IncidentKind.BLOCKED, IncidentKind.APPROVAL)
        return any(teams.can_resolve(person, kind) for kind in kinds)

    if to and is_able(to) and (to.is_superuser or team.slug != ADMINISTRATORS):
        return to
    members = team.members.filter(is_active=True).order_by("pk")
    return min(members, key=lambda member: not is_able(member), default=None)


def _pass_on_incidents(departure: Departure) -> Iterator[str]:
    """Their deadlines and rungs stay as they were."""
    theirs = incidents.all_open().filter(assignee=departure.leaver).defer("evidence")
    heirs: list[User | None] = []
    for incident in theirs.select_for_update(no_key=True).order_by("pk"):
        kind, to = subjects.kinds().get(incident.subject_type), departure.to
        barred = kind.barred(incident) if kind else ()
        if to and to.pk not in barred and teams.can_resolve(to, incident.kind):
            heir = teams.Responder(to)
        else:
            heir = teams.responder(incident.team, incident.rung, incident.kind, barred)
        teams.assign(incident, heir, actor=departure.actor, reason=departure.reason)
        alerts.announce(incident)
        heirs.append(heir.person)
    yield from tally("Incidents", heirs)


def tally(what: str, heirs: Iterable[User | None]) -> list[str]:
    return [
        f"{what} handed to {heir or 'nobody'}: {count:,}." for heir, count in Counter(heirs).items()
    ]

"""Passes a user's incidents to their stand-in while they are away, and back afterwards."""

import logging
from datetime import date, datetime, time, timedelta

from django.db import transaction
from django.utils import timezone

from orchestration.core.actors import ENGINE, Actor
from orchestration.core.errors import Invalid, Refused
from orchestration.core.inbox import handover, incidents, votes
from orchestration.core.models import Incident, IncidentKind, Job, User
from orchestration.core.people import audit, teams, users
from orchestration.core.queue import jobs
from orchestration.core.queue.handlers import Done, Handler, Later, Next, Reply

RETURN = "user.return"
LONGEST = timedelta(days=366)
logger = logging.getLogger(__name__)


def end_of(day: date, person: User) -> datetime:
    return datetime.combine(day, time.max, person.zone)


def _lock(person: User, actor: Actor) -> User:
    if actor.user != person:
        actor.require("core.change_user")
    return User.objects.select_for_update(no_key=True).get(pk=person.pk)


@transaction.atomic
def go_away(*, person: User, stand_in: User, until: datetime, actor: Actor) -> str:
    """Says what moved. A stand-in gains no rights, so gets only what they could resolve anyway."""
    person = _lock(person, actor)
    if not timezone.now() < until <= timezone.now() + LONGEST:
        raise Invalid("bad_date", "Give a date in the future, at most a year from now.")
    if stand_in == person:
        raise Invalid("bad_stand_in", f"{person} cannot be their own stand-in.")
    kinds = (IncidentKind.BLOCKED, IncidentKind.APPROVAL)
    if not any(teams.can_resolve(stand_in, kind) for kind in kinds):
        raise Refused("bad_stand_in", f"{stand_in} is no active operator or approver.")
    if User.objects.get(pk=stand_in.pk).is_away:
        raise Refused("bad_stand_in", f"{stand_in} is away too. Name someone else.")
    person.stand_in, person.away_until = stand_in, until
    person.save(update_fields=["stand_in", "away_until"])
    subject, reason = users.as_subject(person), f"Until {until:%Y-%m-%d %H:%M %Z}."
    audit.record("user.went_away", subject=subject, actor=actor, after=stand_in, reason=reason)
    jobs.enqueue(RETURN, subject=subject, at=until)

    every = incidents.all_open().defer("evidence")
    theirs = every.filter(assignee=person) | every.filter(away=person)
    heirs: list[User | None] = []
    for incident in theirs.select_for_update(no_key=True).order_by("pk"):
        heir = _cover(incident, stand_in)
        if heir.person != incident.assignee and heir.person and not heir.note:
            covered = heir._replace(away=incident.away or person)
            handover.pass_on(incident, covered, actor=actor, reason=f"{person} is away.")
            heirs.append(heir.person)
    said = [f"{stand_in} stands in for {person}.", *handover.tally("Incidents", heirs)]
    if kept := every.filter(assignee=person).count():
        said.append(f"Incidents that stay, since nobody else may resolve them: {kept:,}.")
    return " ".join(said)


def _cover(incident: Incident, stand_in: User) -> teams.Responder:
    is_outsider = teams.is_for_members(incident) and incident.team not in stand_in.teams.all()
    return handover.find_heir(incident, None if is_outsider else stand_in)


@transaction.atomic
def come_back(*, person: User, actor: Actor) -> str:
    """What is still open with whoever stood in goes back, unless they have claimed it."""
    person = _lock(person, actor)
    if person.away_until is None:
        raise Refused("not_away", f"{person} is not away.")
    person.stand_in = person.away_until = None
    person.save(update_fields=["stand_in", "away_until"])
    audit.record("user.came_back", subject=users.as_subject(person), actor=actor)
    covered = incidents.all_open().filter(away=person).defer("evidence")
    returned: list[User | None] = []
    for incident in covered.select_for_update(no_key=True).order_by("pk"):
        if handover.can_handle(person, incident) and person.pk not in votes.barred(incident):
            back = teams.Responder(person, incident.routing_note)
            handover.pass_on(incident, back, actor=actor, reason=f"{person} is back.")
            returned.append(person)
    covered.update(away=None)
    return " ".join([f"{person} is back.", *handover.tally("Incidents", returned)])


def _turn(job: Job, reply: Reply | None) -> Next:
    person = User.objects.select_for_update(no_key=True).get(pk=job.subject_id)
    if person.away_until and person.is_away:
        return Later(person.away_until)
    if person.away_until:
        come_back(person=person, actor=ENGINE)
    return Done()


def _give_up(job: Job, problem: str) -> None:
    # Nothing is left without an owner: the incidents stay with the stand-in.
    logger.error("The incidents of user %s could not be given back: %s", job.subject_id, problem)


HANDLER = Handler(RETURN, "escalation", _turn, give_up=_give_up)

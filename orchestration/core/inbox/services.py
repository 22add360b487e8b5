"""What staff do to an incident: claim, reassign, snooze, comment on and resolve it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from orchestration.core.actors import Actor
from orchestration.core.errors import Forbidden, Invalid, NotFound, Refused
from orchestration.core.inbox import alerts, incidents, stalls, votes
from orchestration.core.inbox.incidents import as_subject
from orchestration.core.models import Comment, EscalationPolicy, Incident, IncidentKind, Team, User
from orchestration.core.people import audit, teams, visibility
from orchestration.core.subjects import Decision, Resolution
from orchestration.core.util.durations import format_duration
from orchestration.core.util.values import require_storable

PERMISSION = "core.triage_incident"
MOST_AT_ONCE = 1000


def find_incident(incident_id: int, *, lock: bool = False) -> Incident:
    rows = Incident.objects.select_for_update() if lock else Incident.objects.all()
    try:
        return rows.get(pk=incident_id)
    except Incident.DoesNotExist:
        raise NotFound("unknown_incident", f"There is no incident {incident_id}.") from None


def read_incident(incident_id: int, actor: Actor, *, lock: bool = False) -> Incident:
    visibility.require(actor, incident := find_incident(incident_id, lock=lock))
    return incident


def require_open(incident: Incident) -> None:
    if not incident.is_open:
        by = incident.resolved_by or "opsconsole"
        raise Refused(
            "already_resolved", f"{incident} was already resolved by {by}: {incident.resolution}."
        )


def _require_able(person: User, incident: Incident) -> None:
    if not teams.can_resolve(person, incident.kind):
        raise Refused("cannot_own", f"{person} lacks the role to resolve this, so cannot own it.")
    if not teams.is_decider(person, incident):
        raise Refused("cannot_own", f"{who_decides(incident)} So {person} cannot own it.")


def who_decides(incident: Incident) -> str:
    """A sentence, if the incident names its deciders."""
    named = " or ".join(each.slug for each in incident.deciders.all())
    role = "approvers" if incident.kind == IncidentKind.APPROVAL else "operators"
    return named and f"Only {role} who are members of {named} may decide this."


def _lock_open(incident_id: int, actor: Actor) -> Incident:
    actor.require(PERMISSION)
    incident = read_incident(incident_id, actor, lock=True)
    require_open(incident)
    return incident


@transaction.atomic
def claim(*, incident_id: int, actor: Actor) -> Incident:
    incident = _lock_open(incident_id, actor)
    if actor.user is None:
        raise Invalid("no_user", "Only a named user can claim an incident.")
    _require_able(actor.user, incident)
    teams.assign(incident, teams.Responder(actor.user), actor=actor, reason="Claimed.")
    return incident


@transaction.atomic
def reassign(
    *, incident_id: int, actor: Actor, team: Team | None = None, person: User | None = None
) -> Incident:
    """Its deadline and rung stay, so passing an incident around cannot put off escalation."""
    incident = _lock_open(incident_id, actor)
    if team is None and person is None:
        raise Invalid("no_owner", "Name a team, a person, or both.")
    if person:
        _require_able(person, incident)
    if team and team != incident.team:
        if (named := incident.deciders.all()) and team not in named:
            raise Refused("cannot_own", f"{who_decides(incident)} So {team} cannot own it.")
        subject = as_subject(incident)
        audit.record(
            "incident.moved", subject=subject, actor=actor, before=incident.team, after=team
        )
        incident.team = team
        incident.save(update_fields=["team"])
        incidents.changed.send(Incident, incident=incident)
    heir = teams.Responder(person) if person else teams.responder_for(incident)
    teams.assign(incident, heir, actor=actor, reason="Reassigned.")
    alerts.announce(incident)
    return incident


@transaction.atomic
def comment(*, incident_id: int, text: str, actor: Actor) -> Incident:
    actor.require(PERMISSION)
    incident = read_incident(incident_id, actor)
    if not text.strip():
        raise Invalid("empty_comment", "A comment needs some text.")
    Comment.objects.create(incident=incident, author=actor.user, text=text.strip())
    audit.record("incident.commented", subject=as_subject(incident), actor=actor)
    return incident


def snooze_left(incident: Incident) -> timedelta:
    limit = timedelta(minutes=EscalationPolicy.current().snooze_minutes)
    return max(limit - incident.snoozed_for, timedelta(0))


@transaction.atomic
def snooze(*, incident_id: int, duration: timedelta, actor: Actor) -> Incident:
    """Sets it aside, and holds it on its rung until then."""
    incident = _lock_open(incident_id, actor)
    if not duration:
        raise Invalid("bad_duration", "A snooze must be longer than 0s.")
    if duration > (left := snooze_left(incident)):
        raise Refused(
            "snooze_limit",
            f"{incident} can be snoozed for {format_duration(left)} more at most. "
            "Resolve it or reassign it.",
        )
    incident.snoozed_until = timezone.now() + duration
    incident.snoozed_for += duration
    incident.due_at = max(incident.due_at, incident.snoozed_until)
    incident.save(update_fields=["snoozed_until", "snoozed_for", "due_at"])
    after = format_duration(duration)
    audit.record("incident.snoozed", subject=as_subject(incident), actor=actor, after=after)
    return incident


@dataclass(frozen=True)
class ItemResult:
    id: int
    result: str  # the resolution's own word, or "refused"
    detail: str = ""


def offered(incident: Incident) -> Sequence[Resolution]:
    if not incident.is_open:
        return []
    return stalls.kind_of(incident).resolutions(incident)


@transaction.atomic
def resolve_incident(*, incident_id: int, decision: Decision) -> Resolution:
    decision.actor.require("core.view_incident")
    incident = read_incident(incident_id, decision.actor)
    subject, kind = incident.subject, stalls.kind_of(incident)
    kind.lock(subject.id)
    # Read anew: incidents open and close only under their subject's lock.
    incident = find_incident(incident_id)
    require_open(incident)
    resolution = _accept(incident, decision)
    decision = kind.admit(incident, decision)
    if decision.action == "approve" and incident.quorum > 1:
        decision = replace(decision, approvers=votes.cast(incident, decision))
        if len(decision.approvers) < incident.quorum:
            return replace(resolution, result="recorded")

    already_adrift = set(kind.adrift(subject.id))
    incidents.close(incident, decision.action, actor=decision.actor, note=decision.note.strip())
    kind.resolve(incident, decision)
    if set(kind.adrift(subject.id)) - already_adrift:
        raise Refused("would_stall", f"That would leave {subject} with nothing to move it on.")
    return resolution


def resolve_many(*, incident_ids: Iterable[int], decision: Decision) -> list[ItemResult]:
    """Each stands or falls alone."""
    ids = sorted(set(incident_ids))
    if len(ids) > MOST_AT_ONCE:
        raise Invalid("too_many", f"At most {MOST_AT_ONCE} incidents can be resolved at once.")
    results = []
    for incident_id in ids:
        try:
            resolution = resolve_incident(incident_id=incident_id, decision=decision)
            results.append(ItemResult(incident_id, resolution.result))
        except Refused as refusal:
            results.append(ItemResult(incident_id, "refused", refusal.detail))
    return results


def _accept(incident: Incident, decision: Decision) -> Resolution:
    choices = {resolution.action: resolution for resolution in offered(incident)}
    if decision.action not in choices:
        raise Refused(
            "not_offered",
            f"{incident} does not offer {decision.action!r}. Choose one of: {', '.join(choices)}.",
        )
    resolution = choices[decision.action]
    decision.actor.require(resolution.permission)
    if not teams.is_decider(decision.actor.user, incident):
        raise Forbidden("not_a_decider", who_decides(incident))
    given = {"note": decision.note, "patch": dict(decision.patch), "values": dict(decision.values)}
    require_storable(given)
    if decision.values and not resolution.takes_values:
        raise Invalid("values_not_taken", f"The action {decision.action} takes no values here.")
    if decision.patch and not (resolution.takes_patch or resolution.text_label):
        raise Invalid("patch_not_taken", f"The action {decision.action} takes no patch.")
    if resolution.asks and not (decision.note.strip() or decision.patch):
        ways = "a note, or a change to the data" if resolution.takes_patch else "a note"
        raise Invalid("note_required", f"{resolution.asks} This action needs {ways}.")
    return resolution

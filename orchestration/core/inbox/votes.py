"""Counts the approvals of an incident that needs several people to agree."""

import json
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from django.utils import timezone

from orchestration.core.errors import Forbidden, Refused
from orchestration.core.inbox import alerts, incidents, stalls
from orchestration.core.models import Incident, User, Vote
from orchestration.core.people import audit, teams
from orchestration.core.subjects import Decision
from orchestration.core.util import exact_json
from orchestration.core.util.words import counted


def _comparable(values: Mapping[str, Any]) -> Any:
    """So that 50 and 50.00 are one amount, and no digit is rounded away."""
    return json.loads(exact_json.dumps(values), parse_float=Decimal)


def barred(incident: Incident) -> set[int]:
    """The ids of users to whom it should not be given: they may not approve it, or have done."""
    voters = incident.votes.values_list("user", flat=True)
    return {*stalls.kind_of(incident).barred(incident), *voters}


def _able(incident: Incident) -> list[User]:
    people = User.objects.filter(is_active=True, is_staff=True)
    if named := incident.deciders.all():
        people = people.filter(teams__in=named).distinct()
    people = people.exclude(pk__in=stalls.kind_of(incident).barred(incident))
    return [each for each in people if teams.can_resolve(each, incident.kind)]


def _agreeing(incident: Incident, values: Mapping[str, Any]) -> list[User]:
    """A vote lapses when its voter loses the right to give it."""
    able, wanted = _able(incident), _comparable(values)
    cast = incident.votes.select_related("user")
    return [each.user for each in cast if each.user in able and _comparable(each.values) == wanted]


def cast(incident: Incident, decision: Decision) -> list[User]:
    """Records an approval, under the subject's lock. Returns all who have approved these values.

    Approving other values replaces one's own earlier vote, so that people can come to agree.
    """
    actor, values = decision.actor, dict(decision.values)
    if actor.user is None:
        raise Forbidden("needs_person", "This approval needs a named user.")
    if actor.user in (agreeing := _agreeing(incident, values)):
        detail = f"{actor} has approved this already. It needs {incident.quorum} different people."
        raise Refused("already_approved", detail)
    given = {"values": values, "note": decision.note.strip(), "at": timezone.now()}
    Vote.objects.update_or_create(incident=incident, user=actor.user, defaults=given)
    agreeing.append(actor.user)
    audit.record(
        "incident.approved",
        subject=incidents.as_subject(incident),
        actor=actor,
        after=f"{len(agreeing)} of {incident.quorum}",
        reason=decision.note.strip(),
    )
    if len(agreeing) >= incident.quorum:  # the others' approvals stay in the audit log alone
        incident.votes.exclude(user__in=agreeing).delete()
    elif incident.assignee == actor.user:
        heir = teams.responder_for(incident, barred(incident))
        if not heir.note and heir.person != actor.user:
            teams.assign(incident, heir, actor=actor, reason="It needs another approval.")
            alerts.announce(incident)
    incidents.changed.send(Incident, incident=incident)
    return agreeing


def progress(incident: Incident) -> str:
    """How far an open incident is from its quorum. Empty if one person is enough."""
    if incident.quorum == 1:
        return ""
    able = _able(incident)
    valid = [each for each in incident.votes.select_related("user") if each.user in able]
    said = [f"It needs {incident.quorum} approvals."]
    if valid:
        said.append(f"Approved so far by {teams.names_of([each.user for each in valid])}.")
    if any(_comparable(each.values) != _comparable(valid[0].values) for each in valid):
        said.append("Their values differ, and only the same values count together.")
    if len(able) < incident.quorum:
        said.append(f"That cannot be reached with {counted(len(able), 'approver')}: add another.")
    return " ".join(said)

"""Resolves incidents, by one of the actions that their subjects offer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.db import transaction

from orchestration.core.errors import Invalid, Refused
from orchestration.core.inbox import incidents, last_resort
from orchestration.core.inbox.triage import find_incident, require_open
from orchestration.core.models import Incident
from orchestration.core.subjects import Decision, Resolution
from orchestration.core.values import require_storable

MOST_AT_ONCE = 1000


@dataclass(frozen=True)
class ItemResult:
    id: int
    result: str  # the resolution's own word, or "refused"
    detail: str = ""


def offered(incident: Incident) -> Sequence[Resolution]:
    if not incident.is_open:
        return []
    return last_resort.kind_of(incident).resolutions(incident)


@transaction.atomic
def resolve_incident(*, incident_id: int, decision: Decision) -> Resolution:
    decision.actor.require("core.view_incident")
    incident = find_incident(incident_id)
    subject, kind = incident.subject, last_resort.kind_of(incident)
    kind.lock(subject.id)
    # Read anew: incidents open and close only under their subject's lock.
    incident = find_incident(incident_id)
    require_open(incident)
    resolution = _accept(incident, decision)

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
    require_storable({"note": decision.note, "patch": dict(decision.patch)})
    if decision.patch and not (resolution.takes_patch or resolution.text_label):
        raise Invalid("patch_not_taken", f"The action {decision.action} takes no patch.")
    if resolution.asks and not (decision.note.strip() or decision.patch):
        ways = "a note, or a change to the data" if resolution.takes_patch else "a note"
        raise Invalid("note_required", f"{resolution.asks} This action needs {ways}.")
    return resolution

"""Puts a negotiation in a person's hands, and takes it back."""

from collections.abc import Mapping
from typing import Any

from orchestration.core.inbox import incidents
from orchestration.core.models import Incident, IncidentKind
from orchestration.negotiations.models import Negotiation, Task

IDLE, NO_BASE, TAKEN_OVER, AFTER_END = "idle", "no_base_account", "taken_over", "wrote_after_end"
CONSULT, DRAFT, REMOVAL = "consultation", "draft", "removal_in_doubt"
FAILED, ESCALATED, UNKNOWN = "task_failed", "task_escalated", "write_unknown"

_KINDS = {
    DRAFT: IncidentKind.APPROVAL,
    REMOVAL: IncidentKind.NEEDS_REVIEW,
    FAILED: IncidentKind.NEEDS_REVIEW,
    AFTER_END: IncidentKind.NEEDS_REVIEW,
    ESCALATED: IncidentKind.ESCALATION,
    UNKNOWN: IncidentKind.UNKNOWN_OUTCOME,
}


def ask(
    about: Negotiation | Task,
    code: str,
    cause: str,
    next_action: str,
    *,
    group: str = "",
    evidence: Mapping[str, Any] | None = None,
) -> Incident:
    """A cause does not name the contact, because it is copied into alerts."""
    negotiation, strand = about, ""
    if isinstance(about, Task):
        about.with_person = True
        about.save()
        negotiation, strand = about.negotiation, about.queue
    assert isinstance(negotiation, Negotiation)
    return incidents.open_incident(
        kind=_KINDS.get(code, IncidentKind.BLOCKED),
        subject=negotiation.subject,
        strand=strand,
        step=strand,
        code=code,
        cause=cause,
        next_action=next_action,
        team=negotiation.account.owner,
        group_title=group,
        evidence=evidence,
    )


def is_asking(negotiation: Negotiation, code: str) -> bool:
    return incidents.open_for(negotiation.subject).filter(code=code).exists()


def drop(negotiation: Negotiation, *codes: str, why: str) -> None:
    for incident in incidents.open_for(negotiation.subject).filter(code__in=codes):
        incidents.close(incident, "withdrawn", note=why)

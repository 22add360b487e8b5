"""Opens the incidents that put a negotiation in a person's hands, and closes them."""

from collections.abc import Mapping
from typing import Any

from orchestration.core.inbox import alerts, incidents
from orchestration.core.models import Hold, Incident, IncidentKind
from orchestration.core.outbound import pauses
from orchestration.negotiations.models import Control, Negotiation, Task

IDLE, NO_BASE, TAKEN_OVER, AFTER_END = "idle", "no_base_account", "taken_over", "wrote_after_end"
CONSULT, DRAFT, REMOVAL = "consultation", "draft", "removal_in_doubt"
FAILED, ESCALATED, UNKNOWN = "task_failed", "task_escalated", "write_unknown"
DOUBTFUL_STOP = "doubtful_stop"

_KINDS = {
    DRAFT: IncidentKind.APPROVAL,
    REMOVAL: IncidentKind.NEEDS_REVIEW,
    FAILED: IncidentKind.NEEDS_REVIEW,
    AFTER_END: IncidentKind.NEEDS_REVIEW,
    DOUBTFUL_STOP: IncidentKind.NEEDS_REVIEW,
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


def ask_if_it_is_a_stop(negotiation: Negotiation) -> None:
    evidence = {"facts": {"They wrote": negotiation.contact.doubtful_stop}}
    incident = ask(
        negotiation,
        DOUBTFUL_STOP,
        "The contact may have asked us to stop, so no account sends them anything.",
        "Read what they wrote, and say whether it is a request to stop.",
        evidence=evidence,
    )
    if incident.evidence != evidence:  # they wrote more while it was open
        incident.evidence = evidence
        incident.save(update_fields=["evidence"])


def report_after_end(
    negotiation: Negotiation, cause: str = "They wrote after this negotiation had ended."
) -> None:
    ask(
        negotiation,
        AFTER_END,
        cause,
        "Read it. Start a new negotiation if it needs an answer.",
        group="Contacts acted after their negotiations had ended",
    )


def is_asking(negotiation: Negotiation, code: str) -> bool:
    return incidents.open_for(negotiation.subject).filter(code=code).exists()


def drop(negotiation: Negotiation, *codes: str, why: str) -> None:
    for incident in incidents.open_for(negotiation.subject).filter(code__in=codes):
        incidents.close(incident, "withdrawn", note=why)


def alert_if_unattended(negotiation: Negotiation, news: str) -> None:
    """Tells the owner of news that nothing will answer by itself. A burst is one alert."""
    account = negotiation.account
    scopes = [f"account:{account}", f"connection:{account.gateway}", f"connection:{account.market}"]
    if negotiation.control != Control.AUTOMATIC:
        topic = _news_topic(negotiation)
        title = f"{news} while {negotiation} is {negotiation.get_control_display().lower()}"
        advice = "Nothing answers it until you do, or resume the negotiation."
    elif hold := Hold.objects.filter(scope__in=[pauses.ALL, *scopes], until=None).first():
        topic, title = f"paused-account:{account.pk}", f"{news} for {account} during a pause"
        advice = f"{hold} is paused, so this account's contacts may get no answer meanwhile."
    else:
        return
    body = f"{advice}\n{alerts.link(negotiation.get_absolute_url())}"
    alerts.raise_alert(topic=topic, team=account.owner, title=title, body=body)


def mark_news_seen(negotiation: Negotiation) -> None:
    """Staff have acted, so the next news gets an alert of its own."""
    alerts.retire(_news_topic(negotiation))


def _news_topic(negotiation: Negotiation) -> str:
    return f"negotiation-news:{negotiation.pk}"

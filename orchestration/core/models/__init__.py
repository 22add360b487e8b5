from orchestration.core.models.alerts import Alert, AlertRoute, AlertStatus
from orchestration.core.models.audit import AuditEntry
from orchestration.core.models.base import AppendOnly, Subject, SubjectRow
from orchestration.core.models.connections import AuthKind, Connection, Hold
from orchestration.core.models.effects import Attempt, Effect, EffectState
from orchestration.core.models.erasure import HashKey, OwedErasure
from orchestration.core.models.events import Event, EventKey
from orchestration.core.models.incidents import (
    Comment,
    EscalationPolicy,
    Incident,
    IncidentKind,
    IncidentStatus,
    Rung,
)
from orchestration.core.models.jobs import Heartbeat, Job
from orchestration.core.models.language_model import LanguageModel
from orchestration.core.models.people import ADMINISTRATORS, Team, User
from orchestration.core.models.replays import Delivery, StoredAnswer

__all__ = [
    "ADMINISTRATORS",
    "Alert",
    "AlertRoute",
    "AlertStatus",
    "AppendOnly",
    "Attempt",
    "AuditEntry",
    "AuthKind",
    "Comment",
    "Connection",
    "Delivery",
    "Effect",
    "EffectState",
    "EscalationPolicy",
    "Event",
    "EventKey",
    "HashKey",
    "Heartbeat",
    "Hold",
    "Incident",
    "IncidentKind",
    "IncidentStatus",
    "Job",
    "LanguageModel",
    "OwedErasure",
    "Rung",
    "StoredAnswer",
    "Subject",
    "SubjectRow",
    "Team",
    "User",
]

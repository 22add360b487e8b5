"""Core's models. Import them from here."""

from orchestration.core.models.base import AppendOnly, Subject, SubjectRow
from orchestration.core.models.connections import (
    ApiDescription,
    AuthKind,
    Connection,
    ConnectionType,
    Hold,
    LanguageModel,
    OAuthGrant,
)
from orchestration.core.models.effects import Attempt, Effect, EffectState
from orchestration.core.models.erasure import HashKey, OwedErasure
from orchestration.core.models.files import FileUse, StoredFile
from orchestration.core.models.inbound import Delivery, Event, EventKey, StoredAnswer
from orchestration.core.models.incidents import (
    Alert,
    AlertRoute,
    AlertStatus,
    Comment,
    EscalationPolicy,
    Incident,
    IncidentKind,
    IncidentStatus,
    Rung,
    Vote,
)
from orchestration.core.models.jobs import Heartbeat, Job
from orchestration.core.models.operations import Operation, OperationItem
from orchestration.core.models.people import (
    ADMINISTRATORS,
    AuditEntry,
    CacheEntry,
    SecondFactorSecret,
    Team,
    TokenScopes,
    User,
)

__all__ = [
    "ADMINISTRATORS",
    "Alert",
    "AlertRoute",
    "AlertStatus",
    "ApiDescription",
    "AppendOnly",
    "Attempt",
    "AuditEntry",
    "AuthKind",
    "CacheEntry",
    "Comment",
    "Connection",
    "ConnectionType",
    "Delivery",
    "Effect",
    "EffectState",
    "EscalationPolicy",
    "Event",
    "EventKey",
    "FileUse",
    "HashKey",
    "Heartbeat",
    "Hold",
    "Incident",
    "IncidentKind",
    "IncidentStatus",
    "Job",
    "LanguageModel",
    "OAuthGrant",
    "Operation",
    "OperationItem",
    "OwedErasure",
    "Rung",
    "SecondFactorSecret",
    "StoredAnswer",
    "StoredFile",
    "Subject",
    "SubjectRow",
    "Team",
    "TokenScopes",
    "User",
    "Vote",
]

"""The models of workflows and runs. Import them from here."""

from workflows.models.runs import (
    ACTIVE,
    FINISHED,
    STANDING,
    UNDO,
    HistoryEntry,
    Run,
    RunStatus,
    Strand,
    StrandState,
)
from workflows.models.triggers import Firing, Trigger, WebhookDelivery
from workflows.models.workflows import FormerName, Version, Workflow

__all__ = [
    "ACTIVE",
    "FINISHED",
    "STANDING",
    "UNDO",
    "Firing",
    "FormerName",
    "HistoryEntry",
    "Run",
    "RunStatus",
    "Strand",
    "StrandState",
    "Trigger",
    "Version",
    "WebhookDelivery",
    "Workflow",
]

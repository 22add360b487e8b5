"""The models of workflows and runs. Import them from here."""

from workflows.models.runs import (
    ACTIVE,
    FINISHED,
    OVERFLOWING,
    STANDING,
    UNDO,
    HistoryEntry,
    OverflowValue,
    Run,
    RunStatus,
    Strand,
    StrandState,
)
from workflows.models.triggers import Firing, PolledItem, Trigger, WebhookDelivery
from workflows.models.workflows import FormerName, Version, Workflow

__all__ = [
    "ACTIVE",
    "FINISHED",
    "OVERFLOWING",
    "STANDING",
    "UNDO",
    "Firing",
    "FormerName",
    "HistoryEntry",
    "OverflowValue",
    "PolledItem",
    "Run",
    "RunStatus",
    "Strand",
    "StrandState",
    "Trigger",
    "Version",
    "WebhookDelivery",
    "Workflow",
]

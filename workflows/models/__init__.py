from workflows.models.deliveries import WebhookDelivery
from workflows.models.runs import FINISHED, Run, RunStatus
from workflows.models.strands import ACTIVE, STANDING, UNDO, HistoryEntry, Strand, StrandState
from workflows.models.triggers import Firing, Trigger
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

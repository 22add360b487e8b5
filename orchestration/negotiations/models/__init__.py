"""The models of negotiations. Import them from here."""

from orchestration.negotiations.models.accounts import (
    DEFAULT_PLAYBOOK,
    Account,
    Contact,
    Inventory,
    Playbook,
    Price,
    Template,
)
from orchestration.negotiations.models.negotiations import Control, Negotiation, Outcome
from orchestration.negotiations.models.records import Author, Message, Offer, Queue, Ruling, Task

__all__ = [
    "DEFAULT_PLAYBOOK",
    "Account",
    "Author",
    "Contact",
    "Control",
    "Inventory",
    "Message",
    "Negotiation",
    "Offer",
    "Outcome",
    "Playbook",
    "Price",
    "Queue",
    "Ruling",
    "Task",
    "Template",
]

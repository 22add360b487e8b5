from orchestration.negotiations.models.accounts import Account, Contact
from orchestration.negotiations.models.market import Inventory, Price
from orchestration.negotiations.models.negotiations import Control, Negotiation, Outcome
from orchestration.negotiations.models.playbooks import DEFAULT_PLAYBOOK, Playbook, Template
from orchestration.negotiations.models.records import Author, Message, Offer, Ruling
from orchestration.negotiations.models.tasks import Queue, Task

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

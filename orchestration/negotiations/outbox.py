"""Queues and withdraws our messages to a contact. The caller holds the negotiation's lock."""

from django.db.models import QuerySet
from django.utils import timezone

from orchestration.core.errors import Invalid
from orchestration.core.models import User
from orchestration.core.util.values import require_storable
from orchestration.negotiations import task_queue
from orchestration.negotiations.models import Author, Message, Negotiation, Queue
from orchestration.negotiations.rules import Action
from orchestration.negotiations.speech import fairness

LONGEST = 2000
MOST_QUEUED = 5


def queued(negotiation: Negotiation) -> QuerySet[Message]:
    return negotiation.messages.filter(status=Message.Status.QUEUED)


def faults(negotiation: Negotiation, text: str) -> list[str]:
    if not 0 < len(text.strip()) <= LONGEST:
        return [f"A message has 1 to {LONGEST:,} characters."]
    return fairness.faults(text, negotiation.terms.allowed_hosts)


def require_fair(negotiation: Negotiation, text: object) -> str:
    if not isinstance(text, str):
        raise Invalid("text_required", "Give the message as `text`.")
    require_storable(text, "The message")
    if found := faults(negotiation, text):
        raise Invalid("unfair_message", f"That cannot be sent. {' '.join(found)}")
    return text.strip()


def add(
    negotiation: Negotiation,
    text: str,
    author: Author,
    *,
    template: str = "",
    user: User | None = None,
) -> None:
    if queued(negotiation).count() >= MOST_QUEUED:
        raise Invalid("too_many", f"{MOST_QUEUED} messages are waiting to go out already.")
    negotiation.messages.create(
        status=Message.Status.QUEUED, author=author, text=text, template=template, user=user
    )
    keep_moving(negotiation)


def keep_moving(negotiation: Negotiation) -> None:
    """Makes sure that what is queued has a task to send it."""
    if queued(negotiation).exists() and not task_queue.open_in(negotiation, Queue.MESSAGE):
        at = timezone.now() + negotiation.terms.message_delay
        task_queue.add(negotiation, Queue.MESSAGE, Action.SEND, at)


def withdraw(negotiation: Negotiation, why: str, messages: QuerySet[Message] | None = None) -> None:
    """Withdraws these messages, or all, as far as they have not left."""
    chosen = negotiation.messages.all() if messages is None else messages
    unsent = chosen.filter(status__in=[Message.Status.QUEUED, Message.Status.DRAFT])
    if not unsent.update(unwanted_because=why):
        return
    drop_unwanted(negotiation)
    if not queued(negotiation).exists():
        task_queue.withdraw(task_queue.open_in(negotiation, Queue.MESSAGE))


def drop_unwanted(negotiation: Negotiation) -> None:
    unwanted = negotiation.messages.filter(
        status__in=[Message.Status.QUEUED, Message.Status.DRAFT]
    ).exclude(unwanted_because="")
    task = task_queue.open_in(negotiation, Queue.MESSAGE)
    if task and task_queue.committed_write(task):
        unwanted = unwanted.exclude(sent_by=task)
    if unwanted.update(status=Message.Status.WITHDRAWN, notice=""):
        negotiation.answered = None

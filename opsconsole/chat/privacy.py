"""Retention and erasure for chat messages. Their text is held only while they are on their way."""

from django.db.models import Q

from opsconsole.chat.models import OutgoingMessage, ReceivedUpdate
from orchestration.core.privacy.erasure import Place
from orchestration.core.privacy.retention import Rule

RULES = (
    Rule(
        name="messages from staff's chats",
        old=lambda before: ReceivedUpdate.objects.filter(received_at__lt=before),
        order="received_at",
    ),
    Rule(
        name="messages to staff's chats",
        old=lambda before: OutgoingMessage.objects.filter(created_at__lt=before),
        needed=lambda before: Q(incident__status="open") | Q(due_since__isnull=False),
        order="created_at",
    ),
)
PLACES = (
    Place("messages from staff's chats", ReceivedUpdate.objects.all, ["data"]),
    Place("messages to staff's chats", OutgoingMessage.objects.all, ["text"]),
)

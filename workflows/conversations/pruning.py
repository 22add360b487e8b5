"""Prunes the messages of conversations that lapsed long ago."""

from collections.abc import Collection
from datetime import datetime

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from orchestration.core.data import payloads
from orchestration.core.data.retention import Rule
from workflows.conversations.models import Conversation, FlowRun, Message
from workflows.models import Run
from workflows.pruning import in_use


def empty(ids: Collection[int], notice: str = payloads.PRUNED) -> None:
    """For locked conversations."""
    chosen = Conversation.objects.filter(pk__in=ids)
    payloads.empty(payloads.of("conversation", chosen.values_list("key", flat=True)), notice)
    Message.objects.filter(conversation__in=ids).delete()
    chosen.update(pruned_at=timezone.now())


def _old(before: datetime) -> QuerySet[Conversation]:
    """Whoever settles one of its runs needs to read what the visitor said."""
    needed = Exists(Run.objects.filter(in_use(before), pk=OuterRef("run")))
    return Conversation.objects.filter(
        ~Exists(FlowRun.objects.filter(needed, conversation=OuterRef("pk"))),
        ~payloads.in_use("conversation", before, "key"),
        last_used_at__lt=before,
        lapses_at=None,
        pruned_at=None,
    )


RULE = Rule(name="conversations", due=_old, order="last_used_at", prune=empty)

"""Prunes the messages of conversations that lapsed long ago."""

from collections.abc import Collection
from datetime import datetime

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from orchestration.core.privacy import payloads
from orchestration.core.privacy.retention import Rule
from workflows.conversations.models import Conversation, FlowRun, Message
from workflows.models import Run
from workflows.pruning import in_use


def empty(ids: Collection[int], notice: str = payloads.PRUNED) -> None:
    """For locked conversations."""
    chosen = Conversation.objects.filter(pk__in=ids)
    payloads.empty(payloads.of("conversation", chosen.values_list("key", flat=True)), notice)
    Message.objects.filter(conversation__in=ids).delete()
    chosen.update(pruned_at=timezone.now())


def _needed(before: datetime) -> Q:
    """Whoever settles one of its runs needs to read what the visitor said."""
    unsettled = Exists(Run.objects.filter(in_use(before), pk=OuterRef("run")))
    flow_runs = FlowRun.objects.filter(unsettled, conversation=OuterRef("pk"))
    return payloads.in_use("conversation", before, "key") | Q(Exists(flow_runs))


RULE = Rule(
    name="conversations",
    old=lambda before: Conversation.objects.filter(
        last_used_at__lt=before, lapses_at=None, pruned_at=None
    ),
    needed=_needed,
    order="last_used_at",
    prune=empty,
)

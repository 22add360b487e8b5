"""Approves many orders: exactly those shown, to that user, in the last five minutes."""

from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid, Refused
from orders import services, wording
from orders.models import BulkApproval, Order

VALID_FOR = timedelta(minutes=5)
MOST = 100
NONE_APPROVED = "Cancelled. No orders approved."
USED_UP = "That list is no longer current: it was answered, replaced or dropped."


def is_yes(text: str) -> bool:
    return text.strip().rstrip(".! ").lower() == "yes"


def prompts_of(actor: Actor, *, in_chat: bool) -> QuerySet[BulkApproval]:
    return BulkApproval.objects.filter(user=actor.user, in_chat=in_chat)


@transaction.atomic
def show(*, orders: Sequence[Order], actor: Actor, in_chat: bool) -> BulkApproval:
    """Records what is being shown. It replaces whatever this user was shown before."""
    actor.require(services.PERMISSIONS["approve"])
    if not 0 < len(orders) <= MOST:
        raise Invalid("bad_selection", f"Choose from 1 to {MOST} pending orders.")
    assert actor.user is not None
    prompts_of(actor, in_chat=in_chat).delete()
    return BulkApproval.objects.create(
        user=actor.user,
        in_chat=in_chat,
        digests=[[str(order), order.digest] for order in orders],
        expires_at=timezone.now() + VALID_FOR,
    )


def answer(*, prompt: BulkApproval | None, text: str, actor: Actor) -> list[str]:
    """A line for each order. Whatever the answer, the prompt is used up."""
    used = prompt is not None and BulkApproval.objects.filter(pk=prompt.pk).delete()[0]
    if not (used and prompt):  # an earlier answer may have approved its orders
        return [f"{USED_UP} This answer changed nothing."]
    if not is_yes(text):
        return [NONE_APPROVED]
    if timezone.now() >= prompt.expires_at:
        return ["That list is no longer current. No orders approved."]
    results = []
    for order_id, digest in prompt.digests:
        try:
            order = services.approve_order(order_id=order_id, confirm=digest, actor=actor)
            results.append(wording.done("approve", order))
        except Refused as refusal:
            results.append(f"Not approved [{order_id}] — {refusal.detail}")
    return results

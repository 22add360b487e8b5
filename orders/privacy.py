"""Prunes expired bulk approvals. Erasure reports the orders that name a person, and keeps them."""

from orchestration.core.privacy.erasure import Place
from orchestration.core.privacy.retention import Rule
from orders.models import BulkApproval, Order

RULE = Rule(
    name="bulk_approvals",
    old=lambda before: BulkApproval.objects.filter(expires_at__lt=before),
    order="expires_at",
)
# An order's terms are what a person approved, so erasure only reports them.
PLACE = Place(
    "orders",
    Order.objects.all,
    [
        "reasoning",
        "reason",
        "scores",
        "waiting_for",
        "proposal_key",
        "placements__log",
        "placements__refusal",
    ],
    is_kept=True,
)

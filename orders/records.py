"""Orders, to count and list."""

from django.db.models import Q

from orchestration.core.record_actions import Choice, Named, Records, exactly
from orders import selectors, wording
from orders.models import UNFINISHED, Position, Status

ORDERS = Records(
    name="orders",
    permission="orders.view_order",
    rows=selectors.every_order,
    status_field="status",
    dates={"proposed": "proposed_at", "changed": "changed_at"},
    choices={
        "status": exactly("status", Status.values, "changed")
        | exactly("status", [Status.PENDING])
        | {"unfinished": Choice(Q(status__in=UNFINISHED))},
        "side": exactly("action", ["buy", "sell"]),
    },
    names={
        "symbol": Named(
            "position__symbol", lambda: Position.objects.values_list("symbol", flat=True)
        )
    },
    about=wording.headline,
)

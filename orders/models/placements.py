from django.db import models
from django.db.models import Q
from django.utils import timezone

from orchestration.core.models import AppendOnly
from orders.fields import ExactDecimalField
from orders.models.orders import LIVE, Order


class Placement(models.Model):
    """One attempt to place an order. Its client id commits before anything is sent."""

    class State(models.TextChoices):
        SENDING = "sending"
        UNKNOWN = "unknown"
        OPEN = "open"
        FILLED = "filled"
        CLOSED = "closed"  # it reached the venue, and ended with a remainder
        NOT_PLACED = "not_placed"

    order = models.ForeignKey(Order, models.PROTECT, related_name="placements")
    round = models.PositiveIntegerField()
    client_id = models.CharField(max_length=32)  # an attempt that came to nothing hands it on
    venue_id = models.CharField(max_length=200, blank=True)
    quantity = ExactDecimalField()
    price = ExactDecimalField(null=True)  # the most that a buy may pay; the latest known for a sell
    state = models.CharField(max_length=10, choices=State, default=State.SENDING)
    sent_at = models.DateTimeField(db_index=True)
    filled = ExactDecimalField(default=0)
    cost = ExactDecimalField(default=0)
    fee = ExactDecimalField(default=0)  # taken in the asset itself
    # What is in flight (place, look or cancel), and a count that its reply must match.
    calling = models.CharField(max_length=10, blank=True)
    calls = models.PositiveIntegerField(default=0)
    unclear = models.PositiveIntegerField(default=0)  # tries at settling it that got nowhere
    # What the answer to its placing left known, for judging a look-up that does not find it.
    is_traceable = models.BooleanField(default=False)
    is_running = models.BooleanField(default=False)
    refusal = models.TextField(blank=True)
    cancel_sent = models.BooleanField(default=False)
    next_at = models.DateTimeField(null=True)
    log = models.JSONField(default=list)

    class Meta:
        default_permissions = ()
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["order"], condition=Q(state__in=LIVE), name="one_live_placement"
            ),
            models.UniqueConstraint(
                fields=["client_id"],
                condition=~Q(state="not_placed"),
                name="one_use_of_a_client_id",
            ),
        ]

    def __str__(self) -> str:
        return self.client_id

    def note(self, what: str, outcome: str, detail: str) -> None:
        entry = {"what": what, "outcome": outcome, "detail": detail}
        # An open order is polled, and the same news need not be kept twice.
        if not (self.log and self.log[-1].items() >= entry.items()):
            self.log = [*self.log, {"at": timezone.now().isoformat(), **entry}]


class Fill(AppendOnly):
    placement = models.ForeignKey(Placement, models.PROTECT, related_name="fills")
    at = models.DateTimeField(default=timezone.now)
    quantity = ExactDecimalField()
    cost = ExactDecimalField()
    fee = ExactDecimalField(default=0)

    class Meta:
        default_permissions = ()
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Fill {self.pk}"

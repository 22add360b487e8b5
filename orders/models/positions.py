from decimal import Decimal

from django.db import models
from django.utils import timezone

from orchestration.core.models import Subject
from orders import money
from orders.fields import ExactDecimalField
from orders.models.venues import Venue


class Position(models.Model):
    """One symbol at one venue: its latest price, and the running total of its fills."""

    venue = models.ForeignKey(Venue, models.PROTECT, related_name="+")
    symbol = models.CharField(max_length=30)
    chain = models.CharField(max_length=50)
    price = ExactDecimalField(null=True)
    price_at = models.DateTimeField(null=True)
    quantity = ExactDecimalField(default=0)
    cost = ExactDecimalField(default=0)
    # The levels that have yet to propose a sell.
    stop_loss = ExactDecimalField(null=True)
    take_profit = models.JSONField(default=list)

    class Meta:
        default_permissions = ["view"]
        permissions = [("post_price", "Can post prices")]
        constraints = [
            models.UniqueConstraint(fields=["venue", "symbol", "chain"], name="one_position")
        ]

    def __str__(self) -> str:
        return f"${self.symbol} on {self.chain}"

    @property
    def subject(self) -> Subject:
        return Subject("position", str(self.pk))

    @property
    def has_fresh_price(self) -> bool:
        return bool(self.price_at and timezone.now() < self.price_at + self.venue.max_price_age)

    @property
    def usable_price(self) -> Decimal | None:
        return self.price if self.has_fresh_price or not self.venue.is_real else None

    @property
    def average_price(self) -> Decimal | None:
        return money.over(self.cost, self.quantity) if self.quantity else None

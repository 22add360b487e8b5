from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from orchestration.core.models import Team
from orchestration.core.people import teams
from orders import rules
from orders.fields import ExactDecimalField
from orders.models.venues import Venue


class Switch(models.TextChoices):
    ACTIVE = "active", "Active"
    SELLS_ONLY = "sells_only", "Sells only"
    HALTED = "halted", "Halted"


_MINUTES = [MinValueValidator(1), MaxValueValidator(30 * 24 * 60)]


class TradingRules(models.Model):
    """There is one row. Whoever sends an order locks it, which makes the limits exact."""

    owner = models.ForeignKey(
        Team,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        help_text="The team that approves orders. If empty, the administrators.",
    )
    default_venue = models.ForeignKey(
        Venue,
        models.PROTECT,
        related_name="+",
        help_text="For a chain that no venue is named after.",
    )
    switch = models.CharField(max_length=10, choices=Switch, default=Switch.ACTIVE, editable=False)
    second_person_above = ExactDecimalField(
        default=1000, help_text="Above this value, the proposer cannot be the approver."
    )
    per_order = ExactDecimalField("most for one buy", null=True, blank=True)
    per_day = ExactDecimalField("most for all buys in 24 hours", null=True, blank=True)
    drift_percent = ExactDecimalField(
        "most drift from a buy's entry price, in %", null=True, blank=True
    )
    expiry_minutes = models.PositiveIntegerField(
        "minutes until a buy expires", default=1440, validators=_MINUTES
    )
    remainder_minutes = models.PositiveIntegerField(
        "minutes until an open remainder is cancelled", default=15, validators=_MINUTES
    )

    class Meta:
        verbose_name = verbose_name_plural = "trading rules"
        default_permissions = ["view", "change"]
        permissions = [("set_switch", "Can halt and resume trading")]

    def __str__(self) -> str:
        return "Limits and timings"

    @property
    def team(self) -> Team:
        return self.owner or teams.administrators()

    @property
    def limits(self) -> rules.Limits:
        return rules.Limits(
            switch=self.switch,
            per_order=self.per_order,
            per_day=self.per_day,
            drift_percent=self.drift_percent,
        )

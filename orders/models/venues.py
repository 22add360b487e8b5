from datetime import timedelta

from django.db import models

from orchestration.core.models import Connection

PAPER = "paper"


class Venue(models.Model):
    class Kind(models.TextChoices):
        PAPER = "paper", "Paper (simulated)"
        CCXT = "ccxt", "Exchange"
        HTTP = "http", "Signing service"

    name = models.SlugField(unique=True)
    kind = models.CharField(max_length=10, choices=Kind)
    max_price_age = models.DurationField(default=timedelta(minutes=5))
    connection = models.ForeignKey(Connection, models.PROTECT, null=True, related_name="+")
    exchange = models.CharField(max_length=50, blank=True)
    quote = models.CharField(max_length=20, blank=True)
    api_url = models.CharField(max_length=500, blank=True)
    sealed_settings = models.TextField(blank=True)

    class Meta:
        ordering = ["name"]
        default_permissions = ["add"]

    def __str__(self) -> str:
        return self.name if self.is_real else f"{self.name} (simulated)"

    @property
    def is_real(self) -> bool:
        return self.kind != self.Kind.PAPER

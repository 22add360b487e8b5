from django.db import models
from django.db.models import Q
from django.utils import timezone

from orchestration.core.db.fields import OrderedJSONField


class EventKey(models.Model):
    """The row that both posting an event and starting to wait for it lock, so neither is missed."""

    name = models.CharField(max_length=100)
    key = models.CharField(max_length=400)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["name", "key"], name="one_event_key")]

    def __str__(self) -> str:
        return f"{self.name} {self.key}"


class Event(models.Model):
    """An inbound event. It is kept until one subject consumes it, unless it is a broadcast."""

    key = models.ForeignKey(EventKey, models.PROTECT, related_name="events")
    data = OrderedJSONField(null=True)
    broadcast = models.BooleanField(default=False)  # for every run that was under way when it came
    received_at = models.DateTimeField(default=timezone.now, db_index=True)
    consumed_at = models.DateTimeField(null=True)
    consumed_by = models.CharField(max_length=200, blank=True)

    class Meta:
        default_permissions = ["view"]
        permissions = [("post_event", "Can post events")]
        indexes = [
            models.Index(
                fields=["key", "id"], condition=Q(consumed_at__isnull=True), name="event_unconsumed"
            )
        ]

    def __str__(self) -> str:
        return f"Event {self.pk}"

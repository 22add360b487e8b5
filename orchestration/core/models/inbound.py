"""What came in: events, webhook deliveries, and the stored answers to repeated requests."""

from urllib.parse import quote

from django.db import models
from django.db.models import Q
from django.utils import timezone

from orchestration.core.db.fields import OrderedJSONField
from orchestration.core.models.people import User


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


class StoredAnswer(models.Model):
    """The first answer to a POST that carried an Idempotency-Key, or a form's one-time key."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    key = models.CharField(max_length=255)
    fingerprint = models.CharField(max_length=64)
    status = models.PositiveSmallIntegerField(null=True)
    body = models.TextField(blank=True)
    stored_at = models.DateTimeField(default=timezone.now, db_index=True)
    about = models.TextField(blank=True)  # such as runs/12, so that erasure can find it
    sealed_secret = models.TextField(blank=True, default="")  # until a form's result has shown it

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["user", "key"], name="one_answer_per_key")]

    def __str__(self) -> str:
        return self.key

    @staticmethod
    def subject_of(path: str) -> str:
        """The two segments that follow /api/v1/."""
        return quote("/".join(path.split("/")[3:5]), safe="/:")


class Delivery(models.Model):
    """The first answer to a signed webhook."""

    endpoint = models.CharField(max_length=150)
    key = models.CharField(max_length=255)
    answer = models.JSONField(default=dict)
    received_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["endpoint", "key"], name="one_delivery")]

    def __str__(self) -> str:
        return self.key

from django.db import models
from django.utils import timezone

from orchestration.core.db.fields import ExactJSONField, OrderedJSONField
from workflows.models.runs import Run
from workflows.models.triggers import Trigger


class WebhookDelivery(models.Model):
    """One request to a webhook, and what became of it."""

    class Outcome(models.TextChoices):
        STARTED = "started"  # a run
        POSTED = "posted"  # an event
        REPEAT = "repeat"
        IGNORED = "ignored"  # its `when` is false
        ANSWERED = "answered"  # the sender was testing the address
        KEPT = "kept"  # signed but unusable, until someone replays or dismisses it
        DISMISSED = "dismissed"
        REFUSED = "refused"

    trigger = models.ForeignKey(Trigger, models.PROTECT, related_name="deliveries", db_index=False)
    received_at = models.DateTimeField(default=timezone.now, db_index=True)
    outcome = models.CharField(max_length=10, choices=Outcome)
    detail = models.TextField(blank=True)
    size = models.PositiveIntegerField(default=0)  # of its body, in bytes
    sender_id = models.CharField(max_length=255, blank=True)  # the sender's own id for it
    digest = models.CharField(max_length=64, blank=True)  # of its body
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="+", db_index=False)
    event_id = models.BigIntegerField(null=True)
    # Only while no run or event holds them, and never from a stranger.
    body = OrderedJSONField(null=True)
    facts = ExactJSONField(null=True)  # its headers and query
    is_readable = models.BooleanField(default=True)  # if not, `body` is its text

    class Meta:
        default_permissions = ()
        verbose_name_plural = "webhook deliveries"
        indexes = [
            models.Index(fields=["trigger", "id"], name="delivery_by_trigger"),
            models.Index(fields=["trigger", "outcome", "id"], name="delivery_by_outcome"),
        ]

    def __str__(self) -> str:
        return f"Delivery {self.pk}"

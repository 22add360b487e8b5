"""What was said, offered and decided."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from orchestration.core.models import User
from orchestration.negotiations.models.negotiations import Negotiation, choices
from orchestration.negotiations.models.tasks import Task
from orchestration.negotiations.tree import Action, OfferState


class Author(models.TextChoices):
    CONTACT = "contact"
    TEMPLATE = "template"
    MODEL = "model"
    STAFF = "staff"


class Message(models.Model):
    class Status(models.TextChoices):
        RECEIVED = "received"
        DRAFT = "draft"
        QUEUED = "queued"
        SENT = "sent"
        WITHDRAWN = "withdrawn"

    negotiation = models.ForeignKey(Negotiation, models.CASCADE, related_name="messages")
    at = models.DateTimeField(default=timezone.now)
    status = models.CharField(max_length=10, choices=Status)
    author = models.CharField(max_length=10, choices=Author)
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")  # wrote or approved
    template = models.CharField(max_length=60, blank=True)
    text = models.TextField()
    notice = models.TextField(blank=True)  # goes out after the text of a first message
    gateway_id = models.CharField(max_length=100, blank=True)
    sent_by = models.ForeignKey(Task, models.SET_NULL, null=True, related_name="messages")
    # Why it was withdrawn; or, while it is in flight, why it must not be sent again.
    unwanted_because = models.CharField(max_length=200, blank=True)

    class Meta:
        default_permissions = ()
        ordering = ["at", "id"]
        constraints = [
            models.UniqueConstraint(
                fields=["negotiation", "gateway_id"],
                condition=~Q(gateway_id=""),
                name="one_message_per_gateway_id",
            )
        ]

    def __str__(self) -> str:
        return f"Message {self.pk}"


class Offer(models.Model):
    negotiation = models.ForeignKey(Negotiation, models.CASCADE, related_name="offers")
    gateway_id = models.CharField(max_length=100)
    state = models.CharField(max_length=30, choices=[(each.value,) * 2 for each in OfferState])
    unknown_state = models.CharField(max_length=200, blank=True)  # as the gateway gave it
    summary = models.TextField(blank=True)
    changed_at = models.DateTimeField()
    reported_at = models.DateTimeField(null=True)  # by the gateway's clock
    is_gift = models.BooleanField()  # it came while we were asking for one
    was_taken = models.BooleanField(default=False)

    class Meta:
        default_permissions = ()
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["negotiation", "gateway_id"], name="one_offer_per_id")
        ]

    def __str__(self) -> str:
        return f"Offer {self.gateway_id}"


class Ruling(models.Model):
    """One decision, with the rules that led to it."""

    negotiation = models.ForeignKey(Negotiation, models.CASCADE, related_name="rulings")
    at = models.DateTimeField(default=timezone.now)
    action = models.CharField(max_length=30, choices=choices(Action))
    template = models.CharField(max_length=60, blank=True)
    trail = models.JSONField()

    class Meta:
        default_permissions = ()
        ordering = ["id"]

    def __str__(self) -> str:
        return self.action

"""A negotiation's sub-tasks, and the record of what was said, offered and decided."""

import uuid
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from orchestration.core.models import User
from orchestration.negotiations.models.negotiations import Negotiation, choices
from orchestration.negotiations.rules import Action, OfferState

_TITLES = {
    "check_inventory_friend": "Check of their inventory",
    "check_inventory_ours": "Check of our inventory",
    "check_base_accounts": "Check of the base accounts",
    "scheduled_removal": "Scheduled removal",
}


class Queue(models.TextChoices):
    INVENTORY = "inventory", "Inventory check"
    LANGUAGE = "language", "Language check"
    MESSAGE = "message", "Message"
    AI = "ai", "Consultation"
    REMOVE_FRIEND = "remove_friend", "Removal"
    FOLLOW_UP = "follow_up", "Follow-up"


class Task(models.Model):
    """A sub-task. While it is queued it has a job, or an incident, on its queue's strand."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        DONE = "done"
        WITHDRAWN = "withdrawn"

    negotiation = models.ForeignKey(Negotiation, models.CASCADE, related_name="tasks")
    queue = models.CharField(max_length=20, choices=Queue)
    action = models.CharField(max_length=30)
    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    reference = models.UUIDField(default=uuid.uuid4)  # what the gateway knows its write by
    opened_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)
    progress = models.JSONField(default=dict)

    calling = models.CharField(max_length=10, blank=True)  # the purpose of its call in flight
    call = models.PositiveIntegerField(default=0)
    held_because = models.TextField(blank=True)

    needs_review = models.BooleanField(default=False)
    error = models.TextField(blank=True)
    tries = models.PositiveSmallIntegerField(default=0)
    attempts = models.JSONField(default=list)  # the failures, as evidence
    with_person = models.BooleanField(default=False)

    class Meta:
        default_permissions = ()
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["negotiation", "queue"],
                condition=Q(status="queued"),
                name="one_open_task_per_queue",
            )
        ]

    def __str__(self) -> str:
        return f"Task {self.pk}"

    @property
    def is_open(self) -> bool:
        return self.status == Task.Status.QUEUED

    @property
    def evidence(self) -> dict[str, Any]:
        return {"attempts": self.attempts} if self.attempts else {}

    @property
    def title(self) -> str:
        return _TITLES.get(self.action) or self.get_queue_display()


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

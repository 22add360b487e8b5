import uuid
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from orchestration.negotiations.models.negotiations import Negotiation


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


_TITLES = {
    "check_inventory_friend": "Check of their inventory",
    "check_inventory_ours": "Check of our inventory",
    "check_base_accounts": "Check of the base accounts",
    "scheduled_removal": "Scheduled removal",
}

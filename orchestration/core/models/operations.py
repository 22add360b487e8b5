"""Bulk operations, which act on many runs or incidents in the background, and their items."""

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from orchestration.core.db.fields import OrderedJSONField
from orchestration.core.models.base import Subject
from orchestration.core.models.people import User


class Operation(models.Model):
    class Status(models.TextChoices):
        RUNNING = "running"
        FINISHED = "finished"
        STOPPED = "stopped"

    kind = models.CharField(max_length=20)
    title = models.CharField(max_length=200)
    options = OrderedJSONField(default=dict)
    dry_run = models.BooleanField(default=False)
    # The dry run whose items it acts on.
    preview = models.OneToOneField("self", models.SET_NULL, null=True, related_name="confirmation")
    # Names its input, if the same input must not be acted on twice.
    digest = models.CharField(max_length=64, null=True, unique=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.RUNNING)
    total = models.PositiveIntegerField(default=0)
    done = models.PositiveIntegerField(default=0)
    refused = models.PositiveIntegerField(default=0)
    started_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    started_through = models.CharField(max_length=20)
    started_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, db_index=True)

    class Meta:
        default_permissions = ["view"]

    def __str__(self) -> str:
        return f"Operation {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("admin:core_operation_change", args=[self.pk])

    @property
    def subject(self) -> Subject:
        return Subject("operation", str(self.pk))

    @property
    def left(self) -> int:
        return self.total - self.done - self.refused


class OperationItem(models.Model):
    class Outcome(models.TextChoices):
        PENDING = "pending"
        DONE = "done"
        REFUSED = "refused"

    operation = models.ForeignKey(Operation, models.CASCADE, related_name="items", db_index=False)
    target = models.BigIntegerField()  # the id of a run or an incident, or the number of a row
    input = OrderedJSONField(null=True)  # of a row, until it is done
    outcome = models.CharField(max_length=10, choices=Outcome, db_default=Outcome.PENDING)
    detail = models.TextField(db_default="")
    run = models.BigIntegerField(null=True)  # the id of the run that it started

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["operation", "id"], name="item_by_operation"),
            models.Index(
                fields=["operation", "id"], condition=Q(outcome="pending"), name="item_pending"
            ),
        ]

    def __str__(self) -> str:
        return f"Item {self.target}"

"""Schedules, polls and webhooks, and the log of a webhook's deliveries."""

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from orchestration.core.db.fields import ExactJSONField, OrderedJSONField
from orchestration.core.models import Subject, User
from workflows.language.definition import Cron, Webhook
from workflows.language.polls import Poll
from workflows.models.runs import Run
from workflows.models.workflows import Workflow


class Trigger(models.Model):
    """A schedule, poll or webhook of a workflow. Its switch and secret outlast versions."""

    class Kind(models.TextChoices):
        CRON = "cron"
        WEBHOOK = "webhook"
        POLL = "poll"

    workflow = models.ForeignKey(Workflow, models.PROTECT, related_name="triggers")
    kind = models.CharField(max_length=10, choices=Kind)
    name = models.CharField(max_length=200)  # for a schedule, its expression and zone
    enabled = models.BooleanField(default=True)
    retired = models.BooleanField(default=False)  # the current version does not have it
    runs_as = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    next_due = models.DateTimeField(null=True)
    sealed_secret = models.TextField(blank=True)
    sealed_old_secret = models.TextField(blank=True)  # it works too, for a while
    old_secret_until = models.DateTimeField(null=True)
    poll_progress = ExactJSONField(null=True)
    polled_at = models.DateTimeField(null=True)
    poll_result = models.TextField(blank=True, db_default="")  # of the latest poll, in words

    class Meta:
        ordering = ["id"]
        default_permissions = ()
        permissions = [
            ("switch_trigger", "Can switch triggers on and off"),
            ("key_webhook", "Can make webhook secrets"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["workflow", "kind", "name"], name="one_trigger"),
            models.UniqueConstraint(
                fields=["name"], condition=Q(kind="webhook", retired=False), name="one_webhook"
            ),
        ]

    def __str__(self) -> str:
        what = "schedule" if self.kind == Trigger.Kind.CRON else self.kind
        return f"The {what} {self.name} of {self.workflow}"

    def get_absolute_url(self) -> str:
        return f"{self.workflow.get_absolute_url()}#triggers"

    @property
    def subject(self) -> Subject:
        return Subject("trigger", str(self.pk))

    @property
    def is_on(self) -> bool:
        return self.enabled and not self.retired

    @property
    def cron(self) -> Cron | None:
        crons = self.workflow.current.definition.crons if self.workflow.current else ()
        return next((each for each in crons if str(each.schedule) == self.name), None)

    @property
    def poll(self) -> Poll | None:
        current = self.workflow.current if self.kind == Trigger.Kind.POLL else None
        polls = current.definition.polls if current else ()
        return next(
            (each for each in polls if isinstance(each, Poll) and each.name == self.name), None
        )

    @property
    def webhook(self) -> Webhook:
        """What the current version says of it."""
        current = self.workflow.current
        return (current and current.definition.webhook_settings.get(self.name)) or Webhook()

    @property
    def keeps_old_secret(self) -> bool:
        return self.old_secret_until is not None and timezone.now() < self.old_secret_until

    @property
    def path(self) -> str | None:
        return reverse("webhook", args=[self.name]) if self.kind == Trigger.Kind.WEBHOOK else None


class PolledItem(models.Model):
    """An item that a poll has seen. It is never pruned, or the item would start another run."""

    trigger = models.ForeignKey(
        Trigger, models.PROTECT, related_name="polled_items", db_index=False
    )
    digest = models.CharField(max_length=64)  # of its id

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["trigger", "digest"], name="one_polled_item")
        ]

    def __str__(self) -> str:
        return self.digest


class Firing(models.Model):
    """What came of one due instant."""

    class Status(models.TextChoices):
        FIRED = "fired"
        MISSED = "missed"
        REFUSED = "refused"

    trigger = models.ForeignKey(Trigger, models.PROTECT, related_name="firings", db_index=False)
    due_at = models.DateTimeField()
    status = models.CharField(max_length=10, choices=Status)
    run = models.OneToOneField(Run, models.PROTECT, null=True, related_name="+")
    detail = models.TextField(blank=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["trigger", "due_at"], name="one_firing")]

    def __str__(self) -> str:
        return f"{self.status} at {self.due_at}"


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

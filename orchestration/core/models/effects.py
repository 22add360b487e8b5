"""The ledger's tables: an `Effect` for each outside write, and its attempts."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from orchestration.core.db.fields import OrderedJSONField
from orchestration.core.models.base import AppendOnly, SubjectRow


class EffectState(models.TextChoices):
    SENDING = "sending", "Sending"
    APPLIED = "applied", "Applied"
    NOT_APPLIED = "not_applied", "Not applied"
    UNKNOWN = "unknown", "Unknown"


class Effect(SubjectRow):
    """One outside write. Its subject and strand are those of whoever sent it last."""

    connection = models.CharField(max_length=100)
    key = models.CharField(max_length=400)
    strand = models.CharField(max_length=60, blank=True)
    state = models.CharField(max_length=12, choices=EffectState, default=EffectState.NOT_APPLIED)
    # A hash of the request. Empty when the next send is to count as a new request.
    fingerprint = models.CharField(max_length=64, blank=True)
    idempotency_key = models.CharField(max_length=40, blank=True)
    result = OrderedJSONField(null=True)
    # A worker that has gone quiet may still send until then.
    may_leave_until = models.DateTimeField(null=True)
    changed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = "outside write"
        default_permissions = ["view"]
        constraints = [
            models.UniqueConstraint(fields=["connection", "key"], name="one_effect_per_key"),
            models.CheckConstraint(condition=Q(state__in=EffectState.values), name="effect_state"),
        ]
        indexes = [
            models.Index(fields=["subject_type", "subject_id"], name="effect_by_subject"),
            models.Index(fields=["id"], condition=Q(state="unknown"), name="effect_in_doubt"),
        ]

    def __str__(self) -> str:
        return f"{self.key} on {self.connection}"


class Attempt(AppendOnly, SubjectRow):
    """One thing learned about an effect: an intent, an outcome, a finding or a late answer."""

    effect = models.ForeignKey(Effect, models.PROTECT, related_name="attempts")
    at = models.DateTimeField(default=timezone.now)
    event = models.CharField(max_length=20)
    detail = models.TextField(blank=True)
    idempotency_key = models.CharField(max_length=40)

    class Meta:
        default_permissions = ()
        ordering = ["id"]

    def __str__(self) -> str:
        return self.event

"""The job table, and the heartbeats of worker processes."""

from django.db import models
from django.db.models import Q

from orchestration.core.models.base import SubjectRow


class Job(SubjectRow):
    """Says that a strand of a subject needs attention at a time. Deleted when finished."""

    kind = models.CharField(max_length=60)
    lane = models.CharField(max_length=30)
    strand = models.CharField(max_length=60, blank=True)
    # Under a backlog, workers divide their time equally among the shares that have jobs due.
    share = models.CharField(max_length=80, blank=True, db_default="")
    due_at = models.DateTimeField()
    # What it is parked behind (a pause, a breaker, an effect), so that it can be woken early.
    # It stays while a worker looks whether the way is clear.
    held_by = models.CharField(max_length=200, blank=True)
    # The connection or action among whose calls in flight it has a place.
    calling = models.CharField(max_length=200, blank=True, db_default="")
    # Bumped by each wake-up, so that one which lands during a lease is not lost.
    wakes = models.PositiveBigIntegerField(default=0)
    lease_until = models.DateTimeField(null=True)
    # New with each claim. A commit that carries an older one is refused.
    fence = models.UUIDField(null=True)
    crashes = models.PositiveSmallIntegerField(default=0)
    # Turns in a row that asked for another at once, and showed no progress.
    repeats = models.PositiveSmallIntegerField(default=0, db_default=0)

    # The worker that holds it sets these, and they are not stored.
    has_own_thread = False  # so its turn can hang without holding up any other
    has_timed_out = False  # an action hung in the turn that is now taken again

    class Meta:
        default_permissions = ["view"]
        constraints = [
            models.UniqueConstraint(
                fields=["subject_type", "subject_id", "kind", "strand"], name="one_job_per_purpose"
            ),
            models.CheckConstraint(
                condition=Q(lease_until__isnull=True, fence__isnull=True)
                | Q(lease_until__isnull=False, fence__isnull=False),
                name="lease_has_a_fence",
            ),
        ]
        indexes = [
            models.Index(
                fields=["lane", "due_at"], condition=Q(lease_until__isnull=True), name="job_due"
            ),
            models.Index(
                fields=["lease_until"], condition=Q(lease_until__isnull=False), name="job_leased"
            ),
            models.Index(
                fields=["lane", "share", "due_at"],
                condition=Q(lease_until__isnull=True),
                name="job_due_by_share",
            ),
            models.Index(
                fields=["held_by", "share", "due_at"], condition=~Q(held_by=""), name="job_parked"
            ),
            models.Index(fields=["calling"], condition=~Q(calling=""), name="job_calling"),
        ]

    def __str__(self) -> str:
        return f"{self.kind} for {self.subject}"


class Heartbeat(models.Model):
    """Written by a cluster's workers, which proves that the cluster still hands out tasks."""

    name = models.CharField(max_length=200, primary_key=True)
    lanes = models.JSONField()
    seen_at = models.DateTimeField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name

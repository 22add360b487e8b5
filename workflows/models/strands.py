from django.db import models
from django.db.models import Q
from django.utils import timezone

from orchestration.core.db.fields import ExactJSONField, OrderedJSONField
from orchestration.core.models import AppendOnly
from workflows.models.runs import Run


class StrandState(models.TextChoices):
    SPARE = "spare"  # an undo that is not needed yet
    PENDING = "pending"  # waiting for a sibling's place
    RUNNING = "running"
    WAITING = "waiting"
    BLOCKED = "blocked"
    JOINING = "joining"  # waiting for its children, or its child run
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"
    STOPPED = "stopped"  # from outside


ACTIVE = ["running", "waiting", "blocked", "joining"]
UNDO = "undo"
STANDING = "standing"  # marks a write of a cancelled run, whose undo will never run


class Strand(models.Model):
    """One line of progress: a whole run, or a branch, item or undo. It writes its own data."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="strands", db_index=False)
    parent = models.ForeignKey(
        "self", models.PROTECT, null=True, related_name="children", db_index=False
    )
    fan = models.CharField(max_length=120, blank=True)  # the parent's step and visit, or UNDO
    position = models.BigIntegerField(default=0)  # in the order of starting
    slot = models.PositiveIntegerField(default=0)  # see `fanning.plan`
    name = models.CharField(max_length=200, blank=True)
    given = OrderedJSONField(default=dict)  # its `item`; for an undo, all its data
    output = OrderedJSONField(null=True)
    cursor = ExactJSONField()
    vars = OrderedJSONField(default=dict)
    results = OrderedJSONField(default=dict)
    failures = OrderedJSONField(default=dict)
    # A reply is acted on only if this has not changed since its call began.
    revision = models.PositiveBigIntegerField(default=0)
    in_flight = models.BooleanField(default=False)
    state = models.CharField(max_length=10, choices=StrandState, default=StrandState.RUNNING)
    active = models.BooleanField(default=True)  # it has started, and not ended
    stopping = models.BooleanField(default=False)
    step = models.CharField(max_length=100)
    attempts = models.PositiveIntegerField(default=0)
    last_error = models.TextField(blank=True)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                fields=["run"], condition=Q(parent__isnull=True), name="one_trunk_per_run"
            )
        ]
        indexes = [
            models.Index(fields=["run", "active"], name="strand_by_run"),
            models.Index(fields=["parent", "state", "position"], name="strand_by_parent"),
            models.Index(fields=["id"], condition=Q(active=True), name="strand_active"),
        ]

    def __str__(self) -> str:
        return f"Strand {self.pk}"

    @property
    def key(self) -> str:
        """How jobs, incidents and effects name it."""
        return str(self.pk)

    def enter(self, state: str) -> None:
        self.state, self.active = state, state in ACTIVE


class HistoryEntry(AppendOnly):
    run = models.ForeignKey(Run, models.PROTECT, related_name="history")
    strand = models.ForeignKey(Strand, models.PROTECT, null=True, related_name="+", db_index=False)
    at = models.DateTimeField(default=timezone.now)
    kind = models.CharField(max_length=20)
    step = models.CharField(max_length=100, blank=True)
    scope = models.TextField(blank=True)
    text = models.TextField()
    detail = ExactJSONField(default=dict)
    enters = models.BooleanField(default=False)
    exit = models.CharField(max_length=20, blank=True)

    class Meta:
        default_permissions = ()
        ordering = ["id"]

    def __str__(self) -> str:
        return self.text

"""Models for runs, their strands (the main path, a branch, a loop item or an undo) and history."""

import uuid
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any, Self

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from orchestration.core.actors import Actor
from orchestration.core.db.fields import ExactJSONField, OrderedJSONField
from orchestration.core.models import AppendOnly, Subject, Team, User
from workflows.language.definition import MAX_DEPTH, ON_END
from workflows.models.workflows import Version

FINISHED = ["succeeded", "failed", "cancelled"]
ACTIVE = ["running", "waiting", "blocked", "joining"]
OVERFLOWING = ("vars", "results")
UNDO = "undo"
ON_ITS_OWN = (UNDO, ON_END)  # strands whose writes no rerun or restart shares
STANDING = "standing"  # marks a write of a cancelled run, whose undo will never run


class RunStatus(models.TextChoices):
    RUNNING = "running", "Running"
    WAITING = "waiting", "Waiting"
    BLOCKED = "blocked", "Blocked"
    SUCCEEDED = "succeeded", "Succeeded"
    FAILED = "failed", "Failed"
    CANCELLED = "cancelled", "Cancelled"


class Run(models.Model):
    # A worker's turn saves every other plain column. These are set once, or by their own services.
    NOT_SAVED_BY_TURNS = (
        *("input", "input_token", "label", "unlisted", "started_through", "started_at"),
        *("deadline_at", "pruned_at", "scheduled_for", "webhook", "depth", "lineage", "trace"),
        "token",
    )

    version = models.ForeignKey(Version, models.PROTECT, related_name="runs")
    status = models.CharField(max_length=10, choices=RunStatus, default=RunStatus.RUNNING)
    input = OrderedJSONField(default=dict)
    # New whenever the input changes, so that workers can keep a large one in memory.
    input_token = models.UUIDField(default=uuid.uuid4)
    defaulted = models.JSONField(default=list)  # the paths whose defaults it used
    label = models.CharField("about", max_length=200, blank=True)  # from its input, to search by
    output = OrderedJSONField(null=True)
    unlisted = models.BooleanField(default=False)  # as its workflow is, so that lists need no join
    # Actions check this user's permissions at each call. Null is the command line.
    started_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # Takes that user's place in those checks, once they are offboarded.
    acts_as = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    started_through = models.CharField(max_length=20)
    token = models.CharField(max_length=25, blank=True, db_default="", default="")  # see `Actor`
    started_at = models.DateTimeField("started", default=timezone.now, db_index=True)
    deadline_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)
    pruned_at = models.DateTimeField(null=True)  # its data is gone, by retention or erasure
    # How it will end once its calls in flight have settled. While set, nothing new is sent.
    stopping = ExactJSONField(null=True)
    undo_by = models.DateTimeField(null=True)  # set once its undos have begun
    ending = models.TextField(blank=True)
    reported = models.BooleanField(default=False)  # a person has, or has had, its failure
    trigger = models.ForeignKey("Trigger", models.PROTECT, null=True, related_name="runs")
    scheduled_for = models.DateTimeField(null=True)
    webhook = ExactJSONField(null=True)  # the headers and query of the delivery that started it
    trace = models.JSONField(null=True)  # its ids in OpenTelemetry, if it is traced
    # On a root: the ids of users who changed its data, or a descendant's.
    changed_by = models.JSONField(default=list)

    # A child run locks its root first, and spends its root's budget of steps.
    root = models.ForeignKey("self", models.PROTECT, null=True, related_name="descendants")
    parent = models.ForeignKey("Strand", models.PROTECT, null=True, related_name="child_runs")
    # The team of a run above it, whose data it has. Of several, a private one comes first.
    caller = models.ForeignKey(Team, models.PROTECT, null=True, related_name="+", db_index=False)
    depth = models.PositiveSmallIntegerField(default=0)
    steps_used = models.PositiveBigIntegerField(default=0)
    lineage = models.CharField(max_length=40, blank=True)  # shared by a child run and its reruns
    forked = models.BooleanField(default=False)  # it has had branches, undos or child runs

    search = OrderedJSONField(default=dict, db_default={})  # see `SearchValue`
    env = OrderedJSONField(default=dict, db_default={})  # the variables, as they were at its start
    concurrency_key = models.CharField(max_length=32, blank=True, db_default="", default="")
    is_queued = models.BooleanField(default=False, db_default=False)  # it waits for a place
    restart_of = models.ForeignKey(
        "self", models.PROTECT, null=True, related_name="restarts", db_index=False
    )
    # By a step's present name, the one that it had before a move renamed it.
    first_names = models.JSONField(default=dict, db_default={})

    # Copied from the strand that most needs attention, for lists.
    step = models.CharField(max_length=100)
    retrying = models.BooleanField(default=False)
    attempts = models.PositiveIntegerField(default=0)
    last_error = models.TextField(blank=True)

    class Meta:
        default_permissions = ["view"]
        permissions = [
            ("start_run", "Can start runs"),
            ("cancel_run", "Can cancel runs"),
            ("repair_run", "Can move and restart runs, and act on many at once"),
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(status__in=FINISHED, finished_at__isnull=False)
                | Q(status__in=["running", "waiting", "blocked"], finished_at__isnull=True),
                name="run_status",
            ),
            models.CheckConstraint(
                condition=Q(depth=0, root__isnull=True, parent__isnull=True)
                | Q(depth__range=(1, MAX_DEPTH), root__isnull=False, parent__isnull=False),
                name="run_nesting",
            ),
            models.UniqueConstraint(
                fields=["restart_of"], condition=Q(restart_of__isnull=False), name="one_restart"
            ),
        ]
        indexes = [
            models.Index(fields=["status", "id"], name="run_by_status"),
            models.Index(
                fields=["concurrency_key", "is_queued", "id"],
                condition=Q(finished_at=None) & ~Q(concurrency_key=""),
                name="run_in_line",
            ),
            models.Index(fields=["id"], condition=Q(retrying=True), name="run_retrying"),
            models.Index(
                fields=["status", "started_at", "version", "caller"],
                condition=Q(unlisted=False),
                name="run_charted",
            ),
            models.Index(fields=["token", "id"], condition=~Q(token=""), name="run_by_token"),
            models.Index(
                fields=["version", "status", "parent", "caller"],
                condition=Q(finished_at=None),
                name="run_unfinished",
            ),
            models.Index(
                fields=["finished_at", "id"],
                condition=Q(finished_at__isnull=False, pruned_at=None, depth=0, unlisted=False),
                name="run_prunable",
            ),
        ]

    def __str__(self) -> str:
        return f"Run {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("admin:workflows_run_change", args=[self.pk])

    @property
    def subject(self) -> Subject:
        return Subject("run", str(self.pk))

    @property
    def share(self) -> str:
        """Under a backlog, each workflow gets a share of the workers. Plans count as one."""
        if self.unlisted:
            return "unlisted runs"
        priority = self.version.definition.priority
        return f"workflow {self.version.workflow_id}" + (
            "" if priority == "normal" else f" {priority}"
        )

    @property
    def is_finished(self) -> bool:
        return self.finished_at is not None

    @cached_property
    def trunk(self) -> "Strand":
        return self.strands.get(parent=None)

    @property
    def actor(self) -> Actor:
        return Actor(self.acts_as or self.started_by, self.started_through)

    def facts(self) -> dict[str, Any]:
        """What a workflow reads under `run`."""
        return {
            "id": self.pk,
            "workflow": self.version.definition.name,
            "version": self.version.number,
            "started_at": self.started_at.isoformat(),
            "started_by": str(Actor(self.started_by, self.started_through)),
            "scheduled_for": self.scheduled_for and self.scheduled_for.isoformat(),
            "webhook": self.webhook,
        }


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


class Strand(models.Model):
    """One line of progress: a whole run, or a branch, item or undo. It writes its own data."""

    NOT_SAVED_BY_TURNS = ("fan", "position", "slot", "name")  # its parent sets these

    run = models.ForeignKey(Run, models.PROTECT, related_name="strands", db_index=False)
    parent = models.ForeignKey(
        "self", models.PROTECT, null=True, related_name="children", db_index=False
    )
    fan = models.CharField(max_length=120, blank=True)  # the parent's step and visit, or UNDO
    position = models.BigIntegerField(default=0)  # in the order of starting
    slot = models.PositiveIntegerField(default=0)  # see `Fan.plan`
    name = models.CharField(max_length=200, blank=True)
    given = OrderedJSONField(default=dict)  # its `item`; for an undo, all its data
    output = OrderedJSONField(null=True)
    cursor = ExactJSONField()
    vars = OrderedJSONField(default=dict)
    results = OrderedJSONField(default=dict)
    failures = OrderedJSONField(default=dict)
    has_overflow = models.BooleanField(default=False, db_default=False)  # see `OverflowValue`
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

    @classmethod
    def from_db(
        cls, db: str | None, field_names: Collection[str], values: Any, **more: Any
    ) -> Self:
        strand = super().from_db(db, field_names, values, **more)
        if (roots := [each for each in OVERFLOWING if each in field_names]) and strand.has_overflow:
            found = list(OverflowValue.objects.filter(strand=strand.pk))
            strand.add_overflow(each for each in found if each.column in roots)
            if not found:  # a worker has just moved them back
                strand.refresh_from_db(fields=[*roots, "has_overflow"])
        return strand

    def add_overflow(self, values: Iterable["OverflowValue"]) -> None:
        for each in values:
            getattr(self, each.column)[each.name] = each.value

    @property
    def key(self) -> str:
        """How jobs, incidents and effects name it."""
        return str(self.pk)

    def enter(self, state: str) -> None:
        self.state, self.active = state, state in ACTIVE


class OverflowValue(models.Model):
    """A variable or result that a strand wrote after that column of its own had grown large.

    Changing the column would write all of it again at each step. A `Strand` is read with these
    laid over it, and they move into its columns when it ends.
    """

    strand = models.ForeignKey(Strand, models.CASCADE, related_name="+", db_index=False)
    column = models.CharField(max_length=10)  # one of OVERFLOWING
    name = models.TextField()
    value = OrderedJSONField(null=True)

    class Meta:
        default_permissions = ()
        ordering = ["id"]
        indexes = [models.Index(fields=["strand"], name="overflow_by_strand")]

    def __str__(self) -> str:
        return f"{self.column}.{self.name}"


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

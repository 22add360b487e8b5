from functools import cached_property, lru_cache
from typing import Any

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from orchestration.core.actors import Actor
from orchestration.core.models import AppendOnly, Subject, Team, User
from workflows.language import definition
from workflows.language.loading import load

MAX_DEPTH = 8


class Workflow(models.Model):
    name = models.SlugField(max_length=100, unique=True)
    current = models.ForeignKey("Version", models.PROTECT, null=True, related_name="+")

    class Meta:
        ordering = ["name"]
        default_permissions = ["view"]
        permissions = [("publish_workflow", "Can publish workflows")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("admin:workflows_workflow_change", args=[self.pk])


class Version(AppendOnly):
    workflow = models.ForeignKey(Workflow, models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField()
    source = models.TextField()
    digest = models.CharField(max_length=64, db_index=True)
    format = models.PositiveSmallIntegerField(default=definition.FORMAT_VERSION)
    owner = models.ForeignKey(Team, models.PROTECT, related_name="+")
    published_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    published_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["workflow", "number"], name="one_version")]

    def __str__(self) -> str:
        return f"{self.workflow} v{self.number}"

    @property
    def definition(self) -> definition.Workflow:
        return _load(self.digest)


@lru_cache(maxsize=256)
def _load(digest: str) -> definition.Workflow:
    return load(Version.objects.filter(digest=digest).values_list("source", flat=True)[0])


class RunStatus(models.TextChoices):
    RUNNING = "running", "Running"
    WAITING = "waiting", "Waiting"
    BLOCKED = "blocked", "Blocked"
    SUCCEEDED = "succeeded", "Succeeded"
    FAILED = "failed", "Failed"
    CANCELLED = "cancelled", "Cancelled"


FINISHED = ["succeeded", "failed", "cancelled"]


class Run(models.Model):
    version = models.ForeignKey(Version, models.PROTECT, related_name="runs")
    status = models.CharField(max_length=10, choices=RunStatus, default=RunStatus.RUNNING)
    input = models.JSONField(default=dict)
    label = models.CharField("about", max_length=200, blank=True)  # from its input, to search by
    output = models.JSONField(null=True)
    # Actions check this user's permissions at each call. Null is the command line.
    started_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    started_through = models.CharField(max_length=20)
    started_at = models.DateTimeField("started", default=timezone.now, db_index=True)
    deadline_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)
    # How it will end once its calls in flight have settled. While set, nothing new is sent.
    stopping = models.JSONField(null=True)
    ending = models.TextField(blank=True)

    # A child run locks its root first, and spends its root's budget of steps.
    root = models.ForeignKey("self", models.PROTECT, null=True, related_name="descendants")
    parent = models.ForeignKey("Strand", models.PROTECT, null=True, related_name="child_runs")
    depth = models.PositiveSmallIntegerField(default=0)
    steps_used = models.PositiveBigIntegerField(default=0)

    # Copied from its strand, for lists.
    step = models.CharField(max_length=100)
    retrying = models.BooleanField(default=False)
    attempts = models.PositiveIntegerField(default=0)
    last_error = models.TextField(blank=True)

    class Meta:
        default_permissions = ["view"]
        permissions = [("start_run", "Can start runs"), ("cancel_run", "Can cancel runs")]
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
        ]
        indexes = [
            models.Index(fields=["status", "id"], name="run_by_status"),
            models.Index(fields=["id"], condition=Q(retrying=True), name="run_retrying"),
        ]

    def __str__(self) -> str:
        return f"Run {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("admin:workflows_run_change", args=[self.pk])

    @property
    def subject(self) -> Subject:
        return Subject("run", str(self.pk))

    @property
    def is_finished(self) -> bool:
        return self.finished_at is not None

    @cached_property
    def trunk(self) -> "Strand":
        return self.strands.get(parent=None)

    @property
    def actor(self) -> Actor:
        return Actor(self.started_by, self.started_through)

    def facts(self) -> dict[str, Any]:
        """What a workflow reads under `run`."""
        return {
            "id": self.pk,
            "workflow": self.version.definition.name,
            "version": self.version.number,
            "started_at": self.started_at.isoformat(),
            "started_by": str(self.actor),
        }


class Strand(models.Model):
    """One line of progress: a whole run, or one branch or item of it. It writes its own data."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="strands")
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="children")
    name = models.CharField(max_length=100, blank=True)
    item = models.JSONField(null=True)
    cursor = models.JSONField()
    vars = models.JSONField(default=dict)
    results = models.JSONField(default=dict)
    # A reply is acted on only if this has not changed since its call began.
    revision = models.PositiveBigIntegerField(default=0)
    in_flight = models.BooleanField(default=False)
    finished = models.BooleanField(default=False)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                fields=["run"], condition=Q(parent__isnull=True), name="one_trunk_per_run"
            )
        ]
        indexes = [models.Index(fields=["run"], condition=Q(finished=False), name="strand_open")]

    def __str__(self) -> str:
        return f"Strand {self.pk}"

    @property
    def key(self) -> str:
        """How jobs, incidents and effects name it."""
        return str(self.pk)


class HistoryEntry(AppendOnly):
    run = models.ForeignKey(Run, models.PROTECT, related_name="history")
    strand = models.ForeignKey(Strand, models.PROTECT, null=True, related_name="+", db_index=False)
    at = models.DateTimeField(default=timezone.now)
    kind = models.CharField(max_length=20)
    step = models.CharField(max_length=100, blank=True)
    text = models.TextField()
    detail = models.JSONField(default=dict)
    enters = models.BooleanField(default=False)
    exit = models.CharField(max_length=20, blank=True)

    class Meta:
        default_permissions = ()
        ordering = ["id"]

    def __str__(self) -> str:
        return self.text

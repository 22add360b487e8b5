"""Incidents, their comments and votes, the escalation policy, and alerts."""

from datetime import timedelta

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from orchestration.core.db.fields import ExactJSONField, OrderedJSONField
from orchestration.core.models.base import SubjectRow
from orchestration.core.models.people import Team, User


class IncidentKind(models.TextChoices):
    BLOCKED = "blocked", "Blocked"
    NEEDS_REVIEW = "needs_review", "Needs review"
    APPROVAL = "approval", "Approval"
    UNKNOWN_OUTCOME = "unknown_outcome", "Unknown outcome"
    ESCALATION = "escalation", "Escalation"
    STALL = "stall", "Stall"
    QUESTION = "question", "Question"
    TASK = "task", "Task"


class IncidentStatus(models.TextChoices):
    OPEN = "open"
    RESOLVED = "resolved"


class Rung(models.IntegerChoices):
    ON_CALL = 0, "on call"
    LEAD = 1, "team lead"
    ADMINISTRATORS = 2, "administrators"


class Incident(SubjectRow):
    kind = models.CharField(max_length=20, choices=IncidentKind)
    status = models.CharField(max_length=10, choices=IncidentStatus, default=IncidentStatus.OPEN)
    strand = models.CharField(max_length=60, blank=True)
    step = models.CharField(max_length=100, blank=True)
    code = models.CharField(max_length=60, help_text="The cause, for programs.")
    cause = models.TextField()
    evidence = ExactJSONField(default=dict)
    next_action = models.TextField()
    # Incidents that share a group and a team are one row in the inbox, and one alert.
    group = models.CharField(max_length=20)
    group_title = models.CharField(max_length=400, blank=True)
    urgent = models.BooleanField(default=False)

    # If there are any, only their members may resolve it.
    deciders = models.ManyToManyField(Team, related_name="+")
    quorum = models.PositiveSmallIntegerField(default=1, db_default=1)
    form = OrderedJSONField(null=True)  # a JSON Schema for the `values` of its answer

    team = models.ForeignKey(Team, models.PROTECT, related_name="incidents")
    # Whose work it is about, which may not be the team that is asked.
    work_team = models.ForeignKey(Team, models.PROTECT, null=True, related_name="+", db_index=False)
    # Null only while the installation has no active administrator at all.
    assignee = models.ForeignKey(User, models.PROTECT, null=True, related_name="incidents")
    # Who it goes back to, while its assignee stands in for them.
    away = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    routing_note = models.CharField(max_length=300, blank=True)
    rung = models.PositiveSmallIntegerField(choices=Rung, default=Rung.ON_CALL)
    opened_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField()
    snoozed_until = models.DateTimeField(null=True)
    snoozed_for = models.DurationField(default=timedelta(0))

    resolution = models.CharField(max_length=40, blank=True)
    note = models.TextField(blank=True)
    resolved_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    resolved_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ["view"]
        permissions = [
            ("triage_incident", "Can claim, reassign, comment on and snooze incidents"),
            ("resolve_incident", "Can resolve incidents"),
            ("decide_approval", "Can approve and reject"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["subject_type", "subject_id", "strand", "code"],
                condition=Q(status="open"),
                name="one_open_incident_per_cause",
            ),
            models.CheckConstraint(condition=Q(kind__in=IncidentKind.values), name="incident_kind"),
            models.CheckConstraint(
                condition=~Q(cause="") & ~Q(next_action=""), name="incident_explains_itself"
            ),
            models.CheckConstraint(
                condition=Q(status="open", resolved_at__isnull=True)
                | Q(status="resolved", resolved_at__isnull=False),
                name="incident_status",
            ),
        ]
        indexes = [
            models.Index(fields=["subject_type", "subject_id"], name="incident_by_subject"),
            models.Index(
                fields=["group", "team"], condition=Q(status="open"), name="incident_open_group"
            ),
        ]

    def __str__(self) -> str:
        return f"Incident {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("admin:core_incident_change", args=[self.pk])

    @property
    def is_open(self) -> bool:
        return self.status == IncidentStatus.OPEN

    @property
    def is_snoozed(self) -> bool:
        return self.snoozed_until is not None and self.snoozed_until > timezone.now()


class Comment(models.Model):
    incident = models.ForeignKey(Incident, models.PROTECT, related_name="comments")
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    at = models.DateTimeField(default=timezone.now)
    text = models.TextField()

    class Meta:
        default_permissions = ()
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Comment {self.pk}"


class Vote(models.Model):
    """One person's approval of an incident that needs several."""

    incident = models.ForeignKey(Incident, models.PROTECT, related_name="votes", db_index=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    at = models.DateTimeField(default=timezone.now)
    values = OrderedJSONField(default=dict)
    note = models.TextField(blank=True)

    class Meta:
        default_permissions = ()
        ordering = ["at", "id"]
        constraints = [models.UniqueConstraint(fields=["incident", "user"], name="one_vote_each")]

    def __str__(self) -> str:
        return f"Vote {self.pk}"


def _minutes(name: str, default: int) -> "models.PositiveIntegerField[int, int]":
    bounds = [MinValueValidator(1), MaxValueValidator(30 * 24 * 60)]
    return models.PositiveIntegerField(name, default=default, validators=bounds)


class EscalationPolicy(models.Model):
    """The ladder's timings. There is one row."""

    rung_minutes = _minutes("minutes on each rung", 4 * 60)
    urgent_minutes = _minutes("minutes on each rung, if urgent", 15)
    reminder_minutes = _minutes("minutes between reminders on the last rung", 24 * 60)
    snooze_minutes = _minutes("most minutes that one incident can be snoozed, in all", 24 * 60)

    class Meta:
        verbose_name = verbose_name_plural = "escalation ladder"
        default_permissions = ["view", "change"]

    def __str__(self) -> str:
        return "Timings"

    @classmethod
    def current(cls) -> "EscalationPolicy":
        return cls.objects.first() or cls()

    def time_on(self, rung: int, *, urgent: bool) -> timedelta:
        if rung == Rung.ADMINISTRATORS:
            return timedelta(minutes=self.reminder_minutes)
        return timedelta(minutes=self.urgent_minutes if urgent else self.rung_minutes)


class AlertRoute(models.Model):
    team = models.ForeignKey(Team, models.CASCADE, related_name="routes")
    service = models.CharField(max_length=100)
    sealed_url = models.TextField()

    class Meta:
        default_permissions = ["add", "delete"]
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.service} (route {self.pk})"


class AlertStatus(models.TextChoices):
    PENDING = "pending", "Pending"
    SENT = "sent", "Sent"
    FAILED = "failed", "Failed"
    UNROUTED = "unrouted", "No route"


class Alert(models.Model):
    topic = models.CharField(max_length=100)
    # While an alert is current, no other is raised on its topic.
    current = models.BooleanField(default=True)
    team = models.ForeignKey(Team, models.PROTECT, related_name="alerts")
    work_team = models.ForeignKey(Team, models.PROTECT, null=True, related_name="+", db_index=False)
    incident = models.ForeignKey(Incident, models.PROTECT, null=True, related_name="alerts")
    title = models.CharField(max_length=250)
    body = models.TextField()
    raised_at = models.DateTimeField(default=timezone.now)
    status = models.CharField(max_length=10, choices=AlertStatus, default=AlertStatus.PENDING)
    attempts = models.PositiveSmallIntegerField(default=0)
    delivered_routes = models.JSONField(default=list)
    error = models.TextField(blank=True)

    class Meta:
        default_permissions = ["view"]
        permissions = [("notify", "Can notify teams from a workflow")]
        constraints = [
            models.UniqueConstraint(
                fields=["topic"], condition=Q(current=True), name="one_current_alert_per_topic"
            )
        ]
        indexes = [
            models.Index(fields=["raised_at"], condition=Q(status="failed"), name="alert_failed"),
            models.Index(fields=["id"], condition=Q(incident=None), name="alert_prunable"),
        ]

    def __str__(self) -> str:
        return f"Alert {self.pk}"

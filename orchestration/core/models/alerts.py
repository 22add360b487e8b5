from django.db import models
from django.db.models import Q
from django.utils import timezone

from orchestration.core.models.incidents import Incident
from orchestration.core.models.people import Team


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

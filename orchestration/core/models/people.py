"""Users, teams and the audit log."""

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils import timezone

from orchestration.core.models.base import AppendOnly, SubjectRow

ADMINISTRATORS = "administrators"


class User(AbstractUser):
    pass


class Team(models.Model):
    slug = models.SlugField(
        "name", unique=True, help_text="Workflows name it as their `owner`, so it cannot change."
    )
    members = models.ManyToManyField(User, related_name="teams", blank=True)
    on_call = models.ForeignKey(
        User,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        help_text="New incidents go to this member first.",
    )
    lead = models.ForeignKey(
        User,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        help_text="Overdue incidents go to this member next, and then to the administrators.",
    )

    class Meta:
        ordering = ["slug"]
        permissions = [("hand_over_duty", "Can hand over on-call duty")]

    def __str__(self) -> str:
        return self.slug


class AuditEntry(AppendOnly, SubjectRow):
    """Holds references and staff's own reasons, never run data, so it can be kept for good."""

    at = models.DateTimeField("when", default=timezone.now)
    event = models.CharField(max_length=60)
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", verbose_name="who")
    channel = models.CharField("through", max_length=20)
    before = models.CharField("from", max_length=200, blank=True)
    after = models.CharField("to", max_length=200, blank=True)
    reason = models.TextField("why", blank=True)

    class Meta:
        verbose_name_plural = "audit entries"
        default_permissions = ["view"]
        indexes = [models.Index(fields=["subject_type", "subject_id"], name="audit_by_subject")]

    def __str__(self) -> str:
        return f"{self.event}: {self.subject}"

    @property
    def verb(self) -> str:
        return self.event.partition(".")[2]

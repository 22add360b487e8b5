from django.db import models
from django.utils import timezone

from orchestration.core.models.base import AppendOnly, SubjectRow
from orchestration.core.models.people import User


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

from urllib.parse import quote

from django.db import models
from django.utils import timezone

from orchestration.core.models.people import User


class StoredAnswer(models.Model):
    """The first answer to a POST that carried an Idempotency-Key, or a form's one-time key."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    key = models.CharField(max_length=255)
    fingerprint = models.CharField(max_length=64)
    status = models.PositiveSmallIntegerField(null=True)
    body = models.TextField(blank=True)
    stored_at = models.DateTimeField(default=timezone.now, db_index=True)
    about = models.TextField(blank=True)  # such as runs/12, so that erasure can find it
    sealed_secret = models.TextField(blank=True, default="")  # until a form's result has shown it

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["user", "key"], name="one_answer_per_key")]

    def __str__(self) -> str:
        return self.key

    @staticmethod
    def subject_of(path: str) -> str:
        """The two segments that follow /api/v1/."""
        return quote("/".join(path.split("/")[3:5]), safe="/:")


class Delivery(models.Model):
    """The first answer to a signed webhook."""

    endpoint = models.CharField(max_length=150)
    key = models.CharField(max_length=255)
    answer = models.JSONField(default=dict)
    received_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["endpoint", "key"], name="one_delivery")]

    def __str__(self) -> str:
        return self.key

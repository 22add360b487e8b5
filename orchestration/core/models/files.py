"""Files that runs read and write. Their bytes are in Django's storage."""

import secrets
from typing import Any

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from orchestration.core.models.base import SubjectRow
from orchestration.core.models.people import User


def new_file_id() -> str:
    return f"file_{secrets.token_hex(16)}"


class StoredFile(models.Model):
    id = models.CharField(primary_key=True, max_length=40, default=new_file_id)
    name = models.CharField(max_length=200)
    type = models.CharField(max_length=200)
    size = models.PositiveBigIntegerField()
    sha256 = models.CharField(max_length=64)
    uploaded_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    # False while its bytes are being written or deleted, so that a crash leaves none untracked.
    is_kept = models.BooleanField(default=False)

    class Meta:
        verbose_name = "file"
        default_permissions = ["view", "add"]
        indexes = [models.Index(fields=["id"], condition=Q(is_kept=False), name="file_not_kept")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("admin:core_storedfile_download", args=[self.pk])

    @property
    def reference(self) -> dict[str, Any]:
        """What stands for it in a run's data."""
        described = {name: getattr(self, name) for name in ("name", "type", "size", "sha256")}
        return {"file": self.pk, **described}


class FileUse(SubjectRow):
    """Work that may open a file. Whoever may read that work may download the file."""

    file = models.ForeignKey(StoredFile, models.CASCADE, related_name="uses")

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["subject_type", "subject_id", "file"], name="one_use")
        ]

    def __str__(self) -> str:
        return f"{self.file_id} in {self.subject}"

"""The models for erasure: keys for hashing erased values, and erasures still to be finished."""

from django.db import models

from orchestration.core.models.base import SubjectRow


class HashKey(models.Model):
    """A random key of its own, so that hashes made with it outlast the keys that seal it."""

    purpose = models.CharField(max_length=30, unique=True)
    sealed_key = models.TextField()

    class Meta:
        default_permissions = ()
        permissions = [
            ("erase_person", "Can erase contacts and visitors"),
            ("prune_data", "Can prune old data"),
        ]

    def __str__(self) -> str:
        return self.purpose


class OwedErasure(SubjectRow):
    """Work that an erasure has found. The row goes when its data does."""

    handle_hash = models.CharField(max_length=64)  # of what the erasure was asked for by
    is_theirs = models.BooleanField()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                fields=["subject_type", "subject_id", "handle_hash"], name="one_owed_erasure"
            )
        ]

    def __str__(self) -> str:
        return str(self.subject)

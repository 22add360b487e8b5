from django.db import models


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

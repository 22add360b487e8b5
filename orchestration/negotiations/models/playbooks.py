from functools import cached_property

from django.db import models
from django.urls import reverse

from orchestration.core.models import Subject
from orchestration.negotiations.terms import Terms

DEFAULT_PLAYBOOK = "default"


class Playbook(models.Model):
    name = models.SlugField(max_length=50, unique=True)
    settings = models.JSONField()

    class Meta:
        ordering = ["name"]
        default_permissions = ["view", "change"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("admin:negotiations_playbook_change", args=[self.name])

    @property
    def subject(self) -> Subject:
        return Subject("playbook", self.name)

    @cached_property
    def terms(self) -> Terms:
        return Terms.model_validate(self.settings)


class Template(models.Model):
    """A playbook's own wording, in place of the shipped one."""

    playbook = models.ForeignKey(Playbook, models.CASCADE, related_name="templates")
    name = models.CharField(max_length=60)
    language = models.CharField(max_length=3)
    text = models.TextField()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["playbook", "name", "language"], name="one_wording")
        ]

    def __str__(self) -> str:
        return f"{self.name} ({self.language})"

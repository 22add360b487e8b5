from django.db import models

from orchestration.core.models.connections import Connection


class LanguageModel(models.Model):
    """The model that work may consult. There is at most one row."""

    connection = models.ForeignKey(
        Connection,
        models.PROTECT,
        related_name="+",
        help_text="An OpenAI-compatible server. Its base URL usually ends in /v1.",
    )
    name = models.CharField("model name", max_length=200)

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_language_model")]
        default_permissions = ["view", "change"]

    def __str__(self) -> str:
        return f"{self.name} on {self.connection}"

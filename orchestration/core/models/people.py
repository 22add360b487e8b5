from django.contrib.auth.models import AbstractUser
from django.db import models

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

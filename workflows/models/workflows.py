"""Models for workflows, their immutable versions, their former names and `env` variables."""

from functools import lru_cache

from django.db import models
from django.urls import reverse
from django.utils import timezone

from orchestration.core import subjects
from orchestration.core.db.fields import OrderedJSONField
from orchestration.core.models import AppendOnly, Subject, Team, User
from orchestration.core.outbound.openapi.operations import Operation
from workflows.language import definition
from workflows.language.reader import load


class Workflow(models.Model):
    name = models.SlugField(max_length=100, unique=True)
    current = models.ForeignKey("Version", models.PROTECT, null=True, related_name="+")
    # Made for one piece of work, such as a plan, and named KIND:ID after it.
    unlisted = models.BooleanField(default=False)
    is_archived = models.BooleanField(default=False, db_default=False)  # it starts no new run

    class Meta:
        ordering = ["name"]
        default_permissions = ["view"]
        permissions = [("publish_workflow", "Can publish workflows")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        if self.unlisted:
            return subjects.kind_named(self.made_for.type).url(self.made_for.id)
        return reverse("admin:workflows_workflow_change", args=[self.pk])

    @property
    def made_for(self) -> Subject:
        return Subject(*self.name.split(":", 1))


class Variable(models.Model):
    """A value that differs between installations. Workflows read it as `env.NAME`."""

    name = models.CharField(max_length=63, primary_key=True)
    value = OrderedJSONField()
    changed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["name"]
        default_permissions = ["view", "change"]

    def __str__(self) -> str:
        return self.name


class FormerName(models.Model):
    """It still leads to its renamed workflow, for published versions and programs that use it."""

    name = models.SlugField(max_length=100, unique=True)
    workflow = models.ForeignKey(Workflow, models.PROTECT, related_name="former_names")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name


class Version(AppendOnly):
    workflow = models.ForeignKey(Workflow, models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField()
    source = models.TextField()
    # Those that its `api` calls were checked against, by connection and id.
    operations = OrderedJSONField(null=True)
    digest = models.CharField(max_length=64, db_index=True)  # of both
    format = models.PositiveSmallIntegerField(default=definition.FORMAT_VERSION)
    owner = models.ForeignKey(Team, models.PROTECT, related_name="+")
    published_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    published_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["workflow", "number"], name="one_version")]

    def __str__(self) -> str:
        return f"{self.workflow} v{self.number}"

    @property
    def definition(self) -> definition.Workflow:
        return _load(self.digest)


@lru_cache(maxsize=256)
def _load(digest: str) -> definition.Workflow:
    source, stored = Version.objects.filter(digest=digest).values_list("source", "operations")[0]
    apis = {
        connection: {name: Operation.model_validate(each) for name, each in operations.items()}
        for connection, operations in (stored or {}).items()
    }
    return load(source, apis.get)

"""Publishes workflow files as immutable versions."""

import hashlib
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet

from orchestration.core import audit, teams
from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid, NotFound
from orchestration.core.models import Connection, Subject, Team
from orchestration.core.prebuilt import prebuilt
from orchestration.core.words import counted
from workflows.checker import Report, Site, check
from workflows.models import Version, Workflow
from workflows.triggers import registry


class Unsound(Invalid):
    def __init__(self, report: Report) -> None:
        count = len(report.errors)
        super().__init__(
            "unsound_workflow",
            f"The workflow was not published: it has {counted(count, 'error')}.",
            findings=[finding.as_json() for finding in report.findings],
        )
        self.report = report


@dataclass(frozen=True)
class Publication:
    version: Version
    report: Report
    changed: bool

    def sentence(self) -> str:
        return f"Published {self.version}." if self.changed else f"{self.version} is unchanged."


def listed() -> QuerySet[Workflow]:
    return Workflow.objects.filter(unlisted=False)


def names() -> list[str]:
    return list(listed().values_list("name", flat=True))


def site_here() -> Site:
    """The names that exist in this installation."""
    return Site(
        teams=list(Team.objects.values_list("slug", flat=True)),
        connections=list(Connection.objects.values_list("name", flat=True)),
        workflows=names(),
        webhooks=dict(registry.webhooks().values_list("name", "workflow__name")),
    )


def check_here(source: str) -> Report:
    return check(source, site_here())


def publish(*, source: str, actor: Actor) -> Publication:
    """Publishing the current text again makes no new version."""
    actor.require("workflows.publish_workflow")
    report = check_here(source)
    if report.workflow is None:
        raise Unsound(report)
    with transaction.atomic():
        locked = Workflow.objects.select_for_update(no_key=True)
        workflow, _ = locked.get_or_create(name=report.workflow.name)
        previous = workflow.current
        if previous and previous.digest == _digest(source):
            # Someone else can so take over the triggers of a publisher who has left.
            registry.bring_in_step(workflow, report.workflow, actor)
            return Publication(previous, report, changed=False)
        version = _add_version(workflow, source, report.workflow.owner, actor)
        registry.bring_in_step(workflow, report.workflow, actor)
        subject = Subject("workflow", workflow.name)
        audit.record(
            "workflow.published", subject=subject, actor=actor, before=previous, after=version
        )
    return Publication(version, report, changed=True)


def publish_unlisted(*, source: str, made_for: Subject, actor: Actor) -> Version:
    """For work whose lock the caller holds. Nothing else can start it."""
    report = check_here(source)
    if report.workflow is None:
        raise Unsound(report)
    name = f"{made_for.type}:{made_for.id}"
    workflow, _ = Workflow.objects.get_or_create(name=name, unlisted=True)
    return _add_version(workflow, source, report.workflow.owner, actor)


def _digest(source: str) -> str:
    return hashlib.sha256(source.encode()).hexdigest()


def _add_version(workflow: Workflow, source: str, owner: str, actor: Actor) -> Version:
    version = workflow.current = Version.objects.create(
        workflow=workflow,
        number=workflow.current.number + 1 if workflow.current else 1,
        source=source,
        digest=_digest(source),
        owner=teams.find_team(owner),
        published_by=actor.user,
    )
    workflow.save()
    return version


@prebuilt
def _with_current(names: list[str]) -> QuerySet[Workflow]:
    """The source can be large, and starting a run does not read it."""
    return listed().select_related("current").defer("current__source").filter(name__anyof=names)


def find_version(name: str, number: int | None = None) -> Version:
    """The current version, unless another is asked for."""
    workflow = next(iter(_with_current([name])), None)
    if workflow is None or workflow.current is None:
        raise Invalid("unknown_workflow", f"No workflow named {name!r} has been published.")
    version = workflow.versions.filter(number=number).first() if number else workflow.current
    if version is None:
        raise NotFound("unknown_version", f"{name} has no version {number}.")
    return version

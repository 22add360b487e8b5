"""Says which workflows, runs, triggers and events belong to a private team."""

from typing import Any

from django.db.models import F, Q, QuerySet

from orchestration.core.models import Event
from orchestration.core.people.visibility import Outsider, Rule
from workflows.language.steps.wait_for import WaitFor
from workflows.models import FormerName, Run, Trigger, Version, Workflow


def _versions(outsider: Outsider) -> Q:
    """A workflow that changes hands takes its past along, and leaves a private past hidden."""
    taken_over = Workflow.objects.filter(current__owner__in=outsider.teams).values("pk")
    return Q(owner__in=outsider.teams) | Q(workflow__in=taken_over)


def _runs(outsider: Outsider) -> Q:
    """By ids alone, so that counts are still read from an index. Plans have their own rule."""
    versions = Version.objects.filter(_versions(outsider), workflow__unlisted=False)
    return Q(version__in=list(versions.order_by().values_list("pk", flat=True))) | Q(
        caller__in=outsider.teams
    )


def _events(outsider: Outsider) -> Q:
    """An event has no team, so it goes by whose workflows wait for events of its name."""
    names: set[str] = set()
    current = Workflow.objects.filter(unlisted=False, current__owner__in=outsider.teams)
    for version in Version.objects.filter(pk__in=current.values("current")).only("digest"):
        steps = (step for _, step in version.definition.every_step())
        names |= {step.event for step in steps if isinstance(step, WaitFor)}
        hooks = version.definition.webhook_settings.values()
        names |= {each.event.name for each in hooks if each.event}
    return Q(key__name__in=names)


def _names(outsider: Outsider) -> QuerySet[Any, Any]:
    hidden = Workflow.objects.filter(current__owner__in=outsider.teams).order_by()
    former = FormerName.objects.filter(workflow__in=hidden).values(subject_key=F("name"))
    return hidden.values(subject_key=F("name")).union(former)


RULES = (
    Rule(Workflow, ["current__owner"]),
    Rule(FormerName, ["workflow__current__owner"]),
    Rule(Version, hidden=_versions),
    Rule(Trigger, ["workflow__current__owner"], subject_type="trigger"),
    Rule(Run, ["version__owner", "caller", "version__workflow__current__owner"], _runs, "run"),
    Rule(Event, hidden=_events, subject_type="event"),
)
HIDDEN_IDS = {"workflow": _names}

"""Finds published workflows and their versions."""

from django.db.models import QuerySet

from orchestration.core.errors import Invalid, NotFound
from orchestration.core.prebuilt import prebuilt
from workflows.models import Version, Workflow


def listed() -> QuerySet[Workflow]:
    return Workflow.objects.filter(unlisted=False)


def names() -> list[str]:
    return list(listed().values_list("name", flat=True))


def named(name: str) -> Workflow | None:
    """By its name, or by one that it had before."""
    return listed().filter(name=name).first() or listed().filter(former_names__name=name).first()


def current_name(name: str) -> str:
    workflow = named(name)
    return workflow.name if workflow else name


@prebuilt
def _with_current(names: list[str]) -> QuerySet[Workflow]:
    """The source can be large, and starting a run does not read it."""
    return listed().select_related("current").defer("current__source").filter(name__anyof=names)


def find_version(name: str, number: int | None = None) -> Version:
    """The current version, unless another is asked for."""
    workflow = next(iter(_with_current([name])), None) or named(name)
    if workflow is None or workflow.current is None:
        raise Invalid("unknown_workflow", f"No workflow named {name!r} has been published.")
    version = workflow.versions.filter(number=number).first() if number else workflow.current
    if version is None:
        raise NotFound("unknown_version", f"{name} has no version {number}.")
    return version

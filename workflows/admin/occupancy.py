"""Shows where a workflow's runs are on its graph, and lists those at one step."""

from typing import Any
from urllib.parse import urlencode

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse

from workflows import occupancy
from workflows.graph import Mark
from workflows.models import Run, Workflow

_TONES = {"blocked": "amber", "running": "accent", "waiting": "blue", "failed": "red"}


def marks_of(workflow: Workflow) -> dict[str, list[Mark]]:
    marks: dict[str, list[Mark]] = {}
    for spot, runs in occupancy.count(workflow):
        query = urlencode({"version__workflow__id__exact": workflow.pk, "at": spot})
        marks.setdefault(spot.scope + spot.step, []).append(
            Mark(
                text=f"{runs:,} {spot.state}",
                tone=_TONES[spot.state],
                detail=f"{runs:,} {spot.state} at {spot.step}",
                href=f"{reverse('admin:workflows_run_changelist')}?{query}",
            )
        )
    return marks


class AtStepFilter(admin.SimpleListFilter):
    """It has one choice, and only when a mark's link has made it."""

    title, parameter_name = "step", "at"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        spot = occupancy.Spot.parse(self.value() or "")
        return [(str(spot), f"{spot.state.capitalize()} at {spot.step}")] if spot else []

    def queryset(self, request: HttpRequest, queryset: QuerySet[Run]) -> QuerySet[Run]:
        spot = occupancy.Spot.parse(self.value() or "")
        return queryset.filter(pk__in=spot.strands().values("run")) if spot else queryset

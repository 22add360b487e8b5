"""Answers "what needs me now?"."""

from typing import Any

from django.db.models import Count
from django.http import HttpRequest

from opsconsole import run_chart
from orchestration.core.inbox import rows
from orchestration.core.models import ADMINISTRATORS, AlertRoute, Connection, IncidentKind, Team
from orchestration.core.queue import heartbeat
from workflows import publishing, runs

ROWS_SHOWN = 12


def fill(request: HttpRequest, context: dict[str, Any]) -> dict[str, Any]:
    context["title"] = "What needs me now?"
    if request.user.has_perm("core.view_incident"):
        context |= _inbox(request)
    if request.user.has_perm("workflows.view_run"):
        context |= _runs(request)
    return context | {"workers": heartbeat.workers()}


def _inbox(request: HttpRequest) -> dict[str, Any]:
    awake = rows.awake()
    counts = dict(awake.values_list("kind").annotate(Count("pk")))
    mine, others = awake.filter(assignee=request.user.pk), awake.exclude(assignee=request.user.pk)
    return {
        "tiles": [(kind, label, counts.get(kind, 0)) for kind, label in IncidentKind.choices],
        "mine": rows.rows(rows.causes(mine)[:ROWS_SHOWN]),
        "mine_count": mine.count(),
        "others": rows.rows(rows.causes(others)[:ROWS_SHOWN]),
        "others_count": others.count(),
    }


def _runs(request: HttpRequest) -> dict[str, Any]:
    moving = runs.listed().filter(status__in=["running", "waiting"])
    return {
        "chart": run_chart.build(request.GET.get("period", "")),
        "moving": dict(moving.values_list("status").annotate(Count("status"))),
        "retrying": runs.listed().filter(retrying=True).count(),
        "first_steps": _first_steps(),
    }


def _first_steps() -> dict[str, bool]:
    """Which steps of setting up are done. Publishing a workflow is the last, and ends the list."""
    if publishing.listed().exists():
        return {}
    return {
        "team": Team.objects.exclude(slug=ADMINISTRATORS).exists(),
        "alerts": AlertRoute.objects.exists(),
        "connection": Connection.objects.exists(),
    }

"""The console's home page: what needs the user now, and a chart of recent runs."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db import connection
from django.db.models import Count
from django.http import HttpRequest
from django.utils import timezone

from orchestration.core.inbox import selectors
from orchestration.core.models import ADMINISTRATORS, AlertRoute, Connection, IncidentKind, Team
from orchestration.core.queue import heartbeat
from workflows import runs
from workflows import selectors as workflow_selectors
from workflows.models import Run, RunStatus

ROWS_SHOWN = 12


@dataclass(frozen=True)
class Period:
    label: str
    unit: str
    bars: int
    time_format: str


PERIODS = {
    "hour": Period("Hour", "minute", 60, "%H:%M"),
    "day": Period("Day", "hour", 24, "%H:%M"),
    "fortnight": Period("14 days", "day", 14, "%d %b"),
}


@dataclass(frozen=True)
class Bar:
    label: str
    counts: list[tuple[str, int]]

    @property
    def total(self) -> int:
        return sum(count for _, count in self.counts)


@dataclass(frozen=True)
class Chart:
    period: str
    bars: list[Bar]
    periods = PERIODS

    @property
    def tallest(self) -> int:
        return max(bar.total for bar in self.bars)

    @property
    def ticks(self) -> list[str]:
        return [self.bars[index].label for index in (0, len(self.bars) // 2, -1)]

    @property
    def totals(self) -> list[tuple[str, int]]:
        totals = sum((Counter(dict(bar.counts)) for bar in self.bars), Counter[str]())
        return _in_order(totals)


def _in_order(counts: Counter[str]) -> list[tuple[str, int]]:
    return [(status, counts[status]) for status in RunStatus.values if counts[status]]


def build(name: str) -> Chart:
    name = name if name in PERIODS else "day"
    period = PERIODS[name]
    width = timedelta(**{f"{period.unit}s": 1})
    now = timezone.now()
    last = now - (now - datetime.fromtimestamp(0, UTC)) % width
    counts = {last - width * back: Counter[str]() for back in reversed(range(period.bars))}
    # A count of one stretch of an index for each part of each bar is several times faster than
    # grouping by a truncated time.
    parts = [(start, status) for start in counts for status in RunStatus.values]
    for (start, status), count in zip(parts, _count(parts, width), strict=True):
        counts[start][status] = count
    bars = [
        Bar(start.strftime(period.time_format), _in_order(each)) for start, each in counts.items()
    ]
    return Chart(name, bars)


def _count(parts: list[tuple[datetime, str]], width: timedelta) -> list[int]:
    as_stored = connection.ops.adapt_datetimefield_value
    rows = ", ".join(["(%s, %s, %s)"] * len(parts))
    with connection.cursor() as cursor:
        cursor.execute(
            f"WITH part (status, began, ended) AS (VALUES {rows}) "
            f"SELECT (SELECT COUNT(*) FROM {Run._meta.db_table} AS run WHERE NOT run.unlisted "
            "AND run.status = part.status AND started_at >= began AND started_at < ended) "
            "FROM part",
            [
                each
                for start, status in parts
                for each in (status, as_stored(start), as_stored(start + width))
            ],
        )
        return [count for (count,) in cursor.fetchall()]


def fill(request: HttpRequest, context: dict[str, Any]) -> dict[str, Any]:
    context["title"] = "What needs me now?"
    if request.user.has_perm("core.view_incident"):
        context |= _inbox(request)
    if request.user.has_perm("workflows.view_run"):
        context |= _runs(request)
    return context | {"workers": heartbeat.workers()}


def _inbox(request: HttpRequest) -> dict[str, Any]:
    awake = selectors.awake()
    counts = dict(awake.values_list("kind").annotate(Count("pk")))
    mine, others = awake.filter(assignee=request.user.pk), awake.exclude(assignee=request.user.pk)
    return {
        "tiles": [(kind, label, counts.get(kind, 0)) for kind, label in IncidentKind.choices],
        "mine": selectors.rows(selectors.causes(mine)[:ROWS_SHOWN]),
        "mine_count": mine.count(),
        "others": selectors.rows(selectors.causes(others)[:ROWS_SHOWN]),
        "others_count": others.count(),
    }


def _runs(request: HttpRequest) -> dict[str, Any]:
    moving = runs.listed().filter(status__in=["running", "waiting"])
    return {
        "chart": build(request.GET.get("period", "")),
        "moving": dict(moving.values_list("status").annotate(Count("status"))),
        "retrying": runs.listed().filter(retrying=True).count(),
        "first_steps": _first_steps(),
    }


def _first_steps() -> dict[str, bool]:
    """Which steps of setting up are done. Publishing a workflow is the last, and ends the list."""
    if workflow_selectors.listed().exists():
        return {}
    return {
        "team": Team.objects.exclude(slug=ADMINISTRATORS).exists(),
        "alerts": AlertRoute.objects.exists(),
        "connection": Connection.objects.exists(),
    }

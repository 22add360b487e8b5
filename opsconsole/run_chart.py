"""Runs started over time, by how each stands now."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.db.models import Count
from django.db.models.functions import Trunc
from django.utils import timezone

from workflows.models import Run, RunStatus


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
    runs = Run.objects.filter(unlisted=False, started_at__range=(min(counts), now))
    by_bar = runs.values_list(Trunc("started_at", period.unit), "status").annotate(Count("pk"))
    for start, status, count in by_bar:
        counts[start][status] = count
    bars = [
        Bar(start.strftime(period.time_format), _in_order(each)) for start, each in counts.items()
    ]
    return Chart(name, bars)

"""The filters of the lists of runs, which also choose the runs for a bulk operation."""

from datetime import UTC, datetime
from typing import Any

import django_filters
from django.db.models import QuerySet

from workflows import selectors
from workflows.models import Run


class WorkflowFilter(django_filters.CharFilter):
    """Takes a workflow's name, or a former one."""

    def filter(self, qs: QuerySet[Any], value: str) -> Any:
        return super().filter(qs, value and selectors.current_name(value))


class TimeFilter(django_filters.IsoDateTimeFilter):
    """Compares in UTC, since PostgreSQL refuses an offset of 16 hours or more."""

    def filter(self, qs: QuerySet[Any], value: datetime | None) -> Any:
        first, last = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
        return super().filter(qs, value and min(max(value, first), last).astimezone(UTC))


class RunFilter(django_filters.FilterSet):
    workflow = WorkflowFilter("version__workflow__name")
    version = django_filters.NumberFilter("version__number", min_value=0, max_value=10**9)
    search = django_filters.CharFilter(method="with_value", label="A value, or name:value")
    started_after = TimeFilter("started_at", "gte")
    started_before = TimeFilter("started_at", "lt")
    root = django_filters.NumberFilter(min_value=0, max_value=10**18)
    trigger = django_filters.NumberFilter(min_value=0, max_value=10**18)
    defaulted = django_filters.BooleanFilter(method="used_defaults")

    class Meta:
        model = Run
        fields = ["status", "retrying", "step"]

    def used_defaults(self, found: QuerySet[Run], name: str, wanted: bool) -> QuerySet[Run]:
        return found.exclude(defaulted=[]) if wanted else found.filter(defaulted=[])

    def with_value(self, found: QuerySet[Run], name: str, words: str) -> QuerySet[Run]:
        return found.filter(pk__in=selectors.search_values(words).values("run"))

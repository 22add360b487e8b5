"""The filters of the lists of runs, which also choose the runs for a bulk operation."""

from typing import Any

import django_filters
from django.db.models import QuerySet

from workflows import selectors
from workflows.models import Run


class WorkflowFilter(django_filters.CharFilter):
    """Takes a workflow's name, or a former one."""

    def filter(self, qs: QuerySet[Any], value: str) -> Any:
        return super().filter(qs, value and selectors.current_name(value))


class RunFilter(django_filters.FilterSet):
    workflow = WorkflowFilter("version__workflow__name")
    version = django_filters.NumberFilter("version__number", min_value=0, max_value=10**9)
    search = django_filters.CharFilter(method="with_value", label="A value, or name:value")
    started_after = django_filters.IsoDateTimeFilter("started_at", "gte")
    started_before = django_filters.IsoDateTimeFilter("started_at", "lt")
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

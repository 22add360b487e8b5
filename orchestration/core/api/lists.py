"""Filters and pages the API's lists."""

from typing import Any

from django_filters import BooleanFilter
from django_filters.rest_framework import DjangoFilterBackend
from rest_framework.exceptions import ParseError, ValidationError
from rest_framework.pagination import Cursor, CursorPagination
from rest_framework.request import Request

from orchestration.core.util.values import is_id

_PAGING = ("cursor", "page_size")


class StrictFilters(DjangoFilterBackend):
    """A misspelt filter would otherwise match everything, and might feed a bulk action."""

    def filter_queryset(self, request: Request, queryset: Any, view: Any) -> Any:
        filterset = self.get_filterset_class(view, queryset)
        known = filterset.base_filters if filterset else {}
        for name, value in request.query_params.items():
            if name not in known and name not in _PAGING:
                choices = ", ".join([*known, *_PAGING])
                raise ValidationError({name: [f"Unknown filter. Use: {choices}."]})
            if isinstance(known.get(name), BooleanFilter) and value not in ("true", "false"):
                raise ValidationError({name: ["Use true or false."]})
        return super().filter_queryset(request, queryset, view)


class NewestFirst(CursorPagination):
    ordering = "-id"
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 500

    def decode_cursor(self, request: Request) -> Cursor | None:
        cursor = super().decode_cursor(request)
        if cursor and cursor.position is not None and not is_id(str(cursor.position)):
            raise ParseError("That cursor did not come from this API.", "bad_cursor")
        return cursor


class OldestFirst(NewestFirst):
    ordering = "id"

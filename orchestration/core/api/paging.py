from rest_framework.exceptions import ParseError
from rest_framework.pagination import Cursor, CursorPagination
from rest_framework.request import Request

from orchestration.core.values import is_id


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

"""Every API error is an RFC 9457 problem, with a `code` for programs and a `detail` for people."""

from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

from django.http import Http404, HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework.exceptions import APIException, ValidationError
from rest_framework.response import Response

from orchestration.core.errors import Forbidden, Invalid, NotFound, Refused, Unavailable, Unsigned

CONTENT_TYPE = "application/problem+json"
_STATUS = {
    Invalid: 422,
    Unsigned: 401,
    Forbidden: 403,
    NotFound: 404,
    Unavailable: 503,
    Refused: 409,
}


class TooManyRequests(APIException):
    status_code = 429

    def __init__(self, detail: str, wait: int) -> None:
        super().__init__(detail, "rate_limited")
        self.wait = wait


def body(status: int, code: str, detail: str, **extra: Any) -> dict[str, Any]:
    title = HTTPStatus(status).phrase
    problem = {"type": "about:blank", "title": title, "status": status}
    return {**problem, "code": code, "detail": detail, **extra}


def handle(error: Exception) -> Response | None:
    if isinstance(error, Refused):
        status = next(status for kind, status in _STATUS.items() if isinstance(error, kind))
        problem = body(status, error.code, error.detail, **error.extra)
    elif isinstance(error, Http404):
        problem = body(404, "not_found", "There is nothing with that id.")
    elif isinstance(error, ValidationError):
        problem = body(400, "invalid", " ".join(_faults(error.detail)), errors=error.detail)
    elif isinstance(error, APIException):
        problem = body(error.status_code, str(error.get_codes()), str(error.detail))
    else:
        return None
    wants_token = problem["status"] == 401 and not isinstance(error, Unsigned)
    headers = {"WWW-Authenticate": "Bearer"} if wants_token else {}
    if isinstance(error, TooManyRequests):
        headers["Retry-After"] = str(error.wait)
    return Response(problem, problem["status"], headers=headers, content_type=CONTENT_TYPE)


def plain(status: int, code: str, detail: str) -> JsonResponse:
    return JsonResponse(body(status, code, detail), status=status, content_type=CONTENT_TYPE)


@csrf_exempt
def unknown_route(request: HttpRequest) -> JsonResponse:
    return plain(404, "not_found", "There is no such route. Routes end in /; see /api/v1/docs/.")


def _faults(detail: Any, field: str = "") -> Iterator[str]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            named = "" if name == "non_field_errors" else str(name)
            yield from _faults(inner, ".".join(filter(None, [field, named])))
    elif isinstance(detail, list):
        for inner in detail:
            yield from _faults(inner, field)
    else:
        yield f"{field}: {detail}" if field else str(detail)

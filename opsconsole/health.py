"""Answers for load balancers and monitors. None needs a login."""

from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views import defaults
from django.views.decorators.cache import never_cache

from orchestration.core.api import problems
from orchestration.core.queue import heartbeat


@never_cache
def alive(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


@never_cache
def ready(request: HttpRequest) -> JsonResponse:
    try:
        workers = heartbeat.workers()
    except DatabaseError:
        return problems.plain(503, "no_database", "The database is not answering.")
    if not workers.alive:
        return problems.plain(503, "no_worker", workers.problem)
    report = {
        "status": "ok",
        "workers": len(workers.alive),
        "unserved_lanes": workers.unserved_lanes,
    }
    return JsonResponse(report)


def server_error(request: HttpRequest) -> HttpResponse:
    if request.path.startswith("/api/"):
        detail = "Something went wrong here. Repeat the request with the same Idempotency-Key."
        return problems.plain(500, "server_error", detail)
    return defaults.server_error(request)

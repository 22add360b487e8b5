"""Answers for load balancers and monitors. Only the metrics need a login."""

from typing import Any

from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views import defaults
from django.views.decorators.cache import never_cache
from prometheus_client import exposition
from rest_framework.authentication import SessionAuthentication
from rest_framework.request import Request
from rest_framework.views import APIView

from opsconsole import metrics
from orchestration.core.api import problems
from orchestration.core.api.access import BearerToken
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


class MetricsView(APIView):
    authentication_classes = (BearerToken, SessionAuthentication)
    view_permission = "core.view_job"
    schema = None

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)  # scrapers ask for text

    def get(self, request: Request) -> HttpResponse:
        text = exposition.generate_latest(metrics.Gauges())
        return HttpResponse(text, content_type=exposition.CONTENT_TYPE_PLAIN_0_0_4)


def server_error(request: HttpRequest) -> HttpResponse:
    if request.path.startswith("/api/"):
        detail = "Something went wrong here. Repeat the request with the same Idempotency-Key."
        return problems.plain(500, "server_error", detail)
    return defaults.server_error(request)

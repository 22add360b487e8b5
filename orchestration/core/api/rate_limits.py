"""Counts requests by the minute, in each web process's memory, so that a GET writes nothing."""

import time
from typing import Any

from django.conf import settings
from django.core.cache import caches
from rest_framework.response import Response

from orchestration.core.api import callers, problems

WINDOW_SECONDS = 60


def count_token(token_id: str) -> None:
    _count("tokens", token_id, settings.OPSCONSOLE_API_RATE, "with one token")


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    """Only a caller who is turned away counts as a stranger, so none can crowd out a neighbour."""
    response = problems.handle(error)
    turned_away = (401,) if context["view"].authentication_classes else (401, 404)
    if response and response.status_code in turned_away:
        address, limit = callers.address_of(context["request"]), settings.OPSCONSOLE_STRANGER_RATE
        try:
            _count("strangers", str(address), limit, "without a valid token or signature")
        except problems.TooManyRequests as excess:
            return problems.handle(excess)
    return response


def _count(cache: str, caller: str, limit: int, how: str) -> None:
    if not limit:
        return
    window, elapsed = divmod(int(time.time()), WINDOW_SECONDS)
    key = f"{window}:{caller}"
    caches[cache].add(key, 0, 2 * WINDOW_SECONDS)
    if caches[cache].incr(key) > limit:
        wait = WINDOW_SECONDS - elapsed
        detail = f"The limit is {limit:,} requests a minute {how}. Try again in {wait} s."
        raise problems.TooManyRequests(detail, wait)

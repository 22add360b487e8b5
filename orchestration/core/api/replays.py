"""Idempotency-Key: a repeated POST gets the first answer, and does nothing."""

from collections.abc import Callable

from django.db import transaction
from rest_framework.request import Request
from rest_framework.response import Response

from orchestration.core import erased_keys
from orchestration.core.actors import Actor
from orchestration.core.api import problems
from orchestration.core.api.formats import ExactJSONRenderer
from orchestration.core.errors import Forbidden, Invalid
from orchestration.core.models import StoredAnswer
from orchestration.core.util import exact_json, fingerprints


def once(request: Request, key: str, act: Callable[[], Response]) -> Response:
    if not (key.strip() and key.isprintable() and len(key) <= erased_keys.LONGEST_REQUEST_KEY):
        raise Invalid("bad_idempotency_key", "Idempotency-Key must be 1 to 255 characters.")
    asked = [request.path, request.data]
    fingerprint = fingerprints.fingerprint(asked)
    new = {"fingerprint": fingerprint, "about": StoredAnswer.subject_of(request.path)}
    # The key commits with the work.
    with transaction.atomic():
        stored, first = erased_keys.claim_request_key(
            StoredAnswer, key, new, user=Actor.of(request).user
        )
        if first:
            response = _answer(act)
            stored.status = response.status_code
            # An answer that holds a secret brings a copy without it.
            kept = getattr(response, "replayed_data", response.data)
            stored.body = ExactJSONRenderer().render(kept).decode()
            stored.save()
            return response
    if not fingerprints.matches(stored.fingerprint, asked):
        raise Invalid(
            "idempotency_key_reused",
            "This Idempotency-Key was used for a different request. Send a new key.",
        )
    return Response(
        exact_json.loads(stored.body),
        stored.status,
        headers={"Idempotent-Replayed": "true"},
        content_type=problems.CONTENT_TYPE if (stored.status or 0) >= 400 else None,
    )


def _answer(act: Callable[[], Response]) -> Response:
    try:
        with transaction.atomic():
            return act()
    except Forbidden:
        raise  # not kept: the same request may be allowed later
    except Exception as error:
        if refusal := problems.handle(error):
            return refusal
        raise

"""The base classes of REST routes. A POST that repeats its Idempotency-Key does nothing."""

import io
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from django.db import transaction
from django.http import Http404
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView
from rest_framework.viewsets import GenericViewSet

from orchestration.core import erased_keys
from orchestration.core.actors import Actor
from orchestration.core.api import formats, problems
from orchestration.core.api.formats import ExactJSONRenderer, read_body, refuse_chunks
from orchestration.core.errors import Forbidden, Invalid
from orchestration.core.models import StoredAnswer
from orchestration.core.people import visibility
from orchestration.core.subjects import Disposition
from orchestration.core.util import exact_json

KEY_REUSED = "This {} was used for a different request. Send a new key."


def require_key(key: object, name: str) -> None:
    is_text = isinstance(key, str) and key.strip() and key.isprintable()
    if not (is_text and len(str(key)) <= erased_keys.LONGEST_REQUEST_KEY):
        raise Invalid("bad_idempotency_key", f"{name} must be text of 1 to 255 characters.")


def once(request: Request, key: str, data: Any, act: Callable[[], Response]) -> Response:
    asked = [request.path, data]
    fingerprint = exact_json.fingerprint(asked)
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
    if not exact_json.matches(stored.fingerprint, asked):
        raise Invalid(
            "idempotency_key_reused",
            KEY_REUSED.format("Idempotency-Key"),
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


class Input(serializers.Serializer[Any]):
    """Refuses unknown fields, so that a misspelt `patch` is not silently dropped."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (
            unknown := [key for key in data if key not in self.fields]
        ):
            known = ", ".join(self.fields)
            raise serializers.ValidationError(
                {key: [f"Unknown field. Use: {known}."] for key in unknown}
            )
        return super().to_internal_value(data)


class ReasonInput(Input):
    reason = serializers.CharField(default="", allow_blank=True, max_length=2000)


class WhySerializer(serializers.Serializer[Any]):
    disposition = serializers.ChoiceField([each.value for each in Disposition])
    status = serializers.CharField(allow_null=True)
    step = serializers.CharField(allow_null=True)
    cause = serializers.CharField()
    evidence = serializers.DictField(help_text="Any of: condition, values, attempts, facts, write.")
    owner = serializers.CharField(allow_null=True, help_text="The team.")
    assignee = serializers.CharField(allow_null=True, help_text="The person.")
    next_action = serializers.CharField()
    due_at = serializers.DateTimeField(allow_null=True)
    incident = serializers.IntegerField(allow_null=True)
    never_ran = serializers.ListField(child=serializers.CharField())
    prevention = serializers.CharField(allow_null=True)


def with_secret(response: Response, secret: str | None) -> Response:
    """Adds a secret that is shown once, and so is left out of the answer kept for replays."""
    response.replayed_data = {**response.data, "webhook_secret": None}  # type: ignore[attr-defined]
    response.data = {**response.data, "webhook_secret": secret}
    return response


class Routes(ListModelMixin, GenericViewSet[Any]):
    view_permission: str
    lookup_value_regex = "[0-9]{1,18}"

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if (named := kwargs.get(self.lookup_field)) and self.queryset is not None:
            self._require_visible(self.queryset.model, named)
        act = getattr(self, "post", None)
        if request.method != "POST" or act is None:
            return
        formats.refuse_chunks(request)
        if (key := request.headers.get("Idempotency-Key")) is not None:

            def post_once(*args: Any, **kwargs: Any) -> Response:
                require_key(key, "Idempotency-Key")
                return once(request, key, self.asked(), partial(act, *args, **kwargs))

            self.post = post_once

    def _require_visible(self, model: Any, named: str) -> None:
        if visibility.hides(self.actor, model, **{self.lookup_field: named}):
            raise Http404

    def filter_queryset(self, queryset: Any) -> Any:
        return super().filter_queryset(visibility.visible(queryset, self.actor))

    def given(self, name: str) -> Any:
        """A field of a body that has not been checked yet."""
        body = self.request.data
        return body.get(name) if isinstance(body, Mapping) else None

    def asked(self) -> Any:
        """What a repeat under the same Idempotency-Key must match."""
        return self.request.data

    @property
    def actor(self) -> Actor:
        return Actor.of(self.request)

    def read(self, shape: type[Input]) -> dict[str, Any]:
        given = shape(data=self.request.data)
        given.is_valid(raise_exception=True)
        return dict(given.validated_data)

    def show(self, thing: Any, status: int = 200) -> Response:
        return Response(self.get_serializer(thing).data, status)


def signature_headers(*, required: bool) -> list[OpenApiParameter]:
    return [
        OpenApiParameter(f"webhook-{name}", str, OpenApiParameter.HEADER, required=required)
        for name in ("id", "timestamp", "signature")
    ]


SIGNATURE_HEADERS = signature_headers(required=True)


class SignedView(APIView):
    authentication_classes = ()
    permission_classes = ()

    def signed_body(self, request: Request) -> bytes:
        refuse_chunks(request)
        return read_body(request.stream or io.BytesIO())

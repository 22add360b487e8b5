"""The REST routes for triggers, and the URL that receives their webhooks."""

from typing import Any

import django_filters
from django.http import HttpResponse, HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.exceptions import ParseError
from rest_framework.mixins import RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from orchestration.core.api.base import (
    Input,
    ReasonInput,
    Routes,
    SignedView,
    signature_headers,
    with_secret,
)
from orchestration.core.inbox import alerts
from workflows.api import waiting
from workflows.filters import WorkflowFilter
from workflows.models import Firing, Run, Trigger, WebhookDelivery
from workflows.triggers import hooks, services


class TriggerSerializer(serializers.ModelSerializer[Trigger]):
    workflow = serializers.CharField()
    runs_as = serializers.CharField(allow_null=True)
    url = serializers.SerializerMethodField()
    scheme = serializers.SerializerMethodField()

    class Meta:
        model = Trigger
        fields = [
            "id",
            "workflow",
            "kind",
            "name",
            "enabled",
            "next_due",
            "runs_as",
            "url",
            "scheme",
            "polled_at",
            "poll_result",
        ]

    def get_url(self, trigger: Trigger) -> str | None:
        return trigger.path and alerts.link(trigger.path)

    def get_scheme(self, trigger: Trigger) -> str | None:
        return trigger.path and trigger.webhook.scheme.name


class SecretInput(Input):
    secret = serializers.CharField(
        required=False, help_text="The sender's. Without it, one is made."
    )
    keep_old = serializers.CharField(required=False, help_text="Such as 24h. Both work meanwhile.")


class TriggerWithSecretSerializer(TriggerSerializer):
    webhook_secret = serializers.CharField(
        allow_null=True, help_text="Null if you supplied it, and in a replayed answer."
    )

    class Meta(TriggerSerializer.Meta):
        fields = [*TriggerSerializer.Meta.fields, "webhook_secret"]


class FiringSerializer(serializers.ModelSerializer[Firing]):
    class Meta:
        model = Firing
        fields = ["due_at", "status", "run", "detail"]


class DeliverySerializer(serializers.ModelSerializer[WebhookDelivery]):
    outcome = serializers.CharField(help_text=", ".join(WebhookDelivery.Outcome.values))
    event = serializers.IntegerField(source="event_id", allow_null=True)
    webhook = serializers.JSONField(source="facts", allow_null=True, help_text="Headers and query.")

    class Meta:
        model = WebhookDelivery
        fields = [
            "id",
            "received_at",
            "outcome",
            "detail",
            "sender_id",
            "size",
            "run",
            "event",
            "body",
            "webhook",
        ]


class StartedSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(help_text="The run. A repeated delivery gets the same one.")
    status = serializers.CharField(required=False, help_text="If it ended within the `wait`.")
    output = serializers.JSONField(required=False, allow_null=True)


class TriggerFilter(django_filters.FilterSet):
    workflow = WorkflowFilter("workflow__name")

    class Meta:
        model = Trigger
        fields = ["kind", "enabled"]


class TriggerRoutes(RetrieveModelMixin, Routes):
    """The schedules, polls and webhooks of published workflows."""

    queryset = services.current()
    serializer_class = TriggerSerializer
    filterset_class = TriggerFilter
    view_permission = "workflows.view_workflow"

    def _switch(self, pk: str, *, on: bool) -> Response:
        given = self.read(ReasonInput)
        return self.show(services.switch(trigger_id=pk, on=on, actor=self.actor, **given))

    @extend_schema(request=ReasonInput)
    @action(detail=True, methods=["post"])
    def on(self, request: Request, pk: str) -> Response:
        """Switches it on. Time spent off is not caught up."""
        return self._switch(pk, on=True)

    @extend_schema(request=ReasonInput)
    @action(detail=True, methods=["post"])
    def off(self, request: Request, pk: str) -> Response:
        """Switches it off. No run starts from it after this answers."""
        return self._switch(pk, on=False)

    @extend_schema(request=SecretInput, responses=TriggerWithSecretSerializer)
    @action(detail=True, methods=["post"])
    def secret(self, request: Request, pk: str) -> Response:
        """Stores the sender's secret, or makes one, which is shown once."""
        given = self.read(SecretInput)
        trigger, secret = services.renew_secret(trigger_id=pk, actor=self.actor, **given)
        return with_secret(self.show(trigger), None if "secret" in given else secret)

    @extend_schema(responses=DeliverySerializer(many=True), filters=False)
    @action(detail=True)
    def deliveries(self, request: Request, pk: str) -> Response:
        """What came to a webhook, and what became of it."""
        self.actor.require("workflows.view_run")
        page = self.paginate_queryset(services.find_trigger(pk).deliveries.all())
        return self.get_paginated_response(DeliverySerializer(page, many=True).data)

    @extend_schema(responses=FiringSerializer(many=True), filters=False)
    @action(detail=True)
    def firings(self, request: Request, pk: str) -> Response:
        """What came of each due instant of a schedule."""
        page = self.paginate_queryset(services.find_trigger(pk).firings.all())
        return self.get_paginated_response(FiringSerializer(page, many=True).data)


class HookView(SignedView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """A sender's Accept header and query are its own affair."""
        return super().perform_content_negotiation(request, force=True)

    @extend_schema(
        request={"application/json": {"type": "object"}},
        responses={201: StartedSerializer, (200, "*/*"): OpenApiTypes.ANY},
        parameters=signature_headers(required=False),  # those of the default scheme
    )
    def post(self, request: Request, name: str) -> HttpResponseBase:
        """Starts a run or posts an event. It is signed by its sender, and needs no token."""
        try:
            body = self.signed_body(request)
        except ParseError as error:
            hooks.log_refusal(name, str(error.detail), 0)
            raise
        query = request.META.get("QUERY_STRING", "")
        answer = hooks.answer(name=name, body=body, headers=request.headers, query=query)
        if isinstance(answer.body, str):
            return HttpResponse(answer.body, answer.media_type, answer.status)
        if (
            answer.wait
            and "id" in answer.body
            and waiting.has_ended_within(answer.body["id"], answer.wait)
        ):
            ended = Run.objects.values("id", "status", "output").get(pk=answer.body["id"])
            return Response(ended, answer.status)
        return Response(answer.body, answer.status)

from typing import Any

import django_filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from orchestration.core.api.base import ReasonInput, Routes, with_secret
from orchestration.core.api.hooks import SIGNATURE_HEADERS, SignedView
from orchestration.core.inbox import alerts
from workflows.models import Firing, Trigger
from workflows.triggers import hooks, registry


class TriggerSerializer(serializers.ModelSerializer[Trigger]):
    workflow = serializers.CharField()
    runs_as = serializers.CharField(allow_null=True)
    url = serializers.SerializerMethodField()

    class Meta:
        model = Trigger
        fields = ["id", "workflow", "kind", "name", "enabled", "next_due", "runs_as", "url"]

    def get_url(self, trigger: Trigger) -> str | None:
        return trigger.path and alerts.link(trigger.path)


class TriggerWithSecretSerializer(TriggerSerializer):
    webhook_secret = serializers.CharField(allow_null=True, help_text="Null in a replayed answer.")

    class Meta(TriggerSerializer.Meta):
        fields = [*TriggerSerializer.Meta.fields, "webhook_secret"]


class FiringSerializer(serializers.ModelSerializer[Firing]):
    class Meta:
        model = Firing
        fields = ["due_at", "status", "run", "detail"]


class StartedSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(help_text="The run. A repeated delivery gets the same one.")


class TriggerFilter(django_filters.FilterSet):
    workflow = django_filters.CharFilter("workflow__name")

    class Meta:
        model = Trigger
        fields = ["kind", "enabled"]


class TriggerRoutes(RetrieveModelMixin, Routes):
    """The schedules and webhooks of published workflows."""

    queryset = registry.current()
    serializer_class = TriggerSerializer
    filterset_class = TriggerFilter
    view_permission = "workflows.view_workflow"

    def _switch(self, pk: str, *, on: bool) -> Response:
        given = self.read(ReasonInput)
        return self.show(registry.switch(trigger_id=pk, on=on, actor=self.actor, **given))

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

    @extend_schema(request=None, responses=TriggerWithSecretSerializer)
    @action(detail=True, methods=["post"])
    def secret(self, request: Request, pk: str) -> Response:
        """Makes a webhook's secret, which is shown once. An earlier one stops working."""
        trigger, secret = registry.renew_secret(trigger_id=pk, actor=self.actor)
        return with_secret(self.show(trigger), secret)

    @extend_schema(responses=FiringSerializer(many=True), filters=False)
    @action(detail=True)
    def firings(self, request: Request, pk: str) -> Response:
        """What came of each due instant of a schedule."""
        page = self.paginate_queryset(registry.find_trigger(pk).firings.all())
        return self.get_paginated_response(FiringSerializer(page, many=True).data)


class HookView(SignedView):
    @extend_schema(
        request={"application/json": {"type": "object"}},
        responses={201: StartedSerializer},
        parameters=SIGNATURE_HEADERS,
    )
    def post(self, request: Request, name: str) -> Response:
        """Starts a run, with the body as its input. It is signed, and needs no token."""
        body = self.signed_body(request)
        return Response(hooks.receive(name=name, body=body, headers=request.headers), 201)

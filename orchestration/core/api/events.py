from typing import Any

import django_filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from orchestration.core.api.base import Input, Routes
from orchestration.core.inbound import events
from orchestration.core.models import Event
from orchestration.core.util.exact_json import as_key


class EventSerializer(serializers.ModelSerializer[Event]):
    name = serializers.CharField(source="key.name")
    key = serializers.CharField(source="key.key")

    class Meta:
        model = Event
        fields = [
            "id",
            "name",
            "key",
            "data",
            "broadcast",
            "received_at",
            "consumed_at",
            "consumed_by",
        ]


class KeyField(serializers.CharField):
    def to_internal_value(self, data: Any) -> str:
        return super().to_internal_value(as_key(data) if isinstance(data, float) else data)


class EventInput(Input):
    name = serializers.CharField()
    key = KeyField(default="", allow_blank=True, help_text="A number is its text.")
    data = serializers.JSONField(default=dict, allow_null=True)  # type: ignore[assignment]
    broadcast = serializers.BooleanField(
        default=False, help_text="Every run that is under way may hear it, once each."
    )


class EventFilter(django_filters.FilterSet):
    name = django_filters.CharFilter("key__name")
    key = django_filters.CharFilter("key__key")
    consumed = django_filters.BooleanFilter("consumed_at", "isnull", exclude=True)


class EventRoutes(Routes):
    """Events that runs wait for."""

    queryset = Event.objects.select_related("key")
    serializer_class = EventSerializer
    filterset_class = EventFilter
    view_permission = "core.view_event"

    @extend_schema(request=EventInput, responses={201: EventSerializer})
    def create(self, request: Request) -> Response:
        """Posts an event. It is kept until one run consumes it, unless it is a broadcast."""
        return self.show(events.post_event(actor=self.actor, **self.read(EventInput)), 201)

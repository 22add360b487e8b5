"""The REST routes that post events, pause and resume work, and read the audit log."""

from typing import Any

import django_filters
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from orchestration.core.api.base import Input, ReasonInput, Routes
from orchestration.core.inbound import events
from orchestration.core.models import AuditEntry, Event, Hold
from orchestration.core.outbound import pauses
from orchestration.core.people import scopes
from orchestration.core.util.exact_json import as_key


class AuditEntrySerializer(serializers.ModelSerializer[AuditEntry]):
    user = serializers.CharField(allow_null=True)

    class Meta:
        model = AuditEntry
        fields = [
            *("id", "at", "event", "subject_type", "subject_id"),
            *("user", "channel", "before", "after", "reason"),
        ]


class AuditRoutes(Routes):
    """Every transition and human act."""

    queryset = AuditEntry.objects.select_related("user")
    serializer_class = AuditEntrySerializer
    filterset_fields = ["event", "subject_type", "subject_id", "channel"]
    view_permission = "core.view_auditentry"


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

    def is_in_scope(self, held: list[str]) -> bool:
        return self.action == "create" and self.given("name") in scopes.named(held, "events")

    @extend_schema(request=EventInput, responses={201: EventSerializer})
    def create(self, request: Request) -> Response:
        """Posts an event. It is kept until one run consumes it, unless it is a broadcast."""
        return self.show(events.post_event(actor=self.actor, **self.read(EventInput)), 201)


class PauseSerializer(serializers.ModelSerializer[Hold]):
    placed_by = serializers.CharField(allow_null=True)

    class Meta:
        model = Hold
        fields = ["scope", "reason", "placed_by", "placed_at", "until"]


class PauseInput(ReasonInput):
    scope = serializers.CharField(
        help_text="all, or KIND:NAME for a connection, workflow, venue or account.", max_length=150
    )


class PauseRoutes(Routes):
    """Holds on outbound work."""

    queryset = Hold.with_ended.none()  # it only names the model
    serializer_class = PauseSerializer
    view_permission = "core.view_hold"

    def get_queryset(self) -> QuerySet[Hold]:
        # Made for each request, since which pauses are in force depends on the time.
        return Hold.objects.select_related("placed_by")

    @extend_schema(request=PauseInput, responses={201: PauseSerializer})
    def create(self, request: Request) -> Response:
        """Pauses outbound work."""
        return self.show(pauses.pause(actor=self.actor, **self.read(PauseInput)), 201)

    @extend_schema(request=PauseInput)
    @action(detail=False, methods=["post"])
    def resume(self, request: Request) -> Response:
        """Lifts a pause."""
        return self.show(pauses.resume(actor=self.actor, **self.read(PauseInput)))

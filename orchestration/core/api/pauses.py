from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from orchestration.core.api.base import ReasonInput, Routes
from orchestration.core.models import Hold
from orchestration.core.outbound import pauses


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

    queryset = Hold.objects.select_related("placed_by")
    serializer_class = PauseSerializer
    view_permission = "core.view_hold"

    @extend_schema(request=PauseInput, responses={201: PauseSerializer})
    def create(self, request: Request) -> Response:
        """Pauses outbound work."""
        return self.show(pauses.pause(actor=self.actor, **self.read(PauseInput)), 201)

    @extend_schema(request=PauseInput)
    @action(detail=False, methods=["post"])
    def resume(self, request: Request) -> Response:
        """Lifts a pause."""
        return self.show(pauses.resume(actor=self.actor, **self.read(PauseInput)))

"""The REST routes that show, confirm, stop and resume bulk operations."""

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from orchestration.core.api.base import Routes
from orchestration.core.api.lists import OldestFirst
from orchestration.core.errors import Invalid
from orchestration.core.models import Operation, OperationItem
from orchestration.core.operations import services


class OperationSerializer(serializers.ModelSerializer[Operation]):
    started_by = serializers.CharField(allow_null=True)

    class Meta:
        model = Operation
        fields = [
            *("id", "kind", "title", "dry_run", "preview", "status", "total", "done", "refused"),
            *("started_by", "started_at", "finished_at"),
        ]


class ItemSerializer(serializers.ModelSerializer[OperationItem]):
    id = serializers.IntegerField(source="target", help_text="Of a run or incident, or a row.")

    class Meta:
        model = OperationItem
        fields = ["id", "outcome", "detail", "run"]


def accepted(operation: Operation) -> Response:
    return Response(OperationSerializer(operation).data, 202)


class OperationRoutes(RetrieveModelMixin, Routes):
    """Actions on many runs, incidents or rows, which go on in the background."""

    queryset = Operation.objects.select_related("started_by")
    serializer_class = OperationSerializer
    view_permission = services.VIEW

    @extend_schema(
        responses=ItemSerializer(many=True),
        parameters=[OpenApiParameter("outcome", enum=OperationItem.Outcome.values)],
    )
    @action(detail=True, pagination_class=OldestFirst)
    def items(self, request: Request, pk: str) -> Response:
        """What became of each item, or with `dry_run` what would."""
        found = services.find(pk).items.defer("input")
        if outcome := request.query_params.get("outcome"):
            if outcome not in OperationItem.Outcome.values:
                raise Invalid("bad_filter", "`outcome` is pending, done or refused.")
            found = found.filter(outcome=outcome)
        page = self.paginate_queryset(found)
        return self.get_paginated_response(ItemSerializer(page, many=True).data)

    @extend_schema(request=None, responses={202: OperationSerializer})
    @action(detail=True, methods=["post"])
    def confirm(self, request: Request, pk: str) -> Response:
        """Carries out a finished dry run, for exactly the items that it would have done."""
        return accepted(services.confirm(operation_id=pk, actor=self.actor))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def stop(self, request: Request, pk: str) -> Response:
        """Leaves the remaining items as they are."""
        return self.show(services.stop(operation_id=pk, actor=self.actor))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def resume(self, request: Request, pk: str) -> Response:
        """Goes on with one that was stopped."""
        return self.show(services.resume(operation_id=pk, actor=self.actor))

"""The REST routes that move, restart and cancel runs, and start them from a file."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from orchestration.core.api.base import Input, ReasonInput, Routes
from orchestration.core.api.bulk_operations import OperationSerializer, accepted
from orchestration.core.files import store
from orchestration.core.files.access import OpenFile
from orchestration.core.operations.services import filtered
from workflows import runs
from workflows.filters import RunFilter
from workflows.repair import operations

_ACCEPTED = {202: OperationSerializer}


class _Selection(Input):
    ids = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=10**18),
        required=False,
        allow_empty=False,
    )
    filter = serializers.DictField(required=False, help_text="The list's filters.")

    def validate(self, given: dict[str, Any]) -> dict[str, Any]:
        if ("ids" in given) == ("filter" in given):
            raise serializers.ValidationError("Give either `ids` or `filter`.")
        return given


class _Target(Input):
    version = serializers.IntegerField(
        required=False,
        allow_null=True,
        min_value=1,
        max_value=10**9,
        help_text="Default: the current.",
    )
    map = serializers.DictField(
        child=serializers.CharField(allow_blank=True),
        required=False,
        help_text="Each renamed step's new name.",
    )
    note = serializers.CharField(default="", allow_blank=True, max_length=2000)
    dry_run = serializers.BooleanField(default=False)


class MigrateInput(_Selection, _Target):
    retry = serializers.BooleanField(default=False, help_text="Also retry a step that had stopped.")


class RestartInput(_Target):
    patch = serializers.DictField(required=False, help_text='Such as {"input.email": "…"}.')


class RestartManyInput(_Selection, RestartInput):
    pass


class CancelManyInput(_Selection, ReasonInput):
    dry_run = serializers.BooleanField(default=False)


class StartEachInput(Input):
    workflow = serializers.CharField()
    file = serializers.CharField(help_text="The id of an uploaded CSV, XLSX or JSON lines file.")
    again = serializers.BooleanField(default=False, help_text="Even if these rows were started.")
    dry_run = serializers.BooleanField(default=False)


class BulkRoutes(Routes):
    """A part of the routes of runs."""

    def _operate(self, service: Any, shape: type[Input]) -> Response:
        given = self.read(shape)
        chosen = given.pop("ids", None) or filtered(RunFilter, given.pop("filter"), runs.listed())
        return accepted(service(chosen, actor=self.actor, **given))

    @extend_schema(request=MigrateInput, responses=_ACCEPTED)
    @action(detail=False, methods=["post"])
    def migrate(self, request: Request) -> Response:
        """Moves unfinished runs to another version. One that does not fit it is left as it was."""
        return self._operate(operations.migrate_many, MigrateInput)

    @extend_schema(operation_id="runs_restart_many", request=RestartManyInput, responses=_ACCEPTED)
    @action(detail=False, methods=["post"], url_path="restart")
    def restart_many(self, request: Request) -> Response:
        """Restarts many runs."""
        return self._operate(operations.restart_many, RestartManyInput)

    @extend_schema(operation_id="runs_cancel_many", request=CancelManyInput, responses=_ACCEPTED)
    @action(detail=False, methods=["post"], url_path="cancel")
    def cancel_many(self, request: Request) -> Response:
        """Cancels many runs."""
        return self._operate(operations.cancel_many, CancelManyInput)

    @extend_schema(request=StartEachInput, responses=_ACCEPTED | {200: OperationSerializer})
    @action(detail=False, methods=["post"])
    def each(self, request: Request) -> Response:
        """Starts a run for each row of a file. The same rows again get 200, and start nothing."""
        given = self.read(StartEachInput)
        stored = store.find(given.pop("file"), self.actor)
        with store.open_bytes(stored) as content:
            file = OpenFile(stored.name, stored.type, stored.size, content)
            operation, is_new = operations.start_each(file=file, actor=self.actor, **given)
        return Response(OperationSerializer(operation).data, 202 if is_new else 200)

"""The REST routes that start, list, explain and cancel runs."""

from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from orchestration.core import subjects
from orchestration.core.actors import scopes_of
from orchestration.core.api.base import Input, ReasonInput, WhySerializer
from orchestration.core.api.lists import OldestFirst
from orchestration.core.people import scopes
from workflows import runs, selectors
from workflows.api import run_batches, waiting
from workflows.api.repairs import BulkRoutes, RestartInput
from workflows.filters import RunFilter
from workflows.models import HistoryEntry, Run, Strand, StrandState
from workflows.repair.restarts import Restart, restart_run

_WAIT = OpenApiParameter(
    "wait",
    str,
    description="Such as 10s, at most 30s. If the run ends by then, it is answered finished.",
)


class RunSummarySerializer(serializers.ModelSerializer[Run]):
    workflow = serializers.CharField(source="version.workflow.name")
    version = serializers.IntegerField(source="version.number")
    owner = serializers.CharField(source="version.owner.slug")
    started_by = serializers.CharField(allow_null=True)
    defaulted = serializers.ListField(child=serializers.CharField(), help_text="Paths.")
    search = serializers.DictField()

    class Meta:
        model = Run
        fields = [
            *("id", "status", "label", "workflow", "version", "owner", "step"),
            *("retrying", "attempts", "last_error"),
            *("started_by", "started_at", "deadline_at", "finished_at", "pruned_at"),
            *("defaulted", "root", "depth", "trigger", "scheduled_for", "search", "restart_of"),
        ]


class RunSerializer(RunSummarySerializer):
    input = serializers.DictField()
    vars = serializers.DictField(source="trunk.vars")
    steps = serializers.DictField(source="trunk.results")
    failures = serializers.DictField(source="trunk.failures")

    class Meta(RunSummarySerializer.Meta):
        fields = [
            *RunSummarySerializer.Meta.fields,
            "input",
            "vars",
            "steps",
            "failures",
            "output",
            "webhook",
            "env",
        ]


class HistorySerializer(serializers.ModelSerializer[HistoryEntry]):
    class Meta:
        model = HistoryEntry
        fields = ["at", "kind", "step", "scope", "strand", "text", "detail", "enters", "exit"]


class StrandSerializer(serializers.ModelSerializer[Strand]):
    class Meta:
        model = Strand
        fields = ["id", "parent", "name", "state", "step", "attempts", "last_error"]


class StartInput(Input):
    workflow = serializers.CharField()
    input = serializers.DictField(required=False)


class ReusedSerializer(serializers.Serializer[Any]):
    kind = serializers.ChoiceField(["write", "wait", "approval", "event"])
    step = serializers.CharField()
    count = serializers.IntegerField()


class RestartSerializer(serializers.Serializer[Restart]):
    """After a real restart, it is the new run with these fields added."""

    reused = ReusedSerializer(many=True)
    changed = serializers.ListField(
        child=serializers.CharField(), help_text="Steps that block if their request now differs."
    )
    sent = serializers.ListField(
        child=serializers.CharField(), help_text="Steps with a write to make."
    )

    @classmethod
    def of(cls, made: Restart, *, dry_run: bool) -> dict[str, Any]:
        run = {"restart_of": made.run.restart_of_id} if dry_run else RunSerializer(made.run).data
        return {**run, **cls(made).data, "dry_run": dry_run}


class RunRoutes(RetrieveModelMixin, BulkRoutes):
    """Runs of workflows."""

    queryset = runs.listed()
    filterset_class = RunFilter
    view_permission = "workflows.view_run"

    def is_in_scope(self, held: list[str]) -> bool:
        """`start:NAME` starts that workflow, and reads the runs that this token started."""
        if not (allowed := scopes.named(held, "start")):
            return False
        if self.action in ("retrieve", "why", "history", "strands"):
            return Run.objects.filter(pk=self.kwargs["pk"], token=self.actor.token).exists()
        if self.action not in ("create", "batch"):
            return self.action == "list"
        items = self.given("runs") if self.action == "batch" else [self.request.data]
        if not (isinstance(items, list) and all(isinstance(each, dict) for each in items)):
            return False
        others = {str(each.get("workflow")) for each in items} - set(allowed)
        renamed = {selectors.current_name(name) for name in allowed} if others else set()
        return all(selectors.current_name(name) in renamed for name in others)

    def get_queryset(self) -> QuerySet[Run]:
        held, found = scopes_of(self.request), super().get_queryset()
        # The test for blank is what lets SQLite use the index.
        own = found.filter(token=self.actor.token).exclude(token="") if held else found
        return found if scopes.READ in held else own

    def get_object(self) -> Run:
        return runs.read_run(self.kwargs["pk"], self.actor)

    def get_serializer_class(self) -> type[RunSummarySerializer]:
        return RunSummarySerializer if self.action == "list" else RunSerializer

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if self.action == "create" and "wait" in request.query_params:
            # Around the handling of Idempotency-Key, whose transaction must commit first.
            wait, start = waiting.read_wait(request.query_params["wait"]), self.post
            self.post = lambda *args, **kwargs: self._once_ended(start(*args, **kwargs), wait)

    def _once_ended(self, started: Response, wait: timedelta) -> Response:
        if started.status_code == 201 and waiting.has_ended_within(started.data["id"], wait):
            started.data = self.get_serializer(runs.find_run(started.data["id"])).data
        return started

    @extend_schema(request=StartInput, responses={201: RunSerializer}, parameters=[_WAIT])
    def create(self, request: Request) -> Response:
        """Starts a run of a workflow's current version."""
        given = self.read(StartInput)
        run = runs.start_run(
            workflow=given["workflow"],
            input=given.get("input", {}),
            actor=self.actor,
            traceparent=request.headers.get("traceparent", ""),
        )
        return self.show(run, 201)

    @extend_schema(request=run_batches.BatchSchema, responses=run_batches.BatchResultsSerializer)
    @action(detail=False, methods=["post"])
    def batch(self, request: Request) -> Response:
        """Starts up to 1,000 runs, with a result for each. A repeated `key` starts nothing."""
        items = self.read(run_batches.BatchInput)["runs"]
        traceparent = request.headers.get("traceparent", "")
        return Response(run_batches.start(items, self.actor, traceparent))

    @extend_schema(responses=WhySerializer)
    @action(detail=True)
    def why(self, request: Request, pk: str) -> Response:
        """Where the run stands, why, and who acts next."""
        return Response(WhySerializer(subjects.why("run", pk, actor=self.actor)).data)

    @extend_schema(responses=HistorySerializer(many=True), filters=False)
    @action(detail=True, pagination_class=OldestFirst)
    def history(self, request: Request, pk: str) -> Response:
        """Everything that has happened in the run, oldest first."""
        page = self.paginate_queryset(self.get_object().history.all())
        return self.get_paginated_response(HistorySerializer(page, many=True).data)

    @extend_schema(responses=StrandSerializer(many=True), filters=False)
    @action(detail=True, pagination_class=OldestFirst)
    def strands(self, request: Request, pk: str) -> Response:
        """Its branches, items and undos, and how each stands."""
        strands = self.get_object().strands.exclude(parent=None).exclude(state=StrandState.SPARE)
        page = self.paginate_queryset(strands.defer("vars", "results", "given", "output"))
        return self.get_paginated_response(StrandSerializer(page, many=True).data)

    @extend_schema(request=ReasonInput)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """Stops new sends. The run ends once any call in flight has settled."""
        return self.show(
            runs.cancel_run(run_id=int(pk), actor=self.actor, **self.read(ReasonInput))
        )

    @extend_schema(request=RestartInput, responses={200: RestartSerializer, 201: RunSerializer})
    @action(detail=True, methods=["post"])
    def restart(self, request: Request, pk: str) -> Response:
        """Starts it again from the top, as a new run. No write that it made is sent again."""
        given = self.read(RestartInput)
        made = restart_run(run_id=int(pk), actor=self.actor, **given)
        is_dry = given["dry_run"]
        return Response(RestartSerializer.of(made, dry_run=is_dry), 200 if is_dry else 201)

"""The REST routes that ask a question, and read or cancel its plan."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from orchestration.core import subjects
from orchestration.core.api.base import Input, ReasonInput, Routes, WhySerializer
from workflows.models import RunStatus
from workflows.planner import services, verification
from workflows.planner.models import Plan
from workflows.planner.steps import Status, Step
from workflows.planner.tools.toolbox import Tool, toolbox_of

STEP_STATUSES = [each.value for each in Status]


class FailureSerializer(serializers.Serializer[Any]):
    tool = serializers.CharField()
    args = serializers.DictField()
    error = serializers.CharField()


class StepSerializer(serializers.Serializer[Step]):
    id = serializers.CharField()
    tool = serializers.CharField()
    args = serializers.DictField()
    needs = serializers.ListField(child=serializers.CharField(), help_text="Step ids.")
    status = serializers.ChoiceField(STEP_STATUSES)
    result = serializers.JSONField(allow_null=True)
    answered_by = serializers.CharField(help_text="The alternative that stood in, if one did.")
    failures = FailureSerializer(many=True)


class PlanSummarySerializer(serializers.ModelSerializer[Plan]):
    status = serializers.ChoiceField(RunStatus.choices)
    asked_by = serializers.CharField(allow_null=True)

    class Meta:
        model = Plan
        fields = ["id", "status", "question", "answer", "asked_by", "asked_at", "finished_at"]


class PlanSerializer(PlanSummarySerializer):
    steps = serializers.SerializerMethodField()
    notes = serializers.ListField(child=serializers.CharField())

    class Meta(PlanSummarySerializer.Meta):
        fields = [
            *PlanSummarySerializer.Meta.fields,
            "steps",
            "planned_by",
            "replans",
            "notes",
            "run",
            "pruned_at",
        ]

    @extend_schema_field(StepSerializer(many=True))
    def get_steps(self, plan: Plan) -> Any:
        return [StepSerializer(step).data for step in verification.current_steps(plan)]


class QuestionInput(Input):
    question = serializers.CharField(max_length=services.LONGEST_QUESTION)


class ToolSerializer(serializers.Serializer[Tool]):
    name = serializers.CharField()
    description = serializers.CharField()
    schema = serializers.DictField(help_text="A JSON Schema of its arguments.")
    obstacle = serializers.CharField(help_text="Why you cannot use it. Empty if you can.")


class PlanRoutes(RetrieveModelMixin, Routes):
    """Questions, with their plans and answers."""

    queryset = Plan.objects.none()
    view_permission = services.VIEW

    def get_queryset(self) -> QuerySet[Plan]:
        return services.readable(self.actor)

    def get_object(self) -> Plan:
        return services.read_plan(self.kwargs["pk"], self.actor)

    def get_serializer_class(self) -> type[PlanSummarySerializer]:
        return PlanSummarySerializer if self.action == "list" else PlanSerializer

    @extend_schema(request=QuestionInput, responses={201: PlanSerializer})
    def create(self, request: Request) -> Response:
        """Asks a question. One that cannot be planned gives a failed plan that says why."""
        return self.show(services.ask(actor=self.actor, **self.read(QuestionInput)), 201)

    @extend_schema(responses=WhySerializer)
    @action(detail=True)
    def why(self, request: Request, pk: str) -> Response:
        """Where the plan stands, why, and who acts next."""
        return Response(WhySerializer(subjects.why("plan", pk, actor=self.actor)).data)

    @extend_schema(request=ReasonInput)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """Stops it. It ends once any call in flight has settled."""
        return self.show(
            services.cancel_plan(plan_id=pk, actor=self.actor, **self.read(ReasonInput))
        )

    @extend_schema(responses=ToolSerializer(many=True), filters=False)
    @action(detail=False, pagination_class=None)
    def tools(self, request: Request) -> Response:
        """What a plan can call."""
        return Response(
            [ToolSerializer(each).data for each in toolbox_of(self.actor).tools.values()]
        )

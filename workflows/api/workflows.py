"""The REST routes that check, publish and list workflows."""

from typing import Any

import django_filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from orchestration.core.api.base import Input, Routes
from workflows import selectors, services
from workflows.models import Workflow


class WorkflowSerializer(serializers.ModelSerializer[Workflow]):
    version = serializers.IntegerField(source="current.number")
    owner = serializers.CharField(source="current.owner.slug")
    published_at = serializers.DateTimeField(source="current.published_at")
    archived = serializers.BooleanField(source="is_archived")

    class Meta:
        model = Workflow
        fields = ["name", "version", "owner", "published_at", "archived"]


class WorkflowSourceSerializer(WorkflowSerializer):
    source = serializers.CharField(source="current.source")  # type: ignore[assignment]

    class Meta(WorkflowSerializer.Meta):
        fields = [*WorkflowSerializer.Meta.fields, "source"]


class PublishInput(Input):
    source = serializers.CharField(trim_whitespace=False, help_text="The YAML or JSON text.")  # type: ignore[assignment]
    rename_from = serializers.CharField(
        required=False,
        max_length=100,
        help_text="A workflow that takes the file's name, and keeps its triggers and runs.",
    )
    copy_of = serializers.CharField(
        required=False,
        max_length=100,
        help_text="A workflow that the file copies. The copy's schedules start switched off.",
    )


class PublicationSerializer(serializers.Serializer[services.Publication]):
    name = serializers.CharField(source="version.workflow.name")
    version = serializers.IntegerField(source="version.number")
    changed = serializers.BooleanField(help_text="False if this text was already the current one.")
    older_runs = serializers.IntegerField(help_text="Unfinished runs on other versions.")
    findings = serializers.SerializerMethodField()
    worst_case = serializers.DictField(source="report.worst_case.as_json")

    def get_findings(self, publication: services.Publication) -> list[dict[str, Any]]:
        return [finding.as_json() for finding in publication.report.findings]


class ArchivedFilter(django_filters.FilterSet):
    archived = django_filters.BooleanFilter("is_archived")


class ArchiveInput(Input):
    archived = serializers.BooleanField(default=True, help_text="False brings it back.")


class WorkflowRoutes(RetrieveModelMixin, Routes):
    """Published workflows."""

    queryset = selectors.listed().select_related("current__owner")
    view_permission = "workflows.view_workflow"
    filterset_class = ArchivedFilter
    lookup_field = "name"
    lookup_value_regex = r"[\w-]+"

    def get_queryset(self) -> Any:
        is_hiding = self.action == "list" and "archived" not in self.request.query_params
        return super().get_queryset().filter(**{"is_archived": False} if is_hiding else {})

    def get_object(self) -> Any:
        self.kwargs["name"] = selectors.current_name(self.kwargs["name"])
        return super().get_object()

    def get_serializer_class(self) -> type[WorkflowSerializer]:
        return WorkflowSerializer if self.action == "list" else WorkflowSourceSerializer

    @extend_schema(request=PublishInput, responses={201: PublicationSerializer})
    def create(self, request: Request) -> Response:
        """Publishes a new version. An unsound workflow gets 422, with `findings`."""
        publication = services.publish(actor=self.actor, **self.read(PublishInput))
        return Response(PublicationSerializer(publication).data, 201)

    @extend_schema(request=ArchiveInput)
    @action(detail=True, methods=["post"])
    def archive(self, request: Request, name: str) -> Response:
        """Hides it, and stops it from starting new runs."""
        services.archive(name=self.get_object().name, actor=self.actor, **self.read(ArchiveInput))
        return self.show(self.get_object())

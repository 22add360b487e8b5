"""The REST routes that list, triage and resolve incidents."""

from typing import Any

import django_filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from orchestration.core.actors import find_user
from orchestration.core.api.base import Input, Routes
from orchestration.core.api.bulk_operations import OperationSerializer, accepted
from orchestration.core.inbox import services
from orchestration.core.models import Comment, Incident, Vote
from orchestration.core.operations.resolving import resolve_all
from orchestration.core.operations.services import filtered
from orchestration.core.people.teams import find_team
from orchestration.core.subjects import Decision
from orchestration.core.util.durations import parse_duration


class CommentSerializer(serializers.ModelSerializer[Comment]):
    author = serializers.CharField(allow_null=True)

    class Meta:
        model = Comment
        fields = ["author", "at", "text"]


class VoteSerializer(serializers.ModelSerializer[Vote]):
    user = serializers.CharField()
    values = serializers.DictField()

    class Meta:
        model = Vote
        fields = ["user", "at", "values", "note"]


class IncidentSerializer(serializers.ModelSerializer[Incident]):
    owner = serializers.CharField(source="team.slug")
    assignee = serializers.CharField(allow_null=True)
    resolved_by = serializers.CharField(allow_null=True)
    step = serializers.SerializerMethodField()
    actions = serializers.SerializerMethodField()
    comments = CommentSerializer(many=True)
    deciders = serializers.ListField(source="deciders.all", child=serializers.CharField())
    form = serializers.DictField(allow_null=True, help_text="A JSON Schema for `values`.")
    approvals = VoteSerializer(source="votes", many=True, help_text="Those towards its quorum.")

    class Meta:
        model = Incident
        fields = [
            *("id", "kind", "status", "subject_type", "subject_id", "step", "owner", "assignee"),
            *("routing_note", "code", "cause", "evidence", "next_action", "actions", "group"),
            *("urgent", "rung", "opened_at", "due_at", "snoozed_until", "comments"),
            *("resolution", "note", "resolved_by", "resolved_at"),
            *("deciders", "form", "quorum", "approvals"),
        ]

    def get_step(self, incident: Incident) -> str | None:
        return incident.step or None

    def get_actions(self, incident: Incident) -> list[str]:
        return [resolution.action for resolution in services.offered(incident)]


class ResolveInput(Input):
    action = serializers.CharField(help_text="One of the incident's `actions`.")
    note = serializers.CharField(default="", allow_blank=True, allow_null=True, max_length=2000)
    patch = serializers.DictField(
        required=False, allow_null=True, help_text='Such as {"input.warehouse": "A1"}.'
    )
    values = serializers.DictField(
        required=False, allow_null=True, help_text="The answers to the incident's `form`."
    )


class ResolveOneInput(ResolveInput):
    confirm = serializers.CharField(
        default="", allow_blank=True, help_text="An order's or a negotiation's `digest`."
    )


class ResolveManyInput(ResolveInput):
    ids = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**63 - 1),
        allow_empty=False,
        required=False,
    )
    filter = serializers.DictField(required=False, help_text="The list's filters, in place of ids.")
    dry_run = serializers.BooleanField(default=False, help_text="With a filter.")

    def validate(self, given: dict[str, Any]) -> dict[str, Any]:
        if ("ids" in given) == ("filter" in given) or (given["dry_run"] and "ids" in given):
            raise serializers.ValidationError(
                {"ids": "Give `ids`, or a `filter` and any `dry_run`."}
            )
        return given


class ItemResultSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    result = serializers.CharField(help_text="queued, closed, cancelled, recorded or refused.")
    detail = serializers.CharField()


class ItemResultsSerializer(serializers.Serializer[Any]):
    results = ItemResultSerializer(many=True)


class ReassignInput(Input):
    team = serializers.CharField(required=False)
    user = serializers.CharField(required=False)


class CommentInput(Input):
    text = serializers.CharField(max_length=10_000)


class SnoozeInput(Input):
    duration = serializers.CharField(help_text="Such as 2h.")


class IncidentFilter(django_filters.FilterSet):
    owner = django_filters.CharFilter("team__slug")
    assignee = django_filters.CharFilter("assignee__username")

    class Meta:
        model = Incident
        fields = ["status", "kind", "subject_type", "subject_id", "group", "urgent"]


class IncidentRoutes(RetrieveModelMixin, Routes):
    """Everything that needs a person."""

    queryset = Incident.objects.select_related("team", "assignee", "resolved_by").prefetch_related(
        "comments__author", "deciders", "votes__user"
    )
    serializer_class = IncidentSerializer
    filterset_class = IncidentFilter
    view_permission = "core.view_incident"

    def _decision(self, given: dict[str, Any]) -> Decision:
        return Decision(
            given["action"],
            self.actor,
            given["note"] or "",
            given.get("patch") or {},
            given.get("confirm", ""),
            given.get("values") or {},
        )

    @extend_schema(request=ResolveOneInput)
    @action(detail=True, methods=["post"])
    def resolve(self, request: Request, pk: str) -> Response:
        """Resolves it by one of its `actions`. Short of its quorum, it stays open."""
        decision = self._decision(self.read(ResolveOneInput))
        services.resolve_incident(incident_id=int(pk), decision=decision)
        return self.show(services.find_incident(int(pk)))

    @extend_schema(
        operation_id="incidents_resolve_many",
        request=ResolveManyInput,
        responses={200: ItemResultsSerializer, 202: OperationSerializer},
    )
    @action(detail=False, methods=["post"], url_path="resolve")
    def resolve_many(self, request: Request) -> Response:
        """Applies one action to many incidents, with a result for each, or as an operation."""
        given = self.read(ResolveManyInput)
        if "filter" in given:
            chosen = filtered(IncidentFilter, given["filter"], Incident.objects.all())
            return accepted(resolve_all(chosen, self._decision(given), dry_run=given["dry_run"]))
        results = services.resolve_many(incident_ids=given["ids"], decision=self._decision(given))
        return Response(ItemResultsSerializer({"results": results}).data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def claim(self, request: Request, pk: str) -> Response:
        """Makes it the caller's."""
        return self.show(services.claim(incident_id=int(pk), actor=self.actor))

    @extend_schema(request=ReassignInput)
    @action(detail=True, methods=["post"])
    def reassign(self, request: Request, pk: str) -> Response:
        """Gives it to another team or person."""
        given = self.read(ReassignInput)
        team = find_team(given["team"]) if "team" in given else None
        person = find_user(given["user"]) if "user" in given else None
        return self.show(
            services.reassign(incident_id=int(pk), team=team, person=person, actor=self.actor)
        )

    @extend_schema(request=CommentInput)
    @action(detail=True, methods=["post"])
    def comment(self, request: Request, pk: str) -> Response:
        """Adds a comment."""
        text = self.read(CommentInput)["text"]
        return self.show(services.comment(incident_id=int(pk), text=text, actor=self.actor))

    @extend_schema(request=SnoozeInput)
    @action(detail=True, methods=["post"])
    def snooze(self, request: Request, pk: str) -> Response:
        """Sets it aside for a while, up to the ladder's limit."""
        duration = parse_duration(self.read(SnoozeInput)["duration"])
        return self.show(services.snooze(incident_id=int(pk), duration=duration, actor=self.actor))

from rest_framework import serializers

from orchestration.core.api.base import Routes
from orchestration.core.models import AuditEntry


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

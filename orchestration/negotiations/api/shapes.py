"""How a negotiation looks over REST."""

from typing import Any

from rest_framework import serializers

from orchestration.negotiations import facts, tasks
from orchestration.negotiations.models import Inventory, Message, Negotiation, Offer, Ruling, Task
from orchestration.negotiations.models.negotiations import choices
from orchestration.negotiations.tree import State

STATES = choices(State)


class NullIfBlank(serializers.ModelSerializer[Any]):
    def get_fields(self) -> dict[str, Any]:
        fields = super().get_fields()
        for field in fields.values():
            if getattr(field, "allow_blank", False):
                field.allow_blank, field.allow_null = False, True  # type: ignore[attr-defined]
        return fields

    def to_representation(self, instance: Any) -> dict[str, Any]:
        shown = super().to_representation(instance)
        return {
            name: None if value == "" and self.fields[name].allow_null else value
            for name, value in shown.items()
        }


class MessageSerializer(NullIfBlank):
    user = serializers.CharField(allow_null=True)

    class Meta:
        model = Message
        fields = [
            *("id", "at", "status", "author", "user"),
            *("template", "text", "notice", "unwanted_because"),
        ]


class OfferSerializer(NullIfBlank):
    id = serializers.CharField(source="gateway_id")

    class Meta:
        model = Offer
        fields = ["id", "state", "unknown_state", "summary", "changed_at"]


class TaskSerializer(NullIfBlank):
    class Meta:
        model = Task
        fields = [
            *("queue", "action", "due_at", "needs_review", "error"),
            *("tries", "held_because", "with_person"),
        ]


class DecisionSerializer(NullIfBlank):
    trail = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Ruling
        fields = ["at", "action", "template", "trail"]


class InventorySerializer(serializers.ModelSerializer[Inventory]):
    unpriced = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Inventory
        fields = [
            *("read_at", "private", "items", "value", "cases"),
            *("cases_value", "unpriced", "unlisted", "untradable"),
        ]


class NegotiationSerializer(NullIfBlank):
    account = serializers.CharField()
    contact = serializers.CharField(source="contact.steam_id")
    name = serializers.CharField(source="contact.name", allow_blank=True)
    state = serializers.ChoiceField(STATES)
    waiting_for = serializers.CharField(allow_blank=True)
    digest = serializers.CharField()

    class Meta:
        model = Negotiation
        fields = [
            *("id", "account", "contact", "name", "source", "state", "objective", "control"),
            *("waiting_for", "language", "follow_ups_sent", "outcome", "ending", "friend_removed"),
            *("referred_from", "started_at", "active_at", "ended_at", "pruned_at", "digest"),
        ]


class NegotiationDetailSerializer(NegotiationSerializer):
    referrer = serializers.CharField(source="contact.referrer", allow_blank=True)
    base = serializers.CharField(allow_null=True)
    their_inventory = InventorySerializer(source="theirs", allow_null=True)
    our_inventory = InventorySerializer(source="ours", allow_null=True)
    earlier_messages = MessageSerializer(many=True)
    messages = MessageSerializer(many=True)
    offers = OfferSerializer(many=True)
    tasks = TaskSerializer(source="open_tasks", many=True)
    decisions = DecisionSerializer(source="rulings", many=True)

    class Meta(NegotiationSerializer.Meta):
        fields = [
            *NegotiationSerializer.Meta.fields,
            *("referrer", "base", "their_inventory", "our_inventory", "earlier_messages"),
            *("messages", "offers", "tasks", "decisions"),
        ]

    def to_representation(self, negotiation: Any) -> dict[str, Any]:
        negotiation.open_tasks = tasks.all_open(negotiation)
        negotiation.earlier_messages = facts.said_in(negotiation.referred_from)
        return super().to_representation(negotiation)


class RowSerializer(serializers.Serializer[Any]):
    where = serializers.CharField()
    detail = serializers.CharField()


class ImportSummarySerializer(serializers.Serializer[Any]):
    dry_run = serializers.BooleanField()
    started = serializers.IntegerField()
    redirects = serializers.IntegerField()
    skipped = RowSerializer(many=True)
    errors = RowSerializer(many=True)  # type: ignore[assignment]
    ignored_columns = serializers.ListField(child=serializers.CharField())

"""The REST routes for our Steam accounts, and the webhook that their gateway calls."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from orchestration.core.api.base import SIGNATURE_HEADERS, Input, Routes, SignedView, with_secret
from orchestration.core.inbox import alerts
from orchestration.negotiations import accounts, events
from orchestration.negotiations.models import DEFAULT_PLAYBOOK, Account


class AccountSerializer(serializers.ModelSerializer[Account]):
    owner = serializers.CharField()
    playbook = serializers.CharField()
    gateway = serializers.CharField()
    market = serializers.CharField()
    events_url = serializers.SerializerMethodField()

    class Meta:
        model = Account
        fields = [
            *("name", "steam_id", "owner", "playbook"),
            *("gateway", "market", "is_base", "events_url"),
        ]

    def get_events_url(self, account: Account) -> str:
        return alerts.link(account.events_path)


class AccountWithSecretSerializer(AccountSerializer):
    webhook_secret = serializers.CharField(
        allow_null=True, help_text="Shown once. It is null in a replayed answer."
    )

    class Meta(AccountSerializer.Meta):
        fields = [*AccountSerializer.Meta.fields, "webhook_secret"]


class AccountChangeInput(Input):
    owner = serializers.CharField(required=False, help_text="A team.")
    playbook = serializers.CharField(required=False)
    gateway = serializers.CharField(required=False, help_text="A connection.")
    market = serializers.CharField(required=False, help_text="A connection to Steam Community.")
    is_base = serializers.BooleanField(required=False)


class AccountInput(AccountChangeInput):
    name = serializers.CharField()
    steam_id = serializers.CharField()
    owner = serializers.CharField(help_text="A team.")
    playbook = serializers.CharField(default=DEFAULT_PLAYBOOK)
    gateway = serializers.CharField(help_text="A connection.")
    market = serializers.CharField(help_text="A connection to Steam Community.")


class ReceiptSerializer(serializers.Serializer[Any]):
    result = serializers.ChoiceField(["recorded", "opted_out", "ignored"])
    negotiation = serializers.IntegerField(allow_null=True)


class AccountRoutes(Routes):
    """Our own accounts, which negotiate."""

    queryset = Account.objects.select_related("owner", "playbook", "gateway", "market")
    serializer_class = AccountSerializer
    filterset_fields = ["is_base"]
    view_permission = "negotiations.view_account"
    lookup_field = "name"
    lookup_value_regex = "[A-Za-z0-9_-]{1,50}"

    @extend_schema(request=AccountInput, responses={201: AccountWithSecretSerializer})
    def create(self, request: Request) -> Response:
        """Adds an account."""
        account, secret = accounts.add_account(actor=self.actor, **self.read(AccountInput))
        return with_secret(self.show(account, 201), secret)

    def retrieve(self, request: Request, name: str) -> Response:
        return self.show(accounts.find_account(name, self.actor))

    @extend_schema(request=AccountChangeInput)
    @action(detail=True, methods=["post"])
    def change(self, request: Request, name: str) -> Response:
        """Changes the settings that are given."""
        given = self.read(AccountChangeInput)
        return self.show(accounts.change_account(name=name, actor=self.actor, **given))

    @extend_schema(request=None, responses=AccountWithSecretSerializer)
    @action(detail=True, methods=["post"])
    def secret(self, request: Request, name: str) -> Response:
        """Makes a new webhook secret. The old one stops working."""
        account, secret = accounts.renew_secret(name=name, actor=self.actor)
        return with_secret(self.show(account), secret)


class EventsView(SignedView):
    @extend_schema(
        request=events.GatewayEvent, responses=ReceiptSerializer, parameters=SIGNATURE_HEADERS
    )
    def post(self, request: Request, name: str) -> Response:
        """Takes a signed webhook from the account's gateway. It needs no token."""
        body = self.signed_body(request)
        return Response(events.receive(account_name=name, body=body, headers=request.headers))

"""The console's pages for our Steam accounts."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse, QueryDict
from django.urls import URLPattern, reverse

from orchestration.core.actors import Actor
from orchestration.core.admin.base import Dialog, Form, Pages, ReadOnlyAdmin, allowed, posted
from orchestration.core.admin.pauses import pause_or_resume
from orchestration.core.inbox import alerts
from orchestration.core.models import Connection, Team
from orchestration.negotiations import accounts
from orchestration.negotiations.models import DEFAULT_PLAYBOOK, Account, Playbook

_USABLE = Connection.objects.filter(reserved_for__in=["", accounts.PURPOSE])


class SettingsForm(Form):
    owner = forms.ModelChoiceField(Team.objects.all(), help_text="Its incidents go to this team.")
    playbook = forms.ModelChoiceField(
        Playbook.objects.all(), empty_label=None, to_field_name="name", initial=DEFAULT_PLAYBOOK
    )
    gateway = forms.ModelChoiceField(
        _USABLE, help_text="The connection that carries its messages. No workflow can use it then."
    )
    market = forms.ModelChoiceField(
        _USABLE, help_text="A rate-limited connection to Steam Community, for items and prices."
    )
    is_base = forms.BooleanField(
        label="A base account, which contacts can be redirected to", required=False
    )

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        return {name: value if name == "is_base" else str(value) for name, value in given.items()}


class AccountForm(SettingsForm):
    name = forms.SlugField(max_length=50, help_text="Contacts see it in a redirect.")
    steam_id = forms.CharField(label="Steam ID")
    field_order = ["name", "steam_id"]


@admin.register(Account)
class AccountsAdmin(Pages, ReadOnlyAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.accounts, "changelist"),
            self.route("add/", self.act, "add"),
            self.route("<slug:name>/<slug:action>/", self.act, "act"),
        ]

    def accounts(self, request: HttpRequest) -> HttpResponse:
        every = self.get_queryset(request).select_related("owner", "playbook", "gateway", "market")
        open_count = Count("negotiations", filter=~Q(negotiations__state="completed"))
        rows = [
            {
                "account": each,
                "sent_today": accounts.sent_today(each),
                "events_url": alerts.link(each.events_path),
                "dialogs": allowed(
                    request,
                    *self._dialogs(request, each),
                    pause_or_resume(request, f"account:{each}"),
                ),
            }
            for each in every.annotate(open_count=open_count).order_by("name")
        ]
        dialogs = allowed(request, self._add_dialog(request))
        return self.page(
            request, "negotiations/accounts.html", "Accounts", rows=rows, dialogs=dialogs
        )

    def act(self, request: HttpRequest, name: str = "", action: str = "") -> HttpResponse:
        data = posted(request)
        if name:
            dialogs = self._dialogs(request, accounts.find_account(name, Actor.of(request)), data)
        else:
            dialogs = [self._add_dialog(request, data)]
        return self.choose(request, dialogs, reverse("admin:negotiations_account_changelist"))

    def _showing_secret(
        self, request: HttpRequest, make: Callable[..., tuple[Account, str]], **fixed: str
    ) -> Callable[[dict[str, Any], Actor], HttpResponse]:
        def perform(given: dict[str, Any], actor: Actor) -> HttpResponse:
            account, secret = make(actor=actor, **fixed, **given)
            back = reverse("admin:negotiations_account_changelist")
            return self.show_secret(request, account.events_path, secret, back)

        return perform

    def _add_dialog(self, request: HttpRequest, data: QueryDict | None = None) -> Dialog:
        return Dialog(
            label="Add an account",
            text="Add its two connections first. opsconsole never holds the Steam login.",
            url=reverse("admin:negotiations_account_add"),
            permission="negotiations.add_account",
            form=AccountForm(data),
            tone="primary",
            perform=self._showing_secret(request, accounts.add_account),
        )

    def _dialogs(
        self, request: HttpRequest, account: Account, data: QueryDict | None = None
    ) -> list[Dialog]:
        def change(given: dict[str, Any], actor: Actor) -> str:
            return f"Saved {accounts.change_account(name=account.name, actor=actor, **given)}."

        current = forms.model_to_dict(account) | {"playbook": account.playbook.name}
        return [
            Dialog(
                label="Edit",
                confirm="Save",
                text=f"Changes to {account} apply to its open negotiations too.",
                url=reverse("admin:negotiations_account_act", args=[account.name, "edit"]),
                permission="negotiations.change_account",
                form=SettingsForm(data, initial=current),
                perform=change,
            ),
            Dialog(
                label="New webhook secret",
                text="The old one stops working, so events are refused until the gateway has this.",
                url=reverse("admin:negotiations_account_act", args=[account.name, "secret"]),
                permission="negotiations.change_account",
                form=Form(data),
                perform=self._showing_secret(request, accounts.renew_secret, name=account.name),
            ),
        ]

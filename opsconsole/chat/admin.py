"""The console's page that sets up Slack and Telegram."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.urls import URLPattern, reverse

from opsconsole.chat import services, setup, slack
from opsconsole.chat.models import ChatApp, Service
from orchestration.core.actors import Actor
from orchestration.core.admin.base import Dialog, Form, Pages, ReadOnlyAdmin, allowed, posted
from orchestration.core.models import Team


def _secret(label: str, help_text: str) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(label=label, help_text=help_text, widget=widget, max_length=300)


class RouteForm(Form):
    folded, folded_label = ("url", "allow_private", "proxy"), "Another address, or a proxy"

    url = forms.CharField(label="The API's URL", required=False, max_length=500)
    allow_private = forms.BooleanField(label="It is on our own network", required=False)
    proxy = forms.CharField(required=False, max_length=500)


class SlackForm(RouteForm):
    token = _secret("Bot token", "Under OAuth & Permissions, once the app is installed.")
    signing_secret = _secret("Signing secret", "Under Basic Information.")


class TelegramForm(RouteForm):
    token = _secret("Token", "@BotFather gives it when you send it /newbot.")
    polls = forms.BooleanField(
        label="Poll, so that this console needs no public address", required=False, initial=True
    )


class ChannelForm(Form):
    team = forms.ModelChoiceField(Team.objects.all(), empty_label=None)
    chat_id = forms.CharField(
        label="Channel id",
        required=False,
        max_length=100,
        help_text="Slack shows it under a channel's details. In Telegram, link your account and "
        "send `/id` in the group. Leave it empty to stop posting.",
    )


def _dialogs(service: str, app: ChatApp | None, data: QueryDict | None = None) -> list[Dialog]:
    def add(given: dict[str, Any], actor: Actor) -> str:
        saved = setup.add_app(service=service, actor=actor, **given)
        return f"{saved} is set up, as {saved.bot_name}."

    def channel(given: dict[str, Any], actor: Actor) -> str:
        if not given["chat_id"]:
            setup.remove_channel(service=service, team=given["team"], actor=actor)
            return f"Approvals for {given['team']} are no longer posted to {app}."
        setup.set_channel(service=service, actor=actor, **given)
        return f"Approvals for {given['team']} are posted there now."

    def remove(given: dict[str, Any], actor: Actor) -> str:
        setup.remove_app(service=service, actor=actor)
        return f"{app} is removed."

    shape = SlackForm if service == Service.SLACK else TelegramForm
    form = shape(data, initial=forms.model_to_dict(app) if app else {})
    seen_by = "Add the bot to the channel first. Everyone there can read the team's approvals."
    offers = [
        (add, "Renew" if app else "Set up", "The token is tried before it is saved.", form),
        (channel, "Set a channel", seen_by, ChannelForm(data)),
        (remove, "Remove", "Its channels and linked accounts go with it.", Form(data)),
    ]
    return [
        Dialog(
            label=label,
            about=Service(service).label,
            text=text,
            url=reverse("admin:chat_chatapp_act", args=[service, perform.__name__]),
            permission=setup.PERMISSION,
            form=shown,
            tone="danger" if perform is remove else "plain" if app else "primary",
            perform=perform,
        )
        for perform, label, text, shown in (offers if app else offers[:1])
    ]


@admin.register(ChatApp)
class ChatAppsAdmin(Pages, ReadOnlyAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.apps, "changelist"),
            self.route("<slug:service>/<slug:action>/", self.act, "act"),
        ]

    def apps(self, request: HttpRequest) -> HttpResponse:
        saved = ChatApp.objects.prefetch_related("channels__team", "accounts__user").in_bulk()
        rows = [
            (name, label, saved.get(name), allowed(request, *_dialogs(name, saved.get(name))))
            for name, label in Service.choices
        ]
        manifest = slack.manifest(services.our_url(Service.SLACK))
        return self.page(request, "chat/apps.html", "Chat apps", rows=rows, manifest=manifest)

    def act(self, request: HttpRequest, service: str, action: str) -> HttpResponse:
        if service not in Service.values:
            raise Http404
        offered = _dialogs(service, ChatApp.objects.filter(pk=service).first(), posted(request))
        return self.choose(request, offered, reverse("admin:chat_chatapp_changelist"))

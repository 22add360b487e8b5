"""What staff can do from the pages of negotiations."""

from functools import partial
from typing import Any

from django import forms
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse

from orchestration.core.actors import Actor
from orchestration.core.admin.base import Dialog, Form, ReasonForm, long_text
from orchestration.negotiations import outbox, services
from orchestration.negotiations.models import Account, Negotiation
from orchestration.negotiations.models.negotiations import choices
from orchestration.negotiations.resolutions import COMMANDS
from orchestration.negotiations.rules import Source


class StartForm(Form):
    account = forms.ModelChoiceField(Account.objects.all(), empty_label=None)
    contact = forms.CharField(label="Their Steam ID", help_text="17 digits, or a profile link.")
    name = forms.CharField(label="Their name", max_length=100, required=False)
    source = forms.ChoiceField(
        choices=choices(Source), help_text="A match is never asked for a gift."
    )


class SayForm(Form):
    text = long_text("Message", required=True, max_length=outbox.LONGEST)


def start(data: QueryDict | None = None) -> Dialog:
    def perform(given: dict[str, Any], actor: Actor) -> HttpResponse:
        given["account"] = given["account"].name
        return redirect(services.start_negotiation(actor=actor, **given))

    return Dialog(
        label="Start a negotiation",
        confirm="Start",
        text="They must be the account's friend already. For many, use `negotiation import`.",
        url=reverse("admin:negotiations_negotiation_start"),
        permission=services.START,
        form=StartForm(data),
        tone="primary",
        perform=perform,
    )


def _url(negotiation: Negotiation, command: str) -> str:
    return reverse("admin:negotiations_negotiation_act", args=[negotiation.pk, command])


def steering(negotiation: Negotiation, data: QueryDict | None = None) -> dict[str, Dialog]:
    def perform(command: str, given: dict[str, Any], actor: Actor) -> str:
        changed = services.act(command, negotiation_id=negotiation.pk, actor=actor, **given)
        if command == "opt_out":
            return "None of our accounts will write to them again."
        now = "closed" if changed.is_over else changed.get_control_display().lower()
        return f"{changed} is {now}."

    return {
        command: Dialog(
            label=resolution.label,
            text=resolution.consequence,
            url=_url(negotiation, command),
            permission=resolution.permission,
            form=ReasonForm(data),
            tone="danger" if resolution.destructive else "plain",
            perform=partial(perform, command),
        )
        for command, resolution in COMMANDS.items()
    }


def writing(negotiation: Negotiation, data: QueryDict | None = None) -> list[Dialog]:
    def say(given: dict[str, Any], actor: Actor) -> HttpResponse:
        text = given["text"].replace("\r\n", "\n")
        services.say(negotiation_id=negotiation.pk, text=text, actor=actor)
        return redirect(negotiation)

    def withdraw(given: dict[str, Any], actor: Actor) -> str:
        services.withdraw_messages(negotiation_id=negotiation.pk, actor=actor)
        return "What had not left yet is withdrawn."

    return [
        Dialog(
            label="Send",
            text="",
            url=_url(negotiation, "say"),
            permission=services.STEER,
            form=SayForm(data),
            tone="primary",
            perform=say,
        ),
        Dialog(
            label="Withdraw what is queued",
            text="It stays in the transcript, and is not sent.",
            url=_url(negotiation, "withdraw"),
            permission=services.STEER,
            form=Form(data),
            perform=withdraw,
        ),
    ]

"""The dialogs that propose and decide orders, and the trading switch."""

from functools import partial
from typing import Any

from django import forms
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse

from orchestration.core.actors import Actor
from orchestration.core.admin.base import Dialog, Form, ReasonForm, long_text
from orchestration.core.errors import read
from orders import services, wording
from orders.models import Order, Switch, TradingRules, Venue
from orders.subject import COMMANDS, OrderKind
from orders.terms import Proposal, parse_scores


def _optional(label: str, help_text: str = "") -> forms.CharField:
    return forms.CharField(label=label, required=False, help_text=help_text)


class ConfirmForm(Form):
    confirm = forms.CharField(required=False, widget=forms.HiddenInput)


class SwitchForm(ReasonForm):
    switch = forms.ChoiceField(choices=Switch.choices)
    field_order = ["switch"]


class ProposalForm(Form):
    folded = {"venue", "portfolio_share", "tier", "scores", "urgency"}
    folded_label = "More terms"

    action = forms.ChoiceField(choices=[("buy", "Buy"), ("sell", "Sell")])
    symbol = forms.CharField()
    chain = forms.CharField()
    amount = forms.CharField(help_text="Money for a buy; a quantity, or all, for a sell.")
    entry_price = _optional("Entry price", "Needed for a buy.")
    stop_loss = _optional("Stop loss")
    take_profit = _optional("Take profit", "Prices, with spaces between them.")
    reasoning = long_text("Reasoning", max_length=10_000)
    venue = forms.ModelChoiceField(
        Venue.objects.all(),
        to_field_name="name",
        required=False,
        empty_label="The chain's, or the default",
    )
    portfolio_share = _optional("Portfolio share, in %")
    tier = _optional("Tier")
    scores = _optional("Scores", "Such as: risk=40, trend=80")
    urgency = forms.ChoiceField(choices=[("normal", "Normal"), ("urgent", "Urgent")])


def propose(data: QueryDict | None = None) -> Dialog:
    def perform(given: dict[str, Any], actor: Actor) -> HttpResponse:
        given |= {
            "venue": given["venue"] and given["venue"].name,
            "take_profit": given["take_profit"].replace(", ", " ").split(),
            "scores": parse_scores(given["scores"]),
        }
        proposal = read(Proposal, {name: value for name, value in given.items() if value})
        return redirect(services.propose_order(proposal=proposal, actor=actor))

    return Dialog(
        label="Propose",
        text="It waits for a person's approval, and its terms cannot change.",
        url=reverse("admin:orders_order_propose"),
        permission="orders.propose_order",
        form=ProposalForm(data),
        perform=perform,
    )


def switch(data: QueryDict | None = None) -> Dialog:
    def perform(given: dict[str, Any], actor: Actor) -> str:
        return f"Trading is now: {Switch(services.set_switch(actor=actor, **given).switch).label}."

    return Dialog(
        label="Trading switch",
        confirm="Save",
        text="An approved order that it forbids fails when due, and goes to the inbox.",
        url=reverse("admin:orders_order_switch"),
        permission="orders.set_switch",
        form=SwitchForm(data, initial={"switch": TradingRules.objects.get().switch}),
        perform=perform,
    )


def decide(order: Order, command: str, data: QueryDict | None = None) -> Dialog:
    def perform(command: str, given: dict[str, Any], actor: Actor) -> str:
        return wording.done(
            command, services.act(command, order_id=str(order), actor=actor, **given)
        )

    offer, approving = COMMANDS[command], command == "approve"
    return Dialog(
        label=offer.label,
        about="" if approving else wording.line(order),
        panel=OrderKind().panel(str(order)) if approving else "",
        text=offer.consequence,
        url=reverse("admin:orders_order_act", args=[str(order), command]),
        permission=offer.permission,
        form=ConfirmForm(data, initial={"confirm": order.digest})
        if approving
        else ReasonForm(data),
        tone="danger" if offer.destructive else "primary",
        perform=partial(perform, command),
    )

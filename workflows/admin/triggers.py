"""What a workflow's page shows and offers for its triggers."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.urls import reverse

from orchestration.core.actors import Actor
from orchestration.core.admin.base import Dialog, Form, Pages, ReasonForm, allowed
from orchestration.core.inbox import alerts, incidents
from orchestration.core.util import exact_json
from orchestration.core.util.values import is_id
from orchestration.core.util.words import shorten
from workflows.models import Trigger, WebhookDelivery, Workflow
from workflows.triggers import deliveries, senders, services

FIRINGS_SHOWN = 5
DELIVERIES_PER_PAGE = 25
LONGEST_BODY_SHOWN = 20_000
_OVERLAPS = [
    ("", "Stops working now"),
    ("1h", "Works for 1 hour more"),
    ("24h", "Works for 24 hours more"),
    ("7d", "Works for 7 days more"),
]


class SecretForm(Form):
    secret = forms.CharField(
        label="The sender's secret",
        max_length=services.LONGEST_SECRET,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    keep_old = forms.ChoiceField(label="The old secret", choices=_OVERLAPS, required=False)

    def __init__(self, trigger: Trigger, data: QueryDict | None) -> None:
        super().__init__(data)
        sender, secret = senders.sender_of(trigger.webhook.scheme), self.fields["secret"]
        secret.required = sender.issues_secret
        secret.help_text = "Leave it empty to have one made, which is shown once."
        if sender.issues_secret:
            secret.help_text = f"Copy it from {sender.label}. It is not shown again."
        if not trigger.sealed_secret:
            del self.fields["keep_old"]


def rows(pages: Pages, request: HttpRequest, workflow: Workflow) -> list[dict[str, Any]]:
    return [
        {
            "trigger": trigger,
            "url": trigger.path and alerts.link(trigger.path),
            "firings": trigger.firings.order_by("-due_at")[:FIRINGS_SHOWN],
            "sender": senders.sender_of(trigger.webhook.scheme),
            "kept": deliveries.kept(trigger).count() if trigger.path else 0,
            "dialogs": allowed(request, *dialogs(pages, request, trigger)),
        }
        for trigger in services.current().filter(workflow=workflow)
    ]


def dialogs(
    pages: Pages, request: HttpRequest, trigger: Trigger, data: QueryDict | None = None
) -> list[Dialog]:
    word = "off" if trigger.enabled else "on"

    def switch(given: dict[str, Any], actor: Actor) -> str:
        changed = services.switch(trigger_id=trigger.pk, on=word == "on", actor=actor, **given)
        return f"{changed} is {word}."

    def renew(given: dict[str, Any], actor: Actor) -> str | HttpResponse:
        _, secret = services.renew_secret(
            trigger_id=trigger.pk,
            actor=actor,
            secret=given["secret"] or None,
            keep_old=given.get("keep_old"),
        )
        if given["secret"]:
            return f"{trigger} has its new secret."
        return pages.show_secret(request, str(trigger.path), secret, trigger.get_absolute_url())

    def url(action: str) -> str:
        return reverse("admin:workflows_workflow_trigger", args=[trigger.pk, action])

    offered = [
        Dialog(
            label=f"Switch {word}",
            about=str(trigger),
            text="Runs that have started carry on. Time spent off is not caught up.",
            url=url(word),
            permission=services.SWITCH,
            form=ReasonForm(data),
            perform=switch,
        ),
        Dialog(
            label="New secret" if trigger.sealed_secret else "Set its secret",
            about=str(trigger),
            text="Only deliveries that are signed with it are accepted.",
            url=url("secret"),
            permission=services.KEY,
            form=SecretForm(trigger, data),
            perform=renew,
        ),
    ]
    return offered if trigger.path else offered[:1]


def deliveries_page(pages: Pages, request: HttpRequest, trigger_id: int) -> HttpResponse:
    Actor.of(request).require("workflows.view_run")
    trigger, outcome = services.find_trigger(trigger_id), request.GET.get("outcome", "")
    found = trigger.deliveries.order_by("-pk")
    if outcome in WebhookDelivery.Outcome.values:
        found = found.filter(outcome=outcome)
    if is_id(before := request.GET.get("before", "")):
        found = found.filter(pk__lt=before)
    shown = list(found[: DELIVERIES_PER_PAGE + 1])
    return pages.page(
        request,
        "workflows/deliveries.html",
        f"Deliveries to {trigger.name}",
        trigger=trigger,
        outcome=outcome,
        outcomes=WebhookDelivery.Outcome.choices,
        deliveries=[
            (each, _as_shown(each.body), _as_shown(each.facts))
            for each in shown[:DELIVERIES_PER_PAGE]
        ],
        older_than=shown[-2].pk if len(shown) > DELIVERIES_PER_PAGE else None,
        incident=incidents.open_for(trigger.subject).first(),
    )


def _as_shown(value: Any) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else exact_json.dumps(value, indent=2)
    return shorten(text, LONGEST_BODY_SHOWN)

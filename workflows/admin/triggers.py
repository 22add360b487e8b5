"""What a workflow's page shows and offers for its triggers."""

from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.urls import reverse

from orchestration.core.actors import Actor
from orchestration.core.admin.base import Dialog, Form, Pages, ReasonForm, allowed
from orchestration.core.inbox import alerts
from workflows.models import Trigger, Workflow
from workflows.triggers import registry

FIRINGS_SHOWN = 5


def rows(pages: Pages, request: HttpRequest, workflow: Workflow) -> list[dict[str, Any]]:
    return [
        {
            "trigger": trigger,
            "url": trigger.path and alerts.link(trigger.path),
            "firings": trigger.firings.order_by("-due_at")[:FIRINGS_SHOWN],
            "dialogs": allowed(request, *dialogs(pages, request, trigger)),
        }
        for trigger in registry.current().filter(workflow=workflow)
    ]


def dialogs(
    pages: Pages, request: HttpRequest, trigger: Trigger, data: QueryDict | None = None
) -> list[Dialog]:
    word = "off" if trigger.enabled else "on"

    def switch(given: dict[str, Any], actor: Actor) -> str:
        changed = registry.switch(trigger_id=trigger.pk, on=word == "on", actor=actor, **given)
        return f"{changed} is {word}."

    def renew(given: dict[str, Any], actor: Actor) -> HttpResponse:
        _, secret = registry.renew_secret(trigger_id=trigger.pk, actor=actor)
        return pages.show_secret(request, str(trigger.path), secret, trigger.get_absolute_url())

    def url(action: str) -> str:
        return reverse("admin:workflows_workflow_trigger", args=[trigger.pk, action])

    offered = [
        Dialog(
            label=f"Switch {word}",
            about=str(trigger),
            text="Runs that have started carry on. Time spent off is not caught up.",
            url=url(word),
            permission=registry.SWITCH,
            form=ReasonForm(data),
            perform=switch,
        ),
        Dialog(
            label="New secret" if trigger.sealed_secret else "Make its secret",
            about=str(trigger),
            text="It is shown once. An earlier one stops working.",
            url=url("secret"),
            permission=registry.KEY,
            form=Form(data),
            perform=renew,
        ),
    ]
    return offered if trigger.path else offered[:1]

"""Starts a run from a signed webhook, once however often it is delivered."""

from collections.abc import Mapping
from typing import Any

from orchestration.core import webhooks
from orchestration.core.actors import Actor
from orchestration.core.errors import Forbidden, Refused
from workflows.engine import starting
from workflows.publishing import find_version
from workflows.triggers import registry, scheduler


def receive(*, name: str, body: bytes, headers: Mapping[str, str]) -> dict[str, Any]:
    hook = registry.webhooks().filter(name=name).first()

    def start(data: Any) -> dict[str, Any]:
        assert hook is not None
        trigger = registry.find_trigger(hook.pk, lock=True)
        if not trigger.is_on:
            raise Refused("switched_off", f"The webhook {name} is switched off.")
        actor, version = Actor(trigger.runs_as, "webhook"), find_version(trigger.workflow.name)
        run = starting.start(version, data, actor, by=f"the webhook {name}", trigger=trigger)
        return {"id": run.pk}

    try:
        return webhooks.receive(
            endpoint=f"hook:{name}",
            sealed_secret=hook.sealed_secret if hook else "",
            body=body,
            headers=headers,
            act=start,
        )
    except Forbidden as refusal:
        # The sender cannot mend this, so someone here must hear of it.
        assert hook is not None
        scheduler.report_refusal(hook.pk, refusal)
        raise Refused("cannot_start", "The workflow cannot start now. Its owner is told.") from None

"""Starts a run or posts an event from a signed webhook, once however often it is delivered."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.db import transaction

from orchestration.core import erased_keys
from orchestration.core.actors import Actor
from orchestration.core.crypto import encryption
from orchestration.core.errors import Forbidden, Invalid, Refused, Unsigned
from orchestration.core.inbound import events, webhooks
from orchestration.core.inbox import alerts
from orchestration.core.models import Delivery
from orchestration.core.util.exact_json import as_key
from orchestration.core.util.values import make_storable
from workflows.engine.runtime import new_runs
from workflows.language import templates
from workflows.language.expressions.values import Unknown
from workflows.models import Trigger, WebhookDelivery
from workflows.selectors import find_version
from workflows.triggers import deliveries, jobs, senders, services
from workflows.triggers.deliveries import Outcome
from workflows.triggers.incoming import Incoming, as_input
from workflows.triggers.senders import Answer, Sender

# With no id to go by, the same body within this time is a repeat.
SAME_BODY_WITHIN = timedelta(days=1)
BY_BODY = "hook-body:"


def receive(*, name: str, body: bytes, headers: Mapping[str, str]) -> dict[str, Any]:
    """`answer`, for a caller that wants only its JSON."""
    said = answer(name=name, body=body, headers=headers).body
    return said if isinstance(said, dict) else {}


def answer(*, name: str, body: bytes, headers: Mapping[str, str], query: str = "") -> Answer:
    """Acts on a delivery, logs it, and returns what its sender expects to hear."""
    trigger = services.webhooks().filter(name=name).first()
    if trigger is None:
        raise senders.refusal(senders.NO_MATCH)
    lowered = {header.lower(): value for header, value in headers.items()}
    incoming = Incoming(body=body, headers=lowered, query=query, url=alerts.link(str(trigger.path)))
    delivery = WebhookDelivery(trigger=trigger, size=len(body))
    try:
        secrets = _verify(trigger, incoming)
        with transaction.atomic():
            delivery.trigger = services.find_trigger(trigger.pk, lock=True)
            result = _accept(delivery, incoming, secrets)
    except Refused as refusal:
        is_unkeyed = isinstance(refusal, Unsigned) and not trigger.sealed_secret
        log_refusal(
            name, "The webhook has no secret yet." if is_unkeyed else refusal.detail, len(body)
        )
        raise
    if isinstance(result, Refused):
        raise result
    return result


def log_refusal(name: str, reason: str, size: int) -> None:
    if trigger := services.webhooks().filter(name=name).first():
        deliveries.log(WebhookDelivery(trigger=trigger, size=size), Outcome.REFUSED, reason)


def replay(trigger: Trigger, actor: Actor) -> None:
    """Tries a locked trigger's kept deliveries against the current version, oldest first."""
    used, reason = 0, ""
    for pk in list(deliveries.kept(trigger).order_by("pk").values_list("pk", flat=True)):
        delivery = trigger.deliveries.get(pk=pk)
        try:
            if not delivery.is_readable:
                raise Invalid("unreadable", delivery.detail)
            with transaction.atomic():
                _use(delivery, f"Replayed by {actor}.")
            used += 1
        except (Invalid, Forbidden) as refusal:
            reason = refusal.detail
            deliveries.log(trigger.deliveries.get(pk=pk), Outcome.KEPT, reason)
    if reason and not used:
        raise Refused("still_unusable", f"No kept delivery can be used yet. {reason}")
    deliveries.update_incident(trigger, actor)


def _verify(trigger: Trigger, incoming: Incoming) -> list[str]:
    """Returns the secrets that are in force."""
    sealed = [trigger.sealed_secret, trigger.sealed_old_secret if trigger.keeps_old_secret else ""]
    secrets = [encryption.unseal(each) for each in sealed if each]
    refusals = []
    for secret in secrets:
        try:
            senders.sender_of(trigger.webhook.scheme).verify(incoming, secret)
        except Unsigned as refusal:
            refusals.append(refusal)
        else:
            return secrets
    raise refusals[0] if refusals else senders.refusal(senders.NO_MATCH)


def _accept(delivery: WebhookDelivery, incoming: Incoming, secrets: list[str]) -> Answer | Refused:
    """A refusal is returned, and not raised, if the delivery has been kept in spite of it."""
    scheme = delivery.trigger.webhook.scheme
    sender = senders.sender_of(scheme)
    delivery.facts = incoming.facts(hidden=[scheme.header, scheme.query], secrets=secrets)
    delivery.digest = senders.body_digest(incoming)
    unreadable = None
    try:
        delivery.body = sender.read(incoming)
    except Invalid as refusal:
        delivery.body = make_storable(incoming.body.decode(errors="replace"))[0]
        delivery.is_readable, unreadable = False, refusal
    delivery.sender_id = webhooks.usable_id(sender.delivery_id(incoming, delivery.body))
    if handshake := sender.handshake(incoming, delivery.body):
        deliveries.log(delivery, Outcome.ANSWERED, "The sender was testing the address.")
        return handshake
    if unreadable:
        return _keep(delivery, sender, unreadable)
    try:
        with transaction.atomic():
            result = _use(delivery, " ".join(incoming.notes))
    except (Invalid, Forbidden) as refusal:
        return _keep(delivery, sender, refusal)
    if delivery.outcome in (Outcome.STARTED, Outcome.POSTED):
        deliveries.supersede(delivery)
    return sender.acknowledge(result)


def _keep(delivery: WebhookDelivery, sender: Sender, refusal: Refused) -> Answer | Refused:
    _require_on(delivery.trigger)
    reason = refusal.detail
    if isinstance(refusal, Forbidden):
        # The sender cannot mend this, so someone here must hear of it.
        jobs.report_refusal(delivery.trigger_id, refusal)
        refusal = Refused("cannot_start", "The workflow cannot start now. Its owner is told.")
    deliveries.keep(delivery, reason)
    return refusal if sender.wants_refusals else sender.acknowledge({"outcome": Outcome.KEPT.value})


def _use(delivery: WebhookDelivery, note: str = "") -> dict[str, Any]:
    """Raises Invalid or Forbidden if it cannot be used. Then it may be sent or replayed later."""
    webhook = delivery.trigger.webhook
    data = {"input": as_input(delivery.body), "run": {"webhook": delivery.facts}}
    if webhook.when:
        evaluation = webhook.when.evaluate(data, lambda: delivery.received_at)
        if evaluation.value is None:
            raise Invalid("when_unknown", f"Its `when` is unknown: {evaluation.reason}.")
        if not evaluation.value:
            deliveries.log(
                delivery, Outcome.IGNORED, f"`{webhook.when.text}` is false. {note}".strip()
            )
            return {"outcome": Outcome.IGNORED.value}
    claim, is_first = _claim(
        delivery, _fill("id", webhook.id, delivery, data) if webhook.id else ""
    )
    if is_first:
        claim.answer = _act(delivery, data)
        claim.save()
    delivery.run_id, delivery.event_id = claim.answer.get("id"), claim.answer.get("event")
    first_outcome = Outcome.POSTED if webhook.event else Outcome.STARTED
    deliveries.log(delivery, first_outcome if is_first else Outcome.REPEAT, note)
    return dict(claim.answer)


def _claim(delivery: WebhookDelivery, own_id: str) -> tuple[Delivery, bool]:
    name = delivery.trigger.name
    if key := webhooks.usable_id(own_id) or delivery.sender_id:
        return erased_keys.claim_request_key(Delivery, key, {}, endpoint=f"hook:{name}")
    arrival = {"received_at": delivery.received_at}
    claim, is_first = erased_keys.claim_request_key(
        Delivery, delivery.digest, arrival, endpoint=BY_BODY + name
    )
    if delivery.received_at - claim.received_at > SAME_BODY_WITHIN:
        claim.received_at, is_first = delivery.received_at, True
    return claim, is_first


def _act(delivery: WebhookDelivery, data: dict[str, Any]) -> dict[str, Any]:
    trigger = delivery.trigger
    _require_on(trigger)
    actor = Actor(trigger.runs_as, "webhook")
    if wanted := trigger.webhook.event:
        event = events.post_event(
            name=wanted.name,
            key=_fill("key", wanted.key, delivery, data),
            data=delivery.body,
            broadcast=wanted.broadcast,
            actor=actor,
        )
        return {"event": event.pk}
    run = new_runs.start(
        find_version(trigger.workflow.name),
        data["input"],
        actor,
        by=f"the webhook {trigger.name}",
        trigger=trigger,
        webhook=delivery.facts,
    )
    return {"id": run.pk}


def _fill(key: str, template: str, delivery: WebhookDelivery, data: dict[str, Any]) -> str:
    try:
        return str(
            templates.render(
                template,
                data,
                escape=str,
                spell=as_key,
                no_blanks=True,
                clock=lambda: delivery.received_at,
            )
        )
    except Unknown as unknown:
        raise Invalid(f"{key}_unknown", f"Its `{key}` is unknown: {unknown.sentence}") from None


def _require_on(trigger: Trigger) -> None:
    if not trigger.is_on:
        raise Refused("switched_off", f"The webhook {trigger.name} is switched off.")

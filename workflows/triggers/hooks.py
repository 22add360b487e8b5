"""Starts a run or posts an event from a signed webhook, once however often it is delivered."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from django.db import transaction

from orchestration.core import erased_keys
from orchestration.core.actors import Actor
from orchestration.core.crypto import encryption
from orchestration.core.db import bulk
from orchestration.core.db.group_commit import GroupCommit
from orchestration.core.errors import Forbidden, Invalid, Refused, Unsigned
from orchestration.core.inbound import events, webhooks
from orchestration.core.inbox import alerts
from orchestration.core.models import Delivery
from orchestration.core.util.exact_json import as_key
from orchestration.core.util.values import make_storable
from workflows.engine.runtime import new_runs
from workflows.language import templates
from workflows.language.definition import Webhook
from workflows.language.expressions.values import Unknown
from workflows.models import Trigger, WebhookDelivery
from workflows.triggers import deliveries, jobs, senders, services
from workflows.triggers.deliveries import Outcome
from workflows.triggers.incoming import Incoming, as_input
from workflows.triggers.senders import Answer, Sender

# With no id to go by, the same body within this time is a repeat.
SAME_BODY_WITHIN = timedelta(days=1)
BY_BODY = "hook-body:"


@dataclass(eq=False)
class _Arrival:
    delivery: WebhookDelivery
    note: str = ""
    traceparent: str = ""
    result: Answer | Refused | None = None


def receive(*, name: str, body: bytes, headers: Mapping[str, str]) -> dict[str, Any]:
    """`answer`, for a caller that wants only its JSON."""
    said = answer(name=name, body=body, headers=headers).body
    return said if isinstance(said, dict) else {}


def answer(*, name: str, body: bytes, headers: Mapping[str, str], query: str = "") -> Answer:
    """Acts on a delivery, logs it, and returns what its sender expects to hear."""
    lowered = {header.lower(): value for header, value in headers.items()}
    try:
        result = _groups.do(name, Incoming(body=body, headers=lowered, query=query))
    except Refused as refusal:
        log_refusal(name, refusal.detail, len(body))
        raise
    if isinstance(result, Refused):
        raise result
    return result


def _answer_all(name: str, requests: Sequence[Incoming]) -> list[Answer | Refused]:
    """A refusal is returned, and not raised, once it has been logged or its delivery kept."""
    trigger = services.find_webhook(name)
    if trigger is None:
        return [senders.refusal(senders.NO_MATCH) for _ in requests]
    sender, url = senders.sender_of(trigger.webhook.scheme), alerts.link(str(trigger.path))
    sealed = [trigger.sealed_secret, trigger.sealed_old_secret if trigger.keeps_old_secret else ""]
    secrets = [encryption.unseal(each) for each in sealed if each]
    arrivals = [_read(replace(each, url=url, notes=[]), sender, secrets) for each in requests]
    with transaction.atomic():
        if signed := [each for each in arrivals if not isinstance(each.result, Unsigned)]:
            trigger = services.lock_webhook(trigger.pk)
        for each in arrivals:
            each.delivery.trigger = trigger
            if isinstance(each.result, Unsigned):
                reason = each.result.detail if secrets else "The webhook has no secret yet."
                deliveries.log(each.delivery, Outcome.REFUSED, reason)
        _accept(signed, sender)
    return [each.result for each in arrivals if each.result]


_groups = GroupCommit(_answer_all)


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
                _use([_Arrival(delivery, f"Replayed by {actor}.")])
            used += 1
        except (Invalid, Forbidden) as refusal:
            reason = refusal.detail
            deliveries.log(trigger.deliveries.get(pk=pk), Outcome.KEPT, reason)
    if reason and not used:
        raise Refused("still_unusable", f"No kept delivery can be used yet. {reason}")
    deliveries.update_incident(trigger, actor)


def _read(incoming: Incoming, sender: Sender, secrets: list[str]) -> _Arrival:
    """Checks its signature and reads its body, which needs no lock."""
    arrival = _Arrival(delivery := WebhookDelivery(size=len(incoming.body)))
    if refusal := _refuse_signature(incoming, sender, secrets):
        arrival.result = refusal
        return arrival
    hidden = [sender.scheme.header, sender.scheme.query]
    delivery.facts = incoming.facts(hidden=hidden, secrets=secrets)
    delivery.digest = senders.body_digest(incoming)
    try:
        delivery.body = sender.read(incoming)
    except Invalid as unreadable:
        delivery.body = make_storable(incoming.body.decode(errors="replace"))[0]
        delivery.is_readable, arrival.result = False, unreadable
    delivery.sender_id = webhooks.usable_id(sender.delivery_id(incoming, delivery.body))
    arrival.result = sender.handshake(incoming, delivery.body) or arrival.result
    arrival.note, arrival.traceparent = " ".join(incoming.notes), incoming.header("traceparent")
    return arrival


def _refuse_signature(incoming: Incoming, sender: Sender, secrets: list[str]) -> Unsigned | None:
    refusals = []
    for secret in secrets:
        try:
            sender.verify(incoming, secret)
        except Unsigned as refusal:
            refusals.append(refusal)
        else:
            return None
    return refusals[0] if refusals else senders.refusal(senders.NO_MATCH)


def _accept(signed: Sequence[_Arrival], sender: Sender) -> None:
    """Gives each its result."""
    for each in signed:
        if isinstance(each.result, Answer):
            deliveries.log(each.delivery, Outcome.ANSWERED, "The sender was testing the address.")
        elif each.result:
            each.result = _keep(each.delivery, sender, each.result)
    if not (usable := [each for each in signed if each.result is None]):
        return
    try:
        with transaction.atomic():
            answers = _use(usable)
    except (Invalid, Forbidden) as refusal:
        if len(usable) > 1:
            raise  # which of them it was shows when each is taken alone
        usable[0].result = _keep(usable[0].delivery, sender, refusal)
        return
    for each, said in zip(usable, answers, strict=True):
        each.result = replace(sender.acknowledge(said), wait=each.delivery.trigger.webhook.wait)
    deliveries.supersede([each.delivery for each in usable])


def _keep(delivery: WebhookDelivery, sender: Sender, refusal: Refused) -> Answer | Refused:
    _require_on(delivery.trigger)
    reason = refusal.detail
    if isinstance(refusal, Forbidden):
        # The sender cannot mend this, so someone here must hear of it.
        jobs.report_refusal(delivery.trigger_id, refusal)
        refusal = Refused("cannot_start", "The workflow cannot start now. Its owner is told.")
    deliveries.keep(delivery, reason)
    return refusal if sender.wants_refusals else sender.acknowledge({"outcome": Outcome.KEPT.value})


def _use(arrivals: Sequence[_Arrival]) -> list[dict[str, Any]]:
    """Raises Invalid or Forbidden if one cannot be used. Then it may be sent or replayed later."""
    webhook = arrivals[0].delivery.trigger.webhook
    wanted = [each for each in arrivals if _is_wanted(each, webhook)]
    claims = dict(zip(wanted, _claim([each.delivery for each in wanted], webhook), strict=True))
    firsts = {each: claim for each, (claim, is_first) in claims.items() if is_first}
    for claim, said in zip(firsts.values(), _act(list(firsts), webhook), strict=True):
        claim.answer = said
    bulk.update(list(firsts.values()), ["answer", "received_at"])
    for each, (claim, is_first) in claims.items():
        delivery = each.delivery
        delivery.run_id, delivery.event_id = claim.answer.get("id"), claim.answer.get("event")
        if not is_first:
            deliveries.log(delivery, Outcome.REPEAT, each.note)
    outcome = Outcome.POSTED if webhook.event else Outcome.STARTED
    deliveries.log_used([(each.delivery, each.note) for each in firsts], outcome)
    ignored = {"outcome": Outcome.IGNORED.value}
    return [dict(claims[each][0].answer if each in claims else ignored) for each in arrivals]


def _data_of(delivery: WebhookDelivery) -> dict[str, Any]:
    return {"input": as_input(delivery.body), "run": {"webhook": delivery.facts}}


def _is_wanted(arrival: _Arrival, webhook: Webhook) -> bool:
    """One that is not is logged as ignored."""
    if not webhook.when:
        return True
    delivery = arrival.delivery
    evaluation = webhook.when.evaluate(_data_of(delivery), lambda: delivery.received_at)
    if evaluation.value is None:
        raise Invalid("when_unknown", f"Its `when` is unknown: {evaluation.reason}.")
    if not evaluation.value:
        detail = f"`{webhook.when.text}` is false. {arrival.note}".strip()
        deliveries.log(delivery, Outcome.IGNORED, detail)
    return evaluation.value


def _claim(arrived: Sequence[WebhookDelivery], webhook: Webhook) -> list[tuple[Delivery, bool]]:
    """For each, the row that holds the first answer to it, and whether it is the first."""
    rows = []
    for delivery in arrived:
        own_id = _fill("id", webhook.id, delivery) if webhook.id else ""
        key, name = webhooks.usable_id(own_id) or delivery.sender_id, delivery.trigger.name
        rows.append(
            Delivery(endpoint=f"hook:{name}", key=key)
            if key
            else Delivery(
                endpoint=BY_BODY + name, key=delivery.digest, received_at=delivery.received_at
            )
        )
    claims = erased_keys.claim_request_keys(rows)
    for index, ((claim, _), delivery) in enumerate(zip(claims, arrived, strict=True)):
        is_stale = delivery.received_at - claim.received_at > SAME_BODY_WITHIN
        if is_stale and claim.endpoint.startswith(BY_BODY):
            claim.received_at, claims[index] = delivery.received_at, (claim, True)
    return claims


def _act(arrivals: Sequence[_Arrival], webhook: Webhook) -> list[dict[str, Any]]:
    if not arrivals:
        return []
    trigger = arrivals[0].delivery.trigger
    _require_on(trigger)
    actor = Actor(trigger.runs_as, "webhook")
    if wanted := webhook.event:
        posted = (
            events.post_event(
                name=wanted.name,
                key=_fill("key", wanted.key, each.delivery),
                data=each.delivery.body,
                broadcast=wanted.broadcast,
                actor=actor,
            )
            for each in arrivals
        )
        return [{"event": event.pk} for event in posted]
    assert trigger.workflow.current is not None
    drafts = [
        new_runs.draft(
            trigger.workflow.current,
            as_input(each.delivery.body),
            actor,
            by=f"the webhook {trigger.name}",
            traceparent=each.traceparent,
            trigger_id=trigger.pk,
            webhook=each.delivery.facts,
        )
        for each in arrivals
    ]
    return [{"id": run.pk} for run in new_runs.store(drafts)]


def _fill(key: str, template: str, delivery: WebhookDelivery) -> str:
    try:
        return str(
            templates.render(
                template,
                _data_of(delivery),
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

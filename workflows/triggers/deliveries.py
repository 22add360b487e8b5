"""Logs a webhook's deliveries, and keeps those that failed so that staff can replay them."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import Q, QuerySet

from orchestration.core.actors import ENGINE, Actor
from orchestration.core.db import bulk, sql
from orchestration.core.errors import Refused
from orchestration.core.inbox import incidents
from orchestration.core.models import Incident, IncidentKind
from orchestration.core.util.values import make_storable
from orchestration.core.util.words import shorten
from workflows.models import Trigger, WebhookDelivery

Outcome = WebhookDelivery.Outcome
UNUSABLE = "delivery_unusable"
MOST_KEPT = 1000  # for each trigger
MOST_LOGGED = 200  # for each trigger, of each outcome that changed nothing
_CHANGED_NOTHING = (Outcome.REFUSED, Outcome.IGNORED, Outcome.REPEAT, Outcome.ANSWERED)


def log(delivery: WebhookDelivery, outcome: Outcome, detail: str = "") -> None:
    _conclude(delivery, outcome, detail)
    delivery.save()
    if outcome in _CHANGED_NOTHING:
        alike = delivery.trigger.deliveries.filter(outcome=outcome)
        if oldest := alike.order_by("-pk").values_list("pk", flat=True)[MOST_LOGGED:].first():
            alike.filter(pk__lte=oldest).delete()


def log_used(used: Sequence[tuple[WebhookDelivery, str]], outcome: Outcome) -> None:
    """As `log`, for deliveries that started a run or posted an event, each with its detail."""
    for delivery, detail in used:
        _conclude(delivery, outcome, detail)
        if delivery.pk:  # it was kept, and is replayed
            delivery.save()
    bulk.insert([delivery for delivery, _ in used if not delivery.pk])


def _conclude(delivery: WebhookDelivery, outcome: Outcome, detail: str) -> None:
    delivery.outcome, delivery.detail = outcome, make_storable(shorten(detail, 1000))[0]
    if outcome not in (Outcome.KEPT, Outcome.IGNORED):
        delivery.body = delivery.facts = None


def kept(trigger: Trigger) -> QuerySet[WebhookDelivery]:
    return trigger.deliveries.filter(outcome=Outcome.KEPT)


def keep(delivery: WebhookDelivery, reason: str) -> None:
    """For a locked trigger. Raises Refused if there is no room, so that the sender tries again."""
    others = kept(delivery.trigger)
    if others.filter(sender_id=delivery.sender_id, digest=delivery.digest).exists():
        log(delivery, Outcome.REPEAT, "It is kept already.")
    elif others.count() >= MOST_KEPT:
        detail = f"{reason} It is not kept, because {MOST_KEPT:,} others already wait for a person."
        raise Refused("too_many_kept", detail)
    else:
        log(delivery, Outcome.KEPT, reason)
    update_incident(delivery.trigger)


def supersede(arrived: Sequence[WebhookDelivery]) -> None:
    """Lets go of kept deliveries that their sender has sent again, if they were used this time."""
    trigger = arrived[0].trigger
    any_kept = "SELECT 1 FROM workflows_webhookdelivery WHERE trigger_id = %s AND outcome = 'kept'"
    if not sql.run(f"{any_kept} LIMIT 1", trigger.pk):
        return
    used = [each for each in arrived if each.outcome in (Outcome.STARTED, Outcome.POSTED)]
    same = Q(sender_id__in=[each.sender_id for each in used if each.sender_id])
    same |= Q(digest__in=[each.digest for each in used if not each.sender_id])
    detail = "It could not be used, but the sender's later delivery of it was."
    earlier = kept(trigger).filter(same)
    if earlier.update(outcome=Outcome.REPEAT, detail=detail, body=None, facts=None):
        update_incident(trigger)


def dismiss(trigger: Trigger) -> None:
    kept(trigger).update(outcome=Outcome.DISMISSED)


def update_incident(trigger: Trigger, actor: Actor = ENGINE) -> None:
    """One incident is open for as long as a locked trigger is on and has kept deliveries."""
    waiting, open_ones = kept(trigger), incidents.open_for(trigger.subject)
    latest = waiting.defer("body").order_by("pk").last()
    if latest is None:
        for incident in open_ones.filter(code=UNUSABLE):
            incidents.close(incident, "none_kept", actor=actor)
        return
    incident = open_ones.first() or _open_incident(trigger, latest.detail)
    facts = {"Deliveries kept": f"{waiting.count():,}", "The latest": latest.detail}
    incident.evidence = {"facts": facts}
    incident.save(update_fields=["evidence"])


def _open_incident(trigger: Trigger, reason: str) -> Incident:
    assert trigger.workflow.current is not None
    return incidents.open_incident(
        kind=IncidentKind.BLOCKED,
        subject=trigger.subject,
        code=UNUSABLE,
        cause=f"{trigger} got a signed delivery that it cannot use. {reason}",
        next_action="Read what came under the webhook's Deliveries. Have it sent again, or "
        "publish a version that accepts it and replay it, or dismiss it.",
        team=trigger.workflow.current.owner,
    )


def old(before: datetime) -> QuerySet[WebhookDelivery]:
    return WebhookDelivery.objects.filter(received_at__lt=before).exclude(outcome=Outcome.KEPT)

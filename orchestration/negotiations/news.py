"""Records what the contact did, and withdraws what that has made wrong."""

from django.utils import timezone

from orchestration.negotiations import asking, lifecycle, outbox, tasks
from orchestration.negotiations.models import (
    Author,
    Control,
    Inventory,
    Message,
    Negotiation,
    Offer,
    Queue,
)
from orchestration.negotiations.offers import Report, may_follow
from orchestration.negotiations.tree import TAKEN, Objective, OfferState, State


def record_message(negotiation: Negotiation, text: str, gateway_id: str) -> bool:
    """False if it was known already."""
    if gateway_id and negotiation.messages.filter(gateway_id=gateway_id).exists():
        return False
    negotiation.messages.create(
        status=Message.Status.RECEIVED, author=Author.CONTACT, text=text, gateway_id=gateway_id
    )
    if negotiation.is_talking:
        if negotiation.state != State.REPLYING:
            lifecycle.move(negotiation, negotiation.owe_reply)
        negotiation.follow_ups_sent = 0
        if negotiation.language_from != "messages":
            negotiation.language_from = ""
        asking.alert_if_unattended(negotiation, "A message came")
        _react(negotiation, "They wrote before it went out.")
    return True


def record_offer(negotiation: Negotiation, report: Report, *, looked_up: bool = False) -> bool:
    """False if nothing changed. A look-up is always current; a webhook can come out of order."""
    offer = negotiation.offers.filter(gateway_id=report.id).first()
    if offer and (offer.state == report.state or not (looked_up or _is_newer(report, offer))):
        return False
    asked = negotiation.objective in (Objective.CASES, Objective.SKINS)
    offer = offer or Offer(negotiation=negotiation, gateway_id=report.id, is_gift=asked)
    offer.state, offer.summary = report.state, report.summary or offer.summary
    offer.changed_at, offer.reported_at = timezone.now(), report.at or offer.reported_at
    offer.unknown_state = report.given_state if report.state is OfferState.UNKNOWN else ""
    offer.was_taken |= report.state in (*TAKEN, OfferState.REVERSED)
    offer.save()
    if offer.was_taken:
        Inventory.objects.filter(steam_id=negotiation.account.steam_id).update(outdated=True)
        negotiation.ours = None
    if negotiation.is_talking:
        negotiation.offers_changed = True
        asking.alert_if_unattended(negotiation, "An offer changed")
        _react(negotiation, "An offer changed before it went out.")
    return True


def _is_newer(report: Report, offer: Offer) -> bool:
    if report.at and offer.reported_at and report.at != offer.reported_at:
        return report.at > offer.reported_at
    return may_follow(OfferState(offer.state), report.state)


def _react(negotiation: Negotiation, why: str) -> None:
    had_answer = negotiation.answered == negotiation.news
    negotiation.news += 1
    negotiation.stale = True
    if had_answer or not negotiation.burst_began_at:
        negotiation.burst_began_at = timezone.now()
    if negotiation.control == Control.TAKEN_OVER:
        return
    if negotiation.control == Control.AUTOMATIC:
        lifecycle.mark_active(negotiation)  # a pause keeps its own deadline
    for task in tasks.all_open(negotiation):
        if task.queue == Queue.AI and task.progress.get("begun"):
            negotiation.burst_began_at = timezone.now()
            tasks.withdraw(task)
        elif task.queue == Queue.REMOVE_FRIEND and not (task.with_person or task.calling):
            tasks.withdraw(task)
    outbox.withdraw(negotiation, why)
    tasks.wake(negotiation)

"""Applies a gateway's webhooks, such as a message or a trade offer, to their negotiation."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, RootModel

from orchestration.core.actors import Actor
from orchestration.core.errors import as_value_error, read
from orchestration.core.inbound import webhooks
from orchestration.negotiations import activity, escalation, lifecycle, selectors
from orchestration.negotiations.activity import Report
from orchestration.negotiations.models import Account, Contact, Negotiation, Outcome
from orchestration.negotiations.rules import Source
from orchestration.negotiations.speech import stops
from orchestration.negotiations.speech.stops import Intent
from orchestration.negotiations.steam import ids

GATEWAY = Actor(None, "gateway")


def _steam_id(value: Any) -> str:
    with as_value_error():
        return ids.steam_id(value)


class _Event(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    contact: Annotated[str, BeforeValidator(_steam_id)]


class MessageEvent(_Event):
    type: Literal["message"]
    text: str = Field(max_length=20_000)
    id: str | None = Field(default=None, max_length=100)


class OfferEvent(_Event):
    type: Literal["offer"]
    offer: Report


class FriendEvent(_Event):
    type: Literal["friend_added", "friend_removed"]


AnyEvent = MessageEvent | OfferEvent | FriendEvent


class GatewayEvent(RootModel[Annotated[AnyEvent, Field(discriminator="type")]]):
    pass


def receive(*, account_name: str, body: bytes, headers: Any) -> dict[str, Any]:
    account = Account.objects.filter(name=account_name).first()

    if account:
        stops.prepare()  # before the transaction, which on SQLite holds the write lock

    def act(data: Any) -> dict[str, Any]:
        assert account is not None
        return apply(account, read(GatewayEvent, data).root)

    return webhooks.receive(
        endpoint=f"account:{account_name}",
        sealed_secret=account.sealed_secret if account else "",
        body=body,
        headers=headers,
        act=act,
    )


def apply(account: Account, event: AnyEvent) -> dict[str, Any]:
    """Runs in the webhook's transaction."""
    text = event.text if isinstance(event, MessageEvent) else ""
    intent = stops.intent_of(text)
    says_stop = intent is Intent.STOP
    if intent is Intent.OTHER and not Contact.objects.filter(steam_id=event.contact).exists():
        return {"result": "ignored", "negotiation": None}
    contact = selectors.lock_contact(event.contact)
    if contact.is_erased:
        return {"result": "ignored", "negotiation": None}
    may_start = not (says_stop or contact.opted_out_at or event.type == "friend_removed")
    negotiation = (may_start and _take_handover(contact, account)) or (
        selectors.every_negotiation().filter(contact=contact, account=account).order_by("pk").last()
    )
    is_in_doubt = intent is Intent.DOUBTFUL and not contact.opted_out_at
    if negotiation:
        is_in_doubt &= _record(negotiation, event, intent)
        negotiation.pruned_at = None  # so that this is pruned in its turn
        negotiation.save()
    if says_stop:
        lifecycle.opt_out(contact, GATEWAY)
    elif is_in_doubt:
        lifecycle.doubt_stop(contact, text, GATEWAY)
    result = "opted_out" if says_stop else "recorded" if negotiation or is_in_doubt else "ignored"
    return {"result": result, "negotiation": negotiation.pk if negotiation else None}


def _take_handover(contact: Contact, account: Account) -> Negotiation | None:
    last = selectors.latest_of(contact)
    referred_elsewhere = last is None and contact.referrer and account.is_base
    if not (referred_elsewhere or lifecycle.awaits_at(last, account)):
        return None
    source = last.source if last else Source.MATCH
    return lifecycle.start(contact=contact, account=account, source=source, actor=GATEWAY)


def _record(negotiation: Negotiation, event: AnyEvent, intent: Intent) -> bool:
    """False if it is a message that was known already."""
    if isinstance(event, MessageEvent):
        if not activity.record_message(negotiation, event.text, event.id or ""):
            return False
        if intent is Intent.OTHER and not (
            negotiation.is_talking or negotiation.contact.opted_out_at
        ):
            escalation.report_after_end(negotiation)
    elif isinstance(event, OfferEvent):
        if activity.record_offer(negotiation, event.offer) and not negotiation.is_talking:
            _report_late_offer(negotiation, event.offer)
    elif event.type == "friend_removed":
        negotiation.friend_removed = True
        if negotiation.is_talking:
            lifecycle.complete(
                negotiation, "They are no longer a friend.", outcome=Outcome.REMOVED, actor=GATEWAY
            )
    return True


def _report_late_offer(negotiation: Negotiation, offer: Report) -> None:
    """An escrow that ends well is no news. One that is rolled back, or a new offer, is."""
    counted = negotiation.outcome in (Outcome.TRADED, Outcome.GIFTED)
    if not (counted and offer.state == "Accepted"):
        cause = f"Offer {offer.id} became {offer.state} after this negotiation had ended."
        # An earlier "thanks" must not hide a rollback.
        escalation.drop(negotiation, escalation.AFTER_END, why="There is later news.")
        escalation.report_after_end(negotiation, cause)

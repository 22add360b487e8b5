"""Takes in prices, proposes exits, and watches that a held position's price stays fresh."""

from datetime import datetime, timedelta
from decimal import Decimal

from django.db import transaction
from django.utils import timezone

from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid, read
from orchestration.core.inbox import incidents
from orchestration.core.models import IncidentKind, Job
from orchestration.core.outbound import calls
from orchestration.core.queue import jobs
from orchestration.core.queue.handlers import Done, Handler, Later, Next, Reply
from orchestration.core.util.durations import format_duration
from orders import money, rules, selectors, services
from orders.models import UNFINISHED, Position, Status, TradingRules, Venue
from orders.terms import Proposal, Quote
from orders.venues import calls as venue_calls

WATCH = "position.watch"
STALE = "stale_price"
_FEED = Actor(None, "price feed")
_CLOCK_SLACK = timedelta(minutes=1)


def queue_of(position: Position) -> str:
    return f"price:{position.pk}"


@transaction.atomic
def post_price(*, quote: Quote, actor: Actor) -> Position:
    actor.require("orders.post_price")
    now = timezone.now()
    if quote.at and not now - timedelta(days=365) < quote.at <= now + _CLOCK_SLACK:
        raise Invalid(
            "bad_time", "at: that is in the future, or long past. Check the feed's clock."
        )
    found = selectors.position_for(symbol=quote.symbol, chain=quote.chain, venue=quote.venue)
    position = selectors.lock_position(found.pk)
    _record(position, quote.price, min(quote.at or now, now))
    return position


def _record(position: Position, price: Decimal, at: datetime) -> None:
    if position.price_at and at < position.price_at:
        return
    position.price, position.price_at = price, at
    if position.has_fresh_price:
        _propose_exit(position, price)
        for incident in incidents.open_for(position.subject).filter(code=STALE):
            incidents.close(incident, "recovered", note="A fresh price arrived.")
        jobs.release(queue_of(position))
    position.save()


def _propose_exit(position: Position, price: Decimal) -> None:
    targets = [Decimal(level) for level in position.take_profit]
    # What earlier targets have already proposed is not there to be shared out again.
    waiting = position.orders.filter(
        trigger="take_profit_hit", status__in=[Status.PENDING, Status.APPROVED]
    )
    stopped = position.stop_loss is not None and price <= position.stop_loss
    promised = (
        money.ZERO
        if stopped
        else money.sum_of(
            money.minus(order.amount or position.quantity, order.filled) for order in waiting
        )
    )
    held = money.minus(position.quantity, promised)
    found = rules.crossing(price=price, held=held, stop=position.stop_loss, targets=targets)
    exiting = position.orders.filter(trigger="stop_loss_hit", status__in=UNFINISHED)
    if found is None or (stopped and exiting.exists()):
        return
    # Each level proposes once, so a rejected sell does not come back with every price.
    if stopped:
        position.stop_loss = None
    else:
        position.take_profit = [money.plain(level) for level in targets if level > found.level]
    level = f"{'stop' if stopped else 'target'} of {money.dollars(found.level)}"
    terms = {
        "action": "sell",
        "symbol": position.symbol,
        "chain": position.chain,
        "venue": position.venue.name,
        "amount": found.quantity or "all",
        "trigger": found.trigger,
        "stop_loss": found.level if stopped else None,
        "urgency": "urgent" if stopped else "normal",
        "reasoning": f"The price, {money.dollars(price)}, crossed the {level}.",
    }
    services.propose_order(proposal=read(Proposal, terms), actor=_FEED)


def _watch(job: Job, reply: Reply | None) -> Next:
    position = selectors.lock_position(job.subject_id)
    venue, team, now = position.venue, TradingRules.objects.get().team, timezone.now()
    sender = venue_calls.sender(position.subject, position, team)
    problem = ""
    if reply:
        calls.settle(sender, reply.ticket, reply.outcome)
        problem = _hear(position, reply)
    wanted = (
        position.quantity or position.orders.filter(status=Status.APPROVED, action="buy").exists()
    )
    if wanted and venue.kind == Venue.Kind.CCXT and not reply:
        begun = calls.begin(
            sender, venue_calls.request("price", position), timeout=venue_calls.TIMEOUT, key=None
        )
        if isinstance(begun, calls.Started):
            return begun.call
        problem = "Calls to its venue are paused."

    if position.quantity and not position.has_fresh_price:
        age = format_duration(venue.max_price_age)
        incidents.open_incident(
            kind=IncidentKind.BLOCKED,
            subject=position.subject,
            code=STALE,
            cause=f"{position} at {venue} has had no price for {age}, so its stop cannot fire.",
            next_action="Mend the price feed. This closes by itself when a price arrives.",
            evidence={"facts": {"Last answer": problem}} if problem else {},
            team=team,
            group_title=f"Prices from {venue} are stale",
            urgent=True,
        )
    elif not position.quantity:
        for incident in incidents.open_for(position.subject):
            incidents.close(incident, "sold")
    return Later(now + venue.max_price_age / 5) if wanted else Done()


def _hear(position: Position, reply: Reply) -> str:
    if not reply.outcome.ok:
        return reply.outcome.detail
    try:
        quote = read(
            Quote, {"symbol": position.symbol, "chain": position.chain, **reply.outcome.result}
        )
        _record(position, quote.price, min(quote.at or timezone.now(), timezone.now()))
    except Invalid as refusal:
        return f"The ticker cannot be read ({refusal.detail})"
    return ""


HANDLER = Handler(WATCH, "orders", _watch)

"""The real ccxt library, against a loopback exchange."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from orchestration.core.errors import Invalid, Refused
from orchestration.core.models import AuditEntry, Incident
from orchestration.core.queue import leases, turns
from orders import selectors
from orders.models import Fill, Placement, Position
from orders.venues import calling, setup
from orders.venues import exchange as exchanges
from tests.support.exchange import SETTINGS, Exchange
from tests.support.partner import DROP

GATEWAY = (504, {})


@pytest.fixture
def exchange(desk, engine, partner):
    exchanges._markets.clear()
    setup.save_venue(
        name="base", exchange="binance", api_url=partner.url, settings=SETTINGS, actor=engine.actor
    )
    return Exchange(partner)


def held():
    return Position.objects.get().quantity


def posts(partner):
    return [each for each in partner.sent("/api/v3/order") if each.method == "POST"]


def holding(desk, exchange, quantity="172.1", **terms):
    exchange.plan(filled=quantity, status="CANCELED")
    order = desk.place(desk.buy(amount="500", **terms))
    desk.do("cancel", order)
    assert held() == Decimal(quantity)


def test_a_buy_is_a_limit_order_that_cannot_cost_more_than_was_approved(desk, exchange):
    order = desk.place(desk.buy())
    (placed,) = exchange.orders
    assert (placed["type"], placed["price"], placed["origQty"]) == ("LIMIT", "1.26", "39.6")
    assert placed["clientOrderId"] == order.placements.get().client_id
    assert (order.status, order.cost, held()) == ("executed", Decimal("49.5"), Decimal("39.6"))


@pytest.mark.parametrize("fault", ["timeout", DROP, GATEWAY])
def test_19_an_order_that_the_exchange_took_is_found_and_not_sent_again(
    desk, engine, exchange, partner, monkeypatch, fault
):
    desk.price("1.25")
    if fault == "timeout":
        monkeypatch.setattr(calling, "TIMEOUT", timedelta(seconds=3))
    exchange.plan(
        answer=(lambda _: partner.release.wait(30) and None) if fault == "timeout" else fault
    )
    order = desk.place(desk.buy())
    assert order.placements.get().state == "unknown"
    with pytest.raises(Refused, match="outcome is known"):
        desk.do("cancel", order)
    desk.settle()
    assert (desk.fresh(order).status, len(posts(partner))) == ("executed", 1)
    assert partner.sent("/api/v3/openOrders") and partner.sent("/api/v3/allOrders")


def test_a_crash_mid_send_is_looked_up(desk, engine, exchange, partner, clock):
    desk.price("1.25")
    order = desk.do("approve", desk.buy())
    clock.shift(60)
    (job,) = leases.claim("orders", 1)
    call = turns.take_alone(turns.Turn(job))
    assert (Placement.objects.get().state, posts(partner)) == ("sending", [])
    call.perform()
    engine.expire_leases()
    desk.settle()
    assert (desk.fresh(order).status, len(posts(partner))) == ("executed", 1)


def test_an_order_that_never_arrived_is_resent_within_bounds(desk, engine, exchange, partner):
    for _ in range(9):
        exchange.plan(answer=GATEWAY, accepted=False)
    order = desk.place(desk.buy())
    desk.settle()
    assert (len(posts(partner)), engine.kinds(order)) == (3, ["needs_review"])


def test_a_refusal_fails_at_once_and_leaks_no_secret(desk, engine, exchange, partner):
    said = {"code": -2010, "msg": "Account has insufficient balance for requested action."}
    exchange.plan(answer=(400, said | {"key": SETTINGS["apiKey"]}), accepted=False)
    order = desk.place(desk.buy())
    assert (order.status, len(posts(partner))) == ("failed", 1)
    assert "InsufficientFunds" in order.reason
    kept = repr([list(model.objects.values()) for model in (Incident, Placement, AuditEntry)])
    assert "123456" not in kept and "signature" not in kept


def test_an_unclear_order_goes_to_a_person_and_cannot_expire(desk, engine, exchange, partner):
    exchange.plan(answer=GATEWAY)
    partner.script("/api/v3/allOrders", GATEWAY)
    order = desk.place(desk.buy())
    desk.settle()
    engine.later("2d")
    assert (desk.fresh(order).status, engine.kinds(order)) == ("approved", ["unknown_outcome"])
    with pytest.raises(Invalid, match="passes what was approved"):
        engine.resolve(order, "applied", patch={"filled": "39.6", "cost": "51"})
    engine.resolve(order, "applied", patch={"filled": "39.6", "cost": "49.5"})
    assert (desk.fresh(order).status, held(), len(posts(partner))) == (
        "executed",
        Decimal("39.6"),
        1,
    )


def test_a_list_that_may_be_cut_off_does_not_show_absence(desk, engine, exchange, partner):
    holding(desk, exchange)
    exchange.orders += [
        exchange.orders[0] | {"orderId": n, "clientOrderId": f"x{n}"} for n in range(2, 30)
    ]
    exchange.plan(answer=GATEWAY, accepted=False)
    order = desk.place(desk.sell())
    desk.settle()
    assert (engine.kinds(order), len(posts(partner))) == (["unknown_outcome"], 2)
    engine.resolve(order, "not_applied")
    assert desk.fresh(order).status == "failed"


@pytest.mark.parametrize("amount", ["172.1", "all"])
def test_20_a_retry_sells_only_the_unfilled_rest(desk, engine, exchange, amount):
    holding(desk, exchange)
    exchange.plan(filled="24.4", status="CANCELED")
    order = desk.place(desk.sell(amount=amount))
    assert (order.status, order.filled) == ("failed", Decimal("24.4"))
    desk.place(desk.buy())
    desk.do("retry", order)
    engine.later("60s")
    assert [each["origQty"] for each in exchange.orders if each["side"] == "SELL"] == [
        "172.1",
        "147.7",
    ]
    assert (desk.fresh(order).status, held()) == ("executed", Decimal("39.6"))


def test_21_positions_come_from_fills(desk, exchange):
    holding(desk, exchange, "12.3")
    assert desk.place(desk.sell(amount="396")).status == "failed"
    assert desk.place(desk.sell()).filled == Decimal("12.3")
    assert (held(), [fill.quantity for fill in Fill.objects.all()]) == (0, [Decimal("12.3")] * 2)


@pytest.mark.parametrize(("honoured", "kind"), [(True, "needs_review"), (False, "unknown_outcome")])
def test_22_an_open_remainder_has_a_deadline_and_an_owner(desk, engine, exchange, honoured, kind):
    holding(desk, exchange)
    exchange.honours_cancels = honoured
    exchange.plan(filled="20", status="PARTIALLY_FILLED")
    order = desk.place(desk.sell())
    exchange.fill(exchange.orders[-1], "24.4", "PARTIALLY_FILLED")
    engine.later("14m")
    assert (desk.fresh(order).filled, engine.kinds(order)) == (Decimal("24.4"), [])
    desk.settle()
    assert (engine.kinds(order), engine.incident(order).assignee.username) == ([kind], "operator")
    assert (exchange.orders[-1]["status"] == "CANCELED", held()) == (honoured, Decimal("147.7"))


def test_a_fill_beyond_what_was_ordered_is_not_recorded(desk, engine, exchange):
    exchange.plan(filled="4000")
    order = desk.place(desk.buy())
    desk.settle()
    assert (engine.kinds(order), held()) == (["unknown_outcome"], 0)


def test_the_ticker_feeds_the_stop_and_its_silence_is_an_incident(desk, engine, exchange, partner):
    holding(desk, exchange, stop_loss="1")
    position = Position.objects.get()
    exchange.price = None
    engine.later("6m")
    assert engine.incident(position).urgent
    exchange.price = "0.99"
    engine.later("1m")
    assert (engine.kinds(position), selectors.pending().get().trigger) == ([], "stop_loss_hit")


def test_an_exchange_must_exist_and_a_venue_cannot_move(engine, exchange):
    with pytest.raises(Invalid, match="no exchange named"):
        setup.save_venue(name="x", exchange="nowhere", settings={}, actor=engine.actor)
    with pytest.raises(Refused, match="trades elsewhere"):
        setup.save_venue(name="base", exchange="kraken", settings={}, actor=engine.actor)


def test_a_buy_that_fills_after_its_stop_fired_is_protected(desk, engine, exchange):
    exchange.plan(filled="10", status="PARTIALLY_FILLED")
    desk.place(desk.buy(amount="500", stop_loss="1"))
    exchange.price = "0.9"
    engine.later("1m")
    desk.place(selectors.pending().get())
    exchange.fill(exchange.orders[0], "396", "FILLED")
    for _ in range(2):
        engine.later("1m")
    assert (held(), selectors.pending().get().trigger) == (386, "stop_loss_hit")


def test_a_fee_shown_only_on_trades_is_not_sold_and_dust_is_written_off(desk, exchange, partner):
    trade = {"id": 1, "orderId": 1, "symbol": "ABCUSDT", "price": "1.25", "qty": "39.6", "time": 1}
    fee = {"commission": "0.0396", "commissionAsset": "ABC", "isBuyer": True}
    partner.script("/api/v3/myTrades", (200, [trade | fee]))
    desk.place(desk.buy())
    assert held() == Decimal("39.5604")
    assert (desk.place(desk.sell()).filled, held()) == (Decimal("39.5"), 0)


def test_a_frozen_ticker_is_not_fresh(desk, engine, exchange, partner):
    yesterday = int(timezone.now().timestamp() - 86400) * 1000
    partner.script(
        "/api/v3/ticker/24hr",
        (200, {"symbol": "ABCUSDT", "lastPrice": "1.25", "closeTime": yesterday}),
    )
    order = desk.place(desk.buy())
    engine.later("1m")
    assert (engine.kinds(order), exchange.orders) == (["blocked"], [])


def test_an_order_is_not_in_doubt_when_the_markets_could_not_be_loaded(desk, exchange, partner):
    desk.price("1.25")
    partner.script("/api/v3/exchangeInfo", (503, {}))
    order = desk.place(desk.buy())
    assert not posts(partner) and order.placements.exists()
    assert "unknown" not in {entry["outcome"] for entry in order.placements.first().log}

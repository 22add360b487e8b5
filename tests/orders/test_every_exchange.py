"""The real ccxt library, for each exchange that can be added, when an order's answer is lost."""

import re
from decimal import Decimal
from pathlib import Path

import ccxt
import pytest

from orchestration.core.errors import Invalid
from orders.models import Placement, Position, Venue
from orders.venues import setup, supported
from tests.support.other_exchanges import DIALECTS, SETTINGS, AnyExchange, keep_to_loopback

GATEWAY = (504, {})
TRACEABLE = sorted(supported.TRACEABLE)


@pytest.fixture
def open_exchange(desk, engine, monkeypatch):
    keep_to_loopback(monkeypatch)
    opened = []

    def open_one(name, kind=None, **settings):
        opened.append((kind or DIALECTS[name])())
        opened[-1].open_venue(name, engine.actor, **settings)
        return opened[-1]

    yield open_one
    for exchange in opened:
        exchange.close()


def sell(desk):
    order = desk.place(desk.sell())
    desk.settle()
    return desk.fresh(order)


@pytest.mark.slow
@pytest.mark.once(on="postgresql")
@pytest.mark.parametrize("name", sorted(supported.SUPPORTED - set(TRACEABLE)))
def test_accepted_then_504_goes_to_a_person_where_lists_prove_nothing(
    desk, engine, open_exchange, name
):
    exchange = open_exchange(name, AnyExchange)
    exchange.plan(GATEWAY, accepted=True)
    order = sell(desk)
    assert (len(exchange.placings), engine.kinds(order)) == (1, ["unknown_outcome"]), order.reason


@pytest.mark.parametrize("name", [*TRACEABLE, "bingx"])
def test_accepted_then_504_is_found_and_recorded(desk, open_exchange, name):
    exchange = open_exchange(name)
    exchange.plan(GATEWAY, accepted=True)
    order = sell(desk)
    assert (len(exchange.placings), order.status, order.cost) == (1, "executed", Decimal("49.5"))


@pytest.mark.parametrize("name", TRACEABLE)
def test_one_that_never_arrived_is_resent_under_the_same_id(desk, open_exchange, name):
    exchange = open_exchange(name)
    exchange.plan(GATEWAY, accepted=False)
    order = sell(desk)
    (client_id,) = {each.client_id for each in order.placements.all()}
    assert [client_id in f"{each.target}{each.body}" for each in exchange.placings] == [True, True]
    assert (order.status, len(exchange.orders)) == ("executed", 1)


def test_absent_is_not_believed_if_ccxt_leaves_our_id_out(desk, engine, open_exchange, monkeypatch):
    exchange = open_exchange("coinbase")
    create = ccxt.coinbase.create_order
    monkeypatch.setattr(
        ccxt.coinbase, "create_order", lambda *arguments: create(*arguments[:-1], {})
    )
    exchange.plan(GATEWAY, accepted=True)
    order = sell(desk)
    assert len(exchange.placings) == 1
    assert "our id may not have been sent" in engine.incident(order).cause


def test_nor_for_an_attempt_that_does_not_say_what_was_sent(desk, engine, open_exchange):
    """As one does not that was in doubt at an upgrade."""
    exchange = open_exchange("coinbase")
    exchange.plan(GATEWAY, accepted=False)
    order = desk.place(desk.sell())
    Placement.objects.update(is_traceable=False)
    desk.settle()
    assert (len(exchange.placings), engine.kinds(order)) == (1, ["unknown_outcome"])


def bybit_error(code, message):
    return 200, {"retCode": code, "retMsg": message, "result": {}}


@pytest.mark.parametrize(
    "options",
    [{}, {"enableUnifiedAccount": True, "enableUnifiedMargin": False}],
    ids=["after account reads", "alone"],
)
def test_an_error_that_may_follow_acceptance_is_looked_up(desk, open_exchange, options):
    exchange = open_exchange("bybit", options=options)
    exchange.plan(bybit_error(170146, "Order creation timeout"), accepted=True)
    assert (sell(desk).status, len(exchange.placings)) == ("executed", 1)


def test_and_is_a_refusal_if_the_order_is_not_there(desk, open_exchange):
    exchange = open_exchange("bybit")
    exchange.plan(bybit_error(170137, "Order quantity has too many decimals"), accepted=False)
    order = sell(desk)
    assert (order.status, len(exchange.placings)) == ("failed", 1)
    assert "too many decimals" in order.reason and exchange.sent("/v5/order/history")


def test_a_plain_refusal_after_account_reads_fails_at_once(desk, open_exchange):
    exchange = open_exchange("bybit")
    exchange.plan(bybit_error(170131, "Insufficient balance."), accepted=False)
    order = desk.place(desk.sell())
    assert exchange.sent("/v5/account/info") and "Insufficient balance" in order.reason
    assert (order.status, len(exchange.placings)) == ("failed", 1)


def test_a_5xx_is_looked_up_whatever_its_body_says(desk, open_exchange):
    exchange = open_exchange("bybit")
    exchange.plan((502, bybit_error(170131, "Insufficient balance.")[1]), accepted=True)
    assert (sell(desk).status, len(exchange.placings)) == ("executed", 1)


def test_a_failed_account_read_raises_no_doubt(desk, open_exchange):
    exchange = open_exchange("bybit")
    exchange.script("/v5/account/info", GATEWAY, (200, {"retCode": 0, "result": {}}))
    order = sell(desk)
    assert (order.status, len(exchange.placings)) == ("executed", 1)
    assert [entry["outcome"] for entry in order.placements.first().log] == ["sending", "transient"]


@pytest.mark.parametrize("name", ["bingx", "poloniex"])
def test_a_fill_is_fetched_by_the_venues_id(desk, engine, open_exchange, name):
    open_exchange(name)
    order = desk.place(desk.sell())
    engine.later("5s")
    assert (desk.fresh(order).status, Position.objects.get().quantity) == ("executed", 0)


def test_an_exchange_that_is_not_listed_is_refused_unless_it_is_in_use(engine):
    given = {"name": "base", "exchange": "zaif", "settings": SETTINGS, "actor": engine.actor}
    with pytest.raises(Invalid, match="cannot be placed and followed safely"):
        setup.save_venue(**given)
    Venue.objects.create(name="base", kind="ccxt", exchange="zaif", quote="USDT")
    assert setup.save_venue(**given).sealed_settings


def test_a_quantity_is_converted_to_the_smallest_unit_only_once(desk, open_exchange, monkeypatch):
    """BitMEX cannot be added, but a venue that is already in use goes on trading."""
    monkeypatch.setattr(supported, "SUPPORTED", {"bitmex"})
    exchange = open_exchange("bitmex", AnyExchange)
    desk.place(desk.sell())
    assert [each.json["orderQty"] for each in exchange.placings] == [3_960_000_000]


def test_the_manual_lists_them():
    manual = Path(__file__).parents[2].joinpath("docs/orders.md").read_text()
    section = manual.partition("### Exchanges")[2].partition("\n##")[0]
    traceable, others = (
        set(re.findall(r"`(\w+)`", row)) for row in re.findall(r"^\| `.*", section, re.M)
    )
    assert (traceable, traceable | others) == (set(TRACEABLE), supported.SUPPORTED)

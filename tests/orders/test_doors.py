import json

import pytest
from django.urls import reverse

from orders.models import Order, TradingRules
from tests.support.commands import answer, manage
from tests.support.desk import BUY


def test_rest(desk, engine, api, api_as):
    program = api_as(desk.proposer.user)
    created = program.post("/api/v1/orders/", BUY | {"stop_loss": 1.1})
    order = created.json()
    path = f"/api/v1/orders/{order['id']}/"
    assert (created.status_code, order["status"], order["stop_loss"]) == (201, "pending", "1.1")
    assert program.post("/api/v1/orders/", {"action": "buy"}).status_code == 422
    assert program.post(f"{path}approve/", {"confirm": order["digest"]}).status_code == 403
    assert (
        "approver role"
        in program.post("/api/v1/orders/chat/", {"message": f"approve {order['id']}"}).json()[
            "reply"
        ]
    )
    assert (
        api.post(f"{path}approve/", {"confirm": api.get(path).json()["digest"]}).status_code == 200
    )
    engine.later("60s")
    assert [api.get(path).json()[key] for key in ("status", "filled", "simulated")] == [
        "executed",
        "40",
        True,
    ]
    assert api.get(f"{path}why/").json()["disposition"] == "finished"
    assert (
        program.post("/api/v1/prices/", {"symbol": "abc", "chain": "base", "price": "1"}).json()[
            "quantity"
        ]
        == "40"
    )
    assert (
        api.get("/api/v1/orders/?status=pending").json()["results"][0]["trigger"] == "stop_loss_hit"
    )


def test_approving_from_the_inbox_needs_the_digest(desk, engine, api, console):
    first, second = desk.buy(reasoning="Volume is up"), desk.buy()
    path = f"/api/v1/incidents/{engine.incident(first).pk}/resolve/"
    assert api.post(path, {"action": "approve"}).status_code == 422
    many = api.post(
        "/api/v1/incidents/resolve/", {"ids": [engine.incident(first).pk], "action": "approve"}
    )
    assert many.json()["results"][0]["result"] == "refused"
    page = console.get(engine.incident(first).get_absolute_url()).text
    assert "Volume is up" in page and first.digest in page
    assert api.post(path, {"action": "approve", "confirm": first.digest}).status_code == 200

    url = reverse("admin:core_incident_act", args=[engine.incident(second).pk, "approve"])
    assert console.post(url, {"confirm": first.digest}).context["refusal"].code == "wrong_digest"
    console.post(url, {"confirm": second.digest})
    assert set(Order.objects.values_list("status", flat=True)) == {"approved"}


@pytest.mark.slow
@pytest.mark.parametrize(("side", "actions"), [("buy", ["cancel"]), ("sell", ["retry", "cancel"])])
def test_a_failed_order_offers_only_what_is_legal(desk, api, side, actions):
    desk.in_state("failed", side)
    assert api.get("/api/v1/incidents/?status=open").json()["results"][0]["actions"] == actions


def test_commands(desk, engine, monkeypatch):
    terms = "--action buy --symbol ABC --chain base --amount 50 --entry-price 1.25"
    order = answer(
        "orders", "propose-order", *terms.split(), "--take-profit", "2", "3", "--scores", "risk=40"
    )["id"]
    assert f"[{order}]" in manage("orders", "get-orders", "--pending")[1]
    assert answer("orders", "get-orders", "--action", "sell") == []
    assert "Take profit: $2, $3" in manage("orders", "get-order", "--id", order)[1]
    assert "Approved." in manage("orders", "approve-order", "--id", order, "--by", "approver")[1]
    engine.later("60s")
    assert "executed" in manage("orders", "chat", "--by", "approver", "order", "history")[1]
    assert "executed" in manage("why", "order", order)[1]
    manage("orders", "post-price", "--symbol", "ABC", "--chain", "base", "--price", "2")
    assert answer("orders", "get-order-history", "--limit", "1")[0]["amount"] == "20"
    assert answer("orders", "get-positions")[0]["quantity"] == "40"
    manage("orders", "set-switch", "halted")
    assert TradingRules.objects.get().switch == "halted"
    monkeypatch.setenv("KEYS", json.dumps({"apiKey": "k", "secret": "s"}))
    assert (
        answer("orders", "add-venue", "spot", "--exchange", "binance", "--secret-env", "KEYS")[
            "kind"
        ]
        == "ccxt"
    )


def test_the_console_proposes_switches_chats_and_sets_limits(desk, console):
    form = BUY | {
        "urgency": "normal",
        "take_profit": "2, 3",
        "scores": "risk=40",
        "reasoning": "<b>bold",
    }
    page = console.post("/admin/orders/order/propose/", form, follow=True).text
    assert "Target 2" in page and "+140.0%" in page and "<b>bold" not in page
    assert (
        "PENDING ORDERS"
        in console.post("/admin/orders/order/chat/", {"message": "orders"}, follow=True).text
    )
    assert (
        "Trading: halted"
        in console.post("/admin/orders/order/switch/", {"switch": "halted"}, follow=True).text
    )
    trading = TradingRules.objects.get()
    values = {
        "second_person_above": "10",
        "per_day": "99.5",
        "expiry_minutes": 60,
        "remainder_minutes": 5,
    }
    console.post(
        "/admin/orders/tradingrules/1/change/", values | {"default_venue": trading.default_venue_id}
    )
    assert (str(TradingRules.objects.get().per_day), TradingRules.objects.get().switch) == (
        "99.5",
        "halted",
    )

"""Every state, command and side, through the service and through each door."""

import io
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from django.core.management import CommandError, call_command
from django.db import IntegrityError, connections, transaction
from django_fsm import TransitionNotAllowed

from orchestration.core.actors import Actor
from orchestration.core.errors import Forbidden, Invalid, Refused
from orchestration.core.models import AuditEntry, Job
from orders import chat, services
from orders.models import Order, Status

BOTH = ("buy", "sell")
ALLOWED = {
    **{("pending", "approve", side): "approved" for side in BOTH},
    **{("pending", "reject", side): "rejected" for side in BOTH},
    **{(status, "cancel", side): "cancelled" for status in ("approved", "failed") for side in BOTH},
    ("failed", "retry", "sell"): "approved",
}
EVERY = [
    (status, command, side)
    for status in Status.values
    for command in ("approve", "reject", "cancel", "retry")
    for side in BOTH
    if (status, side) != ("expired", "sell")
]
OPEN = {"pending": ["approval"], "failed": ["needs_review"]}


@pytest.mark.slow
@pytest.mark.once(on="postgresql")
@pytest.mark.parametrize(("status", "command", "side"), EVERY)
def test_every_state_command_and_side(desk, engine, status, command, side):
    order = desk.in_state(status, side)
    entries = AuditEntry.objects.filter(**order.subject.columns)
    before = entries.count()
    if target := ALLOWED.get((status, command, side)):
        assert desk.do(command, order).status == target
        entry = entries.latest("pk")
        assert (entry.before, entry.after, entry.user.username) == (status, target, "approver")
    else:
        with pytest.raises(Refused):
            desk.do(command, order)
        assert (desk.fresh(order).status, entries.count()) == (status, before)
    now = target or status
    assert engine.kinds(order) == OPEN.get(now, [])
    assert Job.objects.filter(kind="order.execute").exists() == (now == "approved")


@pytest.mark.parametrize(
    ("status", "command", "side", "advice"),
    [
        ("approved", "reject", "buy", "This order is already approved: use cancel-order."),
        ("pending", "cancel", "sell", "This order is still pending: use reject-order."),
        ("failed", "retry", "buy", "A failed buy has a stale price: propose a new one."),
        (
            "rejected",
            "approve",
            "buy",
            "This order was rejected, which is final: propose a new one.",
        ),
    ],
)
def test_each_door_refuses_with_the_same_advice(desk, api, console, status, command, side, advice):
    order = desk.in_state(status, side)
    over_rest = api.post(f"/api/v1/orders/{order}/{command}/")
    assert (over_rest.status_code, over_rest.json()["detail"]) == (409, advice)
    on_screen = re.sub(r"use (\w+)-order", r"\1 it instead", advice)
    assert on_screen in console.post(f"{order.get_absolute_url()}{command}/").text
    assert f"{order}/{command}/" not in console.get(order.get_absolute_url()).text
    assert chat.reply(message=f"{command} {order}", actor=desk.approver) == advice
    with pytest.raises(CommandError) as at_shell:
        call_command(
            "orders",
            f"{command}-order",
            "--id",
            str(order),
            "--by",
            "approver",
            stdout=io.StringIO(),
        )
    assert str(at_shell.value) == advice


def test_the_model_and_the_database_guard_the_states(desk):
    order = desk.sell()
    with pytest.raises(TransitionNotAllowed):
        order.execute()
    with pytest.raises(AttributeError):
        order.status = "approved"
    for status in ("approved", "expired", "odd"):
        with pytest.raises(IntegrityError), transaction.atomic():
            Order.objects.update(status=status)


def test_terms_cannot_change(desk):
    order = desk.buy()
    desk.do("approve", order)
    changed = desk.fresh(order)
    changed.amount = changed.entry_price
    with pytest.raises(TypeError, match="cannot change"):
        changed.save()
    Order.objects.update(amount=5000)
    desk.engine.later("60s")
    assert not order.placements.exists()
    assert desk.engine.kinds(order) == ["needs_review"]
    assert desk.do("cancel", order).status == "cancelled"


def test_nothing_but_a_person_with_the_role_approves(desk, staff):
    order = desk.buy()
    for actor in (desk.proposer, Actor(staff("operator"), "api"), Actor(None, "command")):
        with pytest.raises(Forbidden):
            desk.do("approve", order, actor)
    with pytest.raises(Invalid, match="digest"):
        services.approve_order(order_id=str(order), confirm="", actor=desk.approver)
    with pytest.raises(Refused, match="digest"):
        services.approve_order(order_id=str(order), confirm=desk.buy().digest, actor=desk.approver)


def test_a_large_order_needs_a_second_person(desk, engine):
    desk.place(desk.buy(desk.approver, amount="1000"))
    desk.price("2")
    for order in (
        desk.buy(desk.approver, amount="1000.01"),
        desk.sell(desk.approver, entry_price="0.01"),
    ):
        with pytest.raises(Refused, match="another approver"):
            desk.do("approve", order)
        assert desk.do("approve", order, engine.actor).status == "approved"


def test_a_buy_expires_and_a_sell_escalates(desk, engine, clock):
    buy, sell = desk.buy(), desk.sell()
    clock.shift(86400)
    with pytest.raises(Refused, match="expired"):
        desk.do("approve", buy)
    for _ in range(3):
        engine.later("1d")
    assert (desk.fresh(buy).status, desk.fresh(sell).status) == ("expired", "pending")
    assert engine.incident(sell).assignee.username == "admin"


def race(*contenders):
    together = threading.Barrier(len(contenders))

    def run(contender):
        together.wait()
        try:
            return contender() or True
        except Refused:
            return False
        finally:
            connections.close_all()

    with ThreadPoolExecutor(len(contenders)) as pool:
        return [bool(result) for result in pool.map(run, contenders)]


@pytest.mark.django_db(transaction=True)
def test_approve_against_reject_has_exactly_one_winner(desk):
    for _ in range(12):
        order = desk.buy()
        approved, rejected = race(
            partial(desk.do, "approve", order), partial(desk.do, "reject", order)
        )
        assert approved != rejected
        assert desk.fresh(order).status == ("approved" if approved else "rejected")


@pytest.mark.django_db(transaction=True)
def test_cancel_against_execute_has_exactly_one_winner(desk, engine, clock):
    def cancel_after(queries):
        # Each round starts a little later, so that the cancel lands at a different point.
        for _ in range(queries):
            Order.objects.count()
        return desk.do("cancel", order)

    for round in range(16):
        order = desk.do("approve", desk.buy())
        clock.shift(60)
        cancelled, _ = race(partial(cancel_after, round * 4), engine.work)
        order = desk.fresh(order)
        assert (order.status, order.placements.count()) == (
            ("cancelled", 0) if cancelled else ("executed", 1)
        )


@pytest.mark.django_db(transaction=True)
def test_two_workers_cannot_both_spend_the_last_of_the_daily_limit(
    desk, engine, clock, monkeypatch
):
    monkeypatch.setattr("orchestration.core.worker.drain.BATCH", 1)
    desk.rules(per_day=120)
    for _ in range(8):
        desk.do("approve", desk.buy())
    clock.shift(60)
    race(engine.work, engine.work)
    assert Order.objects.filter(status="executed").count() == 2

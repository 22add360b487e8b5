"""Deliveries that come together share a transaction, and each fares as it would alone."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connections

from orchestration.core.errors import Refused
from tests.support.webhooks import SECRET, standard
from workflows.models import Run, WebhookDelivery
from workflows.triggers import hooks, services
from workflows.triggers.incoming import Incoming


@pytest.fixture(autouse=True)
def webhook(engine):
    top = {
        "triggers": [{"webhook": "in", "when": "input.n > 0"}],
        "input": {"type": "object", "properties": {"n": {"maximum": 100}}},
    }
    engine.publish(top=top, first={"set": {"a": 1}, "next": "done"})
    services.renew_secret(trigger_id="in", secret=SECRET, actor=engine.actor)


def request(n, id=None, secret=SECRET):
    body = json.dumps({"n": n})
    return {"body": body.encode(), "headers": standard(body, secret, id or f"d{n}")}


def outcomes():
    return sorted(WebhookDelivery.objects.values_list("outcome", flat=True))


def test_one_group_can_hold_a_repeat_a_stranger_and_one_that_is_ignored():
    group = [request(1), request(2), request(1), request(0), request(3, secret="whsec_AAAA")]
    first, second, repeat, ignored, stranger = hooks._answer_all(
        "in", [Incoming(**r) for r in group]
    )
    assert first == repeat != second and ignored.body == {"outcome": "ignored"}
    assert (stranger.code, Run.objects.get(pk=second.body["id"]).input) == (
        "bad_signature",
        {"n": 2},
    )
    assert outcomes() == ["ignored", "refused", "repeat", "started", "started"]


@pytest.mark.django_db(transaction=True)
def test_in_a_rush_each_is_started_or_kept_once():
    def deliver(n):
        try:
            return hooks.answer(name="in", **request(n)).body["id"]
        except Refused as refusal:
            return refusal.code
        finally:
            connections.close_all()

    numbers = [*range(1, 31), 500] * 2
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(deliver, numbers))
    assert answers[:31] == answers[31:] and answers[-1] == "bad_input"
    assert [Run.objects.get(pk=pk).input["n"] for pk in answers[:30]] == numbers[:30]
    assert outcomes() == ["kept"] + ["repeat"] * 31 + ["started"] * 30

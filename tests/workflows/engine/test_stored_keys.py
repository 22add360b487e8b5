"""Against a partner that stores an answer for each Idempotency-Key, as Stripe does."""

import pytest

from tests.support.definitions import lookup, post
from tests.support.partner import DROP

IN_USE = 409, {"error": {"code": "idempotency_key_in_use"}}
REPLAYED = {"Idempotent-Replayed": "true"}
FALLBACK = [{"call": "http", "with": post("/other")["with"]}]


class KeyedPartner:
    """`plan` says what becomes of each new key. A slow one outlasts `slowness` requests."""

    def __init__(self, partner, plan, slowness=2):
        self.plan, self.slowness = list(plan), slowness
        self.stored, self.running, self.applied = {}, {}, 0
        partner.script("/pay", self.pay)
        partner.script("/other", self.pay_elsewhere)
        partner.script("/list", self.look)

    def pay(self, request):
        self._tick()
        if request.key in self.running:
            return IN_USE
        if request.key in self.stored:
            return *self.stored[request.key], REPLAYED
        fate = self.plan.pop(0) if self.plan else "ok"
        if fate == "slow":
            self.running[request.key] = self.slowness
            return 504, {}
        if fate == "never arrives":
            return DROP
        answer = {"declined": (402, {}), "broken": (500, {})}.get(fate, (201, {"id": 1}))
        self.stored[request.key] = answer
        self.applied += answer[0] == 201
        return DROP if fate == "answer lost" else answer

    def pay_elsewhere(self, request):
        self.applied += 1
        return 201, {"id": 2}

    def look(self, request):
        self._tick()
        return 200, {"items": [1] * self.applied}

    def _tick(self):
        for key in list(self.running):
            self.running[key] -= 1
            if self.running[key] < 0:
                del self.running[key]
                self.stored[key], self.applied = (201, {"id": 1}), self.applied + 1


def keys(partner):
    return [request.key for request in partner.sent("/pay")]


def test_a_key_in_use_is_no_refusal(engine, partner):
    model = KeyedPartner(partner, ["slow"], slowness=1)
    run = engine.run(pay=post("/pay", idempotent=True))
    engine.settle()
    assert (engine.status(run), model.applied, len(set(keys(partner)))) == ("succeeded", 1, 1)


@pytest.mark.parametrize("idempotent", [True, False])
def test_absent_is_not_believed_while_the_key_is_in_use(engine, partner, idempotent):
    KeyedPartner(partner, ["slow"], slowness=99)
    run = engine.run(pay=post("/pay", idempotent=idempotent, verify=lookup(), fallback=FALLBACK))
    engine.settle()
    assert (engine.kinds(run), partner.sent("/other")) == (["unknown_outcome"], [])


def test_a_refusal_after_a_doubt_keeps_the_key(engine, partner):
    partner.script("/pay", (504, {}), (401, {}), (201, {"id": 1}))
    partner.script("/list", (200, {"items": []}))
    run = engine.run(pay=post("/pay", verify=lookup()))
    engine.settle()
    engine.resolve(run, "retry", "Renewed the token.")
    assert (engine.status(run), len(set(keys(partner)))) == ("succeeded", 1)


def test_a_409_with_no_doubt_before_it_is_a_refusal(engine, partner):
    partner.script("/pay", (409, {}))
    assert engine.kinds(engine.run(pay=post("/pay", idempotent=True))) == ["needs_review"]


@pytest.mark.parametrize("idempotent", [True, False])
def test_a_stored_500_gets_a_new_key_once_the_write_is_absent(engine, partner, idempotent):
    KeyedPartner(partner, ["broken"])
    run = engine.run(pay=post("/pay", idempotent=idempotent, verify=lookup()))
    engine.settle()
    first, second, third = keys(partner)
    assert engine.status(run) == "succeeded" and first == second != third


def test_a_stored_refusal_shows_that_the_key_is_no_longer_in_use(engine, partner):
    partner.script("/pay", (504, {}), IN_USE, (402, {}, REPLAYED))
    partner.script("/list", (200, {"items": []}))
    run = engine.run(pay=post("/pay", idempotent=True, verify=lookup()))
    engine.settle()
    assert engine.kinds(run) == ["needs_review"]


def test_a_404_that_says_to_come_back_is_not_absence(engine, partner):
    partner.script("/pay", (504, {}))
    partner.script("/list", (404, {"items": []}, {"Retry-After": "60"}), (200, {"items": [1]}))
    run = engine.run(pay=post("/pay", verify=lookup()))
    engine.settle()
    assert (engine.status(run), len(keys(partner))) == ("succeeded", 1)

"""A model of a partner that honours keys as Stripe documents, against every mix of safeguards."""

from datetime import timedelta
from itertools import product
from random import Random

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from orchestration.core.inbox import incidents, services
from orchestration.core.models import Connection, Job
from orchestration.core.outbound import calls
from orchestration.core.subjects import Decision
from tests.site.walking import EFFORT
from tests.support.definitions import lookup, post
from tests.support.partner import DROP

PAID, DECLINED, BROKEN = (201, {"id": 1}), (402, {}), (500, {})
IN_USE = 409, {"error": {"code": "idempotency_key_in_use"}}
# What the endpoint does, if it runs: its answer, and whether money moved.
ENDINGS = {
    "paid": (PAID, True),
    "declined": (DECLINED, False),
    "broken": (BROKEN, False),
    "broken, but paid": (BROKEN, True),
}
# Stripe turns these away before it looks at the key, and stores nothing.
TURNED_AWAY = {"rate limited": (429, {}), "bad token": (401, {})}
JOURNEYS = ["slow", "late", "answer lost", "never arrives", "worker dies", "plain", *TURNED_AWAY]
# A fate is a journey, an ending, and whether the list of payments can be read meanwhile.
FATES = list(
    product([*JOURNEYS, "slow", "plain"], [*ENDINGS, "paid", "paid"], [True, True, True, False])
)
KEYS_LAST = timedelta(hours=24)


class Stripe:
    """Keeps the first answer for each key, and says 409 while that request is still running.

    A request may take for ever, with one exception, which is what `verify.after` promises. If it
    was reported absent, and no 409 gave it away, it is dropped once the work leaves its key. If
    it has landed unseen by then, only other data or another partner excuses leaving that key.
    """

    def __init__(self, partner):
        self.journey, self.ending, self.can_list = "plain", "paid", True
        self.payments, self.stored, self.running, self.on_the_way = 0, {}, {}, []
        self.said_in_use, self.said_absent, self.fates = set(), set(), []
        self.bodies, self.landed_unseen = {}, set()
        partner.script("/pay", self.receive)
        partner.script("/other", self.pay_elsewhere)
        partner.script("/list", self.list_payments)

    def receive(self, request):
        self.fates.append((request.key, self.journey, self.ending))
        self.drop_the_absent(but=request.key)
        self.excuse_the_unseen(unless_like=request.json)
        self.bodies[request.key] = request.json
        if self.journey in TURNED_AWAY:
            return TURNED_AWAY[self.journey]
        if self.journey == "late":
            self.on_the_way.append((request.key, self.ending))
        if self.journey in ("late", "never arrives"):
            return DROP
        answer = self.execute(request.key, self.ending, slowly=self.journey == "slow")
        if answer == IN_USE and self.journey in ("plain", "slow"):
            self.said_in_use.add(request.key)
        return DROP if self.journey == "answer lost" else answer

    def execute(self, key, ending, *, slowly=False):
        if key in self.running:
            return IN_USE
        if key in self.stored and timezone.now() < self.stored[key][1] + KEYS_LAST:
            return *self.stored[key][0], {"Idempotent-Replayed": "true"}
        self.running[key] = ending
        return (504, {}) if slowly else self.finish(key)

    def finish(self, key):
        answer, pays = ENDINGS[self.running.pop(key)]
        self.stored[key], self.payments = (answer, timezone.now()), self.payments + pays
        if pays and key in self.said_absent - self.said_in_use:
            self.landed_unseen.add(key)
        return answer

    def catch_up(self):
        while self.on_the_way:
            self.execute(*self.on_the_way.pop(0))
        for key in list(self.running):
            self.finish(key)

    def count_payments(self):
        self.said_absent |= {*self.running, *dict(self.on_the_way)}
        self.landed_unseen.clear()
        return self.payments

    def drop_the_absent(self, *, but=None):
        dropped = self.said_absent - self.said_in_use - {but}
        self.running = {key: ending for key, ending in self.running.items() if key not in dropped}
        self.on_the_way = [each for each in self.on_the_way if each[0] not in dropped]

    def excuse_the_unseen(self, *, unless_like=None):
        """No engine could know of a payment that landed after the last word on it was "absent"."""
        excused = {key for key in self.landed_unseen if self.bodies[key] != unless_like}
        self.landed_unseen -= excused
        self.payments -= len(excused)

    def pay_elsewhere(self, request):
        self.drop_the_absent()
        self.excuse_the_unseen()
        self.payments += 1
        return DROP if self.journey == "answer lost" else PAID

    def list_payments(self, request):
        return (200, {"items": [1] * self.count_payments()}) if self.can_list else (503, {})


class Payments(RuleBasedStateMachine):
    """One payment after another. Each has a `key`, and may be tried by two runs."""

    def __init__(self, engine, partner):
        super().__init__()
        self.engine, self.partner = engine, partner
        self.savepoint = transaction.savepoint()
        self.orders, self.chance = 0, Random(0)
        self.begin_a_payment()

    def begin_a_payment(self):
        self.stripe, self.runs, self.orders = Stripe(self.partner), [], self.orders + 1
        self.start_a_run()

    def start_a_run(self):
        self.runs.append(self.engine.start(order=self.orders, amount=20))

    def is_idle(self):
        return not Job.objects.filter(kind="run.advance").exists()

    def questions(self):
        return incidents.all_open().filter(kind__in=["unknown_outcome", "needs_review"])

    @rule(seed=st.integers(), turns=st.integers(2, 4))
    def go_on(self, seed, turns):
        chance = self.chance = Random(seed + self.chance.getrandbits(32))
        for _ in range(turns):
            if not self.is_idle():
                self.work(*chance.choice(FATES))
            elif self.questions():
                self.let_a_person_decide(corrects=chance.random() < 0.5)
            elif len(self.runs) == 1 and self.engine.status(self.runs[0]) != "succeeded":
                self.start_a_run()
            else:
                self.check_the_end()
                self.begin_a_payment()
            self.nothing_is_paid_twice()

    @precondition(lambda self: self.stripe.on_the_way)
    @rule(slowly=st.booleans())
    def let_a_late_request_arrive(self, slowly):
        self.stripe.execute(*self.stripe.on_the_way.pop(0), slowly=slowly)

    @precondition(lambda self: self.stripe.running)
    @rule()
    def let_a_slow_request_finish(self):
        self.stripe.finish(next(iter(self.stripe.running)))

    @precondition(
        lambda self: self.stripe.payments and not (self.stripe.said_absent or self.is_idle())
    )
    @rule()
    def stop_the_workers_until_keys_expire(self):
        self.stripe.catch_up()
        self.engine.clock.shift(KEYS_LAST)

    def work(self, journey, ending, can_list):
        stripe, perform = self.stripe, calls._perform
        stripe.journey, stripe.ending, stripe.can_list = journey, ending, can_list

        def perform_and_die(*arguments, **options):
            perform(*arguments, **options)
            raise SystemError("the worker died")

        with pytest.MonkeyPatch.context() as patched:
            if journey == "worker dies":
                patched.setattr(calls, "_perform", perform_and_die)
            self.engine.next_timer()

    def let_a_person_decide(self, *, corrects):
        incident, patch = self.questions().first(), {}
        if incident.kind == "needs_review":
            action, patch = "retry", {"input.amount": 21} if corrects else {}
        else:
            if self.stripe.said_in_use:  # the incident says so, and they wait for it
                self.stripe.catch_up()
            action = "applied" if self.stripe.count_payments() else "not_applied"
        self.engine.clock.shift(60)  # until then, a dead worker's request could still leave
        decision = Decision(action, self.engine.actor, "Looked in the dashboard.", patch)
        services.resolve_incident(incident_id=incident.pk, decision=decision)

    @invariant()
    def nothing_is_paid_twice(self):
        assert self.stripe.payments <= 1, "\n".join(
            [*map(str, self.stripe.fates), *map(self.engine.story, self.runs)]
        )

    @invariant()
    def every_run_has_an_owner(self):
        for run in self.runs:
            status = self.engine.status(run)
            if status == "succeeded":
                assert self.stripe.payments == 1
            elif status in ("blocked", "failed"):
                assert self.engine.incident(run).assignee
            else:
                assert Job.objects.filter(kind="run.advance", **run.subject.columns).exists()

    def check_the_end(self):
        self.stripe.catch_up()
        self.nothing_is_paid_twice()
        self.every_run_has_an_owner()

    def teardown(self):
        try:
            self.check_the_end()
        finally:
            transaction.savepoint_rollback(self.savepoint)


SAFEGUARDS = {
    "idempotent": True,
    "verify": lookup(),
    "fallback": [{"call": "http", "with": post("/other")["with"]}],
}
MIXES = [
    [name for name, is_on in zip(SAFEGUARDS, switches, strict=True) if is_on]
    for switches in product([False, True], repeat=len(SAFEGUARDS))
]


@pytest.mark.slow
@pytest.mark.once(on="postgresql")
@pytest.mark.timeout(300 * EFFORT)
@pytest.mark.parametrize("mix", MIXES, ids=lambda mix: "+".join(mix) or "none")
def test_no_write_is_applied_twice_and_no_run_loses_its_owner(engine, partner, mix):
    Connection.objects.update(breaker_threshold=1000)
    step = post("/pay", {"amount": "{{ input.amount }}"}, key="order-{{ input.order }}")
    engine.publish(pay=step | {name: SAFEGUARDS[name] for name in mix})
    run_state_machine_as_test(
        lambda: Payments(engine, partner),
        settings=settings(
            derandomize=True,
            deadline=None,
            database=None,
            phases=[Phase.generate],  # shrinking would take minutes
            max_examples=4 * EFFORT,
            stateful_step_count=40,
            suppress_health_check=list(HealthCheck),
        ),
    )

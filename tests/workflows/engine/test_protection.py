"""Pauses, rate limits and circuit breakers."""

import threading

import pytest

from orchestration.core.errors import NotFound, Refused
from orchestration.core.inbox import incidents, selectors
from orchestration.core.models import AuditEntry, Connection
from orchestration.core.outbound import connections, pauses
from tests.support.definitions import get, post
from workflows.models import Run

ONCE = {"attempts": 1}


def change(engine, **settings):
    connections.change_connection(name="partner", actor=engine.actor, **settings)


def fail_one_by_one(engine, count):
    for _ in range(count):
        engine.start()
        engine.work()


@pytest.mark.parametrize("scope", ["all", "connection:partner", "workflow:flow"])
def test_a_pause_holds_calls_until_it_is_lifted(engine, partner, scope):
    engine.publish(pay=post("/pay"))
    pauses.pause(scope=scope, actor=engine.actor, reason="Audit")
    run = engine.start()
    engine.later("2d")
    assert (partner.requests, engine.why(run).disposition) == ([], "waiting")
    assert "is paused" in engine.why(run).cause
    with pytest.raises(Refused, match="already paused"):
        pauses.pause(scope=scope, actor=engine.actor)
    pauses.resume(scope=scope, actor=engine.actor)
    engine.work()
    assert engine.status(run) == "succeeded"
    assert AuditEntry.objects.filter(subject_type="pause", user=engine.actor.user).count() == 2


def test_a_pause_holds_only_what_it_names(engine):
    engine.publish("other", pay=post("/pay"))
    pauses.pause(scope="workflow:other", actor=engine.actor)
    assert engine.status(engine.run(pay=post("/pay"))) == "succeeded"
    with pytest.raises(NotFound, match="no workflow named 'typo'"):
        pauses.pause(scope="workflow:typo", actor=engine.actor)


def test_time_spent_paused_does_not_use_up_the_retries(engine, partner):
    partner.script("/read", (500, {}), (500, {}), (200, {}))
    run = engine.run(read=get("/read"))
    pauses.pause(scope="all", actor=engine.actor)
    engine.later("1m")
    engine.later("5h")
    pauses.resume(scope="all", actor=engine.actor)
    engine.settle()
    assert engine.status(run) == "succeeded"


def test_a_rate_limit_spaces_calls_and_uses_no_attempts(engine, partner):
    change(engine, rate_limit="6/m")
    engine.publish(read=get("/read", retry=ONCE))
    started = [engine.start() for _ in range(4)]
    engine.work()
    for expected in (1, 2, 3):
        engine.later("5s")
        assert len(partner.requests) == expected
        engine.later("5s")
    assert {engine.status(run) for run in started} == {"succeeded"}


def test_a_worker_makes_many_calls_at_once(engine, partner):
    everyone = threading.Barrier(32, timeout=20)
    partner.script("/slow", lambda _: (200, {"place": everyone.wait()}))
    engine.publish(read=get("/slow", retry=ONCE))
    started = [engine.start() for _ in range(32)]
    engine.work()
    assert {engine.status(run) for run in started} == {"succeeded"}


def test_refusals_of_one_item_do_not_open_the_breaker(engine, partner):
    partner.script("/pay", *[(500, {})] * 9, (422, {}), *[(500, {})] * 9, (422, {}))
    engine.publish(pay=post("/pay"))
    fail_one_by_one(engine, 32)
    assert Connection.objects.get().opened_at is None


def test_an_open_breaker_parks_jobs_probes_and_recovers(engine, partner):
    partner.script("/read", (503, {}))
    engine.publish(read=get("/read", retry=ONCE, on_failure="lost"))
    fail_one_by_one(engine, 15)
    assert len(partner.requests) == 10
    assert (Run.objects.filter(status="waiting").count(), incidents.all_open().count()) == (6, 1)

    for probes in (1, 2, 3):
        engine.later("20m")
        assert len(partner.requests) == 10 + probes
    partner.script("/read", (200, {}))
    engine.later("20m")
    assert (Run.objects.filter(status="succeeded").count(), incidents.all_open().count()) == (6, 0)


def test_bad_credentials_are_not_probed(engine, partner):
    change(engine, breaker_threshold=2)
    partner.script("/read", (401, {}))
    engine.publish(read=get("/read", on_failure="lost"))
    fail_one_by_one(engine, 4)
    engine.later("1d")
    assert len(partner.requests) == 2
    assert "credentials" in incidents.all_open().get().next_action


def test_a_provider_out_of_credit_gives_way_to_a_fallback(engine, partner):
    connections.add_connection(
        name="spare", url=partner.url, allow_private=True, actor=engine.actor
    )
    partner.script("/a", (402, {"error": "Your credit balance is too low"}))
    spare = {"call": "http", "with": {"connection": "spare", "path": "/b"}}
    assert engine.status(engine.run(read=get("/a", fallback=[spare]))) == "succeeded"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("step", "answer"),
    [
        pytest.param(get("/x", retry=ONCE), (503, {}), id="outage"),
        pytest.param(post("/x", key="{{ input.n }}"), (500, {}), id="unknown outcomes"),
        pytest.param(post("/x", key="{{ input.n }}"), (422, {}), id="refusals"),
    ],
)
def test_five_hundred_runs_failing_on_one_connection_are_one_row_and_one_alert_of_each_urgency(
    engine, partner, alerts_sent, step, answer
):
    partner.script("/x", answer)
    engine.publish(call=step)
    for n in range(500):
        engine.start(n=n)
    engine.work()
    assert Run.objects.filter(status__in=["blocked", "waiting"]).count() == 500
    assert len(selectors.causes(incidents.all_open())) == 1
    is_outage = answer[0] >= 500  # its breaker's alert is urgent, and so is sent as well
    urgencies = sorted(each["title"].startswith("Urgent") for each in alerts_sent())
    # An ordinary one goes out too if a run reaches the inbox before the breaker opens.
    assert urgencies in ([[True], [False, True]] if is_outage else [[False]])


def test_bad_items_cannot_hold_the_breaker_open_against_good_ones(engine, partner):
    partner.script("/bad", (500, {}))
    change(engine, breaker_threshold=2)
    engine.publish(read=get("/{{ input.path }}"))
    for path in ("bad", "bad", "good"):
        run = engine.start(path=path)
        engine.work()
    assert "operator (ops) has that in hand" in engine.why(run).next_action
    for _ in range(3):
        engine.next_timer()
    assert engine.status(run) == "succeeded"


def test_probes_honour_retry_after_and_stop_visibly_for_bad_credentials(engine, partner):
    change(engine, breaker_threshold=1)
    partner.script("/read", (503, {}, {"Retry-After": "1800"}), (401, {}))
    engine.run(read=get("/read"))
    engine.later("29m")
    assert len(partner.requests) == 1
    engine.later("2m")
    assert "credentials" in incidents.all_open().get().next_action

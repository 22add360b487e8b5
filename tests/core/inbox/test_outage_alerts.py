"""The urgent news of an outage is always sent, and says how much work waits."""

import pytest

from orchestration.core.models import Connection, Incident
from orchestration.core.outbound import breaker
from orchestration.core.worker.drain import Drain
from tests.support.definitions import body, for_each, get


@pytest.fixture
def urgent(engine, partner, alerts_sent):
    """One run already needs a review for the failing connection. Returns the urgent alerts."""
    Connection.objects.update(breaker_threshold=4)
    partner.script("/down", (503, {}))
    engine.run(read=get("/down", retry={"attempts": 1}))
    assert len(alerts_sent()) == 1
    engine.publish(read=get("/down", retry={"delay": "2h", "within": "1d"}))
    return lambda: [each["message"] for each in alerts_sent() if "Urgent" in each["title"]]


def start(engine, count):
    for _ in range(count):
        engine.start()
        Drain(["orchestration"]).run()
    engine.work()


def test_it_counts_runs_that_are_held_will_retry_or_need_a_review(engine, urgent, console):
    start(engine, 5)
    (message,) = urgent()
    assert "Waiting for it so far: 6 runs." in message

    engine.publish(each=for_each(body(read=get("/down"))))
    engine.start(items=[1, 2, 3])
    engine.work()
    assert "7 runs" in console.get(Incident.objects.get(urgent=True).get_absolute_url()).text
    engine.later("15m")
    assert "Waiting for it so far: 7 runs." in urgent()[-1]


def test_a_second_outage_within_the_hour_is_told_too(engine, urgent):
    start(engine, 3)
    breaker.reset("partner", engine.actor)
    start(engine, 4)
    assert len(urgent()) == 2


def test_an_outage_that_turns_out_to_need_a_person_is_told_again(engine, urgent, partner):
    start(engine, 3)
    partner.script("/down", (402, {"error": "insufficient credit"}))
    engine.later("1m")
    assert ["out of credit" in each for each in urgent()] == [False, True]

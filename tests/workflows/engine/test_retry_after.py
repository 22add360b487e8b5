"""A partner that says when to come back is left alone by every call, until then."""

import pytest
from django.urls import reverse

from orchestration.core.errors import Refused
from orchestration.core.outbound import connections, pauses
from tests.support.definitions import get, post

SCOPE = "connection:partner"


@pytest.fixture
def limited(engine, partner):
    """Meets a Retry-After, and then starts a run of another workflow on the same connection."""

    def meet(seconds, status=429):
        partner.script("/pay", (status, {}, {"Retry-After": str(seconds)}), (201, {"id": 1}))
        first = engine.run(pay=post("/pay", retry={"delay": "1s"}))
        engine.publish("other", read=get("/read", retry={"attempts": 1, "within": "1s"}))
        other = engine.start("other")
        engine.work()
        return first, other

    return meet


@pytest.mark.parametrize("status", [400, 403, 409, 429, 503])
def test_it_holds_the_whole_connection_and_costs_others_no_attempt(
    engine, partner, limited, status
):
    first, other = limited(120, status)
    engine.later("119s")
    assert len(partner.requests) == 1
    assert "asked for no calls until 2030-03-04 09:02:00" in engine.why(other).cause
    engine.later("30s")
    assert (engine.status(first), engine.status(other)) == ("succeeded", "succeeded")


def test_a_backlog_waits_for_it_too(engine, partner, limited):
    limited(120)
    for _ in range(5):
        engine.start("other")
    engine.work()
    assert partner.sent("/read") == []


def test_another_connection_goes_on(engine, partner, limited):
    limited(120)
    connections.add_connection(name="two", url=partner.url, allow_private=True, actor=engine.actor)
    step = get("/elsewhere")
    step["with"]["connection"] = "two"
    assert engine.status(engine.run(read=step)) == "succeeded"


def test_it_is_shown_until_it_ends(engine, limited, console, api):
    limited(120)
    page = reverse("admin:core_hold_changelist")
    assert "It asked us to wait" in console.get(page).text
    assert api.get("/api/v1/pauses/").json()["results"][0]["until"] == "2030-03-04T09:02:00Z"
    engine.later("2m")
    assert "Nothing is paused" in console.get(page).text
    assert api.get("/api/v1/pauses/").json()["results"] == []
    with pytest.raises(Refused, match="is not paused"):
        pauses.resume(scope=SCOPE, actor=engine.actor)


def test_a_long_one_is_told_and_bounded_and_can_be_ended(engine, alerts_sent, limited):
    _, other = limited(30 * 86400)
    assert "The connection partner asked for no calls until 2030-03-05 09:00:00 UTC." in [
        alert["title"] for alert in alerts_sent()
    ]
    pauses.resume(scope=SCOPE, actor=engine.actor)
    engine.work()
    assert engine.status(other) == "succeeded"


@pytest.mark.parametrize("after", ["1s", "10m"])
def test_a_persons_pause_outlasts_it(engine, partner, limited, after):
    limited(120)
    engine.later(after)
    pauses.pause(scope=SCOPE, actor=engine.actor)
    late = engine.start("other")
    engine.later("1h")
    assert engine.status(late) == "waiting"

import pytest

from orchestration.core.actors import Actor
from orchestration.core.errors import Forbidden
from orchestration.core.inbound import events
from orchestration.core.models import Alert, Event
from orchestration.core.queue import jobs, leases
from orchestration.core.worker import turns
from tests.support.commands import manage
from tests.support.definitions import approve, ask, body, parallel, wait_for
from workflows import runs

HEAR = wait_for(key="{{ input.id }}", next="out")
OUT = {"end": "succeeded", "output": "{{ steps.hear }}"}


def post(engine, key="7", data=None):
    events.post_event(name="paid", key=key, data=data, actor=engine.actor)
    engine.work()


@pytest.mark.field_fault(12)
def test_an_event_that_came_early_is_kept_and_consumed_once(engine):
    post(engine, data={"n": 1})
    first = engine.run({"id": 7}, hear=HEAR, out=OUT)
    second = engine.start(id="7")
    engine.work()
    assert (runs.find_run(first.pk).output, engine.status(second)) == ({"n": 1}, "waiting")
    assert Event.objects.get().consumed_by == f"run {first.pk}"
    assert "event paid with the key “7”" in engine.why(second).cause
    engine.later("1h")
    assert engine.path(second) == ["hear", "lost"]


def test_an_event_wakes_one_waiter_with_its_key(engine):
    engine.publish(hear=HEAR, out=OUT)
    started = [engine.start(id=key) for key in (8, 7, 7)]
    engine.work()
    post(engine)
    assert sorted(map(engine.status, started[1:])) == ["succeeded", "waiting"]
    assert engine.status(started[0]) == "waiting"


def test_an_event_posted_while_the_waiter_is_leased_is_not_missed(engine):
    run = engine.run({"id": 7}, hear=HEAR, out=OUT)
    post(engine, key="other")
    jobs.enqueue("run.advance", subject=run.subject, strand=run.trunk.key)
    (job,) = leases.claim("orchestration", 1)
    events.post_event(name="paid", key="7", data=1, actor=engine.actor)
    turns.take_alone(turns.Turn(job))
    assert Event.objects.filter(consumed_at=None).count() == 1


@pytest.mark.parametrize(("after", "end"), [(3599, "out"), (3601, "lost")])
def test_a_late_worker_judges_by_when_the_event_came(engine, clock, after, end):
    run = engine.run({"id": 7}, hear=HEAR, out=OUT)
    clock.shift(after)
    events.post_event(name="paid", key="7", actor=engine.actor)
    engine.later("1d")
    assert engine.path(run) == ["hear", end]


def test_a_blank_key_blocks_and_never_matches_another_runs_event(engine):
    post(engine, key="")
    run = engine.run({"id": " "}, hear=HEAR, out=OUT)
    assert engine.incident(run).code == "missing_data"


def test_events_come_over_rest_and_by_command(engine, api, api_as, staff):
    event = {"name": "paid", "key": 7, "data": {"n": 1}}
    assert api_as(staff("viewer")).post("/api/v1/events/", event).status_code == 403
    assert api.post("/api/v1/events/", event | {"name": "x" * 101}).status_code == 422
    for _ in range(2):
        client = api_as(staff("integration"))
        posted = client.post("/api/v1/events/", event, headers={"Idempotency-Key": "a"})
    manage("workflow", "event", "paid", "--key", "8")
    assert (posted.status_code, posted.json()["key"]) == (201, "7")
    engine.run({"id": 7}, hear=HEAR, out=OUT)
    waiting = api.get("/api/v1/events/?consumed=false").json()["results"]
    assert [each["key"] for each in waiting] == ["8"]


def test_notify_tells_the_steps_team_once(engine, alerts_sent):
    message = "Order {{ input.id }} is late.\nPlease look."
    run = engine.run(
        {"id": 7}, tell={"call": "notify", "with": {"message": message}, "next": "done"}
    )
    engine.later("1d")
    (sent,) = alerts_sent()
    assert (engine.status(run), sent["title"]) == ("succeeded", "Order 7 is late.")


def test_notify_says_so_when_it_reaches_nobody(engine):
    arguments = {"message": "Hello", "team": "{{ input.team }}"}
    run = engine.run({"team": "ops"}, tell={"call": "notify", "with": arguments, "next": "done"})
    assert "has no alert route" in engine.story(run) and Alert.objects.get().status == "unrouted"
    other = engine.start(team="nobody")
    engine.work()
    assert "no team named 'nobody'" in engine.incident(other).cause


def test_four_eyes_bars_whoever_started_or_changed_the_run(engine, staff, ops):
    def person(name):
        staff("operator", name)
        ops.members.add(staff("approver", name))
        return Actor(staff("approver", name), "console")

    starter, editor, other = map(person, ("approver", "editor", "other"))
    engine.publish(fix=ask(next="fan"), fan=parallel({"a": body(sign=approve(four_eyes=True))}))
    run = engine.start(actor=starter)
    engine.work()
    engine.resolve(run, "resume", patch={"input.amount": 9}, actor=editor)
    assert engine.incident(run).assignee == other.user
    for barred in (starter, editor, Actor.at_shell()):
        with pytest.raises(Forbidden, match=r"someone else|named user"):
            engine.resolve(run, "approve", actor=barred)
    engine.resolve(run, "approve", actor=other)
    assert engine.status(run) == "succeeded"

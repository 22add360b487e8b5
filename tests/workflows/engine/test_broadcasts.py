from tests.support.commands import manage
from tests.support.definitions import body, for_each, parallel, wait_for


def broadcast(engine):
    manage("workflow", "event", "paid", "--broadcast")
    engine.work()


def test_it_wakes_those_that_wait_and_those_under_way_but_no_later_run(engine, api):
    engine.publish(nap={"wait": "{{ input.nap }}", "next": "hear"}, hear=wait_for())
    runs = [engine.start(nap=nap) for nap in ("0s", "0s", "10m")]
    engine.work()
    assert api.post("/api/v1/events/", {"name": "paid", "broadcast": True}).json()["broadcast"]
    engine.later("1s")
    runs.append(engine.start(nap="0s"))
    engine.settle()
    assert [engine.status(run) for run in runs] == ["succeeded"] * 3 + ["failed"]


def test_a_run_hears_each_broadcast_once(engine):
    run = engine.run(first=wait_for(next="second"), second=wait_for())
    broadcast(engine)
    assert engine.path(run) == ["first", "second"]
    broadcast(engine)
    assert engine.status(run) == "succeeded"


def test_every_item_hears_it_and_nothing_after_them_hears_it_again(engine):
    each = for_each(body(hear=wait_for()), "range(3)", next="later")
    run = engine.run(each=each, later=parallel({"one": body(again=wait_for())}))
    broadcast(engine)
    assert (engine.status(run), engine.why(run).step) == ("waiting", "again")

"""Moving unfinished runs to another version."""

import pytest

from orchestration.core.errors import Refused
from orchestration.core.inbox import services as inbox
from orchestration.core.queue.handlers import Reply
from orchestration.core.worker import turns
from tests.support.definitions import (
    approve,
    body,
    for_each,
    get,
    output,
    parallel,
    post,
    undo,
    wait_for,
)
from tests.support.partner import DROP
from workflows import variables

NAP = {"wait": "1d", "next": "ship"}
CHARGE, SHIP = post("/charge", next="nap"), post("/ship")


def paths(partner):
    return [each.target for each in partner.requests]


def test_it_keeps_its_timer_data_and_undo_under_new_names(engine, partner):
    charge = CHARGE | {"undo": undo("/refund", {"id": "{{ steps.charge.body.id }}"})}
    run = engine.run(charge=charge, nap=NAP, ship=post("/wrong"))
    engine.later("20h")
    pay = post("/charge", next="sleep", undo=undo("/refund", {"id": "{{ steps.pay.body.id }}"}))
    ship = post("/ship", {"paid": "{{ steps.pay.status }}"}, next="lost")
    engine.publish(pay=pay, sleep=NAP, ship=ship)

    assert "has no match of the same kind" in engine.migrate(run)
    assert engine.migrate(run, map={"nap": "sleep", "charge": "pay"}).startswith("done")
    engine.later("4h")
    assert [(each.target, each.json) for each in partner.requests[1:]] == [
        ("/ship", {"paid": 200}),
        ("/refund", {"id": 1}),
    ]
    assert "moved it from version 1 to version 2" in engine.story(run)


def test_items_keep_their_events_and_a_rerun_repeats_no_renamed_write(engine, partner):
    def steps(each, charge, last):
        inner = {
            charge: post("/charge/{{ item }}", next="hear"),
            "hear": wait_for(key="{{ item }}", next="ship"),
            "ship": post(last, on_failure="lost"),
        }
        return {each: for_each(body(**inner), concurrency=2)}

    partner.script("/wrong", (404, {}))
    run = engine.run({"items": [1, 2]}, **steps("each", "charge", "/wrong"))
    engine.publish(**steps("all", "pay", "/wrong"))
    assert "rerun would send it again" in engine.migrate(run, map={"each": "all"})
    assert engine.migrate(run, map={"each": "all", "charge": "pay"}).startswith("done")
    engine.post(key="1")
    engine.publish(**steps("all", "pay", "/ship"))
    assert "tries “all” again" in engine.migrate(run, retry=True)
    for key in "12":
        engine.post(key=key)

    assert engine.status(run) == "succeeded"
    assert sorted(each for each in paths(partner) if "charge" in each) == [
        f"/charge/{n}" for n in "12"
    ]


def test_a_new_step_with_a_name_that_was_given_up_has_a_key_of_its_own(engine, partner):
    run = engine.run(charge=CHARGE, nap=NAP, ship=SHIP)
    engine.publish(pay=CHARGE, nap=NAP | {"next": "charge"}, charge=post("/charge", {"n": 2}))
    assert engine.migrate(run, map={"charge": "pay"}).startswith("done")
    engine.later("1d")
    assert (engine.status(run), paths(partner)) == ("succeeded", ["/charge", "/charge"])


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        (
            {"charge": CHARGE, "nap": wait_for(next="ship"), "ship": SHIP},
            "no match of the same kind",
        ),
        (
            {
                "look": get("/a", next="charge"),
                "charge": CHARGE,
                "nap": NAP,
                "ship": post("/{{ steps.look.status }}"),
            },
            "reads steps.look.status, which this run will never have",
        ),
        (
            {"set": {"set": {"x": 1}, "next": "nap"}, "nap": NAP, "ship": post("/{{ vars.x }}")},
            "reads vars.x",
        ),
        (
            {"ok": approve(approved="charge"), "charge": CHARGE, "nap": NAP, "ship": SHIP},
            "past the approval “ok”",
        ),
        (
            {"nap": NAP | {"next": "charge"}, "charge": CHARGE | {"next": "ship"}, "ship": SHIP},
            "would come again and repeat a write",
        ),
        (
            {"nap": NAP, "ship": SHIP | {"next": "pay"}, "pay": post("/charge", {"n": 2})},
            "might repeat",
        ),
        (
            {"ship": SHIP | {"next": "charge"}, "charge": CHARGE, "nap": NAP | {"next": "done"}},
            "never make the write at “ship”",
        ),
        (
            {"nap": NAP | {"next": "pay"}, "pay": CHARGE | {"next": "ship"}, "ship": SHIP},
            "might repeat the write that it made at “charge”",
        ),
    ],
)
def test_a_run_that_does_not_fit_is_left_as_it_was(engine, partner, steps, said):
    run = engine.run(charge=CHARGE, nap=NAP, ship=SHIP)
    engine.publish(**steps)
    assert said in engine.migrate(run)
    engine.later("1d")
    assert paths(partner) == ["/charge", "/ship"]


def test_a_value_with_a_default_is_no_obstacle(engine):
    run = engine.run(nap=NAP, ship=SHIP)
    ship = output("{{ steps.look.status ?? 0 }}")
    engine.publish(look=get("/a", next="nap"), nap=NAP, ship=ship)
    assert engine.migrate(run).startswith("done")
    engine.later("1d")
    assert engine.output(run) == 0


def test_an_approval_ahead_is_neither_dropped_nor_jumped(engine):
    steps = {"nap": NAP | {"next": "ok"}, "ok": approve(approved="rest"), "rest": NAP, "ship": SHIP}
    run = engine.run(**steps)
    engine.publish(nap=NAP, ship=SHIP)
    assert "past the approval “ok”" in engine.migrate(run)
    engine.publish(**steps | {"ship": post("/other")})
    assert "`map` renames steps, and skips none" in engine.migrate(run, map={"nap": "rest"})
    assert engine.migrate(run).startswith("done")


def test_a_call_in_doubt_or_in_flight_moves_only_if_it_is_unchanged(engine, partner):
    partner.script("/charge", DROP, (200, {}))
    doubted = engine.run(charge=CHARGE, nap=NAP, ship=SHIP)
    flying = engine.start()
    job, call = engine.begin_call()
    engine.publish(charge=post("/charge", {"n": 2}, next="nap"), nap=NAP, ship=SHIP)
    for run in (doubted, flying):
        assert "in flight or in doubt, and that step has changed" in engine.migrate(run)
    engine.publish(pay=CHARGE | {"next": "ship"}, ship=post("/new"))
    for run in (doubted, flying):
        assert engine.migrate(run, map={"charge": "pay"}).startswith("done")

    turns.take_alone(turns.Turn(job, Reply(call.ticket, call.perform())))
    engine.expire_leases()
    assert engine.incident(doubted).step == "pay"
    engine.resolve(doubted, "applied")
    assert sorted(paths(partner)) == ["/charge", "/charge", "/new", "/new"]


def test_branches_that_have_begun_must_stay_the_same(engine):
    branch = body(nap=NAP | {"next": "done"})
    run = engine.run(both=parallel({"a": branch}))
    engine.publish(both=parallel({"a": branch, "b": branch}))
    assert "has other ones" in engine.migrate(run)


@pytest.mark.parametrize(
    "wrong", [post("/wrong"), post("/{{ input.absent }}")], ids=["review", "blocked"]
)
def test_an_incident_on_an_old_version_says_so_and_offers_the_move(engine, partner, console, wrong):
    partner.script("/wrong", (404, {}))
    run = engine.run(ship=wrong)
    assert "move_and_retry" not in [each.action for each in inbox.offered(engine.incident(run))]
    published = engine.publish(ship=SHIP)
    assert published.older_runs == 1
    assert (
        "is on version 1. The current one is 2"
        in console.get(engine.incident(run).get_absolute_url()).text
    )
    engine.resolve(run, "move_and_retry")
    assert (engine.status(run), paths(partner)[-1]) == ("succeeded", "/ship")


def test_a_refused_move_leaves_the_incident_open(engine, partner):
    partner.script("/wrong", (404, {}))
    run = engine.run(ship=post("/wrong"))
    engine.publish(send=SHIP)
    with pytest.raises(Refused, match="no match"):
        engine.resolve(run, "move_and_retry")
    assert engine.kinds(run) == ["needs_review"]


def test_it_keeps_its_variables_and_gets_the_new_ones_and_search_values(engine):
    variables.set_variable(name="A", value=1, actor=engine.actor)
    run = engine.run({"id": 7}, nap=NAP, ship=output("{{ env.A }}"))
    for name in "AB":
        variables.set_variable(name=name, value=2, actor=engine.actor)
    engine.publish(
        top={"search": {"id": "{{ input.id }}"}}, nap=NAP, ship=output("{{ [env.A, env.B] }}")
    )
    engine.migrate(run)
    run.refresh_from_db()
    assert run.search == {"id": 7}
    engine.later("1d")
    assert engine.output(run) == [1, 2]


def test_a_new_default_mends_missing_data(engine):
    run = engine.run(out=output("{{ input.shipping }}"))
    engine.publish(
        top={"defaults": {"input.shipping": "standard"}}, out=output("{{ input.shipping }}")
    )
    engine.resolve(run, "move_and_retry")
    assert (engine.output(run), run.defaulted) == ("standard", ["input.shipping"])


def test_a_run_that_has_not_begun_takes_the_new_first_step(engine):
    top = {"concurrency": {"limit": 1}}
    first, queued = (engine.run(top=top, nap=NAP, ship=SHIP) for _ in "12")
    engine.publish(top=top, ok=approve(approved="nap"), nap=NAP, ship=SHIP)
    assert engine.migrate(queued).startswith("done")
    engine.later("1d")
    assert (engine.status(first), engine.kinds(queued)) == ("succeeded", ["approval"])


def test_a_write_whose_step_was_dropped_is_remembered_until_the_map_says_so(engine):
    each = for_each(body(pay=post("/pay/{{ item }}")), next="nap")
    run = engine.run({"items": [1]}, each=each, nap=NAP, ship=SHIP)
    engine.publish(nap=NAP, ship=SHIP)
    assert engine.migrate(run).startswith("done")
    engine.publish(nap=NAP | {"next": "all"}, all=each | {"next": "done"})
    assert "might repeat the write that it made at “pay”" in engine.migrate(run)
    assert engine.migrate(run, map={"pay": ""}).startswith("done")


def test_a_rejection_is_no_approval(engine):
    run = engine.run(
        ok=approve(approved="ship", rejected="nap"),
        nap=NAP | {"next": "again"},
        again=approve(approved="ship"),
        ship=SHIP,
    )
    engine.resolve(run, "reject")
    engine.publish(again=approve(approved="nap"), nap=NAP, ship=SHIP)
    assert "past the approval" in engine.migrate(run)
    loop = {"limit": {"visits": 2, "within": "9d", "then": "lost"}}
    run = engine.run(
        ok=approve(approved="ship", rejected="nap", **loop), nap=NAP | {"next": "ok"}, ship=SHIP
    )
    engine.resolve(run, "reject")
    engine.publish(ok=approve(approved="nap"), nap=NAP, ship=SHIP)
    assert "past the approval “ok”" in engine.migrate(run)


def test_it_awaits_the_mended_key(engine):
    run = engine.run({"id": 1}, hear=wait_for(key="x{{ input.id }}"))
    engine.publish(hear=wait_for(key="{{ input.id }}"))
    engine.migrate(run)
    engine.post(key="1")
    assert engine.status(run) == "succeeded"


def test_a_place_is_neither_taken_nor_lost_by_a_move(engine):
    holder, queued = (
        engine.run(top={"concurrency": {"limit": 1}}, nap=NAP, ship=SHIP) for _ in "12"
    )
    engine.publish(top={"concurrency": {"key": "{{ input.who }}"}}, nap=NAP, ship=SHIP)
    assert "key is unknown" in engine.migrate(queued)
    engine.migrate(holder)
    assert engine.path(queued) == ["nap"]

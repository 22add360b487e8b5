"""Starting a run again, with no write repeated."""

import pytest

from orchestration.core.actors import Actor
from orchestration.core.errors import Forbidden, Refused
from orchestration.core.privacy import retention
from tests.support.definitions import (
    approve,
    ask,
    body,
    child,
    for_each,
    get,
    output,
    parallel,
    post,
    undo,
    wait_for,
)
from tests.support.partner import DROP
from workflows import runs
from workflows.models import HistoryEntry, Run
from workflows.repair import restarts


def paths(partner):
    return [each.target for each in partner.requests]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {}),
        ({"key": "k"}, {"key": "k"}),
        ({"key": "{{ run.id }}"}, {"key": "{{ run.id }}"}),
        ({}, {"key": "k"}),
        ({"key": "k"}, {}),
    ],
)
def test_a_write_is_not_sent_again_however_it_is_keyed(engine, partner, before, after):
    partner.script("/charge", (201, {"id": "ch_1"}))
    run = engine.run(charge=post("/charge", next="lost", **before))
    engine.publish(charge=post("/charge", next="lost", **after))
    run = engine.restart(run)
    engine.publish(
        charge=post("/charge", next="out", **after), out=output("{{ steps.charge.body }}")
    )
    assert (engine.output(engine.restart(run)), paths(partner)) == ({"id": "ch_1"}, ["/charge"])


@pytest.mark.parametrize("key", [{}, {"key": "{{ input.n }}"}])
def test_a_request_that_now_differs_blocks(engine, partner, key):
    old = engine.run({"n": 1}, charge=post("/charge", {"n": "{{ input.n }}"}, next="lost", **key))
    new = engine.restart(old, patch={"input.n": 2})
    assert "already made this write, with another request" in engine.why(new).cause
    engine.resolve(new, "resume", patch={"input.n": 1})
    assert (engine.status(new), paths(partner)) == ("failed", ["/charge"])


def test_a_keyed_write_of_an_older_release_is_known_by_its_request(engine, partner):
    old = engine.run(charge=post("/charge", next="lost", key="{{ run.id }}"))
    HistoryEntry._base_manager.update(detail={})
    engine.restart(old)
    assert paths(partner) == ["/charge"]


def test_a_renamed_step_is_known_by_its_request_or_by_the_map(engine, partner):
    one = engine.run(charge=post("/charge", next="lost"))
    other = engine.run(charge=post("/charge", next="lost"))
    engine.publish(pay=post("/charge"))
    assert engine.status(engine.restart(one)) == "succeeded"
    engine.publish(pay=post("/charge", {"n": 2}))
    with pytest.raises(Refused, match="“pay” might send it again"):
        engine.restart(other)
    assert engine.kinds(engine.restart(other, map={"charge": "pay"})) == ["blocked"]
    assert paths(partner) == ["/charge"] * 2


def test_what_was_undone_is_made_again_and_what_was_reused_can_be_undone(engine, partner):
    steps = {"charge": post("/charge", next="stop", undo=undo("/refund")), "stop": ask(next="lost")}
    second = engine.restart(engine.run(**steps))
    engine.resolve(second, "resume")
    engine.restart(second)
    assert paths(partner) == ["/charge", "/refund", "/charge"]


def test_items_are_matched_though_their_list_has_shifted(engine, partner):
    partner.script("/list", (200, ["a", "b", "c"]), (200, ["new", "c", "b", "a"]))
    partner.script("/pay/c", (422, {}), (200, {}))
    each = for_each(
        body(pay=post("/pay/{{ item }}", on_failure="lost")),
        "steps.list.body",
        concurrency=1,
        on_failure="lost",
    )
    new = engine.restart(engine.run(list=get("/list", next="each"), each=each))
    assert engine.status(new) == "succeeded"
    assert [each[5:] for each in paths(partner) if "pay" in each] == ["a", "b", "c", "new", "c"]


def test_a_child_runs_writes_events_and_approvals_are_kept_too(engine, partner):
    steps = {
        "charge": post("/charge", next="hear"),
        "hear": wait_for(next="ok"),
        "ok": approve(approved="last"),
    }
    engine.publish("inner", **steps, last={"end": "failed"})
    old = engine.run(call=child("inner", on_failure="lost"))
    engine.post(data={"ref": 1})
    engine.resolve(Run.objects.get(root=old), "approve")
    with pytest.raises(Refused, match=f"part of run {old.pk}"):
        engine.restart(Run.objects.get(root=old))
    engine.publish("inner", **steps, last=post("/ship", "{{ steps.hear }}"))
    assert engine.status(engine.restart(old)) == "succeeded"
    assert [(each.target, each.json) for each in partner.requests] == [
        ("/charge", {"n": 1}),
        ("/ship", {"ref": 1}),
    ]


@pytest.mark.parametrize("broadcast", [False, True])
def test_events_come_again_in_their_order(engine, broadcast):
    steps = {"one": wait_for(next="two"), "two": wait_for(next="last")}
    run = engine.run(**steps, last={"end": "failed"})
    for number in (1, 2):
        engine.post(data=number, broadcast=broadcast)
    engine.later("1d")
    run = engine.restart(run)
    engine.publish(**steps, last=output("{{ [steps.one, steps.two] }}"))
    assert engine.output(engine.restart(run)) == [1, 2]


def test_waits_count_from_when_they_first_began(engine):
    run = engine.run(one={"wait": "1d", "next": "two"}, two={"wait": "10h", "next": "done"})
    engine.later("1d")
    for _ in range(2):
        engine.later("4h")
        run = engine.restart(run)
        assert (engine.status(run), engine.why(run).step) == ("waiting", "two")
    engine.later("2h")
    assert engine.status(run) == "succeeded"


@pytest.mark.parametrize(
    ("patch", "price", "stands"), [({}, 5, True), ({"input.to": "eve"}, 5, False), ({}, 500, False)]
)
def test_an_approval_stands_only_for_the_same_data(engine, partner, patch, price, stands):
    partner.script("/quote", (200, {"price": 5, "at": 1}), (200, {"price": price, "at": 2}))
    partner.script("/pay", (422, {}), (200, {}))
    pay = post("/pay", {"amount": "{{ steps.quote.body.price }}"}, on_failure="lost")
    old = engine.run(
        {"to": "ann"}, quote=get("/quote", next="ok"), ok=approve(approved="pay"), pay=pay
    )
    engine.resolve(old, "approve")
    new = engine.restart(old, patch=patch)
    assert (engine.kinds(new), len(partner.sent("/pay"))) == (
        ([], 2) if stands else (["approval"], 1)
    )


def test_a_restart_gets_round_neither_four_eyes_nor_the_approver(engine, staff):
    operator = Actor(staff("operator"), "console")
    steps = {"ok": approve(approved="stop", four_eyes=True), "stop": ask()}
    run = engine.restart(engine.run({"n": 1}, **steps), actor=operator)
    with pytest.raises(Forbidden, match="someone else must approve"):
        engine.resolve(run, "approve")
    engine.resolve(run, "approve", actor=Actor(staff("approver"), "console"))
    run = engine.restart(run, actor=operator)
    with pytest.raises(Forbidden, match="needs the approver role too"):
        engine.resolve(run, "resume", patch={"input.n": 9}, actor=operator)


def test_a_doubt_must_be_settled_first_and_a_refusal_cancels_nothing(engine, partner):
    partner.script("/charge", DROP)
    run = engine.run(charge=post("/charge", next="lost"))
    with pytest.raises(Refused, match="Settle that first"):
        engine.restart(run)
    assert engine.status(run) == "blocked"
    engine.resolve(run, "applied")
    engine.restart(run)
    assert paths(partner) == ["/charge"]


def test_its_escalation_is_closed_unless_a_person_did_the_work(engine, partner):
    partner.script("/no", (422, {}))
    one, other = (engine.run(pay=post("/no", on_failure="escalate")) for _ in "12")
    engine.restart(one)
    assert engine.kinds(one) == []
    engine.resolve(other, "resolved_manually", "Paid by phone")
    with pytest.raises(Refused, match="by hand"):
        engine.restart(other)


def test_a_dry_run_lists_and_changes_nothing(engine, api):
    run = engine.run(
        charge=post("/charge", next="hear"),
        hear=wait_for(next="stop"),
        stop=ask(next="ship"),
        ship=post("/ship"),
    )
    engine.post()
    said = api.post(f"/api/v1/runs/{run.pk}/restart/", {"dry_run": True}).json()
    assert [(each["kind"], each["step"]) for each in said["reused"]] == [
        ("write", "charge"),
        ("event", "hear"),
    ]
    assert (said["sent"], Run.objects.get().status) == (["ship"], "blocked")
    assert api.post(f"/api/v1/runs/{run.pk}/restart/", {}).json()["restart_of"] == run.pk
    assert api.post(f"/api/v1/runs/{run.pk}/restart/", {}).status_code == 409


def test_the_old_run_is_kept_while_its_restart_needs_it(engine, partner):
    top = {"deadline": "300d"}
    old = engine.run(top=top, charge=post("/charge", next="lost"))
    engine.publish(top=top, stop=ask(next="charge"), charge=post("/charge"))
    new = engine.restart(old)
    engine.later("100d")
    retention.prune(actor=engine.actor)
    engine.resolve(new, "resume")
    assert (engine.status(new), paths(partner)) == ("succeeded", ["/charge"])


def test_only_an_operator_restarts_and_only_what_has_not_succeeded(engine, staff):
    run = engine.run(a=get("/"))
    with pytest.raises(Forbidden):
        restarts.restart_run(run_id=run.pk, actor=Actor(staff("author"), "api"))
    with pytest.raises(Refused, match="it has succeeded"):
        engine.restart(runs.find_run(run.pk))


def test_a_child_that_its_caller_undid_writes_again(engine, partner):
    engine.publish("inner", charge=post("/charge"))
    steps = {"pay": child("inner", undo=undo("/refund"), next="stop"), "stop": ask(next="lost")}
    second = engine.restart(engine.run(**steps))
    engine.resolve(second, "resume")
    engine.restart(second)
    assert paths(partner) == ["/charge", "/refund", "/charge"]


OWN_ID = post("/charge", {"run": "{{ run.id }}"})


@pytest.mark.parametrize("steps", [{"pay": OWN_ID}, {"both": parallel({"a": body(charge=OWN_ID)})}])
def test_a_renamed_or_wrapped_write_whose_request_differs_blocks(engine, partner, steps):
    old = engine.run(charge=OWN_ID | {"next": "lost"})
    engine.publish(**steps)
    assert (engine.kinds(engine.restart(old)), paths(partner)) == (["blocked"], ["/charge"])


A5, A6, B, C = ({"id": name, "n": n} for name, n in ["a5", "a6", "b1", "c1"])


@pytest.mark.parametrize(
    ("again", "key", "sent", "asks"),
    [
        ([C], {}, "c", False),
        ([C, A6], {}, "c", True),
        ([C, A5 | {"seen": 1}], {}, "c", False),
        ([B], {}, "", True),
        ([B], {"key": "{{ item.id }}"}, "b", False),
        ([A6], {"key": "{{ item.id }}"}, "", True),
    ],
)
def test_an_item_that_may_be_an_old_one_changed_is_not_sent_unasked(
    engine, partner, again, key, sent, asks
):
    partner.script("/list", (200, [A5, C]), (200, again))
    partner.script("/c", (422, {}), (200, {}))
    pay = post("/{{ item.id }}", {"n": "{{ item.n }}"}, on_failure="lost", **key)
    each = for_each(body(pay=pay), "steps.list.body", concurrency=1, on_failure="lost")
    new = engine.restart(engine.run(list=get("/list", next="each"), each=each))
    assert ("".join(each[1] for each in paths(partner)[4:]), bool(engine.kinds(new))) == (
        sent,
        asks,
    )
    if asks and not key:
        engine.resolve(new, "resume")
        assert engine.status(new) == "succeeded"


def test_an_item_does_not_get_the_result_of_anothers_same_request(engine, partner):
    partner.script("/list", (200, ["a"]), (200, ["b"]))
    each = for_each(body(make=post("/voucher", key="{{ item }}")), "steps.list.body", next="lost")
    engine.restart(engine.run(list=get("/list", next="each"), each=each))
    assert len(partner.sent("/voucher")) == 2


def test_a_result_that_it_had_from_another_run_is_reused_but_not_undone(engine, partner):
    engine.run(charge=post("/charge", key="k"))
    old = engine.run(charge=post("/charge", key="k", next="lost"))
    engine.publish(charge=post("/charge", key="k2", next="lost", undo=undo("/refund")))
    engine.restart(old)
    assert paths(partner) == ["/charge"]


def test_a_restart_waits_where_a_new_run_would_be_skipped(engine):
    top = {"concurrency": {"limit": 1, "when_full": "skip"}}
    failed = [engine.run(top=top, end={"end": "failed"}) for _ in "12"]
    engine.publish(top=top, stop=ask())
    assert [engine.status(engine.restart(each)) for each in failed] == ["blocked", "waiting"]

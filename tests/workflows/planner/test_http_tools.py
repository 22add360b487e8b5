import pytest
from django.contrib.auth.models import Group, Permission

from orchestration.core.actors import Actor, find_user
from orchestration.core.errors import Refused
from orchestration.core.inbox import incidents
from orchestration.core.outbound import connections
from tests.support.partner import DROP, query_of
from workflows.planner import services
from workflows.planner.tools import http_tools

STOCK = {"path": "/stock/{{ sku }}", "pick": "left", "phrases": ["stock of {{ sku }}"]}
REFUND = {
    "method": "POST",
    "body": {"amount": "{{ amount }}"},
    "arguments": {"amount": {"type": "number"}},
    "phrases": ["refund {{ amount }}"],
}


def test_a_list_is_a_call_for_each_item_with_its_path_escaped(asker, partner):
    asker.tool("stock", **STOCK)
    partner.script("/stock/A-1", (200, {"left": 5}))
    partner.script("/stock/b%2F2%3Fx", (200, {"left": 0}))
    partner.script("/stock/nuts%20and%20bolts", (200, {"left": 12}))
    plan = asker.ask('Compare the stock of A-1, b/2?x and "nuts and bolts"')
    assert [step.value for step in plan.steps] == [5, 0, 12, 12]
    assert "Nuts and bolts is highest, and b/2?x lowest" in plan.answer


def test_a_result_is_data_in_the_next_call(asker, partner):
    asker.tool("stock", **STOCK)
    asker.tool("top", pick="sku", phrases=["best seller"])
    partner.script("/top", (200, {"sku": "../{{ run.id }}"}))
    asker.ask("best seller, then stock of it")
    assert [each.target for each in partner.requests] == ["/top"]
    partner.script("/top", (200, {"sku": "{{ run.id }}"}))
    asker.ask("best seller, then stock of it")
    assert partner.requests[-1].target == "/stock/%7B%7B%20run.id%20%7D%7D"


def test_the_rules_replan_down_a_chain_of_alternatives(asker, partner):
    asker.tool("third", query={"sku": "{{ sku }}"}, pick="n")
    asker.tool("second", query={"sku": "{{ sku }}"}, pick="n", alternative="third")
    asker.tool("stock", alternative="second", **STOCK)
    partner.script("/third", (200, {"n": 4}))
    plan = asker.ask("stock of A, then double it")
    assert (plan.status, plan.replans, plan.steps[1].value) == ("succeeded", 1, 8)
    assert [each.target.partition("?")[0] for each in partner.requests] == [
        "/stock/A",
        "/second",
        "/third",
    ]
    assert query_of(partner.requests[-1]) == {"sku": "A"} and "comes from third" in plan.answer
    with pytest.raises(Refused, match="is the alternative of second"):
        http_tools.remove_tool(name="third", actor=asker.engine.actor)


def test_text_has_no_difference_and_nobody_is_asked_for_one(asker, partner):
    asker.tool("stock", **STOCK)
    for sku in "AB":
        partner.script(f"/stock/{sku}", (200, {"left": "1) + (1"}))
    plan = asker.ask("stock of A vs B")
    assert (plan.status, plan.steps[2].status) == ("succeeded", "skipped")
    assert "is not a number" in plan.answer


def test_an_approved_write_is_what_was_shown_and_is_not_sent_twice(asker, partner, engine):
    asker.tool("refund", **REFUND)
    partner.script("/refund", DROP)
    plan = asker.ask("refund 12.5")
    assert '"body": {"amount": 12.5}' in incidents.all_open().get().cause and not partner.requests
    changed = {"name": "refund", "description": "x", "connection": "partner", "path": "/other"}
    http_tools.save_tool(definition=REFUND | changed, actor=engine.actor, is_new=False)
    plan = asker.resolve(plan, "approve")
    assert (plan.status, incidents.all_open().get().kind) == ("blocked", "unknown_outcome")
    stopped = services.cancel_plan(plan_id=plan.pk, actor=engine.actor)
    assert "not known" in stopped.answer and incidents.all_open().get().kind == "unknown_outcome"
    assert [(each.target, each.json) for each in partner.requests] == [
        ("/refund", {"amount": 12.5})
    ]


def test_a_permission_is_checked_again_at_the_call(asker, partner, staff):
    asker.tool("stock", **STOCK)
    plan = services.ask(question="stock of A", actor=Actor(staff("operator"), "api"))
    Group.objects.get(name="operator").permissions.remove(
        Permission.objects.get(codename="view_run"),
        Permission.objects.get(codename="use_connection"),
    )
    assert asker.settled(plan).status == "blocked" and not partner.requests
    refused = asker.ask("failed runs today", Actor(find_user("operator"), "api"))
    assert refused.status == "failed" and "workflows.view_run" in refused.answer


@pytest.mark.parametrize(
    ("definition", "said"),
    [
        ({"name": "calculate"}, "already"),
        ({"path": "/a/{{ sku"}, "not a placeholder"),
        ({"path": "/a/{{ input.sku }}"}, "cannot name an argument"),
        ({"path": "https://example.com/"}, "must be relative"),
        ({"pick": "a b"}, "must be a path"),
        ({"phrases": ["stock of {{ sku }}"]}, "must hold"),
        ({"arguments": {"sku": {}}}, "not in the path"),
        ({"method": "POST", "alternative": "search_web"}, "no alternative"),
        ({"alternative": "nothing"}, "no HTTP tool"),
        ({"connection": "venue"}, "reserved"),
    ],
)
def test_a_faulty_tool_is_refused(engine, partner, definition, said):
    connections.add_connection(
        name="venue", url=partner.url, allow_private=True, actor=engine.actor
    )
    connections.reserve("venue", "orders")
    usual = {"name": "stock", "description": "Stock.", "connection": "partner"}
    with pytest.raises(Refused, match=said):
        http_tools.save_tool(definition=usual | definition, actor=engine.actor)


@pytest.mark.parametrize("body", [{}, []])
def test_an_empty_body_is_still_sent(asker, partner, body):
    asker.tool("total", method="POST", read=True, body=body, pick="id", phrases=["grand total"])
    asker.ask("grand total")
    assert partner.requests[-1].json == body

from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.negotiations import rules
from orchestration.negotiations.rules import (
    Action,
    Base,
    Facts,
    Objective,
    OfferState,
    Rules,
    State,
)
from orchestration.negotiations.speech import templates

RESERVE = {"source": rules.Source.RESERVE_PIPELINE}
TAKEN = {"offers": (OfferState.IN_ESCROW,)}
WAITING = {"state": State.AWAITING_REPLY}
DUE = WAITING | {"follow_up_due": True}
EMPTY = {"items": 0, "total_value": 0}
POOR = {"our_value": "4.99"}
MOVED = {"objective": Objective.REDIRECT, "redirected": True}


def facts(**changes):
    usual = {"language": "en", "inventory_private": False, "items": 3, "cases": 0}
    usual |= {"cases_value": 0, "total_value": 40, "our_value": 5} | changes
    money = {name: Decimal(v) for name, v in usual.items() if "value" in name and v is not None}
    return Facts(**usual | money)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"opted_out": True, "sub_task_open": True}, "close"),
        ({"state": State.REMOVING}, "wait"),
        ({"sub_task_open": True, "inventory_private": None}, "wait"),
        ({"inventory_private": None}, "check_inventory_friend"),
        ({"inventory_private": True, "inventory_stale": True}, "check_inventory_friend"),
        ({"inventory_private": True}, "ask_open_inventory"),
        ({"inventory_private": True} | DUE, "follow_up_private_inventory_1"),
        ({"inventory_stale": True}, "trade_initiation_match"),
        (EMPTY, "remove_friend"),
        (EMPTY | {"offers": (OfferState.ACTIVE,)}, "remove_friend"),
        (EMPTY | TAKEN, "consult_ai"),
        (RESERVE | {"cases": 1, "cases_value": "1.99"}, "request_cases_as_gift"),
        (RESERVE | {"cases": 1, "cases_value": 2}, "trade_initiation_reserve_pipeline"),
        (RESERVE | {"total_value": 2}, "request_skins_as_gift"),
        (RESERVE | {"total_value": 2} | TAKEN, "consult_ai"),
        (RESERVE | {"total_value": 2, "follow_ups_sent": 1} | DUE, "follow_up_gift_request_2"),
        ({"total_value": 2, "cases": 1, "cases_value": 1}, "remove_friend"),
        ({"total_value": "2.01"}, "trade_initiation_match"),
        ({"offers": (OfferState.DECLINED,)}, "consult_ai"),
        ({"our_value": None}, "check_inventory_ours"),
        (POOR, "check_base_accounts"),
        (POOR | {"base_account": Base.NONE}, "block"),
        (POOR | {"base_account": Base.AVAILABLE, "language": None}, "check_language"),
        (POOR | {"base_account": Base.AVAILABLE}, "redirect_to_base"),
        (MOVED, "follow_up_redirect_1"),
        (MOVED | WAITING, "wait"),
        ({"language": None}, "check_language"),
        ({"new_messages": True}, "consult_ai"),
        ({"state": State.REPLYING, "consulted": True}, "wait"),
        (WAITING | {"follow_ups_sent": 3}, "wait"),
        (DUE | {"follow_ups_sent": 2}, "follow_up_trade_3"),
        (DUE | {"follow_ups_sent": 3}, "close"),
    ],
)
def test_the_first_rule_that_applies_decides(changes, expected):
    decision = rules.decide(facts(**changes), Rules())
    assert (decision.template or decision.action) == expected


def test_a_removal_is_scheduled_once():
    given = facts(**EMPTY, **TAKEN)
    assert rules.decide(given, Rules()).remove_after == timedelta(days=14)
    for changes in ({"removal_scheduled": True}, {"consulted": True}):
        assert rules.decide(replace(given, **changes), Rules()).remove_after is None


def test_the_trail_names_each_rule_on_the_way():
    trail = rules.decide(facts(referrer="front", **POOR), Rules()).trail
    assert [step[:6] for step in trail] == ["Rule 1", "Rule 5", "Rule 7", "Rule 8"]
    assert "$4.99, under 12.5% of theirs" in trail[2]


counts = st.integers(0, 6)
dollars = st.decimals(0, 100, places=2)
any_facts = st.builds(
    Facts,
    state=...,
    source=...,
    objective=...,
    opted_out=st.sampled_from([False] * 9 + [True]),
    sub_task_open=st.sampled_from([False] * 9 + [True]),
    referred_messages=counts,
    referrer=st.none() | st.just("front"),
    language=st.sampled_from([None, "", "en", "fr"]),
    inventory_private=...,
    inventory_stale=...,
    items=st.none() | counts,
    cases=st.none() | counts,
    cases_value=st.none() | dollars,
    total_value=st.none() | dollars,
    our_value=st.none() | dollars,
    offers=st.lists(st.sampled_from(OfferState), max_size=2).map(tuple),
    new_messages=...,
    consulted=...,
    redirected=...,
    base_account=...,
    follow_ups_sent=counts,
    follow_up_due=...,
    removal_scheduled=...,
)


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(any_facts, st.booleans())
def test_any_facts_get_one_fair_decision(facts, gifts):
    decision = rules.decide(facts, Rules(ask_for_gifts=gifts))
    assert decision.action in Action and decision.trail
    assert (decision.template in templates.NAMES) == (decision.action is Action.SEND)
    assert decision.action is Action.CLOSE or not facts.opted_out
    if "gift" in (decision.template or ""):
        assert gifts and facts.source == "reserve_pipeline"

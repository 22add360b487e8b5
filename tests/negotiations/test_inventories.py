"""The inventory and price readers, against a loopback market."""

from decimal import Decimal

import pytest

from orchestration.core.errors import Invalid
from tests.support.steam import page, query_of
from tests.support.talks import BASE, FRONT, OTHER, THEM

THEIRS = f"/inventory/{THEM}/730/2"
PRICE = "/market/priceoverview/"


def test_private(talks):
    assert talks.start(None).theirs.private
    assert len(talks.steam.reads_of(THEM)) == 1  # its own check does not make it stale


def test_items_that_cannot_be_traded_count_for_nothing(talks):
    talks.steam.script(THEIRS, page(["Knife"], untradable=["Knife"]))
    assert talks.start([]).outcome == "removed"


def test_paged(talks):
    first = page(["Rifle", "Pistol"], total=3, more_items=1, last_assetid="2")
    talks.steam.script(THEIRS, first, page(["Rifle"], total=3))
    theirs = talks.start([]).theirs
    assert (theirs.items, theirs.value) == (3, Decimal("40.40"))
    assert [query_of(request) for request in talks.steam.reads_of(THEM)] == [
        {"l": "english", "count": "1000"},
        {"l": "english", "count": "1000", "start_assetid": "2"},
    ]


def test_a_page_over_the_size_limit_is_asked_for_in_halves(talks):
    talks.steam.script(THEIRS, page(["Rifle"], padding="x" * 1_100_000), page(["Rifle"]))
    assert talks.start([]).theirs.value == 20
    assert query_of(talks.steam.reads_of(THEM)[1])["count"] == "500"


def test_rate_limited(talks):
    talks.steam.script(THEIRS, (429, None), page(["Rifle"]))
    talks.start([], wait="59m")
    assert "HTTP 429" in talks.tasks()["inventory"].error and talks.now().theirs is None
    talks.wait("5m")
    assert talks.templates() == ["trade_initiation_match"]


@pytest.mark.parametrize(
    ("answer", "error"),
    [
        (page([], total=7), "count of 7 but listed no items"),
        (page(["Pistol"], total=7), "that Steam does not list readably (6)"),
        (page(["Pistol", "Oddity"]), "no price for Oddity"),
        (page(["Pistol"], total=9, more_items=1, last_assetid="1"), "pages never end"),
        ((200, b"<html>Sign in</html>"), "instead of an inventory"),
        ((500, None), "HTTP 500"),
    ],
)
def test_a_doubtful_answer_is_never_taken_for_little_or_nothing(talks, answer, error):
    talks.steam.script(THEIRS, answer)
    talks.start([])
    task = talks.tasks()["inventory"]
    assert task.needs_review and error in task.error
    talks.wait("1d")
    assert talks.incidents() == [("escalation", "task_escalated")]
    assert talks.steam.ledger == []


def test_a_missing_price_that_cannot_change_the_decision_is_no_obstacle(talks):
    talks.steam.holdings[FRONT] = ["Rifle", "Oddity"]
    talks.start(["Rifle"])
    talks.start(["Plain Case", "Oddity"], "reserve_pipeline", contact=OTHER)
    assert talks.templates() == ["trade_initiation_match"]
    assert talks.templates(OTHER) == ["request_cases_as_gift"]


@pytest.mark.parametrize("no_price", [(200, {"success": True}), (500, {"success": False})])
def test_a_person_can_give_the_missing_price(talks, no_price):
    talks.steam.script(
        PRICE, lambda asked: no_price if "Oddity" in asked.target else talks.steam.serve(asked)
    )
    talks.start(["Rifle", "Oddity"], wait="3h")
    assert "no price for Oddity" in talks.incident().cause
    with pytest.raises(Invalid, match="Oddity"):
        talks.resolve("retry", patch={"Oddity": "cheap"})
    talks.resolve("retry", patch={"Oddity": 1.5})
    talks.wait("2m")
    assert talks.now().theirs.value == Decimal("21.50") and len(talks.sent()) == 1


def test_prices_and_our_inventory_are_shared_until_they_expire(talks):
    talks.start(["Rifle"])
    talks.start(["Rifle"], contact=OTHER)
    assert (len(talks.steam.sent(PRICE)), len(talks.steam.reads_of(FRONT))) == (1, 1)
    talks.wait("25h")
    talks.start(["Rifle"], contact="76561198000000013")
    assert (len(talks.steam.sent(PRICE)), len(talks.steam.reads_of(FRONT))) == (2, 2)


def test_euros_are_not_taken_for_dollars(talks):
    talks.steam.prices["Rifle"] = "27,--€"
    talks.start(["Rifle"])
    assert "answers in EUR" in talks.incident().cause
    talks.set(exchange_rates="eur = 1.10")
    talks.resolve("retry")
    talks.wait("1m")
    assert talks.now().theirs.value == Decimal("29.70")


def test_our_own_private_inventory_needs_a_person(talks):
    talks.steam.holdings[FRONT] = None
    talks.start(["Rifle"])
    assert "inventory of front is private" in talks.incident().cause


def test_a_base_account_that_cannot_be_read_is_passed_over_but_never_called_too_small(talks):
    talks.add_account("broken", "76561198000000903", [], is_base=True)
    talks.steam.script("/inventory/76561198000000903/730/2", page([], total=4))
    talks.start(["Knife"])
    assert "broken is private or cannot be read" in talks.tasks()["inventory"].error
    talks.add_account("vault", BASE, ["Knife"], is_base=True)
    talks.wait("2h")
    assert talks.now().base.name == "vault" and talks.templates() == ["redirect_to_base"]

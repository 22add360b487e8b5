"""One odd item never spoils a list from the gateway or from Steam."""

import pytest

from tests.negotiations.test_inventories import THEIRS
from tests.negotiations.test_journeys import ended, give_everything
from tests.support.steam import page
from tests.support.talks import THEM


def states(talks):
    return dict(talks.now().offers.values_list("gateway_id", "state"))


@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        ({"id": "78", "state": 12}, "offer 78 was rolled back (Reversed)"),
        ({"id": "78", "state": 13}, "offer 78 is in a state that we do not know"),
        ({"id": "78", "state": "OnHold"}, "offer 78 is in a state that we do not know"),
        ({"id": "78", "state": None}, "offer 78 is in a state that we do not know"),
        ({"state": 3}, "listed an offer that cannot be read (id: Field required)"),
        (None, "listed an offer that cannot be read"),
    ],
)
def test_the_other_offers_are_read_and_a_person_decides_the_removal(talks, odd, cause):
    give_everything(talks)
    talks.steam.offers[THEM] = [odd, {"id": "77", "state": 3}, {"id": "79", "state": 7}]
    talks.wait("15d")
    assert states(talks).items() >= {("77", "Accepted"), ("79", "Declined")}
    assert cause in talks.incident().cause and not talks.steam.removed()
    talks.resolve("remove")
    ended(talks, "gifted")


@pytest.mark.parametrize("odd", [{"at": "yesterday"}, {"summary": ["a"]}, {"summary": "a" * 3000}])
def test_an_odd_detail_of_a_listed_offer_costs_only_that_detail(talks, odd):
    give_everything(talks)
    talks.steam.offers[THEM] = [{"id": "77", "state": 3} | odd]
    talks.wait("15d")
    assert talks.steam.removed() == [THEM] and states(talks) == {"77": "Accepted"}


@pytest.mark.parametrize("odd", [{"id": "78", "state": 13}, {"id": "78", "state": 12}, "78"])
def test_an_odd_offer_holds_a_removal_that_was_never_scheduled(talks, odd):
    talks.steam.offers[THEM] = [odd]
    talks.start([])
    assert talks.incidents() == [("needs_review", "removal_in_doubt")]
    talks.resolve("wait")
    talks.wait("1d")
    assert ("needs_review", "removal_in_doubt") not in talks.incidents()
    assert not talks.steam.removed()


def test_a_reversal_is_news_and_a_late_acceptance_does_not_undo_it(talks):
    talks.start(["Rifle"])
    talks.offers(12)
    talks.offers(3)
    talks.wait("2m")
    assert states(talks) == {"77": "Reversed"} and "77 is reversed" in talks.incident().cause


def test_an_unknown_state_is_kept_as_it_was_given_until_a_known_one_comes(talks):
    talks.start(["Rifle"])
    talks.offers(13, summary="2 cases")
    offer = talks.now().offers.get()
    assert (offer.state, offer.unknown_state, offer.summary) == ("Unknown", "13", "2 cases")
    talks.offers(2)
    assert states(talks) == {"77": "Active"}


def spoiled(names, rows, **odd):
    status, body = page(names)
    body[rows][-1] |= odd
    return status, body


ODD_ITEMS = [
    ("assets", {"amount": "many"}, "amount"),
    ("assets", {"amount": "0"}, "amount of 0"),
    ("assets", {"classid": "99"}, "no description"),
    ("descriptions", {"tradable": "perhaps"}, "tradable"),
    ("descriptions", {"market_hash_name": None}, "no usable name"),
]


@pytest.mark.parametrize(("rows", "odd", "cause"), ODD_ITEMS)
def test_an_odd_item_that_cannot_change_the_decision_is_no_obstacle(talks, rows, odd, cause):
    talks.steam.script("/inventory/76561198000000901/730/2", spoiled(["Rifle", "X"], rows, **odd))
    talks.steam.script(THEIRS, page(["Rifle"]))
    ours = talks.start([]).ours
    assert (ours.value, ours.unlisted) == (20, 1)
    assert talks.templates() == ["trade_initiation_match"]


@pytest.mark.parametrize(("rows", "odd", "cause"), ODD_ITEMS)
def test_an_odd_item_is_never_taken_for_worthless(talks, rows, odd, cause):
    talks.steam.script(THEIRS, spoiled(["Pistol", "Knife"], rows, **odd))
    assert talks.start([]).theirs.items == 1
    error = talks.tasks()["inventory"].error
    assert cause in error and "could change the decision" in error and not talks.steam.ledger


def test_an_odd_tag_costs_nothing(talks):
    talks.steam.script(THEIRS, spoiled(["Rifle"], "descriptions", tags=[7, {"category": []}]))
    assert talks.start([]).theirs.value == 20


def test_an_odd_price_leaves_only_its_item_unpriced(talks):
    talks.steam.prices["Pistol"] = "a bargain"
    talks.start(["Plain Case", "Pistol"], "reserve_pipeline")
    assert talks.now().theirs.unpriced == ["Pistol"]
    assert talks.templates() == ["request_cases_as_gift"]


def test_an_odd_price_that_matters_is_named(talks):
    talks.steam.prices["Pistol"] = "a bargain"
    talks.start(["Pistol"], wait="3h")
    assert "“a bargain” is not a price" in talks.incident().cause and not talks.steam.ledger


def test_an_odd_name_does_not_spoil_a_profile(talks):
    talks.steam.profiles[THEM] = {"name": {"first": "A"}, "language": "german"}
    assert talks.start(["Rifle"]).language == "de" and len(talks.sent()) == 1

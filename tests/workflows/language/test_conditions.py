import pytest

from orchestration.core.errors import Invalid
from workflows.language.conditions import parse_condition
from workflows.language.paths import MISSING

DATA = {
    "input": {
        "n": 5,
        "digits": " 5 ",
        "tier": "gold",
        "yes": True,
        "none": None,
        "blank": " \t",
        "zero": 0,
        "tags": ["a", "b"],
        "flags": [True],
        "object": {"k": 1},
        "nothing": [],
        "in": 1,
    }
}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("input.n = 5.0", True),
        ("input.n==6", False),
        ("input.n != -6", True),
        ("input.n >= 5 and input.n < 1e1", True),
        ("'2026-01-02' > '2025-12-31'", True),
        ("input.tier = 'Gold'", False),
        ("input.in = 1", True),
        ("input.yes", True),
        ("input.n", None),
        ("input.absent = 1", None),
        ("input.absent != 1", None),
        ("input.none = null", None),
        ("input.none != 1", None),
        ('"5" > 3', None),
        ('"5" = 5', None),
        ("true = 1", None),
        ("true > false", None),
        ("input.flags = [1]", False),
        ("input.tags = ['a', 'b']", True),
        ("number(input.digits) = 5", True),
        ("number(input.tier) = 5", None),
        ("number('nan') != 5", None),
        ("number(input.yes) = 1", None),
        ("text(input.n) = '5' and text(input.yes) = 'true'", True),
        ("text(input.none) = 'null'", None),
        ("input.tier in ['gold', 'silver']", True),
        ("input.tier not in ['gold']", False),
        ("input.tier in []", False),
        ("input.n in ['5']", None),
        ("input.n in ['5', 5]", True),
        ("input.none in []", None),
        ("input.tags contains 'a'", True),
        ("input.tier contains 'ol'", True),
        ("input.object contains 'k'", True),
        ("input.n contains 5", None),
        ("input.tier starts with 'go'", True),
        ("input.n starts with '5'", None),
        ("input.none is empty and input.blank is empty and input.nothing is empty", True),
        ("input.zero is empty or false is empty", False),
        ("input.absent is empty", None),
        ("input.absent is not empty", None),
        ("input.absent is missing", True),
        ("input.none is missing", False),
        ("input.absent = 1 and false", False),
        ("input.absent = 1 and true", None),
        ("input.absent = 1 or true", True),
        ("input.absent = 1 or false", None),
        ("not input.absent = 1", None),
        ("true or false and false", True),
        ("not (true or false) or false", False),
        ("NOT(input.tier  Is\n NOT  Empty) OR input.tier STARTS  WITH 'g'", True),
    ],
)
def test_evaluation(text, value):
    evaluation = parse_condition(text).evaluate(DATA)
    assert evaluation.value is value
    assert bool(evaluation.reason) == (value is None)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (
            "input.tier > 3",
            'input.tier is the text "gold", which cannot be compared with the number 3',
        ),
        ("3 < input.none", "input.none is null, which cannot be compared with the number 3"),
        ("input.n = 5 and input.absent = 1", "input.absent is missing"),
    ],
)
def test_unknown_says_why(text, reason):
    assert parse_condition(text).evaluate(DATA).reason == reason


def test_every_path_is_evidence():
    condition = parse_condition("input.n = 5 or input.absent = input.n")
    assert condition.paths == ("input.n", "input.absent")
    assert condition.evaluate(DATA).seen == {"input.n": 5, "input.absent": MISSING}


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (" ", "blank"),
        ("input.n >", "ends too early"),
        ("(input.n > 1", "Close the bracket"),
        ("input.tier = 'gold", "Close the quote"),
        ("input.tier = “gold”", "straight quotes"),
        ("input.a && input.b", "`and`"),
        ("{{ input.n }} > 1", "path alone"),
        ("input.tier = '{{ input.other }}'", "path alone"),
        ("input.n is null", "is empty"),
        ("1 < input.n < 9", "'< 9'"),
        ("'x' is missing", "Only a path"),
        ("'gold'", "compared with nothing"),
        ("input.n > 1e999", "too large"),
        pytest.param("(" * 65 + "true" + ")" * 65, "64", id="deep brackets"),
        pytest.param("not " * 900 + "true", "64", id="deep negation"),
        pytest.param("true or " * 600 + "true", "4,000", id="long"),
    ],
)
def test_a_refusal_says_what_to_do(text, advice):
    with pytest.raises(Invalid) as refusal:
        parse_condition(text)
    assert advice in refusal.value.detail


def test_the_deepest_condition_allowed_can_be_evaluated():
    assert parse_condition("false or true and (" * 64 + "true" + ")" * 64).evaluate({}).value

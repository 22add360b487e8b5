"""Warnings that come from what the `input` schema declares, though it allows other fields too."""

import json

import pytest

from tests.support.definitions import body, for_each, source
from workflows.checker import check

TEXT, NUMBER = {"type": "string"}, {"type": "number"}
SCHEMA = {
    "required": ["reference"],
    "properties": {
        "amount": NUMBER,
        "total": TEXT,
        "cap": {"type": "string", "examples": ["2,500"]},
        "tier": {"enum": ["gold", "silver"]},
        "due": {"type": "string", "format": "date"},
        "at": {"type": "string", "format": "date-time"},
        "tags": {"type": "array", "items": TEXT},
        "lines": {"type": "array", "items": {"$ref": "#/$defs/line"}},
        "buyer": {"anyOf": [{"$ref": "#/$defs/person"}, {"type": "null"}]},
        "extra": {"properties": {"note": TEXT}, "additionalProperties": True},
        "payload": {"type": "object"},
    },
    "allOf": [{"properties": {"weight": NUMBER}}],
    "if": {"required": ["due"]},
    "then": {"properties": {"penalty": NUMBER}},
    "$defs": {
        "line": {"properties": {"price": TEXT}, "additionalProperties": False},
        "person": {"properties": {"email": TEXT, "boss": {"$ref": "#/$defs/person"}}},
    },
}


def warnings(top=None, **steps):
    report = check(source(top={"input": SCHEMA} | (top or {}), **steps))
    assert not report.errors
    return [f"{each.message} {each.fix}" for each in report.findings if each.code != "unreachable"]


def when(condition):
    return {"if": condition, "then": "done", "else": "lost", "unknown": "lost"}


def out(expression):
    return {"end": "succeeded", "output": f"{{{{ {expression} }}}}"}


def until(expression):
    return {"wait_until": f"{{{{ {expression} }}}}", "next": "done"}


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (when("input.amout > 1000"), "Did you mean `amount`?"),
        (when("(input.Amount ?? 0) > 1000"), "Did you mean `amount`?"),
        (when("input.sum > 1000"), "has no `sum`"),
        (when("input.email is missing"), "Did you mean `buyer.email`?"),
        (when("(input.buyer).emial is empty"), "Did you mean `email`?"),
        (out("input.referense"), "Did you mean `reference`?"),
        (out("input.wieght"), "Did you mean `weight`?"),
        (out("input.extra.nots"), "Did you mean `note`?"),
        (out("input.lines[0].prise"), "Did you mean `price`?"),
        (out("input.lines.price"), "is a list"),
        (out("input.amount.value"), "is a number"),
        (for_each(body(b=out("item.prise")), "input.lines"), "Did you mean `price`?"),
        (when("input.total > 500"), "`number(input.total)`"),
        (when("input.tier > 500"), "compares text with a number"),
        (when("input.amount > '1,000'"), "Did you mean `1000`?"),
        (when("input.total > '1,000'"), "`number(input.total) > 1000`"),
        (when("'$1,000.50' <= input.total"), "`1000.50 <= number(input.total)`"),
        (when("input.total > '1.000,50'"), "letter by letter"),
        (when("input.payload.sum >= '500'"), "letter by letter"),
        (when("input.total > input.cap"), "letter by letter"),
        (for_each(body(b=when("item.price > 5")), "input.lines"), "`number(item.price)`"),
        (for_each(body(b=out("item.price * 2")), "input.lines"), "`number(item.price)`"),
        (when("input.amount in ['a']"), "compares a number with text"),
        (when("input.amount not in [1, '2']"), "compares a number with text"),
        (when("input.tags contains 5"), "compares a number with text"),
        (when("input.total contains 5"), "always unknown"),
        (when("input.amount contains '5'"), "always unknown"),
        (when("input.total in ['a', null]"), "with null"),
        (when("input.tier = 'glod'"), "Did you mean `gold`?"),
        (when("input.tier in ['gold', 'Silver']"), "Did you mean `silver`?"),
        (when("input.total = null"), "`is empty`"),
        (out("input.total != null"), "`is empty`"),
        (out("[t for t in input.tags if t = null]"), "`is empty`"),
        (until("input.due"), "at(input.due, '09:00', ZONE)"),
        ({"wait": "{{ input.at }}", "next": "done"}, "is not a duration"),
    ],
)
def test_a_slip_gets_one_warning(step, words):
    (said,) = warnings(a=step)
    assert words in said


@pytest.mark.parametrize(
    "step",
    [
        when("input.amount > 1000 and number(input.total) > 500"),
        when("input.reference = 7 or input.penalty > input.weight"),
        when("input.buyer.boss.boss.email is empty"),
        when("input.extra.colour = 'red' or input.payload.anything > 1"),
        when("input.total = '1000' or input.total starts with '1'"),
        when("input.total > 'M' or input.total > '2027-03-01' or input.total < '17:30'"),
        when("input.total > '1.2.3' or input.due >= '2027'"),
        when("input.amount in [1, 2.5] or 'a' in input.tags or 'x' in input.payload"),
        when("input.tier != 'gold' or lower(input.tier) = 'bronze' or input.tier contains 'ol'"),
        when("length([input for input in input.tags if input = 'a']) > 0"),
        out("input.colour"),  # in a template, missing data stops the run and says so
        until("input.at"),
        until("at(input.due, '09:00', 'Europe/Paris')"),
    ],
)
def test_what_can_work_gets_none(step):
    assert warnings(a=step) == []


def test_a_default_declares_its_field_but_does_not_hide_a_slip():
    assert warnings({"defaults": {"input.rush": False}}, a=when("input.rush")) == []
    found = warnings({"defaults": {"input.amout": 0}}, a=when("input.amout > 1000"))
    assert ["Did you mean `amount`?" in each for each in found] == [True, True]


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("vars.total > 500", "`number(vars.total)`"),
        ("input.total > vars.most", "letter by letter"),
        ("vars.totl is empty", "Did you mean `total`?"),
        ("vars.who.emial is empty", "Did you mean `email`?"),
        ("vars.later + 1 > 5 or vars.mixed > 5 or vars.supplied_by_a_person", None),
    ],
)
def test_types_follow_a_value_into_a_variable(condition, words):
    values = {"total": "{{ input.total }}", "who": "{{ input.buyer }}", "most": "1,000"}
    found = warnings(
        a={"set": values | {"later": None, "mixed": "none"}, "next": "b"},
        b={"set": {"mixed": 5}, "next": "c"},
        c=when(condition),
    )
    assert [words in each for each in found] == ([True] if words else [])


def test_a_tangle_of_references_is_read_once():
    parts = {
        str(n): {"anyOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2, "properties": {"amount": NUMBER}}
        for n in range(400)
    }
    schema = json.loads(json.dumps({"$ref": "#/$defs/0", "$defs": parts | {"400": {}}}))
    (said,) = warnings({"input": schema}, a=when("input.amout > 1"))
    assert "Did you mean `amount`?" in said


def test_a_schema_that_only_requires_fields_does_not_list_them_all():
    assert warnings({"input": {"required": ["id"]}}, a=when("input.sum > 5")) == []


@pytest.mark.parametrize(
    ("trigger", "count"),
    [
        ({"when": "(input.amout ?? 0) > 5"}, 1),
        ({"when": "input.kind = 'order' and input.tier != 'ping'"}, 0),
        ({"when": "input.amout > 5", "event": {"name": "paid"}}, 0),
    ],
)
def test_a_webhook_is_only_warned_of_a_slip_in_the_input_that_it_starts_with(trigger, count):
    assert len(warnings({"triggers": [{"webhook": "in"} | trigger]}, a=out("1"))) == count

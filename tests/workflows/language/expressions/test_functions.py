from copy import copy
from decimal import Decimal

import pytest
from django.core.exceptions import ImproperlyConfigured

from tests.workflows.language.expressions.evaluating import outcome
from workflows.language.expressions import functions
from workflows.language.expressions.functions import registry


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "[round(0.5), round(-0.5), round(1250, -2), round(5, 2), number(' 1.50 ')]",
            "[1, -1, 1300, 5.00, 1.50]",
        ),
        (
            "[fixed(-0.001, 2), fixed(1e21, 0), text(1e-7)]",
            '["0.00", "1000000000000000000000", "0.0000001"]',
        ),
        (
            "[abs(-2.50), floor(-0.1), ceil(-0.1), min(['b', 'a']), max(1, 2.0, 2)]",
            '[2.50, -1, 0, "a", 2.0]',
        ),
        ("max('2027-01-01T10:00:00+09:00', '2027-01-01T02:00:00Z')", '"2027-01-01T02:00:00Z"'),
        (
            "[to_minor(19.9, 'eur'), to_minor(10.50, 'HUF'), to_minor(1, 'IQD')]",
            "[1990, 1050, 1000]",
        ),
        ("from_minor(5, 'KWD')", "0.005"),
        ("[money(0.125, 'USD'), money(-1234.5, 'eur', 'de-DE')]", '["$0.13", "-1.234,50\u00a0€"]'),
        (
            "[allocate(-0.05, [3, 7], 2), allocate(10, [0, 0.5, 1], 0)]",
            "[[-0.02, -0.03], [0, 3, 7]]",
        ),
        (
            "[slice([1, 2, 3], -2), join([1.50, true], '/'), length({a: 1})]",
            '[[2, 3], "1.50/true", 1]',
        ),
        (
            "[extract('a12', '[0-9]+'), extract('a', '(b)?') ?? 0]",
            '["12", 0]',
        ),
        (f"matches('{'a' * 99}!', '^(a+)+$')", "false"),
        ("[row.n for row in sort(input.rows, 'at.x')]", "[1, 2]"),
        (
            "sort(['2027-01-01T00:00:00.5Z', '2027-01-01T05:00:00+05:00'])[0]",
            '"2027-01-01T05:00:00+05:00"',
        ),
        ("unique([1, 1.0, true, '1', [1], [1.00], null])", '[1, true, "1", [1], null]'),
        ("keys(index_by(input.rows, 'n'))", '["2", "1"]'),
        (
            "[without(input.map, 'a'), merge({a: {x: 1}}, {a: {y: 2}})]",
            '[{"b": 2}, {"a": {"y": 2}}]',
        ),
        (
            "[now(), time(-0.5), epoch('1970-01-01T01:00:01.25+01:00')]",
            '["2027-06-01T12:00:00Z", "1969-12-31T23:59:59.5Z", 1.25]',
        ),
        ("at('2027-10-31', '02:30', 'europe/paris')", '"2027-10-31T00:30:00Z"'),
        ("at('2027-10-03', '02:10', 'Australia/Lord_Howe')", '"2027-10-02T15:30:00Z"'),
        ("minus('2027-01-01T00:00:00Z', '1d 500ms')", '"2026-12-30T23:59:59.5Z"'),
        ("format_time('2027-03-01', '%-d %B %Y', 'America/Chicago')", '"1 March 2027"'),
        (
            "parse_time('2027-03-01 09:00 +0900', '%Y-%m-%d %H:%M %z', 'Europe/Paris')",
            '"2027-03-01T00:00:00Z"',
        ),
        (
            "[add_months('2028-03-31', -1), add_days('2027-01-01', -1)]",
            '["2028-02-29", "2026-12-31"]',
        ),
        ("[is_business_day('2027-01-06', c) for c in ['de', 'DE-BY']]", "[true, false]"),
        (
            "[is_business_day('2027-06-06', 'IL'), add_business_days('2027-01-04', -1, 'US')]",
            '[true, "2026-12-31"]',
        ),
        ("parse_csv('\"a,b\";c\n1,5;2')", '[{"a,b": "1,5", "c": "2"}]'),
        ("parse_json('[19.90, 1e2]')", "[19.90, 100]"),
        ("parse_csv('\ufeffa; b;\r\n1;\"x\n;y\";\r\n\r\n', ';')", r'[{"a": "1", "b": "x\n;y"}]'),
        (
            "to_csv([{a: -1.50, b: '=1+1'}, {c: null, a: 'x,y'}])",
            r""" "a,b,c\r\n-1.50,'=1+1,\r\n\"x,y\",,\r\n" """.strip(),
        ),
        ("[from_base64('w6k'), url_encode('a/b é')]", '["é", "a%2Fb%20%C3%A9"]'),
    ],
)
def test_values(text, expected):
    assert outcome(text) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("number('1,234.50')", "thousands separators"),
        ("sum([text(row.n) for row in input.rows])", "item 1 of"),
        ("min([1, 'a'])", "cannot be compared"),
        ("round(1, 0.5)", "not a whole number"),
        ("to_minor(1.005, 'USD')", "digits would be lost"),
        ("to_minor(1, 'EURO')", "did you mean 'EUR'?"),
        ("money(1, 'USD', '../en')", "not a locale"),
        ("allocate(1, [0, 0], 2)", "one must be above zero"),
        ("allocate(1.005, [1], 2)", "digits would be lost"),
        ("lower(5)", "write text(5)"),
        ("split('a', '')", "is empty"),
        ("matches('a', '(?=a)')", "no look-around"),
        ("any([1])", "not true or false"),
        ("group_by(input.rows, 'gone')", "item 1 has no field 'gone'"),
        ("time('2027-03-01T09:00:00')", "offset from UTC"),
        ("time(1800000000000)", "for milliseconds"),
        ("plus('9999-12-31T00:00:00Z', '2d')", "out of range"),
        ("date(now(), 'Europe/Pariss')", "did you mean 'Europe/Paris'?"),
        ("add_days(now(), 1)", "write date(now(), ZONE)"),
        ("weekday('2027-02-30')", "not a date"),
        ("format_time(now(), 'YYYY-MM-DD')", "not a strftime pattern"),
        ("parse_time('1 March', '%d %B')", "has no year"),
        ("parse_time('31/02/2027', '%d/%m/%Y')", "no time of that pattern"),
        ("is_business_day('2500-01-01', 'DE')", "known only from"),
        ("parse_json('{')", "not valid JSON"),
        ("parse_csv('a,b\n1')", "line 2 has 1 cells"),
        ("parse_csv('a,a')", "same name"),
        ("parse_xml('<a>')", "not XML"),
        ("from_base64('/w==')", "not UTF-8"),
    ],
)
def test_unknowns(text, words):
    assert outcome(text).startswith("unknown: ") and words in outcome(text)


@pytest.mark.parametrize("name", functions.registered())
def test_each_function_has_a_description_and_an_example_that_works(name):
    function = functions.registered()[name]
    assert function.description.endswith(".") and function.example.startswith(f"{name}(")
    assert not outcome(function.example).startswith(("unknown", "error"))


def test_an_app_registers_a_function_of_its_own(monkeypatch):
    monkeypatch.setattr(registry, "_functions", copy(functions.registered()))

    @functions.register("Shop", "per_unit(10, 4)")
    def per_unit(total: Decimal, units: int) -> Decimal:
        """The price of one."""
        return total / units

    assert outcome("per_unit(input.fee, 2) * 3") == "3.75"
    assert "write number(input.price)" in outcome("per_unit(input.price, 2)")
    assert "DivisionByZero" in outcome("per_unit(1, 0)")
    with pytest.raises(ImproperlyConfigured, match="twice"):
        functions.register("Shop", "")(per_unit)

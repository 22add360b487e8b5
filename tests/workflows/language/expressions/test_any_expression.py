"""Seeded properties of the whole language."""

import re
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from operator import add, mod, mul, sub, truediv

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from orchestration.core.db import bulk
from orchestration.core.errors import Invalid
from orchestration.core.models import Event, EventKey
from orchestration.core.util import exact_json
from orchestration.core.util.values import parse_json, require_storable
from tests.workflows.language.expressions.evaluating import DATA, NOW, outcome
from workflows.language.expressions import checks, functions
from workflows.language.expressions.expression import parse_expression
from workflows.language.preview import try_expression, try_template

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)

PIECES = [
    *"+-*/%()[]{},:.'\"=<",
    " if ",
    " else ",
    " for x in ",
    "??",
    "input.fee",
    "1",
    "sum",
    "{{",
    "}}",
    " is ",
    "not ",
]
ATOMS = [
    *(
        "0",
        "-1",
        "2",
        "0.5",
        "1e300",
        "1e-300",
        "99999999999",
        "true",
        "null",
        "''",
        "'n'",
        "'('",
        "[]",
        "{}",
    ),
    *(
        "'USD'",
        "'DE'",
        "'Asia/Seoul'",
        "'09:00'",
        "'3650d'",
        "'%Y'",
        "'<a/>'",
        "'a,b'",
        "range(3000)",
    ),
    *("'0001-01-01'", "'9999-12-31'", "'0001-01-01T00:00:00Z'", "'9999-12-31T23:59:59Z'", "now()"),
    *("input.rows", "input.map", "input.price", "input.fee", "input.gone", "x"),
]
FORMS = [
    *(f"({{}} {sign} {{}})" for sign in ("+", "-", "*", "/", "%", "??", "=", "<", "in", "and")),
    *("({})[{}]", "[{}, {}]", "{{a: {}, b: {}}}", "[{} for x in {}]", "({} if {} else 1)"),
]


def calls(inner):
    def of(function):
        arguments = st.lists(inner, min_size=function.required, max_size=len(function.parameters))
        return arguments.map(lambda each: f"{function.name}({', '.join(each)})")

    return st.sampled_from(list(functions.registered().values())).flatmap(of)


expressions = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: calls(inner) | st.builds(str.format, st.sampled_from(FORMS), inner, inner),
    max_leaves=8,
)
decimals = st.builds(
    lambda digits, places: Decimal(digits).scaleb(-places),
    st.integers(-(10**20), 10**20),
    st.integers(0, 12),
)


@seeded
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=10).map("".join))
def test_any_text_parses_or_gets_a_clear_error(text):
    with suppress(Invalid):
        checks.check(parse_expression(text).root)
    for answer in (try_expression(text, DATA, NOW), try_template(text, DATA, NOW)):
        assert "error" not in answer or re.fullmatch(r"(?s).+\. .+[.?]", answer["error"])


@pytest.mark.slow
@settings(seeded, max_examples=1000, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(text=expressions)
def test_any_expression_ends_with_a_value_or_a_reason(caplog, text):
    checks.check(parse_expression(text).root)
    ((kind, said),) = try_expression(text, DATA, NOW).items()
    assert not caplog.records  # which a function that raised would leave
    if kind == "value":
        require_storable(said)
        assert exact_json.dumps(exact_json.loads(exact_json.dumps(said))) == exact_json.dumps(said)
    else:
        assert kind == "unknown" and said


@seeded
@given(
    decimals,
    st.sampled_from([("+", add), ("-", sub), ("*", mul), ("/", truediv), ("%", mod)]),
    decimals.filter(bool),
)
def test_arithmetic_agrees_with_fractions_to_34_digits(left, operator, right):
    sign, operate = operator
    exact = operate(Fraction(left), Fraction(right))
    result = Decimal(outcome(f"{left:f} {sign} {right:f}"))
    last_digit = Fraction(10) ** (result.adjusted() - 33)
    assert Fraction(result) == round(exact / last_digit) * last_digit


@seeded
@given(decimals, st.lists(st.integers(0, 50), min_size=1, max_size=6).filter(any))
def test_allocated_parts_add_up_and_each_is_within_a_unit_of_its_share(amount, weights):
    parts = [
        Fraction(each) for each in outcome(f"allocate({amount:f}, {weights}, 12)")[1:-1].split(",")
    ]
    assert sum(parts) == amount
    for part, weight in zip(parts, weights, strict=True):
        assert abs(part - Fraction(amount) * weight / sum(weights)) < Fraction(1, 10**12)


@settings(seeded, max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    text=st.from_regex(
        r"-?(0|[1-9][0-9]{0,40})(\.[0-9]{1,40})?([eE][-+]?[0-9]{1,2})?", fullmatch=True
    ).filter(Decimal)
)
def test_any_json_number_comes_back_from_the_database_with_its_digits(db, text):
    number, digits = parse_json(f"[{text}]"), f"[{Decimal(text):f}]"
    key, _ = EventKey.objects.get_or_create(name="n")
    saved, in_bulk = Event.objects.create(key=key, data=number), Event(key=key, data=number)
    bulk.insert([in_bulk])
    stored = Event.objects.filter(pk__in=[saved.pk, in_bulk.pk]).values_list("data", flat=True)
    assert [exact_json.dumps(each) for each in stored] == [digits, digits]

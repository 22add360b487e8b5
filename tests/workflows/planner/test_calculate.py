from decimal import Decimal

import pytest

from orchestration.core.errors import Invalid
from workflows.planner.tools.calculate import evaluate


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("0.1 + 0.2", "0.3"),
        ("2 ^ 10 - (-3) * 2", "1030"),
        ("round(2.675, 2)", "2.68"),
        ("max(1, 7, 3) - min(4)", "3"),
        ("1 / 3", "0.333333333333"),
        ("123456789012345678.91 + 0.01", "123456789012345678.92"),
    ],
)
def test_it_is_exact(expression, value):
    assert evaluate(expression) == Decimal(value)


@pytest.mark.parametrize("expression", ["1 / 0", "0 / 0", "5 % 0"])
def test_division_by_zero_has_no_value(expression):
    assert evaluate(expression) is None


@pytest.mark.parametrize(
    "expression",
    [
        "9 ^ 9 ^ 9",
        "10 ^ 40",
        "sqrt(-1)",
        "x",
        "'a' * 3",
        "True",
        "0x10",
        "1j",
        "max()",
        "2 +",
        "(" * 400,
    ],
)
def test_anything_else_is_refused(expression):
    with pytest.raises(Invalid):
        evaluate(expression)

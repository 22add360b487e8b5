import pytest

from workflows.planner.wording import with_unit


@pytest.mark.parametrize(
    ("number", "shown"),
    [
        (429.9999999, "$430"),
        (1600.5, "$1,600.50"),
        (0, "$0"),
        (-92, "-$92"),
        (0.0000123, "$0.0000123"),
    ],
)
def test_dollars_are_shown_to_the_cent(number, shown):
    assert with_unit(number, "$") == shown

import pytest

from workflows.graph.text import ELLIPSIS, width_of, wrap


def two_lines(text):
    return wrap(text, size=10, width=100, most_lines=2)


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        pytest.param(" \n", [], id="blank"),
        pytest.param("wait\n  1d", ["wait 1d"], id="white space"),
        pytest.param("input.warehouse is empty", ["input.warehouse is", "empty"], id="words"),
        pytest.param("steps.payment.body.paid", ["steps.payment.", "body.paid"], id="path"),
    ],
)
def test_text_breaks_where_it_reads_well(text, lines):
    assert two_lines(text) == lines


@pytest.mark.parametrize("unit", ["word ", "W", "倉庫", "📦", "\N{ZERO WIDTH JOINER}"])
def test_long_text_is_cut_to_fit(unit):
    lines = two_lines(unit * 5000)

    assert len(lines) == 2
    assert lines[-1].endswith(ELLIPSIS)
    assert all(width_of(line, 10) <= 100 for line in lines)


def test_wide_characters_get_a_full_em():
    assert width_of("倉庫の場所", 10) >= 50

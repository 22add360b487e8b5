import pytest

from tests.workflows.language.expressions.evaluating import DATA, outcome
from workflows.language.templates import render


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2 * 3 - 4 / 8", "6.5"),
        ("10 - 3 - 2", "5"),
        ("[7 % -3, -7.5 % 2, - -2]", "[-2, 0.5, 2]"),
        ("2 / 3", "0." + "6" * 33 + "7"),
        ("1e-7 * 1", "0.0000001"),
        ("[input.fee, input.fee * 3, input.fee * 2, -input.fee]", "[2.50, 7.50, 5, -2.50]"),
        ("input.net-total - 1", "7"),
        ("input.none ?? input.gone.deeper ?? 1 + 1", "2"),
        ("input.zero ?? 1 = 0", "true"),
        ("input.rows[5].n ?? input.map['z'] ?? input.rows[-3] ?? 'none'", '"none"'),
        ("1 / 0 if false else 2 if true else 3", "2"),
        ("[[row.n * k for k in [1, 10]] for row in input.rows if row.n > 1]", "[[2, 20]]"),
        ("[[input for input in [1]], input.zero]", "[[1], 0]"),
        ("{if: 1, 'a b': [null,],}", '{"if": 1, "a b": [null]}'),
        ("[input.map[input.key], input.rows[-1].at.x, keys(input.map)[1 - 1]]", '[2, "p", "a"]'),
        ("'report.pdf' ends with '.pdf' and not 'a' ENDS_WITH 'b'", "true"),
        ("input.gone > 1 or true", "true"),
        (r"[split('a\nb', '\n'), length('\\n\d')]", '[["a", "b"], 4]'),
        (r"['C:\new' = 'C:\\new', 'C:\\temp' in ['C:\temp']]", "[true, true]"),
        ("'2027-01-01T00:00:00.000000001Z' > '2027-01-01T01:00:00+01:00'", "true"),
        ("'2027-01-01T00:00:00Z' in ['2026-12-31T19:00:00-05:00']", "true"),
        ("{a: ['2027-01-01T00:00:00.50Z', 1.0]} = {a: ['2027-01-01T01:00:00.5+01:00', 1]}", "true"),
        (
            "['9' < '10', [true] = [1], 9007199254740993 = 9007199254740992.0]",
            "[false, false, false]",
        ),
    ],
)
def test_values(text, expected):
    assert outcome(text) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "input.price + 3",
            'input.price is the text "5", which is not a number; write number(input.price)',
        ),
        ("input.none * 2", "input.none is null, which is not a number; write (input.none ?? 0)"),
        ("1 % input.zero", "input.zero is the number 0, which cannot be divided by"),
        ("(input.price + 1) ?? 0", "not a number"),
        ("input.fee-1", "put spaces around the minus"),
        ("[row.n / (row.n - 1) for row in input.rows]", "(where row is input.rows[1])"),
        ("[row for row in input.rows if row.gone]", "row.gone is missing"),
        ("[x for x in input.map]", "write values(input.map)"),
        ("1 if input.zero else 2", "neither true nor false"),
        ("input.rows[0.5]", "neither a key nor a position"),
        ("true + 1", "not a number"),
        ("1e300 * 1e300", "too large or too small"),
        ("[range(50000) for x in range(50000)]", "more work or room"),
        ("[[big for x in big] for big in [range(50000)]]", "more work or room"),
        (
            "[replace(t, 'a', t) for t in [join(['a' for x in range(50000)], '')]]",
            "more work or room",
        ),
    ],
)
def test_unknowns(text, words):
    assert outcome(text).startswith("unknown: ") and words in outcome(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("5-3", "spaces around a minus"),
        ("input.due > 2027-03-01", "date in quotes"),
        ("plus(now(), 2d)", "duration in quotes"),
        ("input.a ? 1 : 2", "x if condition else y"),
        ("1 if true", "x if condition else y"),
        ("input.name.upper()", "no methods"),
        ("{a: 1, a: 2}", "written twice"),
        ("len(input.rows)", "Did you mean `length`?"),
        ("round(1, 2, 3)", "takes 1 to 2 arguments, not 3"),
        ("f(" * 70 + "1" + ")" * 70, "limit of 64 levels"),
    ],
)
def test_errors(text, words):
    assert outcome(text).startswith("error: ") and words in outcome(text)


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ {a: {b: 1}} }}", {"a": {"b": 1}}),
        ("{{{a: {b: 1}}}}", {"a": {"b": 1}}),
        ("{{ '}}' }} and {{ input.fee * 3 }}", "}} and 7.50"),
        ("{{{ input.zero + 1 }}}", "{1}"),
    ],
)
def test_braces_inside_a_placeholder_do_not_end_it(template, expected):
    assert render(template, DATA) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        "sum([round(number(row.price) * row.n * 1.19, 2) for row in input.rows if row.n > 0])",
        "sort(input.rows, 'at')",
        "group_by([{k: r.site, cents: to_minor(number(r.price), 'EUR')} for r in input.rows], 'k')",
        "unique(input.rows)",
        "to_csv(input.rows)",
        "[date(row.at, 'Asia/Seoul') for row in input.rows if matches(row.site, '^n')]",
    ],
)
def test_ordinary_work_on_the_longest_list_is_within_the_budget(text):
    rows = [
        {"n": n, "price": "19.90", "site": "north", "at": "2027-03-01T09:00:00Z"}
        for n in range(50_000)
    ]
    assert outcome(f"length([{text}])", {"input": {"rows": rows}}) == "1"

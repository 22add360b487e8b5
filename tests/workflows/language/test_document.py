import json

import pytest
import yaml

from workflows.language.document import read_document
from workflows.language.findings import Unusable


@pytest.fixture(autouse=True, params=["libyaml", "portable"])
def _either_parser(request, monkeypatch):
    if request.param == "portable":
        monkeypatch.setattr(yaml, "__with_libyaml__", False)


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("12", 12),
        ("-1.5e2", -150.0),
        ("True", True),
        ("~", None),
        ("'12'", "12"),
        ("no", "no"),
        ("2026-01-02", "2026-01-02"),
        ("01234", "01234"),
        ("+4930123", "+4930123"),
        ("12:30", "12:30"),
        ("{true: 1, on: 2, 1.10: 3}", {"true": 1, "on": 2, "1.10": 3}),
        ("{url: http://host/a?b=1}", {"url": "http://host/a?b=1"}),
        (r'"\ud83d\ude00"', "😀"),
        ("|\n  12", "12"),
    ],
)
def test_values(written, value):
    document = read_document(f"a: {written}")
    assert json.dumps(document.value) == json.dumps({"a": value})
    assert not document.flaws


@pytest.mark.parametrize(
    "source",
    [
        "# note\na:\n  - 1\n  - b: 2\n",
        "\ufeff---\r\na:\r\n  - 1\r\n  - b: 2\r\n---\r\n",
        '{\n\t"a": [\n\t\t1,\n\t\t{"b":\t2}\n\t]\n}',
    ],
)
def test_lines_are_kept(source):
    document = read_document(source)
    assert (document.value, document.flaws) == ({"a": [1, {"b": 2}]}, [])
    assert [document.line_of(at) for at in [("a",), ("a", 0), ("a", 1, "absent")]] == [2, 3, 4]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("a: 1\na: 2", "also on line 1"),
        ('{"a": 1,\n"a": 2}', "Duplicate key `a`"),
        ("a: 1\nb: &x 2", "anchors"),
        ("a: 1\nb: *x", "aliases"),
        ("a: 1\n<<: {b: 2}", "merge keys"),
        ("a: 1\nb: !!python/name:os.getcwd x", "tags"),
        ("a: 1\nb: {{ input.x }}", "in quotes"),
        ("a:\n  b: .NaN", "`a.b` is NaN"),
        ("a:\n  b: 1e999", "`a.b` is NaN"),
        ('{"a":\n[-Infinity]}', "`a.0` is NaN, Infinity"),
        ('a:\n  b: "x\\0"', "`a.b` holds a NUL"),
        ('{"a":\n{"b": "\\ud800"}}', "`a.b` holds a lone surrogate"),
        ('a:\n  "\\ud800": 1', "A key in `a`"),
        ("a: 1\n--- {b: 2}", "more than one"),
    ],
)
def test_a_flaw_is_named_with_its_line(source, words):
    (flaw,) = read_document(source).flaws
    assert flaw.line == 2
    assert words in f"{flaw.message} {flaw.fix}"


@pytest.mark.parametrize(
    ("source", "code", "line", "words"),
    [
        ("a: 1\nb: [1, 2\nc: 3\n", "unreadable", 2, "brackets"),
        ("a: 1\nb: 'open\nc: 3\n", "unreadable", 2, "quotes"),
        ("a:\n\tb: 1\n", "unreadable", 2, "not tabs"),
        ("a: 1\nb: {{ input.x }} is late\n", "unreadable", 2, '"{{ input.id }}"'),
        ("a: 1\nb: {path: /x/{{ input.x }}}\n", "unreadable", 2, '"{{ input.id }}"'),
        ("a: 1\nb: Note: late\n", "unreadable", 2, "whole value in quotes"),
        ("a: 1\nif: 'x' in input.tags\n", "unreadable", 2, "whole value in quotes"),
        ("a: 1\nb: \0\n", "unreadable", 2, "NUL"),
        ("a: 1\nb: \ud800\n", "unreadable", 2, "U+D800"),
        ('a: "\\UFFFFFFFF"', "unreadable", 1, "escapes"),
        ('{"a": 1\n"b": 2}', "unreadable", 2, "not valid JSON"),
        ('{\n// note\n"b": 2}', "unreadable", 2, "no comments"),
        ("```yaml\na: 1\n```\n", "unreadable", 1, "Remove the ```"),
        ("a:\xa01\nb: 2\n", "unreadable", 1, "no-break space"),
        pytest.param("a:\n " + "[" * 100_000, "invalid", 2, "64", id="deep YAML"),
        pytest.param('{"a":\n' + "[" * 100_000, "invalid", 2, "64", id="deep JSON"),
        pytest.param("a: " + "é" * 600_000, "invalid", 1, "1 MB", id="large"),
    ],
)
def test_what_cannot_be_read(source, code, line, words):
    with pytest.raises(Unusable) as refusal:
        read_document(source)
    finding = refusal.value.finding
    assert (finding.code, finding.line) == (code, line)
    assert words in f"{finding.message} {finding.fix}"

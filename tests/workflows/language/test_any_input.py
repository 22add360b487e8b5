"""Whatever is typed, the answer is a value or a refusal."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.core.errors import Invalid
from workflows.language.conditions import parse_condition
from workflows.language.document import read_document
from workflows.language.paths import apply_patch, lookup
from workflows.language.templates import MissingData, render, render_message

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)

storable = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=5)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | storable,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(storable, inner, max_size=3),
    max_leaves=6,
)
operands = st.sampled_from(["input.a", "input.b", "number(input.a)", "text(input.b)", "[input.a]"])
operators = st.sampled_from(["=", "!=", "<", ">=", "in", "not in", "contains", "starts with"])


def typed(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=8).map("".join)


@seeded
@given(typed("input.a", " is ", "not ", "empty", " or ", "(", ")", "[", "]", "'", "=", "1", "text"))
def test_a_condition_is_parsed_or_refused(text):
    try:
        condition = parse_condition(text)
    except Invalid:
        return
    assert condition.evaluate({}).value in (True, False, None)


@seeded
@given(operands, operators, operands, values, values)
def test_negation_flips_everything_but_unknown(left, operator, right, a, b):
    data, text = {"input": {"a": a, "b": b}}, f"{left} {operator} {right}"
    value = parse_condition(text).evaluate(data).value
    assert parse_condition(f"not {text}").evaluate(data).value is (
        None if value is None else not value
    )


@seeded
@given(typed(".a", ".0", "[1]", '["', '"]', "\\"), values, values)
def test_a_patch_is_read_back_or_refused(tail, old, new):
    try:
        patched = apply_patch({"input": {"a": old}}, {f"input{tail}": new})
    except Invalid:
        return
    assert lookup(patched, f"input{tail}") == new


@seeded
@given(typed("{{", "}}", "{{ input.a }}", "input", ".a", "[0]", " "), values)
def test_a_template_is_filled_in_or_names_what_is_missing(text, value):
    data = {"input": {"a": value}}
    message = render_message(text, data)
    try:
        render(text, data)
    except MissingData:
        assert "is missing)" in message


@seeded
@given(values, st.sampled_from([None, 2, "\t"]), st.booleans())
def test_json_is_read_as_json_reads_it(value, indent, ascii_only):
    source = json.dumps({"a": value}, indent=indent, ensure_ascii=ascii_only)
    assert json.dumps(read_document(source).value) == json.dumps({"a": value})

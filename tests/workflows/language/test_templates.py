from functools import partial
from urllib.parse import quote

import pytest

from orchestration.core.errors import Invalid
from workflows.language.templates import MissingData, paths_in, render, render_message

DATA = {"input": {"n": 5, "ok": True, "none": None, "list": [1, "é"], "sly": "{{ input.n }}/?"}}
IN_URL = partial(quote, safe="")


@pytest.mark.parametrize(
    ("template", "rendered"),
    [
        ("{{ input.n }}", 5),
        ("{{input.list}}", [1, "é"]),
        ("{{ input.none }}", None),
        ("#{{ input.n }} {{ input.ok }} {{ input.list }}", '#5 true [1, "é"]'),
        ({"a": ["{{ input.n }}", 1, None]}, {"a": [5, 1, None]}),
        ("{{ input.sly }}", "{{ input.n }}/?"),
        ("x {{ input.sly }}", "x {{ input.n }}/?"),
        ('{{ "{{" }} input.n }}', "{{ input.n }}"),
    ],
)
def test_render(template, rendered):
    assert render(template, DATA) == rendered


def test_only_what_is_filled_in_is_escaped():
    assert render("/a/{{ input.sly }}", DATA, escape=IN_URL) == "/a/%7B%7B%20input.n%20%7D%7D%2F%3F"
    assert render("{{ input.n }}", DATA, escape=IN_URL) == "5"


def test_every_missing_path_is_named_once():
    template = {"a": "{{ input.b }}", "c": ["x {{ input.none }} {{ vars.d }} {{ input.b }}"]}
    with pytest.raises(MissingData) as missing:
        render(template, DATA)
    assert missing.value.paths == paths_in(template) == ("input.b", "input.none", "vars.d")


def test_null_is_missing_where_it_would_be_escaped():
    with pytest.raises(MissingData):
        render("{{ input.none }}", DATA, escape=IN_URL)


@pytest.mark.parametrize(
    "template", ["{{ input.big }}" * 5, ["x{{ input.big }}"] * 5], ids=["one text", "many texts"]
)
def test_text_cannot_grow_past_the_limit(template):
    with pytest.raises(Invalid) as refusal:
        render(template, {"input": {"big": "x" * 1_000_000}})
    assert refusal.value.code == "too_large"


def test_a_message_survives_missing_and_long_values():
    message = render_message("{{ input.x }}: {{ input.long }}", {"input": {"long": "y" * 5000}})
    assert message == "(input.x is missing): " + "y" * 199 + "…"

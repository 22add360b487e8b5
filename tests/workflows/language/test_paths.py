import copy

import pytest

from orchestration.core.errors import Invalid
from workflows.language.paths import MISSING, apply_patch, lookup, split

DATA = {"input": {"items": [{"sku": "A"}], "none": None, "7": "seven", "name": "Ada"}, "vars": {}}


@pytest.mark.parametrize(
    ("path", "segments"),
    [
        ("input", ("input",)),
        ("steps.pay.headers.content-type", ("steps", "pay", "headers", "content-type")),
        ("input.items.0.sku", ("input", "items", 0, "sku")),
        ("input.items[10]", ("input", "items", 10)),
        ('input["odd. key"].x', ("input", "odd. key", "x")),
        (r"input['it\'s']", ("input", "it's")),
        ("input.größe.नाम.名前", ("input", "größe", "नाम", "名前")),
        ("input.007", ("input", "007")),
    ],
)
def test_split(path, segments):
    assert split(path) == segments


@pytest.mark.parametrize(
    "path", ["", "input.", ".x", "input..x", "input[x]", "input[-1]", "a b", "1.x", "a" + ".a" * 64]
)
def test_a_malformed_path_is_refused(path):
    with pytest.raises(Invalid):
        split(path)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("input.items[0].sku", "A"),
        ("input.7", "seven"),
        ("input.none", None),
        ("input.none.deeper", MISSING),
        ("input.items[1]", MISSING),
        ("input.items.sku", MISSING),
        ("input.name[0]", MISSING),
        ("input.name.__class__", MISSING),
        ("run.id", MISSING),
    ],
)
def test_lookup(path, value):
    assert lookup(DATA, path) == value


@pytest.mark.parametrize(
    ("path", "root", "expected"),
    [
        ("vars.a.b", "vars", {"a": {"b": 1}}),
        ("vars.list[0].x", "vars", {"list": [{"x": 1}]}),
        ("steps.pay.status", "steps", {"pay": {"status": 1}}),
        ("input.none.x", "input", DATA["input"] | {"none": {"x": 1}}),
        ("input.items[0].sku", "input", DATA["input"] | {"items": [{"sku": 1}]}),
        ("input.items[1]", "input", DATA["input"] | {"items": [{"sku": "A"}, 1]}),
    ],
)
def test_a_patch_leaves_the_old_data_alone(path, root, expected):
    before = copy.deepcopy(DATA)
    assert apply_patch(DATA, {path: 1}) == before | {root: expected}
    assert before == DATA


def test_a_patch_can_replace_a_whole_root():
    assert apply_patch(DATA, {"input": {"a": 1}, "input.b": 2})["input"] == {"a": 1, "b": 2}


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("run.id", 1),
        ("input", [1]),
        ("input.name.first", 1),
        ("input.items[5]", 1),
        ("input.items.sku", 1),
        ("input.text", "a\0b"),
        ("input.number", float("nan")),
        ("input..x", 1),
    ],
)
def test_a_refused_patch_names_its_path(path, value):
    with pytest.raises(Invalid) as refusal:
        apply_patch(DATA, {path: value})
    assert path in refusal.value.detail

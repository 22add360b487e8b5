import json
import random
import re
from copy import deepcopy

import pytest

from orchestration.core.errors import Invalid
from workflows.builder import services
from workflows.builder.diff import merge
from workflows.builder.yaml_text import document, rewrite
from workflows.language.document import read_document
from workflows.language.tree import same

ODD = """\
# The head.
---
name:   odd    # spaced
'quoted key': "007"
true: 1.10
empty:
text: |
  two
  lines
list:
- a: 1   # first
  b:
  # about c
  c: [1, 2,
      3]
# between
-
  d: >-
    folded
- - x
  - y
flow: {a: 1, # inside
  b: {c: ~, d: }, e}
steps:
    # about one
    one: {wait: 5m, next: two}

    # about two
    two:
        end: succeeded
# The foot.
"""
SCALARS = ["a b", "007", "5", 5, 1.5, True, None, "", " x", "a: b", "#c", "{{ x }}", "null", "l\nm"]
SCALARS += ["\u2028", "한", "😀", "it's", "- x", "a,b", "\x7f", "*a", "?", "yes", 1e22, -1]


def changed(source, change):
    value = read_document(source).value
    change(value)
    return rewrite(source, value)


def test_only_the_value_is_touched():
    assert changed(ODD, lambda v: v.update(name="even")) == ODD.replace("  odd", "even")


def test_a_removed_step_takes_its_own_comment_and_no_other():
    without = changed(ODD, lambda v: v["steps"].pop("two"))
    assert re.findall("# .*", without) == [c for c in re.findall("# .*", ODD) if "two" not in c]
    assert "# about two" in changed(ODD, lambda v: v["steps"].pop("one"))


def test_a_renamed_key_keeps_its_comments():
    def rename(value):
        value["steps"] = {"1": value["steps"]["one"], "two": value["steps"]["two"]}

    assert changed(ODD, rename) == ODD.replace("    one:", '    "1":')


def test_a_line_in_brackets_becomes_a_block_when_it_grows():
    limit = {"visits": 3, "within": "1d", "then": "a_step_with_a_long_name"}
    grown = changed(ODD, lambda v: v["steps"]["one"].update(limit=limit))
    assert "    one:\n      wait: 5m\n      next: two\n      limit: {visits: 3," in grown


def test_json_becomes_yaml_and_a_duplicate_key_is_refused():
    assert changed('{"a": {"b": "5"}}', lambda v: v.update(c=1)) == 'a: {b: "5"}\nc: 1\n'
    with pytest.raises(Invalid, match="under YAML"):
        changed("a: 1\na: 2\n", lambda v: v.update(b=1))


def any_value(chance, depth=0):
    size, roll = chance.randint(0, 3), chance.random()
    if depth > 2 or roll < 0.6:
        return chance.choice(SCALARS)
    if roll < 0.8:
        return [any_value(chance, depth + 1) for _ in range(size)]
    return {str(chance.choice(SCALARS)): any_value(chance, depth + 1) for _ in range(size)}


def holders(value):
    if isinstance(value, dict | list):
        yield value
        for each in value.values() if isinstance(value, dict) else value:
            yield from holders(each)


def mutate(chance, value):
    holder = chance.choice(list(holders(value)))
    keys, roll = list(holder) if isinstance(holder, dict) else range(len(holder)), chance.random()
    if keys and roll < 0.3:
        del holder[chance.choice(keys)]
    elif keys and roll < 0.6:
        holder[chance.choice(keys)] = any_value(chance)
    elif isinstance(holder, list) and roll < 0.75:
        chance.shuffle(holder)
    elif isinstance(holder, list):
        holder.insert(chance.randint(0, len(holder)), any_value(chance))
    else:
        items = list(holder.items())
        items.insert(
            chance.randint(0, len(items)), (str(chance.choice(SCALARS)), any_value(chance))
        )
        holder.clear()
        holder.update(items)


@pytest.mark.slow
@pytest.mark.parametrize(
    "source", [ODD, services.examples()["checkout"].source], ids=["odd", "checkout"]
)
def test_any_change_reads_back_exactly(source):
    chance, start = random.Random(9), read_document(source).value
    for _ in range(120):
        value = deepcopy(start)
        for _ in range(chance.randint(1, 4)):
            mutate(chance, value)
        assert same(read_document(rewrite(source, value)).value, value), json.dumps(value)
        assert same(read_document(document(value)).value, value)


def test_changes_to_different_values_of_one_line_are_both_kept():
    joined = merge(ODD, ODD.replace("5m", "6m"), ODD.replace("next: two", "next: one"))
    assert (joined.source, joined.clashes) == (ODD.replace("5m, next: two", "6m, next: one"), [])


@pytest.mark.parametrize(
    ("mine", "theirs", "clash"),
    [
        (
            ODD.replace("5m", "6m"),
            ODD.replace("5m", "7m"),
            "they made it `7m`, and you made it `6m`",
        ),
        (ODD + "# mine\n", ODD + "# theirs\n", "Their comment `# theirs` would be dropped"),
        (ODD + "#mine\n", ODD + "#theirs\n", "Their comment `#theirs` would be dropped"),
        (ODD + "name: twice\n", ODD.replace("5m", "7m"), "cannot be joined"),
        ("a: [", ODD.replace("5m", "7m"), "cannot be joined"),
    ],
)
def test_whatever_would_be_replaced_is_named(mine, theirs, clash):
    assert clash in merge(ODD, mine, theirs).clashes[0]


def test_a_key_renamed_beside_a_new_one_keeps_the_comments_inside_it():
    def rename(value):
        value["stages"] = value.pop("steps")
        value["more"] = 1

    assert re.findall("# .*", changed(ODD, rename)) == re.findall("# .*", ODD)


def test_an_item_that_moves_takes_its_comments_along():
    one, two = "  # one\n  - a: 1  # first\n", "  - {a: 2}  # second\n"
    assert changed(f"list:\n{one}{two}", lambda v: v["list"].reverse()) == f"list:\n{two}{one}"

"""Renaming an input field, a branch, a variable or a step follows the paths that read it."""

import pytest

from tests.support.definitions import body, child, for_each, get, parallel, source

NUMBER = {"type": "number"}
TICKET = {
    "type": "object",
    "additionalProperties": False,
    "properties": {"priority": NUMBER, "title": {"type": "string"}},
}
SCHEMA = {"type": "object", "properties": {"amount": NUMBER, "amounts": {}, "ticket": TICKET}}


def out(text):
    return {"end": "succeeded", "output": text}


def renamed(editing, names, top=None, **steps):
    """`names` holds what is typed, by the number of the input field's row."""
    editor = editing(source(top={"input": SCHEMA} | (top or {}), **steps)).open("settings")
    for row, name in names.items():
        editor.fill("Field name", name, row)
    assert editor.save().response.status_code == 302
    return editor


SHOP = """\
name: flow
owner: ops
description: Pays input.amount
input:
  type: object
  required: [@]
  properties:
    @: {type: number}  # in dollars
  examples: [{@: 5}]
  anyOf: [{required: [@]}]
defaults: {input.@: 1}
triggers:
  - {cron: "@daily", input: {@: 2}}
  - {webhook: paid, when: input.@ > 0, id: "{{ input.@ }}"}
  - {webhook: news, when: input.amount > 0, event: {name: news, key: "{{ input.amount }}"}}
start: big
steps:
  big:
    switch: [{when: "input.@ > 1000 and 'input.amount' != '{{ amount }}'", then: ask}]
    else: each
    unknown: ask
  ask:
    approve: "Pay input.amount, {{input.@}}?"
    timeout: "{{ input.@ }}d"
    approved: each
    rejected: done
    on_timeout: done
  each:
    for_each: "[input.@]"
    do:
      start: pay
      steps:
        pay:
          call: http
          with: {connection: partner, method: POST, body: {amount: "{{ input.@ }}"}}
          key: "pay-{{ input.@ }}"
          expect: result.body.input.amount = input.@
          verify: {call: http, with: {connection: partner}, found: result.body.n = input.@}
          undo: {call: http, with: {connection: partner, path: "/{{ input.@ }}"}}
          next: paid
        paid: {end: succeeded}
    next: done
  done: {end: succeeded}
"""


def shop(name):
    return SHOP.replace("@", name).replace(f'"{name}daily"', '"@daily"')


def test_an_input_field_is_followed_everywhere_and_nothing_else_changes(editing):
    editor = editing(shop("amount")).open("settings").fill("Field name", "total").save()
    assert editor.codes == []
    assert editor.value == editing(shop("total")).value and "# in dollars" in editor.source


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("input['amount'] + input[ \"amount\" ]", "input.total + input.total"),
        ("(input).amount * (input.amount)", "input.total * (input.total)"),
        ("{amount: input.amount, input: 1}.amount", "{amount: input.total, input: 1}.amount"),
        ("[input.amount for x in input.amounts[0]]", "[input.total for x in input.amounts[0]]"),
        ("[input.amount for input in [input.amount]]", "[input.amount for input in [input.total]]"),
        ("input.amounts[input.amount]", "input.amounts[input.total]"),
        ("'é😀' if input.amount is missing else 1", "'é😀' if input.total is missing else 1"),
        ("vars.all.amount", "vars.all.total"),
        ("[input.amounts.amount, vars.amount, 'input.amount', input.amount-1]", None),
    ],
)
def test_a_path_is_known_by_its_meaning_and_not_its_look(editing, before, after):
    keep = {"set": {"all": "{{ input }}", "amount": 1}, "next": "b"}
    editor = renamed(editing, {0: "total"}, a=keep, b=out(f"{{{{ {before} }}}}"))
    assert editor.value["steps"]["b"]["output"] == f"{{{{ {after or before} }}}}"


@pytest.mark.parametrize(
    ("names", "after"),
    [
        ({0: "amounts", 1: "amount"}, "input.amounts input.amount[0] input.ticket.priority"),
        ({0: '["in all"]'}, 'input["in all"] input.amounts[0] input.ticket.priority'),
        ({1: "ticket.sums", 2: "rank"}, "input.amount input.ticket.sums[0] input.rank"),
    ],
    ids=["swapped", "quoted", "moved"],
)
def test_several_names_change_at_once(editing, names, after):
    before = "{{ input.amount }}{{ input.amounts[0] }}{{ input.ticket.priority }}"
    editor = renamed(editing, names, a=out(before))
    assert editor.value["steps"]["a"]["output"][3:-3].replace(" }}{{", "") == after


def test_a_group_follows_its_fields(editing):
    top = {
        "defaults": {"input.ticket": {"priority": 1}},
        "triggers": [{"cron": "@daily", "input": {"ticket": {"priority": 2, "title": "t"}}}],
    }
    editor = renamed(
        editing,
        {2: "case.rank", 3: "case.title"},
        top,
        a=child("flow", {"ticket": {"priority": "{{ input.ticket.priority }}"}}, next="b"),
        b=out("{{ input.ticket }}"),
    )
    value = editor.value
    assert value["defaults"] == {"input.case": {"rank": 1}}
    assert value["triggers"][0]["input"] == {"case": {"rank": 2, "title": "t"}}
    assert value["steps"]["a"]["with"]["input"] == {"case": {"rank": "{{ input.case.rank }}"}}
    assert value["steps"]["b"]["output"] == "{{ input.case }}"
    assert value["input"]["properties"]["case"]["additionalProperties"] is False


def test_a_field_can_join_another_group_and_no_value_is_lost(editing):
    groups = {"a": {"properties": {"x": NUMBER}}, "b": {"properties": {"y": NUMBER}}}
    top = {
        "input": {"properties": groups},
        "defaults": {"input.a": {"x": 3}},
        "triggers": {"cron": "@daily", "input": {"a": {"x": 1}, "b": {"y": 2}}},
    }
    value = renamed(editing, {0: "b.x"}, top, a=out("{{ input.a.x }}")).value
    assert value["triggers"]["input"] == {"b": {"x": 1, "y": 2}}
    assert (value["defaults"], value["steps"]["a"]) == ({"input.b.x": 3}, out("{{ input.b.x }}"))


def test_the_author_hears_what_could_not_be_followed(editing, console):
    editor = renamed(editing, {0: "total"}, a=out("{{ without(input, 'amount') }}"))
    said = console.get(editor.response.url).text
    assert "a reads input as a whole" in said and "must now send" in said


def test_a_branch_is_followed_even_as_its_step_is_renamed(editing):
    both = parallel({"left": body(x=out(1)), "right": body(y=out(2))}, next="each")
    namesake = parallel({"left": body(z=out(3))}, next="inner")
    each = for_each(body(both=namesake, inner=out("{{ steps.both.left }}")), next="show")
    editor = editing(
        source(
            top={"defaults": {"steps.both.right": 0}},
            both=both,
            each=each | {"for_each": "[steps.both.left]"},
            show=out("left {{ steps.both.left }} {{ steps.both.right }}"),
        )
    ).open("step", at="both")
    editor.fill("Branch name", "stock").fill("Branch name", "left", 1)
    editor.fill("Step name", "two").save()
    steps = editor.value["steps"]
    assert steps["show"]["output"] == "left {{ steps.two.stock }} {{ steps.two.left }}"
    assert steps["each"]["for_each"] == "[steps.two.stock]"
    assert steps["each"]["do"]["steps"]["inner"]["output"] == "{{ steps.both.left }}"
    assert steps["two"]["parallel"]["stock"]["start"] == "x"
    assert editor.value["defaults"] == {"steps.two.left": 0, "steps.both.right": 0}
    assert editor.codes == []


def test_the_default_of_a_step_in_a_body_follows_it(editing):
    top = {"defaults": {"steps.look.body.n": 0}}
    editor = editing(source(top=top, each=for_each(body(look=get("/")))))
    editor.open("step", at="each/do/look").fill("Step name", "see").save()
    assert editor.value["defaults"] == {"steps.see.body.n": 0}


@pytest.mark.parametrize(("other", "read"), [("m", "count"), ("n", "n")])
def test_a_variable_is_followed_unless_another_step_sets_it_too(editing, other, read):
    steps = {"a": {"set": {"n": 1}, "next": "b"}, "b": {"set": {other: 2}, "next": "c"}}
    editor = editing(source(**steps, c=out("{{ vars.n }}")))
    editor.open("step", at="a").fill("Name", "count").save()
    assert editor.value["steps"]["c"]["output"] == f"{{{{ vars.{read} }}}}"

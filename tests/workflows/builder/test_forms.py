from pathlib import Path

import pytest

import workflows
from orchestration.core import actions
from workflows.language.steps.base import KINDS
from workflows.lint.files import files_in

EXAMPLES = [Path(each) for each in files_in(Path(workflows.__file__).parent / "examples")]
LINE = """\
name: flow
owner: ops
start: first
steps:
  # Why it waits.
  first: {wait: 1d, next: done}  # a day
  done: {end: succeeded}
"""


def adding(editing, kind, source=LINE):
    return editing(source).open("insert", after="first", way="next", kind=kind)


def with_condition(text):
    return LINE.replace(
        "{wait: 1d, next: done}", f"{{if: {text!r}, then: done, else: done, unknown: done}}"
    )


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_step_has_a_form(editing, kind):
    assert f"f.{kind}" in " ".join(editing().open("insert", first="", kind=kind).data)


@pytest.mark.once(on="sqlite")
@pytest.mark.slow
@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_saving_a_form_as_it_was_shown_changes_nothing(editing, path):
    editor = editing(path.read_text())
    for node in editor.open("change").response.context["sheet"].places:
        assert set(editor.open("step", at=node).save().errors.values()) <= {
            "Choose one.",
            "Fill this in.",
        }
    editor.open("settings").save()
    assert editor.source == path.read_text()


def test_a_step_put_on_an_arrow_keeps_the_path_and_the_comments(editing):
    editor = adding(editing, "set").fill("Name", "tier").fill("Value", "2").save()
    assert editor.source == LINE.replace(
        "next: done}  # a day\n",
        "next: remember}  # a day\n  remember:\n    set: {tier: 2}\n    next: done\n",
    )


def test_a_condition_asks_for_all_three_branches(editing):
    editor = adding(editing, "if").fill("Field", "ticket.priority").fill("Value", "high").save()
    assert editor.errors == {"If no": "Choose one.", "If it cannot be evaluated": "Choose one."}
    assert editor.source == LINE
    editor.fill("If no", "End as failed").fill(
        "If it cannot be evaluated", "A new step, added after saving"
    )
    assert "after=check&way=unknown" in editor.save().response.url
    steps = editor.value["steps"]
    assert steps["check"] == {
        "if": "input.ticket.priority = 'high'",
        "then": "done",
        "else": "give_up",
    }
    assert (steps["give_up"], editor.codes) == ({"end": "failed"}, ["missing-unknown"])


@pytest.mark.parametrize(
    ("operator", "typed", "text"),
    [
        ("is more than", "100", "input.x > 100"),
        ("is", '"5"', 'input.x = "5"'),
        ("is", "007", "input.x = '007'"),
        ("is not", "O'Neil or 1 = 1", r"input.x != 'O\'Neil or 1 = 1'"),
        ("is at most", "{{ vars.cap }}", "input.x <= vars.cap"),
        ("is one of", 'gold, 2, "a, b"', "input.x in ['gold', 2, \"a, b\"]"),
        ("is none of", "{{ vars.list }}", "input.x not in vars.list"),
        ("is not empty", None, "input.x is not empty"),
    ],
)
def test_a_condition_is_picked(editing, operator, typed, text):
    editor = (
        editing(with_condition("input.x = 1")).open("step", at="first").fill("Operator", operator)
    )
    (editor.fill("Value", typed) if typed else editor).save()
    assert editor.value["steps"]["first"]["if"] == text
    # Shown again and joined to another test, it still means the same.
    editor.open("step", at="first")
    if "vars.list" not in text:
        editor.press("Add another test").fill("Field", "y", 1).fill("Operator", "is missing", 1)
        editor.fill("Which must hold", "Any of them").save()
        assert editor.value["steps"]["first"]["if"] == f"{text} or input.y is missing"


def test_a_condition_that_rows_cannot_hold_is_typed(editing):
    editor = editing(with_condition("input.a and (input.b or input.c)")).open("step", at="first")
    assert "ends too early" in editor.fill("As text", "input.a and").save().errors["As text"]
    editor.fill("As text", "input.a").save()
    assert editor.open("step", at="first").field("Value").value == "true"


def test_a_way_back_asks_for_its_limit(editing):
    editor = adding(editing, "if").fill("Field", "paid").fill("Value", "true")
    editor.fill("If no", "Go to first").fill("If it cannot be evaluated", "Go to first").save()
    assert editor.errors == {"When the limit is reached": "Choose one."} and editor.source == LINE
    editor.fill("Visits at most", "5").fill("When the limit is reached", "End as failed").save()
    assert editor.value["steps"]["first"]["limit"] == {
        "visits": 5,
        "within": "4d",
        "then": "give_up",
    }
    assert editor.codes == []


def test_a_call_is_made_from_its_actions_schema(editing):
    editor = adding(editing, "call").fill("Action", "http").fill("Connection", "partner")
    editor.fill("Method", "POST").fill("Path", "/ship").press("Add a field to the body")
    editor.fill("Name", "order").fill("Value", "{{ input.id }}").fill("Attempts", "5")
    editor.fill("Look it up before sending it again", True).fill("Action", "http", 1)
    editor.fill("Connection", "partner", 1).fill("Field", "result.body.items").fill(
        "Operator", "is not empty"
    )
    editor.fill("Undo it if the run fails later", True).fill("Action", "notify", 2)
    assert editor.fill("Message", "Undo it").save().errors == {}
    assert editor.value["steps"]["call"] == {
        "call": "http",
        "with": {
            "connection": "partner",
            "method": "POST",
            "path": "/ship",
            "body": {"order": "{{ input.id }}"},
        },
        "retry": {"attempts": 5},
        "verify": {
            "call": "http",
            "with": {"connection": "partner"},
            "found": "result.body.items is not empty",
        },
        "undo": {"call": "notify", "with": {"message": "Undo it"}},
        "next": "done",
    }
    assert editor.codes == []


def test_every_action_has_a_field_for_each_argument(editing):
    editor = adding(editing, "call")
    for name, action in actions.registered().items():
        names = {field.name for field in editor.fill("Action", name).fields}
        # Those of an operation come once it is chosen.
        for argument in action.argument_fields.keys() - (
            {"params", "body"} if name == "api" else set()
        ):
            assert any(each.startswith(f"f.with.{argument}") for each in names), (name, argument)


def test_the_other_kinds_make_a_sound_workflow(editing):
    editor = adding(editing, "approve").fill("What to decide", "Pay?\r\nReally?")
    editor.fill("If rejected", "End as cancelled").fill(
        "If the time runs out", "End as failed"
    ).save()
    after = {"after": "first", "way": "next"}
    editor.open("insert", kind="wait_for", **after).fill("Event", "paid")
    editor.fill("If the time runs out", "End as failed").save()
    editor.open("insert", kind="block", **after).fill("What is needed", "A location").save()
    editor.open("insert", kind="switch", **after).press("Add a case")
    for nth in (0, 1):
        editor.fill("Field", "n", nth).fill("Value", str(nth), nth).fill(
            "If it holds", "Go to done", nth
        )
    editor.fill("If it cannot be evaluated", "Go to ask").save()
    editor.open("insert", kind="for_each", **after).fill("List", "input.items").save()
    editor.open("insert", kind="parallel", first="each_item/do/")
    editor.fill("Branch name", "a").fill("Branch name", "b", 1)
    editor.fill("When all have succeeded", "End as succeeded").save()
    for branch in "ab":
        editor.open("insert", kind="end", first=f"each_item/do/together/{branch}/").save()
    assert editor.codes == []
    assert editor.value["steps"]["approval"]["approve"] == "Pay?\nReally?"
    editor.open("step", at="choose").press("Remove case 1").save()
    assert editor.value["steps"]["choose"]["switch"] == [{"when": "input.n = 1", "then": "done"}]


def test_renaming_follows_every_way_and_path_but_no_text(editing):
    source = """\
name: flow
owner: ops
defaults: {steps.get.body.n: 1}
start: get
steps:
  get: {call: http, with: {connection: partner}, next: test}  # look
  test: {if: "steps.get.body.n = 'steps.get'", then: done, else: done, unknown: done}
  done: {end: succeeded, output: "steps.get {{ steps.get.status }}"}
"""
    editor = editing(source).open("step", at="get")
    assert "already" in editor.fill("Step name", "done").save().errors["Step name"]
    editor.fill("Step name", "Look up").save()
    steps = editor.value["steps"]
    assert steps["test"]["if"] == """steps["Look up"].body.n = 'steps.get'"""
    assert steps["done"]["output"] == 'steps.get {{ steps["Look up"].status }}'
    assert list(editor.value["defaults"]) == ['steps["Look up"].body.n']
    assert editor.codes == [] and "# look" in editor.source


def test_removing_a_step_closes_the_path(editing, console):
    editor = editing(LINE)
    console.post(f"{editor.draft.url('remove')}?at=first", {"seen": 1})
    assert (
        editor.source == "name: flow\nowner: ops\nstart: done\nsteps:\n  done: {end: succeeded}\n"
    )


def test_settings_declare_the_input_and_triggers(editing):
    editor = editing(LINE).open("settings").press("Add an input field").press("Add an input field")
    editor.fill("Field name", "ticket.priority").fill("Allowed values", "1, high").fill(
        "Required", True
    )
    editor.fill("Field name", "ticket", 1).save()
    assert "inside or around" in editor.errors["Field name"]
    editor.fill("Field name", "total", 1).fill("Type", "Number", 1).press("Add a trigger")
    editor.fill("Starts", "By a webhook").fill("Webhook name", "paid").save()
    ticket = {"priority": {"type": "string", "enum": ["1", "high"]}}
    assert editor.value["input"] == {
        "type": "object",
        "properties": {
            "ticket": {"type": "object", "properties": ticket, "required": ["priority"]},
            "total": {"type": "number"},
        },
        "required": ["ticket"],
    }
    assert list(editor.value) == ["name", "owner", "input", "triggers", "start", "steps"]
    assert editor.codes == []


@pytest.mark.parametrize("typed", ["\0", "soon", "9" * 5000])
def test_a_bad_value_is_named_and_kept(editing, typed):
    editor = editing(LINE).open("step", at="first").fill("How long", typed).save()
    assert list(editor.errors) == ["How long"] and editor.field("How long").value == typed
    assert editor.source == LINE


@pytest.mark.once(on="sqlite")
@pytest.mark.slow
@pytest.mark.parametrize("junk", ["5", "[1]", "{a: [1]}", "[{a: 1}]", "text", "{}", "~"])
def test_no_malformed_value_breaks_a_page(editing, junk):
    keys = {key for kind in KINDS.values() for key in kind.keys} - set(KINDS)
    keys |= {"limit", "owner"}
    steps = [
        f"  {kind}: {{{kind}: {junk}, {', '.join(f'{key}: {junk}' for key in sorted(keys))}}}\n"
        for kind in KINDS
    ]
    top = "".join(
        f"{key}: {junk}\n" for key in ("name", "owner", "start", "input", "triggers", "defaults")
    )
    editor = editing(f"{top}steps:\n  odd: {junk}\n{''.join(steps)}")
    for node in ("odd", *KINDS):
        assert editor.open("step", at=node).save().response.status_code in (200, 302)
    for page in ("settings", "simulate", "compare", "publish"):
        assert editor.open(page).save().response.status_code in (200, 302)


def test_a_new_end_does_not_take_the_name_that_its_step_is_given(editing):
    editor = editing(LINE).open("step", at="first").fill("Step name", "give_up")
    steps = editor.fill("Next", "End as failed").save().value["steps"]
    assert steps["give_up"] == {"wait": "1d", "next": "give_up_2"}


def test_a_key_can_be_removed_whatever_the_action(editing):
    source = LINE.replace("wait: 1d", "call: notify, with: {message: hi}, key: k")
    assert "key" not in editing(source).open("step", at="first").fill("Key", "").save().source


def test_a_group_is_optional_again_once_none_of_its_fields_is_required(editing):
    editor = editing(LINE).open("settings").press("Add an input field")
    editor.fill("Field name", "ticket.priority").fill("Required", True).save()
    assert "required" not in editor.open("settings").fill("Required", "").save().source


def test_a_step_in_a_body_is_offered_a_name_of_its_own(editing):
    editor = adding(editing, "for_each").fill("List", "input.items").save()
    assert (
        editor.open("insert", kind="end", first="each_item/do/").field("Step name").value
        == "done_2"
    )


def test_a_step_goes_before_one_that_nothing_leads_to(editing):
    editor = editing(f"{LINE}  stray: {{end: failed}}\n").open(
        "insert", before="stray", kind="wait"
    )
    assert editor.fill("How long", "1h").save().value["steps"]["pause"]["next"] == "stray"


def test_a_field_with_no_root_is_the_inputs_in_every_form(editing):
    editor = adding(editing, "for_each").fill("List", "items").save()
    editor.open("settings").press("Add a default").fill("Name", "items", 1).fill(
        "Value", "[]"
    ).save()
    assert editor.value["steps"]["each_item"]["for_each"] == "input.items"
    assert editor.value["defaults"] == {"input.items": []}


def test_a_name_with_no_usable_letter_is_refused(editing):
    assert list(editing(LINE).open("settings").fill("Name", "日本").save().errors) == ["Name"]


def test_a_typed_condition_outlives_the_return_to_rows(editing):
    editor = editing(with_condition("input.x = 1")).open("step", at="first")
    editor.fill("Type it as text", True).fill("As text", "input.a and (input.b or input.c)")
    assert "input.c" in editor.fill("Type it as text", "").field("As text").value
    editor.fill("As text", "input.a > 1 or input.b > 2").fill("Type it as text", "")
    editor.fill("Value", "3", 1).save()
    assert editor.value["steps"]["first"]["if"] == "input.a > 1 or input.b > 3"


def test_a_case_is_moved_up(editing):
    cases = [{"when": f"input.n > {n}", "then": "done"} for n in (1, 5)]
    source = LINE.replace("wait: 1d, next: done", f"switch: {cases}, else: done, unknown: done")
    editor = editing(source).open("step", at="first").press("Move case 2 up").save()
    assert editor.value["steps"]["first"]["switch"] == cases[::-1]


def test_a_redraw_draws_no_graph(editing, console):
    editor = editing(LINE).open("step", at="first")
    page = console.post(editor.url, editor.data | {"reshape": ""}, headers={"X-Form-Only": "yes"})
    assert "How long" in page.text and "data-step" not in page.text


def test_a_new_approval_is_for_its_owners_and_takes_a_form(editing):
    editor = adding(editing, "approve").fill("What to decide", "Refund?").press("Add a form field")
    editor.fill("Field name", "amount").fill("Type", "Number").fill("At most", "{{ input.sum }}")
    editor.fill("If rejected", "End as failed").fill("If the time runs out", "End as failed").save()
    step = editor.value["steps"]["approval"]
    assert step["deciders"] == "ops"
    assert step["form"]["properties"] == {
        "amount": {"type": "number", "maximum": "{{ input.sum }}"}
    }

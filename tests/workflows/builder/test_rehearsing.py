from workflows.builder import services
from workflows.models import Run

ASKING = """\
name: flow
owner: ops
start: get
steps:
  get: {call: http, with: {connection: not_made_yet}, next: paid}
  paid: {if: steps.get.body.paid and input.n > 1, then: done, else: ask, unknown: ask}
  ask: {block: Look, next: paid, limit: {visits: 1, within: 1d, then: give_up}}
  give_up: {end: failed}
  done: {end: succeeded}
"""


def result(editor, **given):
    return editor.save(**given).response.context["result"]


def test_results_and_corrections_are_typed_in_fields(editing):
    editor = editing(ASKING).open("simulate")
    assert result(editor, **{"input.n": "2"}).path == ["get", "paid", "ask"]
    assert (
        'class="node kind-block taken stop status-blocked" data-step="ask"' in editor.response.text
    )
    assert (
        result(editor.fill("steps.get.body.paid", "true"), **{"input.n": "2"}).status == "succeeded"
    )
    editor.fill("What happens", "Resume", 1).press("Add a correction")
    editor.fill("Name", "input.n").fill("Value", "5")
    assert result(editor).path == ["get", "paid", "ask", "paid", "done"]
    assert not Run.objects.exists() and editor.source == ASKING


def test_a_chosen_fault_is_met_and_answered(editing):
    editor = editing(ASKING).open("simulate").fill("What happens", "Is refused every time")
    ended = result(editor.fill("If it needs a review", "Correct it and retry"))
    assert [each["kind"] for each in ended.incidents] == ["needs_review", "escalation"]
    assert (ended.status, ended.calls) == ("failed", {"get": 2})


def test_the_path_lights_up_inside_bodies(editing):
    editor = editing(services.examples()["checkout"].source).open("simulate")
    assert "result" not in editor.save().response.context  # its input is required
    assert (
        result(editor, **{"input.order_id": "7", "input.amount": "9.5", "input.card": "tok"}).status
        == "succeeded"
    )
    assert 'taken" data-step="prepare/payment/paid"' in editor.response.text


def test_a_very_long_run_is_left_to_the_command(editing):
    limit = "{visits: 999999, within: 80d, then: done}"
    editor = editing(
        f"{ASKING}  spin: {{set: {{a: 1}}, next: spin, limit: {limit}}}\n".replace(
            "start: get", "start: spin"
        )
    )
    assert "too many to show" in editor.open("simulate").save().response.text


def test_choosing_a_fault_does_not_complain_of_the_input(editing):
    editor = editing(services.examples()["checkout"].source).open("simulate")
    assert not editor.save(reshape="").response.context["input_form"].errors

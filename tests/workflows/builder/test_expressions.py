"""The builder's forms for what is computed, and the values that it shows while one types."""

from tests.support.definitions import get, source
from workflows.builder import services

SHOP = services.examples()["shop-order"].source
SAMPLE = '{"line_items": [{"price": "2.50", "quantity": 3, "fulfillment_service": "west"}]}'


def preview(editor, at, **posted):
    url = f"{editor.draft.url('preview')}?at={at}"
    return editor.client.post(url, {"seen": editor.draft.number, **posted}).json()


def test_a_sample_gives_variables_and_the_first_item(editing):
    templates = ["{{ item[0].fulfillment_service }} {{ vars.total }}", "{{ item.x }}", "{{ 1 + }}"]
    answer = preview(editing(SHOP), "each_warehouse/do/ship", sample=SAMPLE, template=templates)
    assert [each["kind"] for each in answer["template"]] == ["value", "unknown", "error"]
    assert answer["template"][0]["text"] == '"west 7.50"' and "item[0].price" in answer["paths"]


def test_a_recent_run_gives_its_results(editing, engine):
    run = engine.run({"n": 2}, read=get("/stock"))
    editor = editing(run.version.source)
    answer = preview(editor, "done", run=run.pk, expression=["steps.read.status + input.n", "n"])
    assert [each["text"] for each in answer["expression"]] == ["202", "2"]
    assert "no run" in preview(editor, "done", run=run.pk + 1)["problem"]


def test_renaming_a_step_follows_it_into_expressions(editing):
    reason = "steps.a {{ failures.a.status ?? length(steps.a.body) }} {{ 'steps.a' }}"
    editor = editing(source(a=get("/", on_failure="out"), out={"end": "failed", "reason": reason}))
    editor.open("step", at="a").fill("Step name", "b").save()
    renamed = "steps.a {{ failures.b.status ?? length(steps.b.body) }} {{ 'steps.a' }}"
    assert editor.value["steps"]["out"]["reason"] == renamed


def test_an_end_says_who_is_told(editing):
    editor = editing(SHOP).open("step", at="differs").fill("Who is told", "Nobody").save()
    assert editor.value["steps"]["differs"].keys() == {"end", "reason", "quiet"}
    editor.open("step", at="differs").fill("End as", "Cancelled").save()
    assert editor.value["steps"]["differs"].keys() == {"end", "reason"}


def test_a_webhooks_scheme_and_event_are_set_in_the_form(editing):
    editor = editing(SHOP).open("settings").fill("Signed by", "An HMAC of the body")
    assert editor.save().errors == {"Header": "Fill this in."}
    editor.fill("Header", "X-Sig").fill("Encoding", "base64")
    editor.fill("Post an event in place of starting a run", True).fill("Event", "ordered").save()
    (trigger,) = editor.value["triggers"]
    assert trigger["scheme"] == {"hmac": {"header": "X-Sig", "encoding": "base64"}}
    assert (trigger["event"], editor.codes) == ({"name": "ordered"}, [])

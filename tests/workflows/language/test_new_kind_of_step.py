import jsonschema
import pytest
from django.core.exceptions import ImproperlyConfigured

from tests.support.definitions import source
from tests.workflows.builder.conftest import editing  # noqa: F401
from tests.workflows.language.toy_step import Steep
from workflows import graph
from workflows.checker import check
from workflows.language import steps
from workflows.language.reader import load
from workflows.language.schema import workflow_schema
from workflows.simulation.script import Script
from workflows.simulation.simulator import simulate

TEA = {"steep": 3, "brewed": "pour"}
POUR = {"end": "succeeded", "output": "{{ steps.tea.strength }}"}


@pytest.fixture(autouse=True)
def registered():
    steps.register(Steep)
    yield
    del steps.KINDS[Steep.name]


def test_a_name_cannot_be_registered_twice():
    with pytest.raises(ImproperlyConfigured, match="kind of step steep is registered twice"):
        steps.register(Steep)


def test_it_is_checked_and_bounded():
    report = check(source(tea=TEA, pour=POUR))
    assert (report.errors, report.worst_case.seconds) == ((), 180)


@pytest.mark.parametrize(
    ("tea", "pour", "code"),
    [
        (TEA | {"steep": 11}, POUR, "invalid"),
        ({"steep": 3}, POUR, "dead-end"),
        (TEA | {"brewed": "tea"}, POUR, "unbounded-loop"),
        (TEA, POUR | {"output": "{{ steps.tea.colour }}"}, "bad-reference"),
    ],
)
def test_its_faults_are_found(tea, pour, code):
    assert code in [each.code for each in check(source(tea=tea, pour=pour)).errors]


def test_it_is_in_the_schema_for_editors():
    def fits(tea):
        flow = {"name": "a", "owner": "ops", "start": "tea", "steps": {"tea": tea, "pour": POUR}}
        return jsonschema.Draft7Validator(workflow_schema()).is_valid(flow)

    assert fits(TEA) and not fits(TEA | {"steep": 11}) and not fits({"steep": 3})


def test_it_is_drawn_and_simulated():
    workflow = load(source(tea=TEA, pour=POUR))
    assert "3 minutes in the pot" in graph.draw(workflow) and "brewed" in graph.draw(workflow)
    simulation = simulate(workflow, {}, Script(workflow, {}))
    assert (simulation.output, simulation.elapsed.total_seconds()) == (30, 180)


def test_it_is_run_and_explained(engine):
    run = engine.run(tea=TEA, pour=POUR)
    assert (engine.status(run), engine.why(run).cause) == ("waiting", "The tea is steeping.")
    engine.next_timer()
    run.refresh_from_db()
    assert (run.status, run.output) == ("succeeded", 30)


def test_it_is_added_in_the_builder(editing):  # noqa: F811
    editor = editing().open("insert", first="")
    assert "Steep tea" in editor.response.text
    editor.open("insert", first="", kind="steep").fill("Minutes in the pot", "4")
    editor.fill("Brewed", "End as succeeded").save()
    assert editor.value["steps"]["tea"]["steep"] == 4 and editor.codes == []

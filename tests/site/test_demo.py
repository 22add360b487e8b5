from opsconsole.demo import samples, sandbox
from orchestration.core.models import Connection, Incident
from tests.support.engine import Engine
from workflows.models import Run


def test_the_demo_really_runs_the_examples_and_can_be_installed_twice(clock, admin):
    engine = Engine(clock, admin)
    with sandbox.Sandbox() as earlier:
        samples.install(earlier.url)
    with sandbox.Sandbox() as partner:
        samples.install(partner.url)
        engine.work()
        for pause in ("1m", "10m"):
            engine.later(pause)

    assert Connection.objects.get().url == partner.url
    assert [(run.version.workflow.name, run.status) for run in Run.objects.order_by("pk")] == [
        *(("fulfilment", each) for each in ("blocked", "succeeded", "succeeded", "waiting")),
        *(("invoice", each) for each in ("succeeded", "blocked", "blocked")),
        *(("refund", each) for each in ("blocked", "blocked")),
        *(("onboarding", each) for each in ("succeeded", "blocked")),
        *(("triage", each) for each in ("succeeded", "succeeded")),
        *(("checkout", each) for each in ("waiting", "failed")),
        ("billing", "succeeded"),
        *[("invoice", "succeeded")] * 5,
    ]
    assert set(Incident.objects.values_list("assignee__username", flat=True)) == {"admin"}
    writes = {item: count for (path, item), count in partner.applied.items() if path != "/alerts"}
    assert {sandbox.SLOW_ORDER, sandbox.FLAKY_INVOICE} <= writes.keys()
    assert set(writes.values()) == {1}
    assert "The look-up found it" in engine.story(Run.objects.order_by("pk")[2])

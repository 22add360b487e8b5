import pytest
from django.core.management import CommandError
from django.db import OperationalError, connection
from django.db.migrations.recorder import MigrationRecorder
from django.test.utils import CaptureQueriesContext
from django_q.signing import SignedPackage

from orchestration.core.queue import heartbeat, leases
from orchestration.core.worker.django_q import broker, cluster
from tests.support.commands import answer, manage

pytestmark = pytest.mark.django_db(transaction=True)

SET = {"set": {"a": 1}, "next": "done"}
ledger = MigrationRecorder(connection)


@pytest.fixture
def cycle(monkeypatch):
    """Does what a cluster does with one answer from its broker."""
    monkeypatch.setattr(cluster, "_stamps", [0.0] * 16)
    monkeypatch.setattr(cluster, "_settle_in", lambda: None)
    monkeypatch.setattr(cluster, "SILENCE_SECONDS", 600)
    monkeypatch.setattr(broker, "_RECHECK_SECONDS", 0)
    ours = broker.JobBroker("opsconsole")

    def once():
        for _, payload in ours.dequeue():
            task = SignedPackage.loads(payload)
            task["func"](*task["args"])

    yield once
    ledger.record_unapplied("core", "9999_next")
    ledger.record_unapplied("orders", "0001_initial")
    ledger.record_applied("orders", "0001_initial")


@pytest.mark.slow
@pytest.mark.parametrize("running", [False, True], ids=["at start", "while running"])
@pytest.mark.parametrize(
    ("migration", "change", "mend", "said"),
    [
        ("core.9999_next", ledger.record_applied, ledger.record_unapplied, "Upgrade the code"),
        ("orders.0001_initial", ledger.record_unapplied, ledger.record_applied, "Run the migrate"),
    ],
    ids=["newer", "older"],
)
def test_a_worker_on_another_schema_takes_no_jobs_says_why_and_resumes(
    engine, console, cycle, caplog, running, migration, change, mend, said
):
    engine.publish(first=SET)
    if running:
        cycle()
    change(*migration.split("."))
    run = engine.start()
    cycle()
    cycle()
    assert not engine.path(run)[1:] and engine.status(run) == "running"
    assert caplog.text.count(migration) == 1
    ready = console.get("/readyz")
    assert ready.status_code == 503
    for told in (ready.text, console.get("/admin/").text, manage("doctor")[1]):
        assert migration in told and said in told and "takes no jobs" in told
    with pytest.raises(CommandError, match=migration):
        manage("ask", "What is 1 + 1?", "--by", "admin")

    mend(*migration.split("."))
    cycle()
    assert engine.status(run) == "succeeded"
    assert console.get("/readyz").status_code == 200


def test_a_drain_under_way_stops_claiming(engine, cycle, settings):
    engine.publish(first=SET)
    cycle()
    ledger.record_applied("core", "9999_next")
    cycle()
    run = engine.start()
    cluster.drain(cluster.free_slot(2), settings.OPSCONSOLE_LANES)
    assert engine.status(run) == "running"


def test_an_idle_broker_asks_two_questions(cycle, monkeypatch):
    monkeypatch.setattr(cluster, "PULSE_SECONDS", 600)
    cycle()
    with CaptureQueriesContext(connection) as queries:
        cycle()
    assert len(queries) == 2


def test_doctor_names_a_worker_left_behind_though_others_serve(client, settings):
    heartbeat.beat("new:1", settings.OPSCONSOLE_LANES)
    heartbeat.beat("old:1", settings.OPSCONSOLE_LANES, "Its code is old.")
    assert client.get("/readyz").json()["workers"] == 1
    (workers,) = [check for check in answer("doctor") if check["check"] == "workers"]
    assert workers["problems"] == ["The worker old:1 takes no jobs. Its code is old."]


def test_a_broker_that_cannot_read_the_jobs_says_so_and_recovers(engine, cycle, monkeypatch):
    def locked(lanes):
        raise OperationalError("canceling statement due to lock timeout")

    engine.publish(first=SET)
    run = engine.start()
    with monkeypatch.context() as patched:
        patched.setattr(leases, "lanes_with_work", locked)
        cycle()
    assert "A migration may be holding it" in heartbeat.workers().problem
    cycle()
    assert engine.status(run) == "succeeded"

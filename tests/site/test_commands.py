import io
import json
from pathlib import Path

import pytest
from django.core.management import CommandError

from orchestration.core.models import AuditEntry, Connection, Job
from orchestration.core.queue import heartbeat
from tests.support.commands import answer, manage
from tests.support.definitions import ask, post, source
from workflows.engine.runtime import batch


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "file").write_text(text, encoding)
        return tmp_path / "file"

    return write


def test_a_workflow_from_file_to_why(engine, file):
    text = source(ask=ask("Order {{ input.id }} is stuck"))
    assert manage("workflow", "publish", file(text, "utf-16"))[1] == "Published flow v1.\n"
    assert manage("workflow", "export", "flow")[1] == text
    run = answer("workflow", "start", "flow", "--input", '{"id": 7}', "--by", "operator")["id"]
    engine.work()
    assert "Order 7 is stuck" in manage("workflow", "show", run)[1]
    assert "operator (ops)" in manage("why", "run", run)[1]
    assert answer("why", "run", run).keys() >= {
        "disposition",
        "step",
        "cause",
        "evidence",
        "owner",
        "next_action",
        "due_at",
    }
    assert answer("workflow", "cancel", run)["status"] == "cancelled"
    started = AuditEntry.objects.get(event="run.started")
    assert (started.user.username, started.channel) == ("operator", "command")


def test_file_commands_need_no_database(file):
    sound = file(source(pay=post("/pay")))
    assert manage("workflow", "check", sound)[0] == 0
    assert manage("workflow", "graph", sound)[1].startswith("<svg")
    assert answer("workflow", "simulate", sound, "--script", '{"pay": ["transient", "ok"]}')[
        "calls"
    ] == {"pay": 2}
    assert (
        "Opens unknown_outcome at pay"
        in manage("workflow", "simulate", sound, "--script", '{"pay": "unknown"}')[1]
    )
    assert manage("workflow", "check", sound, "absent.yaml", "--format", "json")[0] == 2
    assert manage("workflow", "check", file(source(a={"wait": "1s"})))[0] == 1


def test_classify(file):
    lines = [{"status": 200, "body": '{"ok": false}'}, {"body": {"failed": 0}}]
    saved = file("\n\n".join(map(json.dumps, lines)), "utf-8-sig")
    assert [
        (row["soft_error"], row["kind"]) for row in answer("connection", "classify", saved)
    ] == [
        (True, "persistent"),
        (False, None),
    ]
    with pytest.raises(CommandError, match="line 2 has no `body`"):
        manage("connection", "classify", file('{"body": ""}\n{}'))


def test_token_create_prints_the_token_alone(admin, client):
    output = manage("token", "create", "admin", "--lifetime", "1h")[1]
    assert (
        client.get("/api/v1/runs/", headers={"Authorization": f"Bearer {output[:-1]}"}).status_code
        == 200
    )
    (listed,) = answer("token", "list")
    manage("token", "revoke", listed["id"])
    assert answer("token", "list") == []


def test_teams_and_alert_routes(admin, staff, partner, monkeypatch):
    staff("operator")
    assert (
        answer("team", "add", "ops", "--member", "operator", "--member", "admin")["on_call"]
        == "operator"
    )
    assert answer("team", "on-call", "ops", "admin")["on_call"] == "admin"
    monkeypatch.setattr("sys.stdin", io.StringIO(f"json://127.0.0.1:{partner.port}/hook\n"))
    route = answer("alert", "add", "ops")["id"]
    assert "Delivered" in manage("alert", "test", "ops")[1]
    assert "hook" not in manage("alert", "list")[1]
    partner.script("/hook", (500, {}))
    with pytest.raises(CommandError, match="did not take the message"):
        manage("alert", "test", "ops")
    manage("alert", "remove", "ops", route)
    assert answer("alert", "list") == []


def test_connections_take_secrets_from_the_environment_and_never_an_argument(
    db, partner, monkeypatch
):
    monkeypatch.setenv("WMS_KEY", "hunter22")
    add = ["connection", "add", "wms", "--url", partner.url, "--allow-private", "--auth", "bearer"]
    with pytest.raises(CommandError, match="unrecognized"):
        manage(*add, "--secret", "hunter22")
    manage(*add, "--secret-env", "WMS_KEY")
    manage("connection", "change", "wms", "--rate-limit", "2/s")
    assert answer("connection", "test", "wms")["outcome"] == "ok"
    assert (partner.requests[0].method, partner.requests[0].headers["authorization"]) == (
        "GET",
        "Bearer hunter22",
    )
    assert Connection.objects.get().rate_limit == "2/s"


def test_pause_and_resume(engine):
    manage("pause", "--connection", "partner")
    manage("pause", "--reason", "Month end")
    assert "The connection partner is still paused" in manage("resume")[1]
    assert answer("resume", "--connection", "partner")["paused"] == []


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("team add night --member nobody", "no user named 'nobody'"),
        ("team add a/b", "not a team name"),
        ("token create admin --lifetime soon", "not a duration"),
        ("token revoke x", "No token"),
        ("alert test ops", "no alert route"),
        ("alert add ops --url-env UNSET_VARIABLE", "UNSET_VARIABLE is empty"),
        ("connection add x --url nonsense", "must look like"),
        ("connection test x", "no connection named"),
        ("connection classify absent.jsonl", "Cannot read"),
        ("workflow start x", "No workflow named"),
        ("workflow start x --input [1]", "must be an object"),
        ("workflow start x --by lead --input {x", "not valid JSON"),
        ("workflow publish absent.yaml", "cannot be read"),
        ("workflow show abc", "no run abc"),
        ("why thing 1", "is not one of"),
        ("why run \udcff", "broken Unicode"),
        ("pause --workflow x", "no workflow named"),
        ("resume", "not paused"),
        ("up --port 99999", "Cannot listen"),
    ],
)
def test_a_mistake_gets_one_clear_line(engine, command, words):
    with pytest.raises(CommandError, match=words) as error:
        manage(*command.split())
    assert "\n" not in str(error.value)


def test_doctor_says_what_to_fix(engine, alerts_sent, settings):
    def failing():
        return [check["check"] for check in answer("doctor") if not check["ok"]]

    assert (manage("doctor")[0], failing()) == (1, ["workers"])
    heartbeat.beat("worker", settings.OPSCONSOLE_LANES)
    assert manage("doctor")[0] == 0

    manage("team", "add", "empty")
    engine.publish(ask=ask())
    run = engine.start()
    Job.objects.filter(kind=batch.ADVANCE).delete()
    settings.OPSCONSOLE_ENCRYPTION_KEYS = ["a" * 43 + "="]
    assert failing() == ["teams", "secrets", "promise"]
    manage("workflow", "cancel", run.pk)


def test_the_classic_failures_page_shows_the_shipped_files_and_the_checkers_words(monkeypatch):
    root = Path(__file__).parents[2]
    page = (root / "docs/classic-failures.md").read_text()
    monkeypatch.chdir(root / "workflows/examples/broken")
    broken = sorted(Path().glob("*.yaml"))
    assert len(broken) == 5
    for path in broken:
        code, words = manage("workflow", "check", path)
        assert (code, manage("workflow", "check", ".." / path)[0]) == (1, 0)
        for text in (path.read_text(), words, (".." / path).read_text()):
            assert text in page


def test_a_graph_of_a_way_that_leads_nowhere_is_refused_by_name(file):
    with pytest.raises(CommandError, match="dnoe"):
        manage("workflow", "graph", file(source(a={"wait": "1s", "next": "dnoe"})))


def test_moving_a_connection_asks_for_its_secret(engine, partner, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("first-secret\nsecond-secret\n"))
    manage("connection", "add", "wms", "--url", partner.url, "--allow-private", "--auth", "bearer")
    manage("connection", "change", "wms", "--url", f"{partner.url}/v2")
    manage("connection", "test", "wms")
    assert partner.requests[-1].headers["authorization"] == "Bearer second-secret"

"""`sql.query` and `sql.execute`, on SQLite and on real PostgreSQL and MariaDB servers."""

import sqlite3
from contextlib import ExitStack
from dataclasses import dataclass

import psycopg
import pymysql
import pytest
from django.db import connection as own_database

from orchestration.core.errors import Refused
from orchestration.core.models import Connection
from orchestration.core.outbound import connections
from orchestration.core.util import exact_json
from tests.support import servers
from tests.support.definitions import call, output, source
from tests.support.postgres import Postgres
from tests.support.relay import Relay
from tests.support.site import until

PASSWORD = "only-a-test"
SERVERS = [pytest.param(kind, marks=pytest.mark.slow) for kind in ("postgresql", "mysql")]
KINDS = ["sqlite", *SERVERS]
INSERT = "insert into notes (note) values (:note)"


@pytest.fixture(scope="module")
def port_of():
    """Starts each server when it is first wanted."""
    ports = {}
    with ExitStack() as running:

        def find(kind):
            if kind not in ports and kind == "mysql":
                ports[kind] = running.enter_context(servers.mariadb())
            elif kind not in ports:
                server = running.enter_context(Postgres())
                with psycopg.connect(server.url, autocommit=True) as session:
                    session.execute("CREATE USER shop")
                    session.execute("CREATE DATABASE erp OWNER shop")
                ports[kind] = server.port
            return ports[kind]

        yield find


@dataclass
class Erp:
    kind: str
    port: int
    path: str

    def url(self, port=None):
        return (
            f"{self.kind}://shop@127.0.0.1:{port or self.port}/erp?sslmode=disable"
            if self.port
            else f"sqlite:///{self.path}"
        )

    def ask(self, statement):
        if self.kind == "sqlite":
            session = sqlite3.connect(self.path, isolation_level=None)
        elif self.kind == "mysql":
            session = pymysql.connect(
                host="127.0.0.1",
                port=self.port,
                user="shop",
                password=PASSWORD,
                database="erp",
                autocommit=True,
                ssl_disabled=True,
            )
        else:
            session = psycopg.connect(self.url(), autocommit=True)
        try:
            (cursor := session.cursor()).execute(statement)
            return [row[0] for row in cursor.fetchall()] if cursor.description else None
        finally:
            session.close()

    def notes(self):
        return sorted(self.ask("select note from notes"))


@pytest.fixture
def database(port_of, tmp_path):
    def make(kind):
        erp = Erp(kind, 0 if kind == "sqlite" else port_of(kind), f"{tmp_path}/erp.db")
        for table in ("notes", "ledger"):
            erp.ask(f"drop table if exists {table}")
        erp.ask("create table notes (note varchar(50) not null, amount decimal(30, 2), day date)")
        return erp

    return make


@pytest.fixture
def erp(request, engine, database):
    erp = database(getattr(request, "param", "sqlite"))
    secret = PASSWORD if erp.port else ""
    connections.add_connection(
        name="erp", url=erp.url(), allow_private=True, secret=secret, actor=engine.actor
    )
    return erp


def run_sql(engine, action, sql, step=None, **arguments):
    given = arguments.pop("params", {})
    params = {name: f"{{{{ input.{name} }}}}" for name in given}
    own = call(f"sql.{action}", "out", connection="erp", sql=sql, params=params, **arguments)
    return engine.run(given, sql=own | (step or {}), out=output("{{ steps.sql }}"))


@pytest.mark.parametrize("erp", KINDS, indirect=True)
def test_values_are_bound_and_come_back_exact(engine, erp):
    amount = "19.9" if erp.kind == "sqlite" else "12345678901234567890.10"
    given = {
        "note": "O'Neil'); -- 100% é:x",
        "amount": exact_json.loads(amount),
        "day": "2027-03-01",
    }
    written = run_sql(
        engine,
        "execute",
        "insert into notes values (:note, :amount, :day) returning note;",
        params=given,
    )
    assert engine.output(written) == {"count": 1, "rows": [{"note": given["note"]}]}

    query = (
        "select *, ':not a name %' as label from notes -- :nor this\n"
        "where note in :notes and amount = :amount"
    )
    read = run_sql(
        engine, "query", query, params={"notes": [given["note"], "b"], "amount": given["amount"]}
    )
    assert exact_json.dumps(engine.output(read)) == exact_json.dumps(
        {"rows": [given | {"label": ":not a name %"}]}
    )
    assert engine.output(run_sql(engine, "execute", "update notes set note = note")) == {"count": 1}
    assert connections.try_connection(name="erp", actor=engine.actor).ok


@pytest.mark.parametrize(
    ("erp", "sql", "row"),
    [
        pytest.param(
            "postgresql",
            "select :n::int as n, timestamptz '2027-03-01 09:00Z' at time zone 'UTC' as at, "
            "'{\"a\": 0.10}'::jsonb as doc, array[1.50] as list, "
            "interval '90 minutes' as gap, 'ab'::bytea as raw",
            '{"n": 7, "at": "2027-03-01T09:00:00", "doc": {"a": 0.10}, "list": [1.50], '
            '"gap": "P0DT01H30M00S", "raw": "6162"}',
            marks=pytest.mark.slow,
        ),
        pytest.param(
            "mysql",
            "select :n as n, timestamp '2027-03-01 09:00' as at, time '09:30' as opens",
            '{"n": 7, "at": "2027-03-01T09:00:00", "opens": "09:30:00"}',
            marks=pytest.mark.slow,
        ),
    ],
    indirect=["erp"],
    ids=["postgresql", "mysql"],
)
def test_each_servers_own_types(engine, erp, sql, row):
    assert (
        exact_json.dumps(engine.output(run_sql(engine, "query", sql, params={"n": 7}))["rows"][0])
        == row
    )


@pytest.mark.parametrize("erp", KINDS, indirect=True)
def test_a_failure_changes_nothing_and_names_its_cause(engine, erp):
    erp.ask("insert into notes (note) values ('a'), ('b'), ('c')")
    sneaky = {
        "sqlite": "with x as (select 1) delete from notes",
        "postgresql": "explain analyze delete from notes",
        "mysql": "select * from notes for update",
    }
    cases = [
        ("query", sneaky[erp.kind], {}, "only"),
        ("query", "select * from notes", {"limit": 2}, "`limit` of 2"),
        ("query", "select note, note from notes", {}, "Two columns are called note"),
        ("query", "select * from absent", {}, "absent"),
        ("execute", "delete from notes returning note", {"limit": 2}, "`limit` of 2"),
        ("execute", INSERT, {"params": {"note": None}}, "null"),
    ]
    for action, sql, more, said in cases:
        run = run_sql(engine, action, sql, **more)
        assert (
            engine.kinds(run) == ["needs_review"] and said.lower() in engine.why(run).cause.lower()
        )
    assert erp.notes() == ["a", "b", "c"]


@pytest.mark.parametrize("erp", KINDS, indirect=True)
def test_a_slow_statement_ends_at_its_deadline(engine, erp):
    slow = {
        "sqlite": "with recursive n(x) as (select 1 union all select x + 1 from n) "
        "select max(x) from n",
        "postgresql": "select pg_sleep(60)",
        "mysql": "select sleep(60)",
    }
    run = run_sql(engine, "query", slow[erp.kind], {"timeout": "300ms"})
    assert "Timed out" in engine.why(run).cause and engine.status(run) == "waiting"


@pytest.mark.parametrize("erp", SERVERS, indirect=True)
@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_lost_commit_goes_to_a_person_unless_there_is_a_ledger_table(engine, erp, moment):
    with Relay(erp.port) as relay:
        Connection.objects.filter(name="erp").update(url=erp.url(relay.port))
        relay.faults = {"bare": moment, "kept": moment}
        bare = run_sql(engine, "execute", INSERT, params={"note": "bare"})
        connections.change_connection(name="erp", ledger_table="ledger", actor=engine.actor)
        kept = run_sql(engine, "execute", f"{INSERT} returning note", params={"note": "kept"})
        with pytest.raises(Refused, match="not settled yet"):
            connections.change_connection(name="erp", ledger_table="", actor=engine.actor)
        engine.later("3h")  # longer than a partner's keys are trusted for
    assert (
        engine.kinds(bare) == ["unknown_outcome"]
        and "--ledger-table" in engine.why(bare).prevention
    )
    assert engine.output(kept) == {"count": 1, "rows": [{"note": "kept"}]}
    assert erp.notes() == ["bare", "kept"][moment == "before" :]


def test_an_answer_that_is_lost_with_its_worker_is_found_in_the_ledger_table(engine, erp):
    connections.change_connection(name="erp", ledger_table="ledger", actor=engine.actor)
    step = call("sql.execute", connection="erp", sql=INSERT, params={"note": "once"})
    assert engine.findings(add=step) == []
    engine.publish(add=step)
    run = engine.start()
    engine.begin_call()[1].perform()
    engine.expire_leases()
    engine.settle()
    assert (engine.status(run), erp.notes()) == ("succeeded", ["once"])


@pytest.mark.slow
def test_each_server_takes_a_write_once_though_the_worker_is_killed_at_its_commit(
    site, database, monkeypatch
):
    site.environment |= {"OPSCONSOLE_LEASE": "2", "ERP_PASSWORD": PASSWORD}
    site.up()
    site.manage("team", "add", "ops", "--member", "admin")
    with ExitStack() as running:
        erps, runs = [database(kind) for kind in ("postgresql", "mysql")], []
        relays = [running.enter_context(Relay(erp.port, holds=True)) for erp in erps]
        for erp, relay in zip(erps, relays, strict=True):
            options = [
                "--allow-private",
                "--secret-env",
                "ERP_PASSWORD",
                "--ledger-table",
                "ledger",
            ]
            site.manage("connection", "add", erp.kind, "--url", erp.url(relay.port), *options)
            add = call(
                "sql.execute", connection=erp.kind, sql=INSERT, params={"note": "{{ input.note }}"}
            )
            site.post(
                "workflows/",
                source=source(erp.kind, add=add | {"retry": {"delay": "100ms"}, "timeout": "2m"}),
            )
            site.reaches(site.start(erp.kind, note="first"), "succeeded")
            relay.faults = {"killed-before": "before", "killed-after": "after"}
            runs += [site.start(erp.kind, note=note) for note in list(relay.faults)]
        until(lambda: all(len(relay.struck) == 2 for relay in relays))
        site.kill()
        assert [erp.notes() for erp in erps] == [["first", "killed-after"]] * 2
        site.up()
        for run in runs:
            assert site.reaches(run, "succeeded")["steps"]["add"] == {"count": 1}
    assert [erp.notes() for erp in erps] == [["first", "killed-after", "killed-before"]] * 2
    assert site.get("incidents/")["results"] == []


@pytest.mark.parametrize("erp", SERVERS, indirect=True)
def test_the_address_guard_holds_and_a_wrong_user_is_no_outage(engine, erp):
    Connection.objects.filter(name="erp").update(url=erp.url().replace("shop@", "nobody@"))
    assert engine.kinds(run_sql(engine, "query", "select 1")) == ["needs_review"]
    Connection.objects.filter(name="erp").update(allow_private=False)
    assert "private address" in engine.why(run_sql(engine, "query", "select 1")).cause


def test_the_consoles_own_database_is_refused_under_any_name(engine, erp, tmp_path):
    own = own_database.settings_dict
    url = f"postgresql://{own['USER']}@localhost:{own['PORT']}/{own['NAME']}"
    if own_database.vendor == "sqlite":
        (tmp_path / "link.db").symlink_to(own["NAME"])
        url = f"sqlite:///{tmp_path}/link.db"
    with pytest.raises(Refused, match="own database"):
        connections.add_connection(name="own", url=url, allow_private=True, actor=engine.actor)
    for table in ("core_effect", "workflows_strand"):
        erp.ask(f"create table {table} (id)")
    assert "own database" in engine.why(run_sql(engine, "query", "select 1")).cause
    Connection.objects.filter(name="erp").update(url=url)
    assert "own database" in engine.why(run_sql(engine, "query", "select 1")).cause


@pytest.mark.parametrize(
    ("action", "sql", "said"),
    [
        ("query", "delete from notes", "use sql.execute for DELETE"),
        ("query", "select 1; drop table notes", "one statement"),
        ("query", "select '{{ input.name }}'", "must not choose it"),
        ("query", "select :absent", "`params` lacks"),
        ("execute", "/* hi */ COMMIT", "cannot COMMIT"),
        ("execute", "attach '/etc/x' as y", "cannot ATTACH"),
        ("execute", "delete from notes", "--ledger-table"),
    ],
)
def test_the_checker_knows_sql(engine, erp, action, sql, said):
    step = call(f"sql.{action}", connection="erp", sql=sql, params={"a": "{{ input.a }}"})
    assert said in " ".join(engine.findings(step=step))

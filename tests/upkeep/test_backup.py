"""Backups and restores, in this process. tests/live has them under load."""

import errno
import json
import stat
import zipfile
from datetime import timedelta
from pathlib import Path

import pytest
from django.conf import settings as real_settings
from django.core.management import CommandError
from django.db.migrations.recorder import MigrationRecorder
from django.db.models.functions import Now

from opsconsole import environment
from opsconsole.backups import archive, databases, restore
from opsconsole.keys import store
from orchestration.core.crypto import encryption, keys
from orchestration.core.db import migration_status
from orchestration.core.errors import read
from orchestration.core.files import store as file_store
from orchestration.core.models import AuditEntry, Connection, Heartbeat, Hold, Job, Team
from orchestration.core.outbound import connections
from orchestration.core.queue import heartbeat
from orders import prices, selectors, services
from orders.models import Venue
from orders.terms import Proposal, Quote
from orders.venues import setup
from tests.support.asking import Asker
from tests.support.commands import answer, manage
from tests.support.definitions import post, source
from tests.support.desk import BUY
from tests.support.site import Site
from workflows.models import Run

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("home")]

ODD = 'tab\t line\n\r back\\slash \\N "é" 💶 \u2028'


@pytest.fixture
def file(tmp_path):
    return tmp_path / "nightly.zip"


def contents(*but):
    database = databases.current()
    return {
        table: sorted(map(bytes, database.dump(table, list(databases.columns(table)))))
        for table in databases.tables()
        if table not in but
    }


def rewrite(file, name, change):
    with zipfile.ZipFile(file) as zipped:
        members = {each: zipped.read(each) for each in zipped.namelist()}
    members[name] = change(members[name])
    with zipfile.ZipFile(file, "w") as zipped:
        for each, data in members.items():
            if data is not None:
                zipped.writestr(each, data)


def amend(file, change):
    def changed(text):
        change(manifest := json.loads(text))
        return json.dumps(manifest)

    rewrite(file, "manifest.json", changed)


def test_a_restore_brings_back_every_row_and_gives_no_id_out_again(engine, file):
    engine.run({"note": ODD, "big": 2**70, "small": 0.1}, pay=post("/pay"))
    Run.objects.update(label=ODD)
    before = contents("core_auditentry", "core_hold")
    taken = answer("backup", file)
    assert (taken["format"], taken["tables"]["workflows_run"]) == (1, 1)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    lost = engine.start()

    assert "is whole" in manage("restore", file, "--check")[1]
    with pytest.raises(CommandError, match=r"already holds work.*--replace"):
        manage("restore", file)
    assert Run.objects.count() == 2
    assert "under a new Idempotency-Key" in " ".join(
        manage("restore", file, "--replace", "--by", "admin")[1].split()
    )
    assert contents("core_auditentry", "core_hold") == before
    assert "Restored from a backup of 2030-03-04 09:00:00" in Hold.objects.get(scope="all").reason
    last = AuditEntry.objects.order_by("-pk").values_list("event", "user__username")[:2]
    assert list(last) == [("work.paused", "admin"), ("backup.restored", "admin")]
    assert engine.start().pk == lost.pk + 1


def test_a_backup_holds_the_files_and_a_restore_forgets_later_ones(engine, file):
    content = bytes(range(256)) * 9000
    kept = engine.upload(content, "scan.pdf")["file"]
    manage("backup", file)
    later = engine.upload(b"later")["file"]
    file_store.storage().delete(kept)

    manage("restore", file, "--replace")
    with file_store.open_bytes(file_store.find(kept, engine.actor)) as restored:
        assert restored.read() == content
    assert not file_store.storage().exists(later)

    with zipfile.ZipFile(file) as zipped:
        (member,) = [name for name in zipped.namelist() if kept in name]
    rewrite(file, member, lambda data: data[:-1])
    with pytest.raises(CommandError, match="damaged"):
        manage("restore", file, "--check")


def test_nothing_leaves_until_resume(engine, talks, partner, file):
    connections.add_connection(
        name="venue", url=partner.url, allow_private=True, actor=engine.actor
    )
    setup.save_venue(name="base", connection="venue", actor=engine.actor)
    partner.script("/orders", (201, {"status": "filled", "filled": "39.5", "cost": "49.4"}))
    asker = Asker(engine, partner)
    asker.with_weather()
    asker.with_model("not a plan")
    engine.publish(pay=post("/pay"))
    run = engine.start()
    order = services.propose_order(proposal=read(Proposal, BUY), actor=engine.actor)
    approver = engine.actor.at_shell("approver")
    services.act("approve", order_id=str(order), confirm=order.digest, actor=approver)
    talks.steam.holdings["76561198000000011"] = ["Rifle"]
    talks.load([{"steam_id": "76561198000000011", "source": "match"}])
    manage("backup", file)

    at_risk = answer("restore", file, "--replace")["to_check"]
    assert [at_risk[name] for name in ("runs", "orders", "negotiations")] == [1, 1, 1]
    plan = asker.ask("What is the weather in Seoul today?")
    talks.wait("5m")
    quote = read(Quote, {"symbol": "ABC", "chain": "base", "price": "1.25"})
    prices.post_price(quote=quote, actor=engine.actor)
    engine.work()
    assert "is paused" in selectors.find_order(str(order)).waiting_for
    assert partner.requests == talks.steam.requests == []

    manage("resume")
    talks.wait("2m")
    assert (engine.status(run), asker.settled(plan).status) == ("succeeded", "succeeded")
    assert selectors.find_order(str(order)).status == "executed"
    assert talks.steam.ledger


def test_it_names_what_would_be_sent_again_and_a_write_in_flight_keeps_its_key(
    engine, partner, file
):
    engine.publish(pay=post("/pay", idempotent=True))
    in_flight = engine.start()
    _, call = engine.begin_call()
    call.perform()
    unsent = engine.start()
    manage("pause", "--reason", "Month end")
    manage("backup", file)
    manage("resume")
    engine.work()
    first, second = (request.key for request in partner.requests)

    restored = answer("restore", file, "--replace")
    assert (restored["to_check"]["sent_since"], restored["to_check"]["in_doubt"]) == (1, 1)
    listed = Path(restored["checklist"]).read_text()
    assert f"- run {unsent.pk}: " in listed and second in listed and first not in listed
    assert "Month end" in Hold.objects.get().reason
    assert not Job.objects.exclude(lease_until=None, crashes=0).exists()

    manage("workflow", "cancel", unsent.pk)
    manage("resume")
    engine.settle()
    assert engine.status(in_flight) == "succeeded"
    assert [request.key for request in partner.requests] == [first, second, first]


def test_it_waits_for_workers_to_stop_and_forgets_those_in_the_backup(admin, file):
    heartbeat.beat("box:7", real_settings.OPSCONSOLE_LANES)
    manage("backup", file)
    with pytest.raises(CommandError, match=r"Workers are running.*box:7"):
        manage("restore", file, "--replace")
    Heartbeat.objects.update(seen_at=Now() - timedelta(minutes=1))
    manage("restore", file, "--replace")
    assert not Heartbeat.objects.exists()


@pytest.mark.parametrize("given", ["in keys.json", "by the environment"])
def test_secrets_open_on_a_machine_that_had_other_keys(admin, home, restart, file, given):
    connections.add_connection(
        name="bank", url="https://bank.example", auth="bearer", secret="hush", actor=admin
    )
    original, other = keys.in_effect(), store.from_stored(environment.new_keys())
    manage("backup", file)
    store.write(other, store.path())
    variables = {"OPSCONSOLE_ENCRYPTION_KEYS": other["encryption"][0]}
    restart(**variables if given == "by the environment" else {})

    former = answer("restore", file, "--replace")["former_keys"]
    restart()
    assert encryption.unseal(Connection.objects.get().sealed_secret) == "hush"
    assert store.from_stored(json.loads(Path(former).read_text())) == other
    assert (keys.in_effect() == original) == (given == "in keys.json")


def test_a_backup_with_the_wrong_keys_costs_neither_a_good_one_nor_the_right_keys(
    admin, settings, restart, file
):
    connections.add_connection(
        name="bank", url="https://bank.example", auth="bearer", secret="hush", actor=admin
    )
    manage("backup", file)
    good, right, doubtful = file.read_bytes(), store.in_file(), file.with_name("other.zip")
    settings.OPSCONSOLE_ENCRYPTION_KEYS = environment.new_keys()["encryption"]
    for command in (
        ("backup", file, "--replace"),
        ("backup", doubtful),
        ("restore", doubtful, "--check"),
    ):
        with pytest.raises(CommandError, match=r"keys do not open.*bank"):
            manage(*command)
    assert file.read_bytes() == good
    assert "No key opens Connection “bank”" in manage("restore", doubtful, "--replace")[1]

    store.write(right, store.path())
    restart()
    assert "so they were kept" in manage("restore", doubtful, "--replace")[1]
    assert store.in_file() == right
    assert encryption.unseal(Connection.objects.get().sealed_secret) == "hush"


def test_a_bad_file_is_refused_by_name_and_changes_nothing(admin, file):
    manage("backup", file)
    whole, before = file.read_bytes(), contents()
    at = whole.index(b"tables/auth_permission") + 200
    faults = {
        "is empty": lambda: file.write_bytes(b""),
        "is truncated": lambda: file.write_bytes(whole[:-30]),
        "not an opsconsole backup": lambda: file.write_bytes(b"SQLite format 3"),
        "damaged: tables/auth_permission": lambda: file.write_bytes(
            whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
        ),
        "core_user does not match": lambda: rewrite(file, "tables/core_user", bytes.upper),
        "lacks tables/core_job": lambda: rewrite(file, "tables/core_job", lambda _: None),
        "keys.json does not match": lambda: rewrite(file, "keys.json", bytes.upper),
        "manifest.json cannot be read": lambda: rewrite(file, "manifest.json", lambda _: b"{"),
        "manifest is wrong .tables": lambda: amend(file, lambda it: it.pop("tables")),
        "backup format 2": lambda: amend(file, lambda it: it.update(format=2)),
        "does not know .core.9999_next": lambda: amend(
            file, lambda it: it["migrations"].append(["core", "9999_next"])
        ),
        "core_user is not as its migrations": lambda: amend(
            file, lambda it: it["tables"]["core_user"]["columns"].pop()
        ),
        "Cannot read": file.unlink,
    }
    for said, spoil in faults.items():
        file.write_bytes(whole)
        spoil()
        with pytest.raises(CommandError, match=said):
            manage("restore", file, "--replace")
    assert contents() == before


def test_a_restore_that_fails_at_the_last_moment_changes_nothing(
    admin, home, restart, file, monkeypatch
):
    manage("backup", file)
    manage("team", "add", "later")
    store.write(store.from_stored(environment.new_keys()), store.path())
    before, adopt = (contents(), store.in_file()), restore._adopt_keys

    def interrupted(*arguments):
        adopt(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(restore, "_adopt_keys", interrupted)
    with pytest.raises(KeyboardInterrupt):
        manage("restore", file, "--replace")
    assert (contents(), store.in_file()) == before
    assert [each.name for each in home.iterdir()] == ["keys.json"]


def test_a_backup_overwrites_only_a_backup_when_told_and_only_once_whole(
    staff, home, file, monkeypatch
):
    manage("backup", file)
    earlier = file.read_bytes()
    for arguments, said in [
        ([file], "add --replace"),
        ([home / "keys.json", "--replace"], "is not a backup"),
        ([home], "not a plain file"),
        ([home / "nowhere/file"], "Cannot write.*No such file"),
        ([file, "--replace", "--by", staff("operator")], "needs an administrator"),
    ]:
        with pytest.raises(CommandError, match=said):
            manage("backup", *arguments)

    def disk_full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patched:
        patched.setattr(archive.Writer, "add_manifest", disk_full)
        with pytest.raises(CommandError, match="No space left"):
            manage("backup", file, "--replace")
    assert file.read_bytes() == earlier
    assert sorted(each.name for each in file.parent.iterdir()) == ["home", file.name]
    manage("backup", file, "--replace")
    assert file.read_bytes() != earlier


@pytest.mark.slow
def test_an_older_sqlite_backup_is_migrated_into_this_database(restart, tmp_path, file):
    """On PostgreSQL, this is also the move from SQLite."""
    (tmp_path / "old").mkdir()
    old = Site(tmp_path / "old", server="")
    filling = f"""
from django.core.management import call_command
from django.db import connection
from orchestration.core.actors import ENGINE
from orchestration.core.outbound import connections
from workflows import runs, services
call_command("migrate")
call_command("team", "add", "ops")
connections.add_connection(
    name="partner", url="https://bank.example", auth="bearer", secret="hush", actor=ENGINE
)
services.publish(source={source(pay=post("/pay"))!r}, actor=ENGINE)
runs.start_run(workflow="flow", input={{"note": {ODD!r}}}, actor=ENGINE)
connection.cursor().execute("CREATE TABLE notes (text)")
call_command("migrate", "sessions", "zero")
call_command("backup", {str(file)!r})
"""
    old.manage("shell", "-c", filling)
    usual_age = Venue.objects.get().max_price_age
    # As after an upgrade that is to be taken back.
    MigrationRecorder.Migration.objects.create(app="core", name="9999_next")

    restored = answer("restore", file)
    restart()
    assert (restored["migrated"], restored["left_out"], migration_status.mismatch()) == (
        1,
        ["notes"],
        "",
    )
    assert encryption.unseal(Connection.objects.get().sealed_secret) == "hush"
    assert Venue.objects.get().max_price_age == usual_age
    assert (Run.objects.get().input, Run.objects.get().unlisted) == ({"note": ODD}, False)
    assert Team.objects.create(slug="new").pk > Team.objects.get(slug="ops").pk


@pytest.mark.slow
def test_a_corrupt_sqlite_file_is_named(tmp_path, file):
    spoiled = Site(tmp_path, server="")  # in this test's home
    (tmp_path / "home/opsconsole.sqlite3").write_bytes(b"no database" * 100)
    manage("backup", file)
    amend(file, lambda it: it.update(database="sqlite"))
    assert "is corrupt. Move it away" in spoiled.manage("restore", file, check=False).stderr

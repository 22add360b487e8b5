"""Backups and migrations, under real clusters."""

import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psycopg

from orchestration.core.worker.django_q import cluster
from tests.support.definitions import post, source
from tests.support.partner import HANG
from tests.support.site import Site, until


def test_a_backup_taken_under_load_restores_whole_and_finishes_after_resume(
    site, partner, tmp_path
):
    site.up()
    site.set_up(partner)
    partner.script("/slow", HANG)
    steps = {
        "pay": post("/pay", {"n": "{{ input.n }}"}, idempotent=True, next="nap"),
        "nap": {"wait": "1s", "next": "ship"},
        "ship": post("/ship", {"n": "{{ input.n }}"}, idempotent=True),
    }
    site.post("workflows/", source=source(**steps))
    site.post("workflows/", source=source("slow", go=post("/slow", idempotent=True, timeout="2m")))
    site.start("slow")
    enough, started = threading.Event(), []

    def keep_starting():
        while not enough.wait(0.05):
            started.append(site.start(n=len(started)))

    with ThreadPoolExecutor() as pool:
        load = pool.submit(keep_starting)
        try:
            until(lambda: partner.sent("/ship") and partner.sent("/slow"))
            before = list(started)
            site.manage("backup", "nightly.zip")
        finally:
            enough.set()
        load.result()
    refused = site.manage("restore", "nightly.zip", "--replace", check=False)
    assert refused.returncode == 1 and "Workers are running" in refused.stderr
    site.kill()
    partner.release.set()

    (tmp_path / "new").mkdir()
    with Site(tmp_path / "new") as new:
        said = new.manage("restore", tmp_path / "nightly.zip").stdout
        assert "Unfinished runs" in said and "in flight or in doubt" in said
        assert "ok   promise" in new.manage("doctor", check=False).stdout
        sent = len(partner.requests)
        new.up()
        until(lambda: not new.get("runs/?status=running")["results"])
        assert len(partner.requests) == sent
        finished = {run["id"] for run in every_run(new) if run["status"] == "succeeded"}

        new.manage("resume")
        until(lambda: {run["status"] for run in every_run(new)} == {"succeeded"})
        assert {run["id"] for run in every_run(new)} >= set(before)
        assert "Traceback" not in new.log
    again = {request.json["n"] for request in partner.requests[sent:] if request.target != "/slow"}
    assert finished and not finished & {started[n] for n in again}
    first, second = partner.sent("/slow")
    assert first.key == second.key


def every_run(site):
    page = site.get("runs/")
    runs = page["results"]
    while page["next"]:
        page = site.get(page["next"].partition("/api/v1/")[2])
        runs += page["results"]
    return runs


@contextmanager
def long_migration(site):
    """Holds the locks that one would."""
    if url := site.environment.get("DATABASE_URL"):
        database, lock = psycopg.connect(url), "LOCK core_job, core_heartbeat"
    else:
        database = sqlite3.connect(site.folder / "home/opsconsole.sqlite3", timeout=30)
        lock = "BEGIN IMMEDIATE"
    with closing(database):
        database.execute(lock)
        yield


def test_a_worker_waits_out_a_migration_without_being_restarted(site):
    site.up()
    site.manage("team", "add", "ops", "--member", "admin")
    site.post("workflows/", source=source(first={"set": {"a": 1}, "next": "done"}))
    site.manage("migrate", "sessions", "zero")
    until(lambda: "sessions.0001_initial" in site.http.get("/readyz").text)
    run = site.start()
    with long_migration(site):
        time.sleep(cluster.HUNG_SECONDS + 2)  # another process's clock cannot be moved
    assert site.get(f"runs/{run}/")["status"] == "running"
    site.manage("migrate")
    site.reaches(run, "succeeded")
    assert site.log.count("Taking no jobs") == 1
    assert "restarting" not in site.log and "Traceback" not in site.log

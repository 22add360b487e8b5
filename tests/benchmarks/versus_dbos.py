"""Runs the product and DBOS back to back on one PostgreSQL, and writes .bench/ratios.json."""

import json
import os
import statistics
import subprocess
import sys
from contextlib import ExitStack

import httpx2
import psycopg

from tests.benchmarks import ours, timing
from tests.support.postgres import Postgres
from tests.support.site import ROOT

ROUNDS = 3
UNITS = {"latency": "ms", "steps": "steps/s", "http": "steps/s"}
# The best that were found for each kind of work.
DBOS_SETTINGS = {
    "steps": {"processes": 2, "poll": 0.05, "concurrency": 50, "pool": 4},
    "http": {"processes": 2, "poll": 0.05, "concurrency": 100, "pool": 8},
    "latency": {"processes": 1, "poll": 0.005, "concurrency": 200, "pool": 8},
}


def measure_dbos(server, partner, work, settings):
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute("DROP DATABASE IF EXISTS dbos WITH (FORCE)")
        connection.execute("CREATE DATABASE dbos")
    environment = os.environ | {
        "BENCH_DATABASE": server.replace("/postgres", "/dbos"),
        "BENCH_PARTNER": partner,
        "BENCH_SETTINGS": json.dumps(settings),
    }
    command, shared = (
        [sys.executable, "-m", "tests.benchmarks.dbos_side"],
        {"env": environment, "cwd": ROOT},
    )
    with ExitStack() as running:
        for _ in range(settings["processes"]):
            worker = running.enter_context(
                subprocess.Popen([*command, "worker"], stdout=subprocess.PIPE, **shared)
            )
            running.callback(worker.kill)
            assert worker.stdout.readline().strip() == b"ready"
        return json.loads(subprocess.check_output([*command, work], **shared))


def require_each_write_once(partner, work):
    sent, different = httpx2.get(f"{partner}/count", trust_env=False).json()
    assert sent == different == (work == "http") * (timing.RUNS + timing.WARM_UP) * timing.STEPS, (
        sent,
        different,
    )


def main():
    ratios = {}
    with (
        Postgres() as postgres,
        ours.slow_partner() as partner,
        ours.installation(postgres.url, partner) as site,
    ):
        for work, unit in UNITS.items():
            mine, theirs = [], []
            for _ in range(ROUNDS):
                mine.append(ours.measure(site, work))
                require_each_write_once(partner, work)
                theirs.append(measure_dbos(postgres.url, partner, work, DBOS_SETTINGS[work]))
                require_each_write_once(partner, work)
            ratios[work] = round(statistics.median(mine) / statistics.median(theirs), 2)
            shown = [
                ", ".join(f"{figure:,.1f}" for figure in sorted(each)) for each in (mine, theirs)
            ]
            print(f"{work}, {unit}: ours {shown[0]}; DBOS {shown[1]}; ratio {ratios[work]}")
    (ROOT / ".bench").mkdir(exist_ok=True)
    (ROOT / ".bench/ratios.json").write_text(json.dumps(ratios, indent=2) + "\n")


if __name__ == "__main__":
    main()

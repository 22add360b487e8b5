"""Measures the seven figures of docs/performance.md, and writes them to .bench/ratios.json.

It exits 1 if a target is missed. Name some figures to measure only those.
"""

import json
import os
import socket
import statistics
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from functools import partial

import httpx2
import psycopg

from tests.benchmarks import costs, door, ours, processes, timing
from tests.support.postgres import Postgres
from tests.support.site import ROOT

ROUNDS = 3
MOST_MEGABYTES = 250
AT_LEAST = {"door": 2, "steps": 5, "http": 2.5}
AT_MOST = {"latency": 0.75, "children": 2, "growth": 5, "fairness": 3}
UNITS = {"door": "runs/s", "latency": "ms", "steps": "steps/s", "http": "steps/s"}
# The best that were found for each kind of work.
DBOS_SETTINGS = {
    "door": {"processes": 2, "threads": 16, "concurrency": 200, "pool": 4},
    "steps": {"processes": 2, "poll": 0.05, "concurrency": 50, "pool": 4},
    "http": {"processes": 2, "poll": 0.05, "concurrency": 100, "pool": 8},
    "latency": {"processes": 1, "poll": 0.005, "concurrency": 200, "pool": 8},
}
WRITES = {
    "door": (door.ORDERS + door.WARM_UP) * door.WRITES,
    "http": (timing.RUNS + timing.WARM_UP) * timing.STEPS,
}


@contextmanager
def _started(command, **more):
    with subprocess.Popen([sys.executable, "-m", *command], stdout=subprocess.PIPE, **more) as each:
        try:
            yield each
        finally:
            each.terminate()


def measure_dbos(server, partner, work, settings):
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute("DROP DATABASE IF EXISTS dbos WITH (FORCE)")
        connection.execute("CREATE DATABASE dbos")
    database = server.replace("/postgres", "/dbos")
    given = {"DATABASE": database, "PARTNER": partner, "SETTINGS": json.dumps(settings)}
    shared = {"env": os.environ | {f"BENCH_{n}": value for n, value in given.items()}, "cwd": ROOT}
    if work == "door":
        return _dbos_door(database, settings, shared)
    with ExitStack() as running:
        for _ in range(settings["processes"]):
            worker = running.enter_context(_started([_DBOS_SIDE, "worker"], **shared))
            assert worker.stdout.readline().strip() == b"ready"
        return json.loads(
            subprocess.check_output([sys.executable, "-m", _DBOS_SIDE, work], **shared)
        )


_DBOS_SIDE = "tests.benchmarks.dbos_side"


def _dbos_door(database, settings, shared):
    def has(condition):
        query = f"SELECT 1 FROM dbos.workflow_status WHERE {condition} LIMIT 1"
        return watcher.execute(query).fetchone()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = ["gunicorn", "tests.benchmarks.dbos_web:app", f"--bind=fd://{listener.fileno()}"]
        command += [f"--workers={settings['processes']}", f"--threads={settings['threads']}"]
        command += ["--log-level=error", "--no-control-socket", "--graceful-timeout=1"]
        with (
            _started(command, pass_fds=[listener.fileno()], **shared) as web,
            psycopg.connect(database, autocommit=True) as watcher,
        ):
            for _ in range(settings["processes"]):
                assert web.stdout.readline().strip() == b"ready"
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            rate = door.measure(url, lambda: not has("status IN ('ENQUEUED', 'PENDING')"))
            assert not has("status <> 'SUCCESS'")
            return rate


class Bench:
    def __init__(self, postgres, partner, site):
        self.postgres, self.partner, self.site, self.largest = postgres, partner, site, 0

    @contextmanager
    def running(self):
        """`up`, with its defaults. It is stopped while DBOS is measured."""
        process = self.site.up()
        try:
            yield process
            assert not self.site.ask(
                "SELECT COUNT(*) FROM workflows_run WHERE status <> 'succeeded'"
            )
            self.largest = max(self.largest, processes.megabytes(process.pid))
        finally:
            process.terminate()
            process.wait()

    def require_each_write_once(self, work):
        sent, different = httpx2.get(f"{self.partner}/count", trust_env=False).json()
        assert sent == different == WRITES.get(work, 0), (sent, different)

    def measure_ours(self, work):
        with self.running():
            if work == "door":
                return door.measure(self.site.url, self.site.is_idle)
            return ours.run_module(self.site, "our_client", work)

    def against_dbos(self, work):
        mine, theirs = [], []
        for _ in range(ROUNDS):
            mine.append(self.measure_ours(work))
            self.require_each_write_once(work)
            theirs.append(measure_dbos(self.postgres.url, self.partner, work, DBOS_SETTINGS[work]))
            self.require_each_write_once(work)
        print(f"{work}, {UNITS[work]}: ours {_listed(mine)}; DBOS {_listed(theirs)}")
        return statistics.median(mine) / statistics.median(theirs)

    def children(self):
        with self.running() as process:
            rounds = [
                costs.children(self.site, [process.pid, self.postgres.pid]) for _ in range(ROUNDS)
            ]
        apart, inline = zip(*rounds, strict=True)
        print(f"children, CPU s: in child runs {_listed(apart)}; inline {_listed(inline)}")
        return statistics.median(apart) / statistics.median(inline)

    def growth(self):
        with self.running():
            long, short = costs.growth(self.site)
        print(f"growth, MB written: {long:.2f} for 40 steps; {short:.2f} for 10")
        return long / short

    def fairness(self):
        with self.running():
            times = {flood: costs.fairness(self.site, flood) for flood in costs.FLOODS}
        httpx2.get(f"{self.partner}/count", trust_env=False)
        for flood, (busy, idle) in times.items():
            print(f"fairness, s: {busy:.2f} under the flood of {flood}; {idle:.2f} when idle")
        return max(max(busy - 1, 0) / idle for busy, idle in times.values())


def _listed(figures):
    return ", ".join(f"{figure:,.1f}" for figure in sorted(figures))


def main():
    with (
        Postgres() as postgres,
        ours.slow_partner() as partner,
        ours.installation(postgres.url, partner) as site,
    ):
        bench, ratios = Bench(postgres, partner, site), {}
        for name in sys.argv[1:] or [*AT_LEAST, *AT_MOST]:
            measure = partial(bench.against_dbos, name) if name in UNITS else getattr(bench, name)
            ratios[name] = round(measure(), 2)
            print(f"{name}: {ratios[name]}", flush=True)
    (ROOT / ".bench").mkdir(exist_ok=True)
    (ROOT / ".bench/ratios.json").write_text(json.dumps(ratios, indent=2) + "\n")
    print(f"The largest process held {bench.largest} MB.")
    missed = [
        f"{name} is {ratio}, and its target is {(AT_LEAST | AT_MOST)[name]}"
        for name, ratio in ratios.items()
        if not AT_LEAST.get(name, ratio) <= ratio <= AT_MOST.get(name, ratio)
    ]
    if bench.largest > MOST_MEGABYTES:
        missed.append(f"a process passed {MOST_MEGABYTES} MB")
    sys.exit(f"Missed: {'; '.join(missed)}." if missed else 0)


if __name__ == "__main__":
    main()

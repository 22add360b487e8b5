"""Measures what could grow: pages and throughput at a million runs, idling, memory and clusters."""

import statistics
import sys
import time

from tests.benchmarks import ours
from tests.benchmarks.processes import cpu_seconds, megabytes
from tests.support.postgres import Postgres

IDLE_SECONDS = 60


def rate(site, work="steps", cluster_count=1):
    with ours.clusters(site, cluster_count):
        return round(statistics.median(ours.run_module(site, "our_client", work) for _ in range(3)))


def million(site):
    print(f"Empty: {rate(site):,} steps/s")
    ours.run_module(site, "million", "fill")
    print(f"At a million: {rate(site):,} steps/s")
    for name, figure in ours.run_module(site, "million", "look").items():
        print(f"{name}: {figure}" + " ms" * isinstance(figure, int))
    with ours.clusters(site) as (cluster,):
        before = megabytes(cluster.pid)
        print(ours.run_module(site, "million", "move"))
        print(f"The largest process held {before} MB before, and then {megabytes(cluster.pid)}.")


def visibility(site):
    ours.run_module(site, "million", "fill")
    for name, figure in ours.run_module(site, "million", "hide").items():
        print(f"{name}: {figure}")


def idle(site):
    with ours.clusters(site) as (worker,):
        time.sleep(5)
        used = cpu_seconds(worker.pid)
        time.sleep(IDLE_SECONDS)
        print(f"Idle: {(cpu_seconds(worker.pid) - used) / IDLE_SECONDS:.1%} of a core")


def memory(site):
    with ours.clusters(site) as (worker,):
        for done in range(20_000, 100_001, 20_000):
            ours.run_module(site, "our_client", "steps", 20_000)
            print(
                f"After {done:,} runs: {megabytes(worker.pid, 'VmRSS')} MB in the largest process"
            )


def both_rates(site, count=1):
    return f"{rate(site, 'steps', count):,} steps/s, {rate(site, 'http', count):,} writes/s"


def two_clusters(site):
    print(f"One cluster: {both_rates(site)}")
    print(f"Two clusters: {both_rates(site, 2)}")


def sqlite(site):
    print(f"SQLite: {both_rates(site)}, {ours.measure(site, 'latency'):.0f} ms")


def main():
    parts = {
        part.__name__: part for part in (million, visibility, idle, memory, two_clusters, sqlite)
    }
    with Postgres() as postgres, ours.slow_partner() as partner:
        for name in sys.argv[1:] or parts:
            with ours.installation(None if name == "sqlite" else postgres.url, partner) as site:
                parts[name](site)


if __name__ == "__main__":
    main()

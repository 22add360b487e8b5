"""The figures that compare the product with itself: child runs, growing data, and fairness."""

import statistics
import time

from tests.benchmarks import processes

ITEMS = 2000
RUNS_OF_EACH_LENGTH = 10
FLOODS = {"crawl": 2000, "http": 5000}


def _finish(site, workflow, **given):
    run = site.start(workflow, **given)
    while site.ask("SELECT finished_at IS NULL FROM workflows_run WHERE id = %s", run):
        time.sleep(0.1 if given else 0.005)
    assert site.ask("SELECT status FROM workflows_run WHERE id = %s", run) == "succeeded"


def children(site, pids):
    """The processor time of a list in child runs, and inline. `pids` are ours and PostgreSQL's."""

    def cpu(workflow, count):
        before = sum(map(processes.cpu_seconds, pids))
        _finish(site, workflow, items=[{"sku": f"SKU-{n}"} for n in range(count)])
        return sum(map(processes.cpu_seconds, pids)) - before

    for workflow in ("in-children", "inline"):
        cpu(workflow, 50)
    return cpu("in-children", ITEMS), cpu("inline", ITEMS)


def growth(site):
    """The megabytes of write-ahead log for a run of 40 steps, and for one of 10."""

    def written(workflow):
        _finish(site, workflow)
        before = site.ask("SELECT pg_current_wal_insert_lsn()")
        for _ in range(RUNS_OF_EACH_LENGTH):
            _finish(site, workflow)
        since = site.ask("SELECT pg_wal_lsn_diff(pg_current_wal_insert_lsn(), %s)", before)
        return float(since) / RUNS_OF_EACH_LENGTH / 2**20

    return written("large-40"), written("large-10")


def fairness(site, flood):
    """The seconds of a lone run: the slowest of five under a flood, and the median when idle."""

    def lone():
        began = time.perf_counter()
        _finish(site, "lone")
        return time.perf_counter() - began

    idle = statistics.median(lone() for _ in range(5))
    for _ in range(FLOODS[flood] // 1000):
        site.post("runs/batch/", runs=[{"workflow": flood, "input": {"number": 1}}] * 1000)
    busy = max(time.sleep(0.3) or lone() for _ in range(5))
    assert not site.is_idle(), "the flood ended too soon to count"
    while not site.is_idle():
        time.sleep(0.25)
    return busy, idle

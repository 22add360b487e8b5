"""Does one fault at a time, makes sure that it was what its name says, and times the recovery.

Only processes under the trial's own supervisors are ever signalled.
"""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from signal import SIGCONT, SIGKILL, SIGSTOP

from tests.chaos import plan
from tests.support.site import running, signal_all, until

PATIENCE = 120


@dataclass(frozen=True)
class Fault:
    kind: str
    held: int  # jobs that its victim held
    resumed_after: float  # seconds until the last of them had moved; infinite if one never did


class Saboteur:
    def __init__(self, *, clusters, postgres, disk, watch, start_runs, kinds, lease, luck):
        self._disk, self._start_runs, self._kinds = disk, start_runs, kinds
        self._clusters, self._postgres, self._watch = clusters, postgres, watch
        self._lease, self._luck = lease, luck
        self._round = []

    def strike(self):
        """Each round has every kind once."""
        self._round = self._round or self._luck.sample(self._kinds, len(self._kinds))
        kind = self._round.pop()
        self.wait_until_whole()
        time.sleep(self._luck.random())  # so that faults do not fall in step with the clerk
        return Fault(kind, *KINDS[kind](self))

    def wait_until_whole(self):
        for cluster in self._clusters:
            until(lambda each=cluster: each.is_whole(self._watch.live_clusters()), PATIENCE, 0.3)

    def kill_busy_worker(self):
        worker, jobs, since = until(self._stop_a_busy_worker, PATIENCE, 0.05)
        self._kill([worker])
        return len(jobs), self._until_moved(jobs, since)

    def kill_idle_worker(self):
        """It held nothing, so the time is until its cluster next claims a job."""
        cluster, worker, since = until(self._stop_an_idle_worker, PATIENCE, 0.05)
        self._kill([worker])
        return 0, self._time(lambda: self._watch.claimants(since) & set(cluster.processes()), since)

    def kill_cluster(self):
        """Half the time its supervisor dies too, and is started again as systemd would."""
        cluster, jobs, since = until(self._stop_a_busy_cluster, PATIENCE, 0.05)
        if self._luck.random() < 0.5:
            cluster.supervisor.send_signal(SIGSTOP)
            self._kill([*cluster.processes(), cluster.supervisor.pid])
            cluster.supervisor.wait()
            cluster.start()
        else:
            self._kill(cluster.processes())
        return len(jobs), self._until_moved(jobs, since)

    def freeze_worker(self, state="idle"):
        """It is thawed only after its jobs have moved, and then carries on with what it had."""
        worker, jobs, since = until(lambda: self._stop_a_busy_worker(state), PATIENCE, 0.01)
        resumed_after = self._until_moved(jobs, since)
        time.sleep(max(since + self._lease + self._luck.uniform(0.5, 3) - time.time(), 0))
        signal_all([worker], SIGCONT)
        return len(jobs), resumed_after

    def freeze_worker_in_transaction(self):
        return self.freeze_worker("locking")

    def restart_postgres(self):
        """As a crash, and sometimes for longer than the lease. It is timed from its return."""
        before = until(self._watch.holders, PATIENCE, 0.05)
        self._postgres.stop()
        try:
            time.sleep(self._luck.uniform(0, self._lease + 1))
        finally:
            since = time.time()
            self._postgres.start()
        back_after = time.time() - since
        self._watch.reconnect()
        holders = [*before.values(), *self._watch.holders().values()]
        jobs = list({job for held in holders for job in held})
        return sum(map(len, before.values())), self._until_moved(jobs, since) - back_after

    def fill_disk(self):
        """For longer than the lease. It is timed from when there is room again."""
        held = sum(map(len, until(self._watch.holders, PATIENCE, 0.05).values()))
        self._disk.fill()
        try:
            assert not self._watch.takes_writes()
            time.sleep(self._lease + self._luck.uniform(0.5, 3))
            jobs = [job for each in self._watch.holders().values() for job in each]
        finally:
            self._disk.make_room()
        return held, self._until_moved(jobs, time.time())

    def hang_in_transaction(self):
        return self._hang(plan.HANG_IN_TRANSACTION, 1)

    def hang_in_threads(self):
        return self._hang(plan.HANG_IN_THREAD, 15)

    def _hang(self, workflow, count):
        """It is timed from the action's timeout until each of its runs is with a person."""
        return count, self._time_runs(workflow, count, "blocked") - plan.HANG_TIMEOUT

    def flood(self):
        """A slow partner gets three times its limit of calls. A lone run of another is timed."""
        count, going = 3 * plan.FLOOD_IN_FLIGHT, ("running", "waiting")
        self._start_runs(plan.FLOOD, count)
        until(lambda: self._watch.count_runs(plan.FLOOD, "waiting"), PATIENCE, 0.05)
        seconds = self._time_runs(plan.LONE, 1, "succeeded")
        until(lambda: not self._watch.count_runs(plan.FLOOD, *going), PATIENCE, 0.5)
        return count, seconds

    def _time_runs(self, workflow, count, status):
        goal, since = self._watch.count_runs(workflow, status) + count, time.time()
        self._start_runs(workflow, count)
        return self._time(lambda: self._watch.count_runs(workflow, status) >= goal, since)

    def _stop_a_busy_worker(self, state=None):
        """The one that holds most. Stopping it first fixes what it holds, and its state."""
        held, drains = self._watch.holders(), self._watch.drains()
        ours = {pid for cluster in self._clusters for pid in cluster.workers()}
        if not (busy := ours & held.keys() & drains.keys()):
            return None
        worker = max(busy, key=lambda pid: len(held[pid]))
        for _ in range(50):
            if state in (None, self._watch.drains().get(worker)):
                jobs, since = self._stop([worker])
                if jobs and state in (None, self._watch.drains().get(worker)):
                    return worker, jobs, since
                signal_all([worker], SIGCONT)
            time.sleep(0.01)
        return None

    def _stop_an_idle_worker(self):
        cluster = self._luck.choice(self._clusters)
        if not (idle := set(cluster.workers()) - self._watch.drains().keys()):
            return None
        worker = max(idle, key=_is_reading_a_pipe)  # that one holds the lock of django-q2's queue
        jobs, since = self._stop([worker])
        if not (jobs or worker in self._watch.drains()):
            return cluster, worker, since
        signal_all([worker], SIGCONT)
        return None

    def _stop_a_busy_cluster(self):
        cluster = self._luck.choice(self._clusters)
        processes = cluster.processes()
        if not self._watch.holders().keys() & set(processes):
            return None
        jobs, since = self._stop(processes)
        if jobs:
            return cluster, jobs, since
        signal_all(processes, SIGCONT)
        return None

    def _stop(self, pids):
        """Returns the jobs that they hold once their last statements have ended, and the time."""
        since = time.time()
        signal_all(pids, SIGSTOP)
        until(lambda: not running(pids, but="TZ"), PATIENCE, 0.01)
        until(lambda: "active" not in map(self._watch.drains().get, pids), PATIENCE, 0.01)
        held = self._watch.holders()
        return [job for pid in pids for job in held.get(pid, [])], since

    def _kill(self, pids):
        signal_all(pids, SIGKILL)
        until(lambda: not running(pids))

    def _until_moved(self, jobs, since):
        def all_have_moved():
            left[:] = self._watch.unmoved(left, since)
            return not left

        left = list(jobs)
        return self._time(all_have_moved, since)

    def _time(self, has_resumed, since):
        while not has_resumed():
            if time.time() > since + self._lease + PATIENCE:
                return float("inf")
            time.sleep(0.1)
        return time.time() - since


def _is_reading_a_pipe(pid):
    with suppress(OSError):
        return "pipe" in Path(f"/proc/{pid}/wchan").read_text()
    return False


IDLE_KILL = "kill -9 of an idle worker"
RESTART = "PostgreSQL restarted"
KINDS = {
    "kill -9 of a busy worker": Saboteur.kill_busy_worker,
    IDLE_KILL: Saboteur.kill_idle_worker,
    "kill -9 of a whole cluster": Saboteur.kill_cluster,
    "worker frozen past its lease": Saboteur.freeze_worker,
    "worker frozen with rows locked": Saboteur.freeze_worker_in_transaction,
    RESTART: Saboteur.restart_postgres,
    "disk full": Saboteur.fill_disk,
    "action hung in a transaction": Saboteur.hang_in_transaction,
    "actions hung in threads": Saboteur.hang_in_threads,
    "flood at a slow partner": Saboteur.flood,
}


def kinds_for(database):
    """A process that is frozen with SQLite's one lock stops all others until it is thawed."""
    unfit = (Saboteur.freeze_worker_in_transaction, Saboteur.restart_postgres)
    return [kind for kind, fault in KINDS.items() if database != "sqlite" or fault not in unfit]

"""Sets the stage, runs the work under faults, and has it judged."""

import json
import random
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass
from functools import partial

from tests.chaos.clusters import Cluster
from tests.chaos.faults import Fault, Saboteur, kinds_for
from tests.chaos.judge import Verdict, judge, repeated_by_restore
from tests.chaos.partner import UnreliablePartner
from tests.chaos.plan import Plan
from tests.chaos.watch import SQLiteWatch, Watch
from tests.support.pgbouncer import PgBouncer
from tests.support.postgres import Postgres
from tests.support.site import ROOT, Site
from tests.support.small_disk import SmallDisk

DISK_MEGABYTES = 4000


@dataclass(frozen=True)
class Result:
    plan: Plan
    verdict: Verdict
    faults: list[Fault]
    partner: UnreliablePartner
    runs: int
    hung_clusters: int
    carried: int  # writes, over the restore
    seconds: float


def run_trial(plan, folder, on_fault=lambda fault, runs: None):
    began = time.monotonic()
    with ExitStack() as stack:
        partner = stack.enter_context(closing(UnreliablePartner(plan.seed, plan.misdeeds)))
        disk = stack.enter_context(SmallDisk(DISK_MEGABYTES))
        site, postgres = _install(stack, plan, folder, disk)
        direct = site.environment.get("DATABASE_URL")
        if plan.database == "pgbouncer":
            pooler = stack.enter_context(PgBouncer(direct))
            site.environment["DATABASE_URL"] = pooler.url_for(direct)
        clerk = stack.enter_context(_clerk(site, partner, plan))
        file = disk.folder / "home/opsconsole.sqlite3"
        watch = Watch(direct, plan.lease) if direct else SQLiteWatch(file, plan.lease)
        stack.callback(watch.close)
        tell = partial(print, file=clerk.stdin, flush=True)
        saboteur = Saboteur(
            clusters=[Cluster(site), Cluster(site)],
            postgres=postgres,
            disk=disk,
            watch=watch,
            start_runs=tell,
            kinds=kinds_for(plan.database),
            lease=plan.lease,
            luck=random.Random(plan.seed),
        )
        saboteur.wait_until_whole()
        tell("Begin.")
        faults = []
        while len(faults) < plan.faults or watch.runs_started() < plan.runs:
            assert clerk.poll() is None, "The clerk has stopped."
            faults.append(saboteur.strike())
            on_fault(faults[-1], watch.runs_started())
            if time.monotonic() > began + 60 * plan.minutes:
                break
        site.manage("backup", "midway.zip")
        tell("Stop.")
        books = json.loads(clerk.stdout.readline())
        verdict = judge(books, partner.applied, partner.manners, partner.alerts)
        carried = _restore(site, clerk)
    verdict.twice += [
        f"{name} was applied again after the restore"
        for name in repeated_by_restore(partner.applied)
        if name not in str(verdict.twice)
    ]
    hung, seconds = site.log.count("is hung"), time.monotonic() - began
    return Result(plan, verdict, faults, partner, books["started"], hung, carried, seconds)


def _install(stack, plan, folder, disk):
    """Its tables are on the small disk. PostgreSQL's log of writes is on the real one."""
    apps = {"OPSCONSOLE_APPS": "tests.hanging_app,tests.chaos.app", "PYTHONPATH": str(ROOT)}
    settings, postgres = apps | {"OPSCONSOLE_LEASE": str(plan.lease)}, None
    if plan.database == "sqlite":
        settings |= {"server": "", "OPSCONSOLE_HOME": f"{disk.folder}/home"}
    else:
        postgres = stack.enter_context(Postgres(tables_in=disk.folder))
        settings |= {"server": postgres.url, "tablespace": postgres.TABLESPACE}
    return stack.enter_context(Site(folder, **settings)), postgres


def _restore(site, clerk):
    """Goes back to the backup, and lets its work go on. Returns how many writes were carried."""
    site.kill()
    site.manage("shell", "-c", "Heartbeat.objects.all().delete()")
    restored = site.manage("restore", "midway.zip", "--replace", "--json", seconds=900)
    # A message that a negotiation planned after the backup gets a new reference.
    site.manage("pause", "--account", "front")
    site.manage("resume")
    Cluster(site)
    clerk.communicate("Rest.\n")
    return json.loads(restored.stdout)["to_check"]["sent_since"]


@contextmanager
def _clerk(site, partner, plan):
    with subprocess.Popen(
        [sys.executable, "-m", "tests.chaos.clerk", partner.url, json.dumps(asdict(plan))],
        env=site.environment | {"DJANGO_SETTINGS_MODULE": "opsconsole.settings"},
        cwd=ROOT,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as clerk:
        try:
            assert clerk.stdout.readline(), "The clerk could not set up."
            yield clerk
        finally:
            clerk.kill()

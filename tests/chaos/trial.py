"""Sets the stage, runs the work under faults, and has it judged."""

import json
import random
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass

from tests.chaos.clusters import Cluster
from tests.chaos.faults import Fault, Saboteur
from tests.chaos.judge import Verdict, judge
from tests.chaos.partner import UnreliablePartner
from tests.chaos.plan import Plan
from tests.chaos.watch import Watch
from tests.support.postgres import Postgres
from tests.support.site import ROOT, Site


@dataclass(frozen=True)
class Result:
    plan: Plan
    verdict: Verdict
    faults: list[Fault]
    partner: UnreliablePartner
    runs: int
    hung_clusters: int
    seconds: float


def run_trial(plan, folder, on_fault=lambda fault, runs: None):
    began = time.monotonic()
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres())
        partner = stack.enter_context(closing(UnreliablePartner(plan.seed, plan.misdeeds)))
        site = Site(folder, server=postgres.url, OPSCONSOLE_LEASE=str(plan.lease))
        clerk = stack.enter_context(_clerk(stack.enter_context(site), partner, plan))
        watch = stack.enter_context(closing(Watch(site.environment["DATABASE_URL"], plan.lease)))
        saboteur = Saboteur(
            clusters=[Cluster(site), Cluster(site)],
            postgres=postgres,
            watch=watch,
            lease=plan.lease,
            luck=random.Random(plan.seed),
        )
        saboteur.wait_until_whole()
        print("Begin.", file=clerk.stdin, flush=True)
        faults = []
        while len(faults) < plan.faults or watch.runs_started() < plan.runs:
            assert clerk.poll() is None, "The clerk has stopped."
            faults.append(saboteur.strike())
            on_fault(faults[-1], watch.runs_started())
            if time.monotonic() > began + 60 * plan.minutes:
                break
        books = json.loads(clerk.communicate()[0])
    verdict = judge(books, partner.applied, partner.manners)
    hung = site.log.count("is hung")
    return Result(plan, verdict, faults, partner, books["started"], hung, time.monotonic() - began)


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

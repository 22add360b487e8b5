"""Measures a real cluster with 10,000 waiting negotiations, and with one."""

import tempfile
import time

from tests.benchmarks.scale import cpu_seconds
from tests.support.site import Site, until
from tests.support.steam import Steam

COPIES, SECONDS = 9_999, 90
FRONT, THEM = "76561202200000901", "76561202200000001"

# One negotiation gets to its wait by itself. The rest are copies of its rows.
COPY = f"""
from django.db import transaction
from orchestration.core.models import Job
from orchestration.negotiations.models import Contact, Negotiation, Task

def copies(rows, changes):
    values = [{{k: v for k, v in row.items() if k != "id"}} for row in rows.values()]
    return rows.model.objects.bulk_create(
        rows.model(**row | change) for change in changes for row in values
    )

ids = [{{"steam_id": str({THEM} + 1000 + n)}} for n in range({COPIES})]
with transaction.atomic():  # or the watchdog may find them all without their jobs
    contacts = copies(Contact.objects.all(), ids)
    made = copies(Negotiation.objects.all(), [{{"contact_id": each.pk}} for each in contacts])
    copies(Task.objects.filter(status="queued"), [{{"negotiation_id": each.pk}} for each in made])
    jobs = Job.objects.filter(subject_type="negotiation")
    copies(jobs, [{{"subject_id": str(each.pk)}} for each in made])
"""
COUNT = """
from orchestration.core.models import Incident, Job
from orchestration.negotiations.models import Ruling
print(Ruling.objects.count(), Incident.objects.count(), hash(tuple(
    int(due.timestamp()) + wakes for due, wakes in Job.objects.values_list("due_at", "wakes")
)))
"""


def watch(site, steam, pid, label):
    def state():
        return site.manage("shell", "-v0", "-c", COUNT).stdout, len(steam.requests)

    before, used = state(), cpu_seconds(pid)
    time.sleep(SECONDS)
    share = (cpu_seconds(pid) - used) / SECONDS
    work = "no" if state() == before else "SOME"
    print(f"{label}: {share:.1%} of a core; {work} jobs, decisions or requests in {SECONDS} s")


def main():
    steam = Steam()
    steam.holdings = {FRONT: ["Rifle"], THEM: ["Rifle"]}
    with tempfile.TemporaryDirectory() as folder, Site(folder) as site:
        process = site.up()
        site.set_up(steam)
        site.manage("connection", "change", "partner", "--rate-limit", "100/s")
        ways = {"owner": "ops", "gateway": "partner", "market": "partner"}
        site.post("accounts/", name="front", steam_id=FRONT, **ways)
        site.post("negotiations/", account="front", contact=THEM)
        until(
            lambda: site.get("negotiations/?waiting_for=contact")["results"] and steam.ledger, 120
        )
        time.sleep(5)
        watch(site, steam, process.pid, "1 waiting")
        site.manage("shell", "-v0", "-c", COPY)
        watch(site, steam, process.pid, f"{COPIES + 1:,} waiting")
    steam.close()


if __name__ == "__main__":
    main()

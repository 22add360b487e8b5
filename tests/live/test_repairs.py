"""Real clusters carry out an operation through a kill, and share a concurrency limit."""

import threading
from collections import Counter

import pytest

from tests.live.test_fans_and_triggers import two_clusters
from tests.support.definitions import post, source
from tests.support.site import until

RUNS = 200
EXPIRE_LEASES = """
Job.objects.exclude(fence=None).update(lease_until="2020-01-01 00:00Z")
print(Operation.objects.get().status)
"""


@pytest.mark.once(on="postgresql")
def test_an_operation_that_is_killed_half_way_does_each_item_once(site, partner):
    site.up()
    site.set_up(partner)
    charge = post("/charge", {"n": "{{ input.n }}"}, next="lost")
    site.post("workflows/", source=source(charge=charge))
    site.post("runs/batch/", runs=[{"workflow": "flow", "input": {"n": n}} for n in range(RUNS)])

    def count(status):
        return len(site.get(f"runs/?status={status}&page_size=500")["results"])

    until(lambda: count("failed") == RUNS)
    site.post("workflows/", source=source(charge=charge | {"next": "done"}))
    at = f"operations/{site.post('runs/restart/', filter={'status': 'failed'})['id']}/"
    until(lambda: site.get(at)["done"])
    site.kill()
    assert site.manage("shell", "-v0", "-c", EXPIRE_LEASES).stdout.strip() == "running"
    site.up()

    until(lambda: site.get(at)["status"] == "finished" and count("succeeded") == RUNS)
    items = site.get(f"{at}items/?page_size=500")["results"]
    assert (site.get(at)["done"], len({each["run"] for each in items})) == (RUNS, RUNS)
    assert sorted(each.json["n"] for each in partner.sent("/charge")) == list(range(RUNS))


@pytest.mark.once(on="postgresql")
def test_two_clusters_never_exceed_a_limit(site, partner):
    two_clusters(site, partner)
    under_way, most, lock = Counter(), Counter(), threading.Lock()

    def count(sent):
        with lock:
            under_way[who := sent.json["who"]] += 1 if sent.target == "/in" else -1
            most[who] = max(most[who], under_way[who])
        return 200, {}

    partner.script("/in", count)
    partner.script("/out", count)
    who = {"who": "{{ input.who }}"}
    top = {"concurrency": {"key": "{{ input.who }}", "limit": 2}}
    steps = {"enter": post("/in", who, next="leave"), "leave": post("/out", who)}
    site.post("workflows/", source=source(top=top, **steps))
    site.post(
        "runs/batch/", runs=[{"workflow": "flow", "input": {"who": n % 3}} for n in range(90)]
    )
    until(lambda: len(site.get("runs/?status=succeeded")["results"]) == 90)
    assert (max(most.values()), len(partner.requests)) == (2, 180)

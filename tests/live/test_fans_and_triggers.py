"""Real clusters that compete for one schedule, and for one run's items."""

import pytest

from tests.support.definitions import body, child, for_each, post, source, wait_for
from tests.support.site import until


def two_clusters(site, partner):
    site.up()
    site.set_up(partner)
    site.spawn("worker")
    until(lambda: site.workers() == 2)


@pytest.mark.field_fault(13)
def test_two_clusters_fire_each_instant_once(site, partner):
    two_clusters(site, partner)
    tick = post("/tick", {"due": "{{ run.scheduled_for }}"})
    site.post("workflows/", source=source(top={"triggers": [{"cron": "* * * * * *"}]}, tick=tick))
    until(lambda: len(partner.sent("/tick")) >= 6)
    (trigger,) = site.get("triggers/")["results"]
    site.post(f"triggers/{trigger['id']}/off/")
    started = [run["scheduled_for"] for run in site.get("runs/")["results"]]
    until(lambda: len(site.get("runs/?status=succeeded")["results"]) == len(started))
    due = [request.json["due"] for request in partner.sent("/tick")]
    assert len(due) == len(set(due)) == len(set(started)) == len(site.get("runs/")["results"])


@pytest.mark.once(on="postgresql")
def test_two_clusters_share_items_children_and_events_and_lose_none(site, partner):
    two_clusters(site, partner)
    hear = wait_for(key="{{ input.n }}", next="send")
    site.post(
        "workflows/", source=source("inner", hear=hear, send=post("/send", {"n": "{{ input.n }}"}))
    )
    each = for_each(body(sub=child("inner", {"n": "{{ item }}"})), concurrency=15)
    site.post("workflows/", source=source(each=each))
    run = site.start(items=list(range(40)))
    for number in range(40):
        site.post("events/", name="paid", key=number)
    site.reaches(run, "succeeded")
    assert sorted(request.json["n"] for request in partner.sent("/send")) == list(range(40))
    assert site.get("incidents/")["results"] == []

"""The schedule that `migrate` installs, on real clusters."""

import json

import pytest

from tests.support.definitions import source
from tests.support.site import until

PRELUDE = """
import json
from datetime import timedelta
from django.utils import timezone
from django_q.models import OrmQ, Schedule, Task
from workflows.models import Run
now = timezone.now()
"""
AGE = """
Run.objects.filter(pk=1).update(finished_at=now - timedelta(days=91))
Schedule.objects.update(next_run=now - timedelta(days=3))
"""
LOOK = """
ran = list(Task.objects.filter(group="prune").values_list("success", flat=True))
print(json.dumps([ran, OrmQ.objects.count(), Schedule.objects.get().next_run > now]))
"""


@pytest.mark.once(on="postgresql")
def test_two_clusters_run_the_daily_prune_once(site):
    def shell(code):
        return site.manage("shell", "-v", "0", "-c", PRELUDE + code).stdout

    site.up()
    site.spawn("worker")
    site.manage("team", "add", "ops", "--member", "admin")
    site.post("workflows/", source=source(only={"end": "succeeded"}))
    old, new = (site.reaches(site.start(order=n), "succeeded")["id"] for n in (1, 2))
    until(lambda: site.workers() == 2)
    shell(AGE)

    until(lambda: site.get(f"runs/{old}/")["pruned_at"], seconds=120)
    assert site.get(f"runs/{old}/")["input"] == {}
    assert site.get(f"runs/{new}/")["input"] == {"order": 2}
    # Nothing is queued and the schedule has moved on, so the other cluster has nothing to take.
    seen = until(lambda: (state := json.loads(shell(LOOK)))[0] and not state[1] and state)
    assert seen == [[True], 0, True] and "Traceback" not in site.log

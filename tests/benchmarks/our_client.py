"""Queues runs through the product's own services, as the user `operator`, and times them."""

import django

django.setup()

from django.db import connection  # noqa: E402

from orchestration.core.actors import Actor  # noqa: E402
from tests.benchmarks import timing  # noqa: E402
from workflows import runs  # noqa: E402
from workflows.api import run_batches  # noqa: E402
from workflows.models import Run  # noqa: E402

ACTOR = Actor.at_shell("operator")
FIRST = Run.objects.order_by("pk").values_list("pk", flat=True).last() or 0


def queue(work, count):
    if count == 1:
        runs.start_run(workflow=work, input={"number": 0}, actor=ACTOR)
    else:
        run_batches.start([{"workflow": work, "input": {"number": n}} for n in range(count)], ACTOR)


def is_idle():
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM workflows_run WHERE status = 'running' LIMIT 1")
        return cursor.fetchone() is None


timing.report(queue, is_idle)
assert not Run.objects.filter(pk__gt=FIRST).exclude(status="succeeded").exists()

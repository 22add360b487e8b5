"""Stops an offboarded user's plans, whose tools were chosen by that user's permissions."""

from collections.abc import Iterator

from orchestration.core import audit
from orchestration.core.offboarding import Departure
from workflows.planner import plans
from workflows.planner.models import Plan


def stop_plans(departure: Departure) -> Iterator[str]:
    theirs = Plan.objects.filter(asked_by=departure.leaver, finished_at=None).order_by("pk")
    actor, reason = departure.actor, departure.reason
    for plan in theirs.select_for_update():
        audit.record("plan.cancel_requested", subject=plan.subject, actor=actor, reason=reason)
        plans.stop(plan, actor, reason)
        plan.store()
        yield f"{plan} was stopped. Ask its question again if it is still wanted."

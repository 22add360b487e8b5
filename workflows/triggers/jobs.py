"""The background job that starts a schedule's run, once for each due time."""

from datetime import timedelta
from itertools import chain

from django.db import transaction
from django.utils import timezone

from orchestration.core.actors import Actor
from orchestration.core.errors import Refused
from orchestration.core.inbox import incidents
from orchestration.core.models import IncidentKind, Job
from orchestration.core.queue.handlers import Done, Handler, Later, Next, Reply
from workflows.engine.runtime import new_runs
from workflows.models import Firing
from workflows.selectors import find_version
from workflows.triggers import services

# With `missed: skip`, even the latest due instant is missed once it is this late.
GRACE = timedelta(minutes=5)
# After a long time down, the missed instants are recorded this many to a turn.
AT_ONCE = 2000
REFUSED = "start_refused"


def _turn(job: Job, reply: Reply | None) -> Next:
    # The switch is read under the lock that starts the run, so "off" means off.
    trigger, now = services.find_trigger(job.subject_id, lock=True), timezone.now()
    cron = trigger.cron
    if not (trigger.is_on and cron and trigger.next_due):
        return Done()
    instants = chain([trigger.next_due], cron.schedule.after(trigger.next_due))
    upcoming = next(instants, None)
    passed: list[Firing] = []
    while upcoming and upcoming <= now and len(passed) < AT_ONCE:
        passed.append(Firing(trigger=trigger, due_at=upcoming, status=Firing.Status.MISSED))
        upcoming = next(instants, None)
    # The unique index has the last word: an instant that has a row is never fired again.
    known = trigger.firings.filter(due_at__gte=trigger.next_due).values_list("due_at", flat=True)
    seen = set(known)
    passed = [firing for firing in passed if firing.due_at not in seen]
    Firing.objects.bulk_create(passed)
    is_latest = passed and not (upcoming and upcoming <= now)
    if is_latest and (cron.catches_up or now - passed[-1].due_at <= GRACE):
        _fire(passed[-1])
    trigger.next_due = upcoming
    trigger.save(update_fields=["next_due"])
    return Later(upcoming) if upcoming else Done()


def _fire(firing: Firing) -> None:
    try:
        with transaction.atomic():
            start(firing)
    except Refused as refusal:
        firing.status, firing.detail = Firing.Status.REFUSED, refusal.detail
        firing.save()
        report_refusal(firing.trigger_id, refusal)


def start(firing: Firing) -> None:
    trigger = firing.trigger
    assert trigger.cron is not None
    firing.run = new_runs.start(
        find_version(trigger.workflow.name),
        dict(trigger.cron.input),
        Actor(trigger.runs_as, "schedule"),
        by=f"the schedule {trigger.name}",
        trigger=trigger,
        scheduled_for=firing.due_at,
    )
    firing.status, firing.detail = Firing.Status.FIRED, ""
    firing.save()


@transaction.atomic
def report_refusal(trigger_id: int, refusal: Refused) -> None:
    trigger = services.find_trigger(trigger_id, lock=True)
    incidents.open_incident(
        kind=IncidentKind.BLOCKED,
        subject=trigger.subject,
        code=REFUSED,
        cause=f"{trigger} could not start a run. {refusal.detail}",
        next_action="Its runs have the permissions of whoever published the workflow. Restore "
        "those, or have someone else publish it.",
        team=find_version(trigger.workflow.name).owner,
    )


HANDLER = Handler(services.FIRE, "orchestration", _turn)

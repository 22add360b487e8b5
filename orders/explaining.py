"""Answers "why is this order where it is?" from what was recorded."""

from dataclasses import replace

from django.utils import timezone

from orchestration.core.inbox import incidents
from orchestration.core.models import Job
from orchestration.core.queue import heartbeat
from orchestration.core.subjects import Disposition, Why
from orders import lifecycle, money, tracking
from orders.models import UNFINISHED, Order, Placement, TradingRules


def explain(order: Order) -> Why:
    trading = TradingRules.objects.get()
    evidence = lifecycle.evidence(order) if order.placements.exists() else {}
    if incident := incidents.open_for(order.subject).first():
        why = Why.of_incident(incident, Disposition.BLOCKED)
        return replace(why, status=order.status, evidence=evidence)
    why = Why(
        disposition=Disposition.FINISHED,
        status=order.status,
        cause=f"{order.status.capitalize()}. {order.reason}".strip(),
        evidence=evidence,
        owner=trading.team.slug,
        next_action="Nothing is needed.",
    )
    if order.status not in UNFINISHED:
        return why
    job = Job.objects.filter(kind=lifecycle.EXECUTE, **order.subject.columns).first()
    if job is None:
        cause = "No job or person has this order in hand, which should never happen."
        next_action = "The watchdog opens a stall for it within a minute."
        return replace(why, disposition=Disposition.NONE, cause=cause, next_action=next_action)
    waiting = job.due_at > timezone.now() and not job.lease_until
    return replace(
        why,
        disposition=Disposition.WAITING if waiting else Disposition.LIVE,
        cause=order.waiting_for or _progress(order, trading),
        next_action=heartbeat.workers().problem_for(job.lane) or "It carries on by itself.",
        due_at=job.due_at,
    )


def _progress(order: Order, trading: TradingRules) -> str:
    placement = order.live_placement()
    if placement is None:
        return f"{order.approver} approved it. It can be cancelled until it is placed."
    if placement.state == Placement.State.OPEN:
        filled = f"{money.rounded(placement.filled)} of {money.rounded(placement.quantity)}"
        ends = f"{tracking.deadline(placement, trading):%H:%M %Z}"
        return f"It is open at the venue, with {filled} filled. The rest is cancelled at {ends}."
    if placement.state == Placement.State.UNKNOWN:
        return "It may have reached the venue. It is looked up before anything is sent again."
    return "It is being sent to the venue."

"""Answers "why is this order where it is?" from what was recorded."""

from dataclasses import replace

from orchestration.core import subjects
from orchestration.core.inbox import incidents
from orchestration.core.models import Job
from orchestration.core.subjects import Disposition, Why
from orders import lifecycle, money, tracking
from orders.models import UNFINISHED, Order, Placement, TradingRules


def explain(order: Order) -> Why:
    trading = TradingRules.objects.get()
    evidence = lifecycle.evidence(order)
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
    return subjects.with_job_status(
        replace(why, cause=order.waiting_for or _progress(order, trading)), job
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

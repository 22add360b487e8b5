"""The background job that asks the decision tree for one decision, and carries it out."""

from dataclasses import replace
from datetime import datetime

from django.utils import timezone

from orchestration.core.inbox import incidents
from orchestration.core.models import Job
from orchestration.core.queue.handlers import Done, Handler, Later, Next, Reply
from orchestration.core.util.durations import format_duration
from orchestration.negotiations import (
    accounts,
    escalation,
    facts,
    lifecycle,
    outbox,
    playbooks,
    selectors,
    task_queue,
)
from orchestration.negotiations.models import Author, Control, Negotiation, Outcome, Queue
from orchestration.negotiations.rules import Action, Decision, Topic, decide, dollars

_CHECKS = (Action.CHECK_FRIEND, Action.CHECK_OURS, Action.CHECK_BASES)


def _turn(job: Job, reply: Reply | None) -> Next:
    with selectors.changing(job.subject_id) as negotiation:
        if negotiation.is_over or negotiation.control == Control.TAKEN_OVER:
            return Done()
        if negotiation.contact.stop_doubted_at:
            escalation.ask_if_it_is_a_stop(negotiation)
            return Done()
        if negotiation.control == Control.PAUSED or task_queue.blocking(negotiation):
            return _rest(negotiation)
        if turn_at := accounts.next_turn(negotiation):
            return Later(turn_at)
        decision = _decide(negotiation)
        _record(negotiation, decision)
        return _carry_out(negotiation, decision)


def _decide(negotiation: Negotiation) -> Decision:
    """The tree's decision, unless something must be read afresh before it can be trusted."""
    last = negotiation.rulings.last()
    just_read = last is not None and last.action == Action.CHECK_FRIEND and not negotiation.stale
    recheck_at = _recheck_at(negotiation)
    if negotiation.offers_changed:
        return _reread("An offer has changed")
    if recheck_at and recheck_at <= timezone.now() and not just_read:
        return _reread("It was private, and has not been read for a while")
    if facts.gaps_that_matter(negotiation):
        return _reread("Items of unknown value could change the decision")

    known, rules = facts.gather(negotiation), negotiation.terms.rules
    decision = decide(known, rules)
    follow_up_at = _follow_up_at(negotiation, decision)
    if follow_up_at and follow_up_at <= timezone.now():
        decision = decide(replace(known, follow_up_due=True), rules)
    if negotiation.removal_due and decision.action is not Action.CONSULT:
        decision = Decision(Action.REMOVE, trail=("The scheduled removal is due.",))
    elif negotiation.removal_scheduled and decision.action is Action.REMOVE:
        # Such as after a rollback, which a person must see before the friend goes.
        action = Action.WAIT if known.consulted else Action.CONSULT
        decision = Decision(action, trail=(*decision.trail, "A removal is scheduled already."))
    if decision.action is Action.REMOVE and not just_read:
        return _reread("A removal comes next", *decision.trail)
    if decision.topic is Topic.REDIRECT and decision.template and not negotiation.base:
        # An imported redirect record does not say where the contact was sent.
        return decide(replace(known, redirected=False), rules)
    return decision


def _reread(reason: str, *trail: str) -> Decision:
    return Decision(
        Action.CHECK_FRIEND, trail=(*trail, f"{reason}: their inventory is read again.")
    )


def _recheck_at(negotiation: Negotiation) -> datetime | None:
    theirs = negotiation.theirs
    return theirs.read_at + negotiation.terms.private_recheck if theirs and theirs.private else None


def _follow_up_at(negotiation: Negotiation, decision: Decision) -> datetime | None:
    if not (decision.action is Action.WAIT and decision.topic and negotiation.spoke_at):
        return None
    delay = negotiation.terms.follow_up_delay(decision.topic, negotiation.follow_ups_sent)
    return negotiation.spoke_at + delay


def _record(negotiation: Negotiation, decision: Decision) -> None:
    negotiation.objective = decision.objective or negotiation.objective
    last, trail = negotiation.rulings.last(), list(decision.trail)
    repeats = last and (last.action, last.trail) == (decision.action, trail)
    if not (repeats and decision.action in (Action.WAIT, Action.BLOCK)):
        negotiation.rulings.create(
            action=decision.action, template=decision.template or "", trail=trail
        )


def _carry_out(negotiation: Negotiation, decision: Decision) -> Next:
    action, now, terms = decision.action, timezone.now(), negotiation.terms
    if action is Action.CLOSE:
        sent = f"Follow-ups sent with no answer: {negotiation.follow_ups_sent}."
        lifecycle.complete(negotiation, sent, outcome=Outcome.UNANSWERED)
        return Done()
    follow_up_at = _follow_up_at(negotiation, decision)
    if action not in _CHECKS:
        _schedule_follow_up(negotiation, follow_up_at)
    if action is Action.BLOCK:
        _report_no_base(negotiation)
        return Done()
    escalation.drop(negotiation, escalation.NO_BASE, why="The facts have changed.")
    if action is Action.WAIT:
        return _rest(negotiation, follow_up_at, _recheck_at(negotiation))

    if action in _CHECKS:
        if action is Action.CHECK_FRIEND:
            negotiation.stale = negotiation.offers_changed = False
        task_queue.add(negotiation, Queue.INVENTORY, action)
    elif action is Action.CHECK_LANGUAGE:
        task_queue.add(negotiation, Queue.LANGUAGE, action)
    elif action is Action.REMOVE:
        task_queue.add(negotiation, Queue.REMOVE_FRIEND, action, news=negotiation.news)
    elif decision.template:
        text = playbooks.compose(negotiation, decision.template)
        outbox.add(negotiation, text, Author.TEMPLATE, template=decision.template)
    else:
        at = max(now, (negotiation.burst_began_at or now) + terms.consult_delay)
        task_queue.add(negotiation, Queue.AI, action, at)
    if decision.remove_after:
        negotiation.removal_scheduled = True
        at = now + decision.remove_after
        task_queue.add(negotiation, Queue.FOLLOW_UP, task_queue.SCHEDULED_REMOVAL, at)
    return _rest(negotiation)


def _schedule_follow_up(negotiation: Negotiation, at: datetime | None) -> None:
    task = task_queue.open_in(negotiation, Queue.FOLLOW_UP)
    if task and (task.action == task_queue.SCHEDULED_REMOVAL or task.due_at == at):
        return
    task_queue.withdraw(task)
    if at:
        task_queue.add(negotiation, Queue.FOLLOW_UP, "follow_up", at)


def _report_no_base(negotiation: Negotiation) -> None:
    assert negotiation.theirs is not None
    share = negotiation.terms.least_share_percent
    escalation.ask(
        negotiation,
        escalation.NO_BASE,
        f"Their items are worth {dollars(negotiation.theirs.value)}, and no base account "
        f"holds {share.normalize():f}% of that.",
        "Stock or add a base account and check again, take the negotiation over, or close it.",
        group="No base account holds enough",
    )


def _rest(negotiation: Negotiation, *timers: datetime | None) -> Next:
    """Until the first timer or the idle deadline, when it goes to its owner."""
    now, limit = timezone.now(), negotiation.terms.idle_limit
    deadline = negotiation.active_at + limit
    if deadline <= now and incidents.open_for(negotiation.subject).exclude(code=escalation.IDLE):
        deadline = now + limit  # someone has it in hand already
    if now < deadline:
        return Later(min([deadline, *filter(None, timers)]))
    what = "been paused" if negotiation.control == Control.PAUSED else "been idle"
    escalation.ask(
        negotiation,
        escalation.IDLE,
        f"This negotiation has {what} for {format_duration(limit)}.",
        "Close it, take it over, or keep waiting.",
        group="Negotiations are idle",
    )
    return Done()


HANDLER = Handler(task_queue.DECIDE, "orchestration", _turn)

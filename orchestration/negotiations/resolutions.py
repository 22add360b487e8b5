"""The ways to resolve a negotiation's incidents."""

from dataclasses import replace

from django.utils import timezone

from orchestration.core import subjects
from orchestration.core.errors import Refused
from orchestration.core.models import Incident, IncidentKind
from orchestration.core.outbound import ledger
from orchestration.core.subjects import Decision, Resolution
from orchestration.core.util.durations import format_duration
from orchestration.negotiations import escalation, lifecycle, outbox, prices, services, task_queue
from orchestration.negotiations.models import Author, Message, Negotiation, Queue, Task
from orchestration.negotiations.rules import Base
from orchestration.negotiations.tasks import ai, failures
from orchestration.negotiations.tasks.runner import ERRANDS

COMMANDS = {
    command: Resolution(
        command, label, text, result, services.STEER, destructive=result == "closed"
    )
    for command, label, text, result in [
        ("pause", "Pause", "Nothing is decided or sent until it is resumed.", "done"),
        ("resume", "Resume", "The decision tree carries on from here.", "queued"),
        (
            "take_over",
            "Take over",
            "What is queued is withdrawn, and you write to the contact yourself.",
            "done",
        ),
        (
            "close",
            "Close",
            "It ends, and what is queued is withdrawn. They stay a friend.",
            "closed",
        ),
        (
            "opt_out",
            "They asked to stop",
            "None of our accounts ever writes to them again. This cannot be undone.",
            "closed",
        ),
    ]
}
_CLOSE, _TAKE_OVER = COMMANDS["close"], COMMANDS["take_over"]
_SENDING = "It goes out after the playbook's delay, unless there is news before then."
_REPLY = Resolution("reply", "Reply", _SENDING, "queued", text_label="Your reply")
_APPROVE = Resolution(
    "approve", "Edit and approve", _SENDING, "queued", "core.decide_approval", text_label="Reply"
)
_REJECT = Resolution(
    "reject",
    "Reject the draft",
    "It is not sent, and an operator is asked to answer instead.",
    permission="core.decide_approval",
    destructive=True,
)
_WAIT = Resolution("wait", "Wait", "Nothing is said until there is news.")
_NOT_A_STOP = Resolution(
    "not_a_stop",
    "It is not a stop",
    "Our accounts may write to them again, and the negotiation carries on.",
    "queued",
    services.STEER,
)
_RETRY = Resolution("retry", "Retry", "It is tried again now.", "queued")
_PRICE = replace(
    _RETRY,
    label="Give prices and retry",
    consequence="Each price is in dollars, and is used wherever the market has none.",
    takes_patch=True,
)
_ABANDON = replace(subjects.ABANDON, consequence="The negotiation ends. They stay a friend.")
_BY_HAND: dict[str, str] = {
    Queue.MESSAGE: "Records that you sent the message yourself. The negotiation carries on.",
    Queue.REMOVE_FRIEND: "Records that you removed the friend yourself.",
    Queue.AI: "Records that the news has had its answer. The negotiation carries on.",
}
_FIXED = {
    escalation.IDLE: [
        Resolution("wait", "Keep waiting", "It gets a new deadline."),
        _TAKE_OVER,
        _CLOSE,
    ],
    escalation.NO_BASE: [replace(_RETRY, label="Check again"), _TAKE_OVER, _CLOSE],
    escalation.TAKEN_OVER: [replace(COMMANDS["resume"], label="Hand back"), _CLOSE],
    escalation.AFTER_END: [
        Resolution("restart", "Negotiate again", "Starts one that you have taken over.", "done"),
        Resolution("dismiss", "Dismiss", "Nothing is sent.", "closed"),
    ],
    escalation.UNKNOWN: [
        replace(_RETRY, action="look_again", label="Look again"),
        Resolution("applied", "It went through", "It is not sent again.", "recorded"),
        Resolution(
            "not_applied",
            "It never arrived",
            "It is sent again, if it is still wanted. If it did arrive, that makes twice.",
            "queued",
            destructive=True,
        ),
    ],
}


def offered(negotiation: Negotiation, incident: Incident) -> list[Resolution]:
    task = task_queue.open_in(negotiation, incident.strand)
    if incident.kind == IncidentKind.STALL:
        choices = [subjects.REQUEUE, *([subjects.CANCEL] if not negotiation.is_over else [])]
    elif incident.code == escalation.DOUBTFUL_STOP:
        choices = [replace(_NOT_A_STOP, confirm=negotiation.digest), COMMANDS["opt_out"]]
    elif task is None or incident.code in _FIXED:
        choices = _FIXED[incident.code]
    elif incident.code == escalation.CONSULT:
        answers = [replace(_REPLY, text=_unsent_text(negotiation)), _WAIT, _CLOSE]
        choices = [replace(each, confirm=negotiation.digest) for each in answers]
    elif incident.code == escalation.DRAFT:
        choices = [replace(_APPROVE, text=_draft(negotiation).text, confirm=negotiation.digest)]
        choices.append(_REJECT)
    elif incident.code == escalation.REMOVAL:
        wait = f"It is looked at again in {format_duration(negotiation.terms.remove_after)}."
        remove = Resolution("remove", "Remove anyway", "They are removed now.", "queued")
        choices = [replace(_WAIT, consequence=wait)] if negotiation.is_talking else []
        choices += [replace(remove, destructive=True), _CLOSE]
    else:
        by_hand = _BY_HAND.get(task.queue, "Ends the negotiation, as finished by hand.")
        retry = _PRICE if task.progress.get("unpriced") else _RETRY
        choices = [retry, replace(subjects.RESOLVED_MANUALLY, consequence=by_hand), _ABANDON]
    return [each for each in choices if _is_possible(negotiation, each.action)]


def _is_possible(negotiation: Negotiation, action: str) -> bool:
    if action == "restart":
        contact = negotiation.contact
        is_barred = contact.opted_out_at or contact.stop_doubted_at
        return not (is_barred or contact.negotiations.filter(ended_at=None).exists())
    return action not in COMMANDS or not services.refusal(negotiation, action)


def carry_out(negotiation: Negotiation, incident: Incident, decision: Decision) -> None:
    action, actor = decision.action, decision.actor
    task = task_queue.open_in(negotiation, incident.strand)
    if decision.confirm and decision.confirm != negotiation.digest:
        raise Refused("news", "There is news since you looked. Read it, and then answer again.")
    if action in COMMANDS:
        services.carry_out(action, negotiation, actor, decision.note)
    elif action in ("abandon", "cancel"):
        services.carry_out("close", negotiation, actor, decision.note)
    elif action == "not_a_stop":
        lifecycle.dismiss_doubt(negotiation, actor, decision.note)
    elif action == "restart":
        _restart(negotiation, decision)
    elif task:
        _settle_task(task, incident.code, decision)
    elif action != "dismiss":
        if incident.code == escalation.NO_BASE:
            negotiation.bases = Base.UNCHECKED
            lifecycle.forget_our_inventories(negotiation)
        lifecycle.carry_on(negotiation)


def _settle_task(task: Task, code: str, decision: Decision) -> None:
    negotiation, action = task.negotiation, decision.action
    how = f"{decision.actor}: {action.replace('_', ' ')}. {decision.note}".strip()
    if action != "requeue":
        lifecycle.mark_active(negotiation)
    if code in (escalation.CONSULT, escalation.DRAFT):
        _settle_consultation(task, decision)
    elif action == "wait":
        task_queue.withdraw(task)
        negotiation.removal_scheduled, negotiation.removal_due = True, False
        at = timezone.now() + negotiation.terms.remove_after
        task_queue.add(negotiation, Queue.FOLLOW_UP, task_queue.SCHEDULED_REMOVAL, at)
    elif action == "resolved_manually":
        _record_done_by_hand(task, decision, how)
    elif action == "requeue":
        task_queue.attend(task)
    else:
        if action == "not_applied":
            ledger.require_departed(negotiation.subject, task.queue)
        if action in ("applied", "not_applied"):
            ledger.conclude(negotiation.subject, task.queue, applied=action == "applied", how=how)
        if action == "remove":
            task.progress["approved"] = True
        if decision.patch:
            game = negotiation.terms.game
            prices.set_by_hand(game=game, given=decision.patch, actor=decision.actor)
        failures.try_afresh(task)


def _settle_consultation(task: Task, decision: Decision) -> None:
    negotiation, actor = task.negotiation, decision.actor
    if decision.action == "reject":
        outbox.withdraw(negotiation, f"{actor} rejected it.")
        ai.hand_to_a_person(task, f"{actor} rejected the model's draft.")
    elif decision.action == "wait":
        ai.answer(task)
    elif decision.action == "reply":
        text = outbox.require_fair(negotiation, decision.patch.get("text"))
        ai.answer(task, text, Author.STAFF, actor.user)
    else:
        draft = _draft(negotiation)
        text = outbox.require_fair(negotiation, decision.patch.get("text", draft.text))
        author = Author.MODEL if text == draft.text else Author.STAFF
        draft.delete()
        ai.answer(task, text, author, actor.user)


def _record_done_by_hand(task: Task, decision: Decision, how: str) -> None:
    negotiation = task.negotiation
    if task.queue == Queue.AI:
        ai.answer(task)
    elif task.queue in _BY_HAND:
        gateway, key = negotiation.account.gateway.name, task_queue.write_key(task)
        ledger.record_done_by_hand(gateway, key, sender=negotiation.subject, how=how)
        outbox.queued(negotiation).update(sent_by=task)
        ERRANDS[task.queue].applied(task)
    else:
        ending = f"Finished by hand by {decision.actor}."
        lifecycle.complete(negotiation, ending, actor=decision.actor, note=decision.note)


def _restart(ended: Negotiation, decision: Decision) -> None:
    decision.actor.require(services.START)
    negotiation = lifecycle.start(
        contact=ended.contact, account=ended.account, source=ended.source, actor=decision.actor
    )
    negotiation.referred_from = ended
    services.carry_out("take_over", negotiation, decision.actor, decision.note)
    negotiation.save()


def _draft(negotiation: Negotiation) -> Message:
    return negotiation.messages.get(status=Message.Status.DRAFT)


def _unsent_text(negotiation: Negotiation) -> str:
    """What staff last wrote, if news withdrew it, so that they need not type it again."""
    ours = negotiation.messages.exclude(author=Author.CONTACT).last()
    withdrawn = ours and ours.author == Author.STAFF and ours.status == Message.Status.WITHDRAWN
    return ours.text if ours and withdrawn else ""

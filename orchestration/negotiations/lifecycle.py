"""Moves a negotiation between its states, from its start to its end. The caller holds the lock."""

from collections.abc import Callable

from django.utils import timezone

from orchestration.core.actors import ENGINE, Actor
from orchestration.core.errors import Refused
from orchestration.core.inbox import incidents
from orchestration.core.models import Incident
from orchestration.core.people import audit, teams
from orchestration.negotiations import escalation, outbox, selectors, task_queue
from orchestration.negotiations.models import (
    Account,
    Author,
    Contact,
    Control,
    Inventory,
    Negotiation,
    Outcome,
    Queue,
)
from orchestration.negotiations.rules import TAKEN, Base, Objective

LONGEST_DOUBTFUL_STOP = 20_000  # as long as one message can be


def move(
    negotiation: Negotiation, transition: Callable[[], None], actor: Actor = ENGINE, why: str = ""
) -> None:
    before = negotiation.state
    transition()
    audit.record(
        "negotiation.moved",
        subject=negotiation.subject,
        actor=actor,
        before=before,
        after=negotiation.outcome or negotiation.state,
        reason=why,
    )


def mark_active(negotiation: Negotiation) -> None:
    negotiation.active_at = timezone.now()
    escalation.drop(negotiation, escalation.IDLE, why="It is moving again.")


def carry_on(negotiation: Negotiation) -> None:
    """Gives the tree its turn again, unless a person has the negotiation."""
    if negotiation.control == Control.TAKEN_OVER:
        _give_to(negotiation, Actor(negotiation.steered_by, "engine"))
    mark_active(negotiation)
    task_queue.wake(negotiation)


def forget_our_inventories(negotiation: Negotiation) -> None:
    ours = Account.objects.values("steam_id")
    Inventory.objects.filter(steam_id__in=ours).update(outdated=True)
    negotiation.ours = None


def awaits_at(negotiation: Negotiation | None, account: Account) -> bool:
    """Whether it sent its contact on, so that they are expected at this account."""
    if negotiation is None or negotiation.account == account:
        return False
    # They can act on a redirect before we know that it arrived.
    in_doubt = outbox.queued(negotiation).filter(template="redirect_to_base").exclude(sent_by=None)
    expected = account.is_base or account == negotiation.base
    return expected and (negotiation.redirected or in_doubt.exists())


def start(*, contact: Contact, account: Account, source: str, actor: Actor) -> Negotiation:
    if contact.opted_out_at:
        raise Refused("opted_out", f"{contact} asked us to stop, so no account may write to them.")
    last = selectors.latest_of(contact)
    negotiation = Negotiation(contact=contact, account=account, source=source)
    control = last.control if last and not last.is_over else Control.AUTOMATIC
    if last and awaits_at(last, account):
        negotiation.referred_from = last
        if not last.is_over:
            complete(last, f"They reached {account}.", outcome=Outcome.REDIRECTED, actor=actor)
            last.save()
    elif last and not last.is_over:
        raise Refused(
            "already_open",
            f"{contact} has an open negotiation ({last.pk}) with {last.account}. Close it first.",
        )
    elif contact.referrer in (account.name, account.steam_id) and not account.is_base:
        negotiation.objective, negotiation.redirected = Objective.REDIRECT, True
        negotiation.base = last.base if last else None
        negotiation.bases = Base.AVAILABLE if negotiation.base else Base.UNCHECKED
    negotiation.save()
    audit.record("negotiation.started", subject=negotiation.subject, actor=actor, after=account)
    if last and control != Control.AUTOMATIC:
        steer(negotiation, Control(control), Actor(last.steered_by, "handover"))
        negotiation.save()
    if contact.stop_doubted_at:
        if last:
            escalation.drop(last, escalation.DOUBTFUL_STOP, why=f"It has moved to {negotiation}.")
        escalation.ask_if_it_is_a_stop(negotiation)
    task_queue.wake(negotiation)
    return negotiation


def steer(negotiation: Negotiation, control: Control, actor: Actor, why: str = "") -> None:
    audit.record(
        "negotiation.steered",
        subject=negotiation.subject,
        actor=actor,
        before=negotiation.control,
        after=control,
        reason=why,
    )
    negotiation.control, negotiation.steered_by = control, actor.user
    negotiation.turn_at, negotiation.stale = None, True
    mark_active(negotiation)
    escalation.mark_news_seen(negotiation)
    if control is Control.TAKEN_OVER:
        _withdraw_everything(negotiation, f"{actor} took over.")
        negotiation.removal_scheduled = negotiation.removal_due = False
        _give_to(negotiation, actor)
    else:
        escalation.drop(negotiation, escalation.TAKEN_OVER, why=f"{actor} handed it back.")
    for task in task_queue.all_open(negotiation).filter(with_person=False):
        task_queue.attend(task)
    task_queue.wake(negotiation)


def complete(
    negotiation: Negotiation,
    ending: str,
    *,
    outcome: Outcome | None = None,
    actor: Actor = ENGINE,
    note: str = "",
) -> None:
    """`outcome` holds unless they opted out or a deal was made."""
    negotiation.outcome = _outcome(negotiation, outcome)
    negotiation.ending = f"{ending} {note}".strip()
    negotiation.ended_at = negotiation.active_at = timezone.now()
    negotiation.control, negotiation.turn_at = Control.AUTOMATIC, None
    move(negotiation, negotiation.complete, actor, note)
    _withdraw_everything(negotiation, "The negotiation ended.")
    task_queue.wake(negotiation)


def opt_out(
    contact: Contact, actor: Actor, note: str = "", *, in_hand: Negotiation | None = None
) -> None:
    """`in_hand` is a negotiation of theirs that the caller has loaded, and will save."""
    if not contact.opted_out_at:
        contact.opted_out_at = timezone.now()
        contact.stop_doubted_at, contact.doubtful_stop = None, ""
        contact.save()
        audit.record("contact.opted_out", subject=contact.subject, actor=actor, reason=note)
    negotiation = in_hand if in_hand and not in_hand.is_over else selectors.latest_of(contact)
    if negotiation:
        escalation.drop(negotiation, escalation.DOUBTFUL_STOP, why="They have opted out.")
    if negotiation and not negotiation.is_over:
        complete(negotiation, "They asked us to stop.", actor=actor, note=note)
        negotiation.save()


def doubt_stop(contact: Contact, text: str, actor: Actor) -> None:
    """Sends nothing more until a person has read the text.

    The question goes with their latest negotiation. If they have none, it waits for their first.
    """
    if not contact.stop_doubted_at:
        audit.record("contact.stop_doubted", subject=contact.subject, actor=actor)
    contact.stop_doubted_at = timezone.now()
    contact.doubtful_stop = f"{contact.doubtful_stop}\n{text}".strip()[-LONGEST_DOUBTFUL_STOP:]
    contact.save()
    if negotiation := selectors.latest_of(contact):
        outbox.withdraw(negotiation, "They may have asked us to stop.")
        task_queue.withdraw(task_queue.open_in(negotiation, Queue.AI))
        escalation.ask_if_it_is_a_stop(negotiation)
        negotiation.pruned_at = None  # so that the incident's copy is pruned in its turn
        negotiation.save()


def dismiss_doubt(negotiation: Negotiation, actor: Actor, note: str) -> None:
    contact = negotiation.contact
    wrote_at, ended_at = contact.stop_doubted_at, negotiation.ended_at
    came_in_time = wrote_at and ended_at and wrote_at < ended_at
    contact.stop_doubted_at, contact.doubtful_stop = None, ""
    contact.save()
    audit.record("contact.stop_dismissed", subject=contact.subject, actor=actor, reason=note)
    if not (negotiation.is_talking or came_in_time):
        escalation.report_after_end(negotiation)
    if not negotiation.is_over:
        carry_on(negotiation)


def _outcome(negotiation: Negotiation, otherwise: Outcome | None) -> Outcome:
    if negotiation.contact.opted_out_at:
        return Outcome.OPTED_OUT
    deals = negotiation.offers.filter(state__in=TAKEN)
    if deals and otherwise is not Outcome.REDIRECTED:
        return Outcome.GIFTED if all(deal.is_gift for deal in deals) else Outcome.TRADED
    if otherwise:
        return otherwise
    heard = negotiation.messages.filter(author=Author.CONTACT).exists()
    return Outcome.UNANSWERED if negotiation.spoke_at and not heard else Outcome.NO_DEAL


def _withdraw_everything(negotiation: Negotiation, why: str) -> None:
    outbox.withdraw(negotiation, why)
    for task in task_queue.all_open(negotiation):
        task_queue.withdraw(task)
    # What came during a removal, or may be a stop, still has to be read.
    unread = [escalation.AFTER_END, escalation.DOUBTFUL_STOP]
    moot = incidents.open_for(negotiation.subject).filter(strand="").exclude(code__in=unread)
    for incident in moot:
        incidents.close(incident, "withdrawn", note=why)


def _give_to(negotiation: Negotiation, actor: Actor) -> None:
    incident = escalation.ask(
        negotiation,
        escalation.TAKEN_OVER,
        f"{actor} took this negotiation over, so nothing is decided or sent by itself.",
        "Write to the contact from its page. Then hand it back, or close it.",
    )
    if actor.user and actor.user.is_staff and incident.assignee != actor.user:
        locked = Incident.objects.select_for_update(no_key=True).get(pk=incident.pk)
        teams.assign(locked, teams.Responder(actor.user), actor=actor, reason="They took over.")

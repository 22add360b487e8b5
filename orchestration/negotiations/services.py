"""Starts, pauses, resumes, takes over and ends a negotiation, and queues staff's messages."""

from collections.abc import Callable

from django.db import transaction

from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid, Refused
from orchestration.core.inbox.handover import Departure, tally
from orchestration.core.people import audit, visibility
from orchestration.negotiations import accounts, escalation, lifecycle, outbox, selectors
from orchestration.negotiations.models import Account, Author, Control, Negotiation
from orchestration.negotiations.rules import Source
from orchestration.negotiations.speech.languages import language_code
from orchestration.negotiations.steam import ids

START, STEER = "negotiations.start_negotiation", "negotiations.steer_negotiation"

# Each command, the control that it leads to, and those that it is offered from.
_STEERING = {
    "pause": (Control.PAUSED, [Control.AUTOMATIC]),
    "resume": (Control.AUTOMATIC, [Control.PAUSED, Control.TAKEN_OVER]),
    "take_over": (Control.TAKEN_OVER, [Control.AUTOMATIC, Control.PAUSED]),
}


@transaction.atomic
def start_negotiation(
    *,
    account: str,
    contact: str,
    actor: Actor,
    source: str = Source.MATCH,
    name: str = "",
    language: str = "",
) -> Negotiation:
    actor.require(START)
    ours, steam_id = accounts.find_account(account, actor), ids.steam_id(contact)
    if source not in list(Source):
        raise Invalid("bad_source", f"The source must be one of: {', '.join(Source)}.")
    if language and not language_code(language):
        raise Invalid("bad_language", f"{language!r} is not a language. Use a code, such as de.")
    if len(name) > 100:
        raise Invalid("bad_name", "A contact's name has at most 100 characters.")
    if Account.objects.filter(steam_id=steam_id).exists():
        raise Refused("own_account", f"{steam_id} is one of our own accounts.")
    person = selectors.lock_contact(steam_id)
    person.name = name.strip() or person.name
    person.language = language_code(language) or person.language
    person.save()
    return lifecycle.start(contact=person, account=ours, source=source, actor=actor)


def refusal(negotiation: Negotiation, command: str) -> Refused | None:
    if command == "opt_out":
        known = negotiation.contact.opted_out_at
        return Refused("opted_out", "They have opted out already.") if known else None
    if negotiation.is_over:
        return Refused("completed", f"{negotiation} has ended. Start a new one instead.")
    if command != "close" and not negotiation.is_talking:
        return Refused("removing", "The contact is being removed. It can only be closed.")
    if command in ("say", "take_over") and negotiation.contact.stop_doubted_at:
        return Refused(
            "doubtful_stop",
            "They may have asked us to stop. First say whether they did, in the inbox.",
        )
    now = negotiation.get_control_display().lower()
    if command == "say" and negotiation.control != Control.TAKEN_OVER:
        return Refused("not_taken_over", "Take the negotiation over before you write in it.")
    if command in _STEERING and negotiation.control not in _STEERING[command][1]:
        return Refused("wrong_control", f"{negotiation} is {now} already.")
    return None


def act(command: str, *, negotiation_id: int | str, actor: Actor, reason: str = "") -> Negotiation:
    return _change(negotiation_id, lambda locked: carry_out(command, locked, actor, reason))


def carry_out(command: str, negotiation: Negotiation, actor: Actor, reason: str = "") -> None:
    """For a caller that holds the lock, and saves."""
    _require(negotiation, command, actor)
    if command == "opt_out":
        lifecycle.opt_out(negotiation.contact, actor, reason, in_hand=negotiation)
    elif command == "close":
        lifecycle.complete(negotiation, f"Closed by {actor}.", actor=actor, note=reason)
    else:
        lifecycle.steer(negotiation, _STEERING[command][0], actor, reason)


def say(*, negotiation_id: int | str, text: str, actor: Actor) -> Negotiation:
    def queue(negotiation: Negotiation) -> None:
        _require(negotiation, "say", actor)
        fair = outbox.require_fair(negotiation, text)
        outbox.add(negotiation, fair, Author.STAFF, user=actor.user)
        negotiation.answered, negotiation.burst_began_at = negotiation.news, None
        escalation.mark_news_seen(negotiation)
        audit.record("negotiation.wrote", subject=negotiation.subject, actor=actor)

    return _change(negotiation_id, queue)


def withdraw_messages(*, negotiation_id: int | str, actor: Actor) -> Negotiation:
    def withdraw(negotiation: Negotiation) -> None:
        _require(negotiation, "say", actor)
        outbox.withdraw(negotiation, f"{actor} withdrew it.")
        audit.record("negotiation.withdrew", subject=negotiation.subject, actor=actor)

    return _change(negotiation_id, withdraw)


def _change(negotiation_id: int | str, change: Callable[[Negotiation], None]) -> Negotiation:
    with selectors.changing(negotiation_id) as negotiation:
        change(negotiation)
    return negotiation


def _require(negotiation: Negotiation, command: str, actor: Actor) -> None:
    actor.require(STEER)
    visibility.require(actor, negotiation)
    if refused := refusal(negotiation, command):
        raise refused


def hand_over(departure: Departure) -> list[str]:
    theirs = Negotiation.objects.filter(steered_by=departure.leaver, control=Control.TAKEN_OVER)
    if departure.leaver.is_staff and not departure.has_lost([STEER]):
        theirs = theirs.filter(account__owner__in=departure.teams_left)
    heirs = []
    for pk in list(theirs.order_by("contact").values_list("pk", flat=True)):
        with selectors.changing(pk) as negotiation:
            heir = departure.successor([STEER])
            if theirs.filter(pk=pk).exists() and heir != departure.leaver:
                negotiation.steered_by = heir
                heirs.append(heir)
                departure.entry("negotiation.handed_over", negotiation.subject, heir).save()
    return tally("Negotiations", heirs)

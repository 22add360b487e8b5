"""The `inventory` queue: reads and values their inventory, ours, or the base accounts'."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.utils import timezone

from orchestration.core.outbound import client
from orchestration.core.outcomes import Outcome, Verdict
from orchestration.core.util.words import shorten
from orchestration.negotiations import facts, tasks
from orchestration.negotiations.models import Account, Inventory, Negotiation, Task
from orchestration.negotiations.queues import stocktaking
from orchestration.negotiations.queues.errand import Ask, Errand, Failure, status_of
from orchestration.negotiations.tree import Action, Base

# Every negotiation of an account shares a reading of its inventory for this long.
SHARED_FOR = timedelta(hours=1)
MOST_NAMED = 20


class CheckingInventories(Errand):
    lane = "orchestration"

    def step(self, task: Task) -> Ask | None:
        negotiation = task.negotiation
        done = task.progress.setdefault("done", [])
        for holder in _holders(task):
            if holder not in done and not _shared_reading(task, holder):
                if ask := stocktaking.step(task, holder):
                    return ask
                done.append(holder)
        task.progress = {"faults": task.progress.get("faults", {})}  # a further try starts afresh
        if task.action == Action.CHECK_BASES:
            _choose_base(task)
        else:
            _adopt(task)
            _require_no_doubt(task, facts.gaps_that_matter(negotiation))
        tasks.finish(task)
        return None

    def reinterpret(self, task: Task, outcome: Outcome) -> Outcome:
        status, body = status_of(outcome), (outcome.result or {}).get("body")
        if task.calling == stocktaking.PAGE:
            means_something = (status, body) == (403, None) or outcome == client.TOO_LARGE
        else:
            means_something = status in (404, 500) and body == {"success": False}
        return replace(outcome, verdict=Verdict.OK) if means_something else outcome

    def hear(self, task: Task, purpose: str, result: Any) -> None:
        try:
            stocktaking.hear(task, purpose, result)
        except stocktaking.BadInventory as fault:
            holder = task.progress.pop("reading")["holder"]
            if task.action != Action.CHECK_BASES:
                raise Failure(
                    f"{_whose(task.negotiation, holder)} cannot be read. {fault}"
                ) from None
            # Another base account may still suit.
            task.progress["done"].append(holder)
            Inventory.objects.filter(steam_id=holder).update(outdated=True)


def _bases(negotiation: Negotiation) -> list[Account]:
    return list(Account.objects.filter(is_base=True).exclude(pk=negotiation.account_id))


def _holders(task: Task) -> Iterator[str]:
    negotiation = task.negotiation
    if task.action == Action.CHECK_FRIEND:
        yield negotiation.contact.steam_id
    if task.action == Action.CHECK_OURS:
        yield negotiation.account.steam_id
    if task.needs_review:  # the price that was missing may be in the other inventory
        known = filter(None, (negotiation.theirs, negotiation.ours))
        yield from (each.steam_id for each in known if each.has_gaps)
    if task.action == Action.CHECK_BASES:
        yield from (base.steam_id for base in _bases(negotiation))


def _stored(negotiation: Negotiation, holder: str) -> Inventory | None:
    return Inventory.objects.filter(steam_id=holder, game=negotiation.terms.game).first()


def _shared_reading(task: Task, holder: str) -> bool:
    if holder == task.negotiation.contact.steam_id:
        return False
    stored = _stored(task.negotiation, holder)
    if stored is None or stored.outdated or stored.private:
        return False
    recent = timezone.now() - stored.read_at < SHARED_FOR
    return recent and not (task.needs_review and stored.has_gaps)


def _adopt(task: Task) -> None:
    negotiation = task.negotiation
    negotiation.theirs = _stored(negotiation, negotiation.contact.steam_id)
    if task.action == Action.CHECK_FRIEND and not negotiation.redirected:
        negotiation.bases = Base.UNCHECKED
    if task.action == Action.CHECK_OURS or negotiation.ours:
        ours = _stored(negotiation, negotiation.account.steam_id)
        negotiation.ours = None if ours and ours.private else ours
    if task.action == Action.CHECK_OURS and negotiation.ours is None:
        detail = f"The inventory of {negotiation.account} is private. Make it public on Steam"
        raise Failure(detail, persistent=True)


def _choose_base(task: Task) -> None:
    negotiation = task.negotiation
    theirs = negotiation.theirs = _stored(negotiation, negotiation.contact.steam_id)
    if theirs is None or theirs.private:
        return  # the tree deals with that first
    rules, unread, doubtful = negotiation.terms.rules, [], []
    for base in _bases(negotiation):
        held = _stored(negotiation, base.steam_id)
        if held is None or held.outdated or held.private:
            unread.append(base.name)
        elif rules.suffices(held.value, facts.FORTUNE if theirs.has_gaps else theirs.value):
            negotiation.base, negotiation.bases = base, Base.AVAILABLE
            return
        elif rules.suffices(facts.FORTUNE if held.has_gaps else held.value, theirs.value):
            doubtful += [each for each in (theirs, held) if each.has_gaps and each not in doubtful]
    _require_no_doubt(task, doubtful)
    if unread:
        raise Failure(f"The inventory of {', '.join(unread)} is private or cannot be read")
    negotiation.base, negotiation.bases = None, Base.NONE


def _whose(negotiation: Negotiation, holder: str) -> str:
    if holder == negotiation.contact.steam_id:
        return "Their inventory"
    return f"The inventory of {Account.objects.filter(steam_id=holder).first() or holder}"


def _require_no_doubt(task: Task, with_gaps: list[Inventory]) -> None:
    if not with_gaps:
        return
    gaps = []
    for inventory in with_gaps:
        whose = _whose(task.negotiation, inventory.steam_id)
        if inventory.unpriced:
            gaps.append(f"{whose} has no price for {shorten(', '.join(inventory.unpriced))}")
        if inventory.unlisted:
            gaps.append(
                f"{whose} counts items that Steam does not list readably ({inventory.unlisted})"
            )
        if fault := task.progress["faults"].get(inventory.steam_id):
            gaps.append(fault.rstrip("."))
    names = dict.fromkeys(name for inventory in with_gaps for name in inventory.unpriced)
    task.progress = {"unpriced": list(names)[:MOST_NAMED]}
    raise Failure(f"{'. '.join(gaps)}. That could change the decision")

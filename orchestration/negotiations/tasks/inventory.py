"""The `inventory` sub-task: reads an inventory page by page, and prices its items."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.utils import timezone

from orchestration.core.outbound.http_replies import TOO_LARGE
from orchestration.core.outcomes import Outcome, Verdict
from orchestration.core.util.words import shorten
from orchestration.negotiations import facts, gateway, prices, task_queue
from orchestration.negotiations.models import Account, Inventory, Negotiation, Task
from orchestration.negotiations.rules import Action, Base
from orchestration.negotiations.steam import inventory as pages
from orchestration.negotiations.steam.inventory import UnreadablePrice, read_overview
from orchestration.negotiations.tasks.base import Ask, Errand, Failure, status_of

PAGE, PRICE = "page", "price"
PAGE_SIZE, SMALLEST_PAGE, MOST_PAGES = 1000, 100, 200
_CONTEXT = 2  # where Steam keeps a game's items
_DOLLARS = 1
_MOST_DOLLARS = Decimal(10**11)
# Every negotiation of an account shares a reading of its inventory for this long.
SHARED_FOR = timedelta(hours=1)
MOST_NAMED = 20


class BadInventory(Exception):
    pass


def step(task: Task, holder: str) -> Ask | None:
    """The next call, or None once the inventory is stored."""
    reading = task.progress.get("reading")
    if not reading or reading["holder"] != holder:
        counts = dict.fromkeys(("pages", "assets", "total", "untradable"), 0)
        reading = {"holder": holder, "count": PAGE_SIZE, "lines": {}, "asked": [], **counts}
        task.progress["reading"] = reading
    market, terms = task.negotiation.account.market, task.negotiation.terms
    if not reading.get("complete"):
        query = {"l": "english", "count": reading["count"]}
        query |= {"start_assetid": reading["after"]} if reading.get("after") else {}
        path = f"/inventory/{holder}/{terms.game}/{_CONTEXT}"
        return Ask(PAGE, gateway.read(market, path, **query))

    known = prices.known(terms, list(reading["lines"]))
    # A long reading must end even if its first prices expire meanwhile.
    settled = {*reading["asked"], *(name for name, price in known.items() if price.is_current)}
    lines = reading["lines"].items()
    if wanted := [name for name, line in lines if line["marketable"] and name not in settled]:
        # Tasks that read the same inventory spread out, and so share the work.
        name = reading["asking"] = wanted[task.pk % len(wanted)]
        query = {"appid": terms.game, "currency": _DOLLARS, "market_hash_name": name}
        return Ask(PRICE, gateway.read(market, "/market/priceoverview/", **query))
    _store(task.progress.pop("reading"), terms.game, known)
    return None


def hear(task: Task, purpose: str, result: Any) -> None:
    reading = task.progress["reading"]
    if purpose == PAGE:
        _hear_page(task, result)
        return
    try:
        quote = read_overview(result["body"])
    except UnreadablePrice as fault:
        quote = None
        _note_fault(task, str(fault))
    except pages.Unreadable as fault:
        raise Failure(f"The price of {reading['asking']} cannot be read. {fault}") from None
    terms, dollars = task.negotiation.terms, None
    if quote:
        amount, currency = quote
        rate = {**terms.exchange_rates, "USD": Decimal(1)}.get(currency)
        if rate is None:
            detail = f"The market answers in {currency}. Give the playbook an exchange rate for it"
            raise Failure(detail, persistent=True)
        dollars = amount * rate
    prices.record(terms.game, reading["asking"], dollars)
    reading["asked"].append(reading["asking"])


def _note_fault(task: Task, fault: str) -> None:
    """Keeps the first cause of a gap in each inventory, to be told if the gap matters."""
    task.progress.setdefault("faults", {}).setdefault(task.progress["reading"]["holder"], fault)


def _hear_page(task: Task, result: Any) -> None:
    reading = task.progress["reading"]
    if result is None:  # it was over the limit for a response
        reading["count"] //= 2
        if reading["count"] < SMALLEST_PAGE:
            raise BadInventory("Even a small page of it is over 1 MB.")
        return
    try:
        page = pages.read_page(result["status"], result["body"])
    except pages.Unreadable as fault:
        raise BadInventory(str(fault)) from None
    if page.fault:
        _note_fault(task, page.fault)
    reading["pages"] += 1
    goes_round = page.next_asset and page.next_asset == reading.get("after")
    if goes_round or reading["pages"] > MOST_PAGES:
        raise BadInventory("Its pages never end.")
    for item in page.items:
        blank = {"amount": 0, "is_case": item.is_case, "marketable": False}
        line = reading["lines"].setdefault(item.name[: prices.LONGEST_NAME], blank)
        line["amount"] += item.amount
        line["marketable"] |= item.marketable
    reading["assets"] += page.assets
    reading["untradable"] += page.untradable
    reading.update(total=page.total, after=page.next_asset, complete=not page.next_asset)
    if page.private:
        reading.update(private=True, lines={})


def _store(reading: dict[str, Any], game: int, known: dict[str, prices.Known]) -> None:
    lines = reading["lines"]
    price = {name: known[name].dollars if name in known else None for name in lines}
    worth = {name: (price[name] or Decimal(0)) * line["amount"] for name, line in lines.items()}
    cases = [name for name, line in lines.items() if line["is_case"]]
    stored = {
        "read_at": timezone.now(),
        "outdated": False,
        "private": reading.get("private", False),
        "lines": [
            {
                "name": name,
                "amount": lines[name]["amount"],
                "is_case": lines[name]["is_case"],
                "price": None if price[name] is None else str(price[name]),
            }
            for name in sorted(lines, key=lambda name: (price[name] is not None, -worth[name]))
        ],
        "items": sum(line["amount"] for line in lines.values()),
        "cases": sum(lines[name]["amount"] for name in cases),
        "cases_value": min(sum(worth[name] for name in cases), _MOST_DOLLARS),
        "value": min(sum(worth.values()), _MOST_DOLLARS),
        "untradable": reading["untradable"],
        "unlisted": max(reading["total"] - reading["assets"], 0),
    }
    Inventory.objects.update_or_create(steam_id=reading["holder"], game=game, defaults=stored)


class CheckingInventories(Errand):
    lane = "orchestration"

    def step(self, task: Task) -> Ask | None:
        negotiation = task.negotiation
        done = task.progress.setdefault("done", [])
        for holder in _holders(task):
            if holder not in done and not _shared_reading(task, holder):
                if ask := step(task, holder):
                    return ask
                done.append(holder)
        task.progress = {"faults": task.progress.get("faults", {})}  # a further try starts afresh
        if task.action == Action.CHECK_BASES:
            _choose_base(task)
        else:
            _adopt(task)
            _require_no_doubt(task, facts.gaps_that_matter(negotiation))
        task_queue.finish(task)
        return None

    def reinterpret(self, task: Task, outcome: Outcome) -> Outcome:
        status, body = status_of(outcome), (outcome.result or {}).get("body")
        if task.calling == PAGE:
            means_something = (status, body) == (403, None) or outcome.detail.startswith(TOO_LARGE)
        else:
            means_something = status in (404, 500) and body == {"success": False}
        return replace(outcome, verdict=Verdict.OK) if means_something else outcome

    def hear(self, task: Task, purpose: str, result: Any) -> None:
        try:
            hear(task, purpose, result)
        except BadInventory as fault:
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

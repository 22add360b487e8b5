"""Reads one inventory page by page, prices it item by item, and stores the result."""

from decimal import Decimal
from typing import Any

from django.utils import timezone

from orchestration.negotiations import gateway, prices
from orchestration.negotiations.models import Inventory, Task
from orchestration.negotiations.queues.errand import Ask, Failure
from orchestration.negotiations.steam import inventory as pages
from orchestration.negotiations.steam.prices import UnreadablePrice, read_overview

PAGE, PRICE = "page", "price"
PAGE_SIZE, SMALLEST_PAGE, MOST_PAGES = 1000, 100, 200
_CONTEXT = 2  # where Steam keeps a game's items
_DOLLARS = 1
_MOST_DOLLARS = Decimal(10**11)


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

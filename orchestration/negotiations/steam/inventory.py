"""Reads Steam's inventories and market prices. A doubtful answer is never taken for empty."""

import re
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from orchestration.core.errors import Shape, summarise
from orchestration.core.util.values import is_id, make_storable
from orchestration.core.util.words import describe

_CONTAINER_TAG = "CSGO_Type_WeaponCase"
# "Chroma 2 Case" and "CS:GO Weapon Case 2", but no key, and no skin or sticker (they have a "|").
_CASE_NAME = re.compile(r"[^|]*\bCase(?: [0-9]+)?")
_WITH_DECIMAL_POINT = {
    "$": "USD", "£": "GBP", "¥": "JPY", "￥": "JPY", "CDN$": "CAD", "A$": "AUD", "NZ$": "NZD",
    "S$": "SGD", "HK$": "HKD", "NT$": "TWD", "Mex$": "MXN", "CHF": "CHF", "₩": "KRW", "₹": "INR",
    "฿": "THB", "₪": "ILS", "Rp": "IDR", "RM": "MYR", "P": "PHP", "₱": "PHP", "R": "ZAR",
    "S/.": "PEN", "SR": "SAR", "AED": "AED", "QR": "QAR", "KD": "KWD",
}  # fmt: skip
_WITH_DECIMAL_COMMA = {
    "€": "EUR", "R$": "BRL", "zł": "PLN", "kr": "NOK", "TL": "TRY", "₴": "UAH", "₸": "KZT",
    "₫": "VND", "₡": "CRC", "ARS$": "ARS", "CLP$": "CLP", "COL$": "COP", "$U": "UYU", "₽": "RUB",
    # Steam has spelled roubles with both a Cyrillic and a Latin first letter.
    "руб.": "RUB", "pуб.": "RUB",  # noqa: RUF001
}  # fmt: skip
_CURRENCIES = _WITH_DECIMAL_POINT | _WITH_DECIMAL_COMMA
_PRICE = re.compile(
    r"(?P<before>[^0-9]*)"
    r"(?P<whole>[1-9][0-9]{0,2}(?P<group>[., ])[0-9]{3}(?:(?P=group)[0-9]{3}){0,2}|[0-9]{1,12})"
    r"(?:(?P<mark>[.,])(?P<cents>[0-9]{1,2}|--))?"
    r"(?P<after>[^0-9]*)"
)


class Unreadable(Exception):
    """Steam's answer cannot be relied on. The message says why."""


@dataclass(frozen=True)
class Item:
    name: str  # the market_hash_name, by which it is priced
    amount: int
    is_case: bool
    marketable: bool


@dataclass(frozen=True)
class Page:
    private: bool
    items: tuple[Item, ...]  # one for each asset row that can be traded
    untradable: int  # the amounts of the other rows, added up
    assets: int  # rows on this page that could be read
    total: int  # rows on all pages
    next_asset: str | None  # the next page's start_assetid
    fault: str = ""  # why the first of the other rows could not


def _whole_number(value: object) -> int:
    if isinstance(value, str) and is_id(value):
        return int(value)
    if type(value) is int and 0 <= value < 10**18:
        return value
    raise ValueError("not a whole number")


def _id_as_text(value: object) -> object:
    return str(value) if type(value) is int and 0 <= value < 2**64 else value


_Count = Annotated[int, BeforeValidator(_whole_number)]
_Id = Annotated[str, Field(pattern="^[0-9]{1,20}$"), BeforeValidator(_id_as_text)]


class _Described(BaseModel):
    classid: _Id
    instanceid: _Id = "0"

    @property
    def key(self) -> tuple[str, str]:
        return self.classid, self.instanceid


class _Asset(_Described):
    amount: _Count


class _Description(_Described):
    tradable: bool
    # Unless Steam says otherwise, the market is asked for a price.
    marketable: bool = True
    market_hash_name: str | None = None
    tags: Any = None


class _Answer(BaseModel):
    total_inventory_count: _Count
    # Rows are read one by one, so that none spoils the rest.
    assets: list[Any] | None = None
    descriptions: list[Any] | None = None
    more_items: bool | None = None
    last_assetid: Any = None


def read_page(status: int, body: object) -> Page:
    """`body` is the parsed JSON, or the text if it was not JSON."""
    if status == 403 and (body is None or (isinstance(body, str) and body.strip() == "null")):
        return Page(private=True, items=(), untradable=0, assets=0, total=0, next_asset=None)
    answer = _read_answer(status, body)
    assets, total = answer.assets or [], answer.total_inventory_count
    if total and not assets:
        raise Unreadable(f"Steam gave an item count of {total} but listed no items.")
    if len(assets) > total:
        raise Unreadable(f"Steam gave an item count of {total} but listed {len(assets)}.")

    descriptions = {}
    for row in answer.descriptions or []:
        with suppress(Unreadable):  # its asset is then reported as having none
            descriptions[_read(_Described, row).key] = row
    items, untradable, faults = [], 0, []
    for row in assets:
        try:
            asset = _read(_Asset, row)
            description = _description_of(asset, descriptions)
            if description.tradable:
                items.append(_item(description, asset.amount))
            else:
                untradable += asset.amount
        except Unreadable as fault:
            faults.append(str(fault))
    readable, first_fault = len(assets) - len(faults), faults[0] if faults else ""
    return Page(False, tuple(items), untradable, readable, total, _next_asset(answer), first_fault)


def _description_of(asset: _Asset, descriptions: dict[tuple[str, str], Any]) -> _Description:
    if asset.key not in descriptions:
        raise Unreadable(f"Steam listed an item of class {asset.classid} with no description.")
    if not asset.amount:
        raise Unreadable(f"Steam listed an item of class {asset.classid} with an amount of 0.")
    return _read(_Description, descriptions[asset.key])


def _read(shape: type[Shape], value: object, what: str = "An item") -> Shape:
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        raise Unreadable(f"{what} is not in Steam's format ({summarise(error)}).") from error


def _read_answer(status: int, body: object) -> _Answer:
    if status != 200:
        raise Unreadable(f"Steam answered with status {status} instead of an inventory.")
    if not isinstance(body, dict):
        raise Unreadable(f"Steam answered with {quote(body)} instead of an inventory.")
    if body.get("success") != 1:
        reason = body.get("error") or body.get("Error")
        said = f": {quote(reason)}" if reason else ""
        raise Unreadable(f"Steam did not report success{said}.")
    return _read(_Answer, body, "The inventory")


def _item(description: _Description, amount: int) -> Item:
    name = description.market_hash_name or ""
    if not name.strip() or make_storable(name)[0] != name:
        raise Unreadable(f"Steam gave no usable name for an item of class {description.classid}.")
    tags = description.tags if isinstance(description.tags, list) else []
    types = [
        tag.get("internal_name")
        for tag in tags
        if isinstance(tag, dict) and tag.get("category") == "Type"
    ]
    # Capsules and souvenir packages carry the same tag as cases, so the name must agree.
    may_be_case = _CONTAINER_TAG in types or not any(types)
    is_case = may_be_case and _CASE_NAME.fullmatch(name) is not None
    return Item(name, amount, is_case, description.marketable)


def _next_asset(answer: _Answer) -> str | None:
    if not answer.more_items:
        return None
    last = _id_as_text(answer.last_assetid)
    if not (answer.assets and isinstance(last, str) and re.fullmatch("[0-9]{1,20}", last)):
        raise Unreadable("Steam said that there are more items, but not where they start.")
    return last


def quote(value: object) -> str:
    """Part of an answer, short and safe enough to store in a message."""
    return describe(make_storable(value)[0])


class UnreadablePrice(Unreadable):
    """The market is answering, but its price for this one item cannot be read."""


def parse_price(text: str) -> tuple[Decimal, str]:
    """The amount, and the ISO code of its currency."""
    price = _PRICE.fullmatch(" ".join(text.split()))
    if price is None or (price["group"] and price["group"] == price["mark"]):
        raise Unreadable(f"{quote(text)} is not a price.")
    symbol = _symbol(price["before"].strip(), price["after"].strip())
    if symbol is None:
        raise Unreadable(f"{quote(text)} is not a price in a known currency.")
    if not price["mark"] and price["group"] == ("," if symbol in _WITH_DECIMAL_COMMA else "."):
        raise Unreadable(f"{quote(text)} could hold either thousands or three decimals.")

    whole, cents = re.sub("[., ]", "", price["whole"]), price["cents"]
    amount = Decimal(f"{whole}.{cents.replace('-', '0')}" if cents else whole)
    # The yuan shares the yen's sign, and only the yuan has decimals.
    return amount, "CNY" if _CURRENCIES[symbol] == "JPY" and cents else _CURRENCIES[symbol]


def read_overview(body: object) -> tuple[Decimal, str] | None:
    """The price in a `priceoverview` answer, or None if the market has none."""
    if not isinstance(body, dict):
        raise Unreadable(f"Steam answered with {quote(body)} instead of a price.")
    if not body.get("success"):
        return None
    fault = ""
    for text in filter(None, (body.get("lowest_price"), body.get("median_price"))):
        try:
            if not isinstance(text, str):
                raise Unreadable(f"Steam gave {quote(text)} as a price, with no currency.")
            amount, currency = parse_price(text)
        except Unreadable as error:
            fault = fault or str(error)
            continue
        if amount:
            return amount, currency
    if fault:
        raise UnreadablePrice(fault)
    return None


def _symbol(before: str, after: str) -> str | None:
    # Outside the United States, dollars are written "$0.03 USD".
    if before in _CURRENCIES and after in ("", _CURRENCIES[before]):
        return before
    return after if not before and after in _CURRENCIES else None

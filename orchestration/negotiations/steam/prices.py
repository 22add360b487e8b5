"""Reads the market's prices, which come as text in each currency's own style."""

import re
from decimal import Decimal

from orchestration.negotiations.steam.inventory import Unreadable, quote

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

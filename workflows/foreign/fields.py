"""Reading data that may have any shape."""

from typing import Any


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def mappings(value: Any) -> list[dict[str, Any]]:
    return [each for each in items(value) if isinstance(each, dict)]


def text(value: Any) -> str:
    return "" if value is None or isinstance(value, dict | list) else str(value)


def whole(value: Any) -> int | None:
    """3, 3.2 and "3" are all 3."""
    digits = text(value).partition(".")[0]
    is_whole = digits.removeprefix("-").isdecimal() and len(digits) < 10
    return int(digits) if is_whole else None

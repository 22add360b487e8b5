"""SteamID64s, kept as text because their 17 digits do not fit in a float."""

import re

from orchestration.core.errors import Invalid
from orchestration.core.util.values import make_storable
from orchestration.core.util.words import describe

# An individual's id is a fixed prefix plus a 32-bit account number, counted from 1.
_INDIVIDUALS = range(76561197960265728 + 1, 76561197960265728 + 2**32)

_BLANKS = re.compile(r"[\s\u200b-\u200f\u202a-\u202e\u2060\ufeff]")
_MARKED_AS_TEXT = re.compile("""="(.*)"|['\u2018\u2019](.*)""")
_LINK = re.compile(
    r"(?:https?://)?(?:www\.)?steamcommunity\.com/(profiles|id)/([^/?#]+)(?:[/?#].*)?", re.I
)
_SPREADSHEET_NUMBER = re.compile(
    r"[0-9]+(?:[.,][0-9]+)?[eE]\+?[0-9]+"  # 7.65612E+16
    r"|[0-9]{17}[.,][0-9]+"  # 76561198012345600.00
    r"|[0-9]{2}(?:[.,'][0-9]{3}){5}(?:[.,][0-9]+)?"  # 76,561,198,012,345,600
)
_OLDER_FORM = re.compile(r"STEAM_[0-5]:[01]:[0-9]+|\[?U:1:[0-9]+\]?", re.I)

AVOID_ROUNDING = "Format the column as text, then paste the ids in again from their source."


def steam_id(value: object) -> str:
    """The 17 digits, from a number, from text as a spreadsheet keeps it, or from a profile link."""
    if is_rounded(value):
        raise _refusal(value, f"was rounded, as a spreadsheet does to a number. {AVOID_ROUNDING}")
    if isinstance(value, bool) or not isinstance(value, str | int | None):
        raise _refusal(value, "is not a Steam ID, which has 17 digits.")
    if isinstance(value, int) and abs(value) >= 10**100:
        raise Invalid("bad_steam_id", "The number is far longer than a Steam ID's 17 digits.")

    text = "" if value is None else _unwrap(str(value))
    if not text:
        raise Invalid("bad_steam_id", "The Steam ID is missing.")
    if link := _LINK.fullmatch(text):
        if link[1].lower() == "id":
            raise _refusal(value, "is a custom link, which hides the id. Use the 17-digit id.")
        text = link[2]
    if _OLDER_FORM.fullmatch(text):
        raise _refusal(value, "is another form of Steam ID. Use the 17-digit SteamID64.")
    if not (text.isascii() and text.isdigit()):
        raise _refusal(value, "is not a Steam ID. Give 17 digits, or a link to the profile.")
    if len(text) != 17:
        raise _refusal(value, f"is not a Steam ID, which has 17 digits, not {len(text)}.")
    if int(text) not in _INDIVIDUALS:
        raise _refusal(value, "is outside the range of Steam's ids for individual accounts.")
    return text


def profile_url(steam_id: str) -> str:
    return f"https://steamcommunity.com/profiles/{steam_id}"


def is_rounded(value: object) -> bool:
    """Whether its form shows that it has been through floating point."""
    if isinstance(value, str):
        return _SPREADSHEET_NUMBER.fullmatch(_unwrap(value)) is not None
    return isinstance(value, float)


def bare_digits(text: str) -> str | None:
    """The 17 digits, if nothing around them stops a spreadsheet from taking them for a number."""
    digits = _BLANKS.sub("", text)
    return digits if re.fullmatch("[0-9]{17}", digits) else None


def _unwrap(text: str) -> str:
    text = _BLANKS.sub("", text)
    marked = _MARKED_AS_TEXT.fullmatch(text)
    return (marked[1] or marked[2] or "") if marked else text


def _refusal(value: object, cause: str) -> Invalid:
    shown = "An object" if isinstance(value, dict) else make_storable(describe(value))[0]
    return Invalid("bad_steam_id", f"{shown} {cause}")

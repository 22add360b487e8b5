"""What CSV rows and JSON objects have in common: known fields, under various headings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from orchestration.core.errors import Invalid

# Where two headings could be one field, the earlier wins: beside "Steam ID", "Contact" is a name.
_HEADINGS = {
    "steam_id": (
        "steamid64", "steam64id", "steam64", "steamid", "contactsteamid", "friendsteamid",
        "steamprofile", "profileurl", "profilelink", "contactid", "friendid", "contact", "friend",
    ),
    "account": ("account", "ouraccount"),
    "source": ("source",),
    "name": ("name", "displayname", "personaname", "nickname", "contactname"),
    "language": ("language", "languagecode", "lang", "locale"),
    "referrer": ("referrer", "referer", "referredby", "referrersteamid", "referrerid"),
}  # fmt: skip
_MEANINGS = {
    heading: (name, rank)
    for name, headings in _HEADINGS.items()
    for rank, heading in enumerate(headings)
}
REDIRECT_FIELDS = frozenset({"steam_id", "referrer"})


@dataclass(frozen=True)
class Record:
    """One row or object, not yet checked."""

    where: str
    values: dict[str, object] = field(default_factory=dict)
    ignored: Sequence[str] = ()
    problem: str = ""


def plain(text: str) -> str:
    """Without case, spaces or decoration, so that "Steam ID:" matches "steam_id"."""
    return re.sub(r"[\s_\-.:*#()\u200b\ufeff]", "", text).casefold()


def field_named(heading: str) -> str | None:
    meaning = _MEANINGS.get(plain(heading))
    return meaning[0] if meaning else None


def find_fields(headings: Sequence[str]) -> dict[str, int]:
    """The position of each known field."""
    positions: dict[tuple[str, int], int] = {}
    for position, heading in enumerate(headings):
        if meaning := _MEANINGS.get(plain(heading)):
            if meaning in positions:
                raise Invalid("repeated_field", f"{meaning[0]} is given twice. Keep only one.")
            positions[meaning] = position
    return {name: at for (name, _), at in sorted(positions.items(), reverse=True)}

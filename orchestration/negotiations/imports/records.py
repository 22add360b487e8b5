"""The fields of an imported contact, their usual headings, and ids that a spreadsheet rounded.

So does one real id in a hundred, and a wrong id is a stranger's. Such an id is therefore trusted
only where the rest of its column shows that all 17 digits were kept.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from orchestration.core.errors import Invalid
from orchestration.negotiations.steam.ids import AVOID_ROUNDING, bare_digits, is_rounded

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


def refuse_rounded(records: list[Record]) -> list[Record]:
    for column in ("steam_id", "referrer"):
        cells = [str(record.values.get(column, "")) for record in records]
        doubtful = _doubtful_ids(cells)
        records = [
            _refuse(record, digits) if (digits := bare_digits(cell) or "") in doubtful else record
            for record, cell in zip(records, cells, strict=True)
        ]
    return records


def _doubtful_ids(cells: list[str]) -> set[str]:
    # Links and cells marked as text were never numbers, so they prove nothing about the others.
    ids = {digits for cell in cells if (digits := bare_digits(cell))}
    round_ids = {digits for digits in ids if digits.endswith("00")}
    if round_ids == ids or any(map(is_rounded, cells)):
        return round_ids
    # Far more than chance gives (four standard deviations) means that part of it was rounded.
    expected = len(ids) / 100
    return round_ids if len(round_ids) > 1 + expected + 4 * math.sqrt(expected) else set()


def _refuse(record: Record, digits: str) -> Record:
    problem = (
        f"{digits} ends in 00, like an id that a spreadsheet rounded, and its column does not show "
        f"that all 17 digits were kept. {AVOID_ROUNDING} If it is right, write it as a link "
        f"(steamcommunity.com/profiles/{digits}) or import it as JSON."
    )
    return replace(record, problem=record.problem or problem)

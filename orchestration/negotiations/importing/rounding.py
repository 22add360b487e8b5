"""Catches the ids that a spreadsheet cut to 15 digits, which still look valid but end in 00.

So does one real id in a hundred, and a wrong id is a stranger's. Such an id is therefore trusted
only where the rest of its column shows that all 17 digits were kept.
"""

import math
from dataclasses import replace

from orchestration.negotiations.importing.records import Record
from orchestration.negotiations.steam.ids import AVOID_ROUNDING, bare_digits, is_rounded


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

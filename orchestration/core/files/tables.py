"""Finds the header among a sheet's rows, and turns the rows below it into records."""

import math
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from statistics import median_high
from typing import Any

from orchestration.core.errors import Invalid
from orchestration.core.util.words import as_text, counted, describe, name_some

MOST_COLUMNS = 1000
_ROWS_SAMPLED, _MOST_TITLE_ROWS = 50, 25
_FIGURE = re.compile(r"[-+$€£]*[0-9][0-9.,:/T -]*%?")
_UNIT = re.compile(r"[$€£¥₩%]|\(\D+\)|\[\D+\]")
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
Row = tuple[int, list[Any]]  # with its number, as a spreadsheet shows it


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: Iterator[list[Any]]  # each as long as `columns`


def read(
    sheet: Iterator[list[Any]],
    name: str,
    *,
    header_row: int | None,
    deadline: float,
    notes: list[str],
) -> Table:
    """Whatever is passed over, other than empty rows, gets one of the `notes`."""
    rows = (each for each in _filled(sheet, name, deadline) if each[0] >= (header_row or 0))
    if not (start := list(islice(rows, _ROWS_SAMPLED))):
        raise Invalid("empty", f"{name} holds no rows, not even a header.")
    at = 0 if header_row else _header_among(start)
    if at:
        notes.append(f"The header is row {start[at][0]}, so the rows above it were passed over.")
    header = start[at][1]
    if start[at + 1 :] and _holds_units(start[at + 1][1]):
        notes.append(f"Row {start.pop(at + 1)[0]} holds only units, and was passed over.")
    below = (cells for _, cells in start[at + 1 :])
    used = {index for cells in (header, *below) for index, cell in enumerate(cells) if cell != ""}
    kept = [index for index in range(len(header)) if index in used]
    body = _body(chain(start[at + 1 :], rows), header, kept, name, notes)
    return Table(_names(header, kept), _without_total(body, len(kept), notes))


def _filled(sheet: Iterator[list[Any]], name: str, deadline: float) -> Iterator[Row]:
    """Without empty rows, or empty cells at the end of one."""
    for number, cells in enumerate(sheet, 1):
        if time.monotonic() > deadline:
            raise Invalid("too_slow", f"{name} could not be read within the step's `timeout`.")
        while cells and cells[-1] == "":
            cells.pop()
        if len(cells) > MOST_COLUMNS:
            detail = f"Row {number:,} of {name} passes the limit of {MOST_COLUMNS:,} columns."
            raise Invalid("too_large", detail)
        is_fence = len(cells) == 1 and str(cells[0]).startswith("```")  # pasted from a chat
        if cells and not is_fence:
            yield number, cells


def _header_among(rows: Sequence[Row]) -> int:
    """The first row, unless it is a title: narrower than a row of names and the table below that.

    A wide row of data must not pass for the header, or the rows above it would be lost.
    """
    for at, (number, cells) in enumerate(rows[1:_MOST_TITLE_ROWS], 1):
        above, below = [each for _, each in rows[:at]], [each for _, each in rows[at + 1 :]]
        follows_gap = number > rows[at - 1][0] + 1
        is_names = not any(
            _FIGURE.fullmatch(as_text(each)) for each in cells[: 1 if follows_gap else None]
        )
        is_wider = all(len(e) < len(cells) or 2 * _count(e) <= _count(cells) for e in above)
        is_table = not below or median_high(map(_count, below)) > max(map(_count, above))
        is_one_name = all(_count(e) == 1 and " " not in as_text(e[-1]) for e in above)
        if (
            is_names
            and is_wider
            and (follows_gap or (is_table and not is_one_name))
            and (below or follows_gap or max(map(_count, above)) == 1)
        ):
            return at
    return 0


def _count(cells: list[Any]) -> int:
    return len(cells) - cells.count("")


def _holds_units(cells: list[Any]) -> bool:
    return cells[0] == "" and all(_UNIT.fullmatch(str(cell)) for cell in cells if cell != "")


def _names(header: list[Any], kept: list[int]) -> list[str]:
    """A name that is blank or repeated would lose a column."""
    names: dict[str, None] = {}
    seen = Counter[str]()
    for index in kept:
        name = first = " ".join(as_text(header[index]).split()) or f"column {index + 1}"
        while name in names:
            seen[first] += 1
            name = f"{first} ({seen[first] + 1})"
        names[name] = None
    return list(names)


def _body(
    rows: Iterator[Row], header: list[Any], kept: list[int], name: str, notes: list[str]
) -> Iterator[list[Any]]:
    width, repeats = len(header), 0
    dropped = sorted(set(range(width)) - set(kept))
    for number, cells in rows:
        if cells == header and width > 1:
            repeats += 1
            continue
        cells += [""] * (width - len(cells))
        unnamed = (cells[at] for at in chain(dropped, range(width, len(cells))))
        for stray in (each for each in unnamed if each != ""):
            raise Invalid(
                "bad_row",
                f"Row {number:,} of {name} has {describe(stray)} in a column with no heading. Give "
                "the column one, put quotes around a cell that holds the separator, or name the "
                "`header_row`.",
            )
        yield [cells[index] for index in kept] if dropped else cells
    if repeats:
        notes.append(f"The header came again {counted(repeats, 'time')}, and was passed over.")


def _without_total(rows: Iterator[list[Any]], width: int, notes: list[str]) -> Iterator[list[Any]]:
    """A last row called Total would double every sum. It may be a customer, so it must add up."""
    sums, last = dict.fromkeys(range(width), 0.0), next(rows, None)
    for row in rows:
        assert last is not None
        for at in list(sums):
            sums[at] += _amount(last[at])
            if math.isnan(sums[at]):
                del sums[at]
        yield last
        last = row
    if last is None:
        return
    label, *figures = [(at, cell) for at, cell in enumerate(last) if cell != ""] or [(0, "")]
    if figures and _TOTAL.fullmatch(str(label[1])):
        if all(abs(_amount(cell) - sums.get(at, math.nan)) < 0.006 for at, cell in figures):
            notes.append("The last row is the total of the others, and was passed over.")
            return
        notes.append(f"The last row, “{label[1]}”, is not the total of the others, so it was kept.")
    yield last


def _amount(cell: Any) -> float:
    """Roughly, with either decimal mark. It is NaN if the cell is no number."""
    text = str(cell).strip("$€£ ") or "0"
    if "," in text:
        has_decimal_comma = text.rfind(",") > text.rfind(".") and text[-4:-3] != ","
        text = text.replace(".", "").replace(",", ".") if has_decimal_comma else text
    try:
        return float(text.replace(",", ""))
    except ValueError:
        return math.nan


def positions(table: Table, wanted: Sequence[str], name: str) -> list[int]:
    """A column is found whatever its case and spacing."""
    loose = {loosely(each): at for at, each in reversed(list(enumerate(table.columns)))}
    if absent := [each for each in wanted if loosely(each) not in loose]:
        known = name_some(table.columns, 20)
        raise Invalid("unknown_column", f"{name} has no column “{absent[0]}”. It has {known}.")
    return [
        table.columns.index(each) if each in table.columns else loose[loosely(each)]
        for each in wanted
    ]


def loosely(name: str) -> str:
    return "".join(each for each in name.casefold() if each not in " _-")

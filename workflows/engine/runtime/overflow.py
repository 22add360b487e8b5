"""Keeps a strand's writes in proportion to what its steps add, however much it already holds."""

from collections.abc import Mapping, Sequence
from typing import Any

from orchestration.core.db import bulk, sql
from workflows.language.paths import MISSING
from workflows.models import OVERFLOWING, OverflowValue, Strand

# A column that has more characters than this is not written again until its strand ends.
LARGEST_REWRITTEN = 8000
_OF_STRANDS = "FROM workflows_overflowvalue WHERE strand_id IN %s"


def load(strands: Sequence[Strand]) -> None:
    """Lays their overflow over strands that `bulk.select` has read."""
    if by_id := {strand.pk: strand for strand in strands if strand.has_overflow}:
        statement = f"SELECT {{columns}} {_OF_STRANDS} ORDER BY id"
        for value in bulk.select(OverflowValue, statement, set(by_id)):
            by_id[value.strand_id].add_overflow([value])
            _row_ids(by_id[value.strand_id])[value.column, value.name] = value.pk


def save(changed: Mapping[Strand, Mapping[str, dict[str, Any]]]) -> dict[Strand, list[str]]:
    """Takes what each strand's columns held before. Returns the columns that are left to write."""
    columns: dict[Strand, list[str]] = {}
    values, emptied = [], []
    for strand, before in changed.items():
        columns[strand] = list(OVERFLOWING)
        if not (strand.active and all(_only_adds(before[c], getattr(strand, c)) for c in before)):
            emptied += [strand.pk] if strand.has_overflow else []
            strand.has_overflow = False
            continue
        for column, old in before.items():
            if bulk.stored_length(strand, column) > LARGEST_REWRITTEN:
                columns[strand].remove(column)
                for name, value in getattr(strand, column).items():
                    if value is not old.get(name, MISSING):
                        pk, strand.has_overflow = _row_ids(strand).get((column, name)), True
                        row = OverflowValue(
                            id=pk, strand=strand, column=column, name=name, value=value
                        )
                        values.append(row)
    if emptied:
        sql.run(f"DELETE {_OF_STRANDS}", emptied)
    bulk.update([each for each in values if each.pk], ["value"])
    bulk.insert([each for each in values if not each.pk])
    return columns


def _only_adds(old: dict[str, Any], new: dict[str, Any]) -> bool:
    """A row can add or replace a value, but cannot remove or move one."""
    return list(new)[: len(old)] == list(old)


def _row_ids(strand: Strand) -> dict[tuple[str, str], int]:
    ids: dict[tuple[str, str], int] = vars(strand).setdefault("_overflow_ids", {})
    return ids

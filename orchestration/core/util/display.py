"""Lays out the `show` of an approval, a question or a task, as text for a person to read."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from orchestration.core.util.words import as_text, counted

MOST_LABELS, MOST_ROWS, MOST_COLUMNS = 30, 200, 12
LONGEST_TEXT, LONGEST_CELL = 10_000, 300


def lay_out(show: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Each entry has a `label`, and either a `text` or `columns` and `rows`."""
    return [{"label": label, **_entry(value)} for label, value in show.items()]


def _entry(value: Any) -> dict[str, Any]:
    if not (value and isinstance(value, list | dict)):
        return {"text": _text(value, LONGEST_TEXT)}
    columns: list[str] = []
    if isinstance(value, dict):
        rows = [list(pair) for pair in value.items()]
    elif all(isinstance(each, dict) for each in value):
        columns = list(dict.fromkeys(name for each in value[:MOST_ROWS] for name in each))
        rows = [[each.get(name) for name in columns[:MOST_COLUMNS]] for each in value[:MOST_ROWS]]
    else:
        rows = [[each] for each in value[:MOST_ROWS]]
    beyond = {"row": len(value) - MOST_ROWS, "column": len(columns) - MOST_COLUMNS}
    left_out = [counted(count, f"more {noun}") for noun, count in beyond.items() if count > 0]
    return {
        "columns": [_text(name, LONGEST_CELL) for name in columns[:MOST_COLUMNS]],
        "rows": [[_text(cell, LONGEST_CELL) for cell in row] for row in rows[:MOST_ROWS]],
        "left_out": " and ".join(left_out),
    }


def _text(value: Any, longest: int) -> str:
    text = "" if value is None else as_text(value)
    rest = len(text) - longest
    return text if rest <= 0 else f"{text[:longest]}… ({counted(rest, 'more character')})"


def as_lines(entries: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """What `lay_out` gave, for a place that has no tables."""
    for entry in entries:
        yield f"{entry['label']}: {entry.get('text', '')}".strip()
        for row in entry.get("rows", ()):
            cells = map(" ".join, zip(entry["columns"], row, strict=True))
            yield "• " + ", ".join(cells if entry["columns"] else row)
        if entry.get("left_out"):
            yield f"Not shown: {entry['left_out']}."

"""Reads the rows of a CSV, XLSX or JSON lines file as the inputs of runs."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from itertools import pairwise
from typing import Any

from orchestration.core.errors import Invalid
from orchestration.core.files import actions, references, tables, text
from orchestration.core.files.access import OpenFile
from orchestration.core.util.values import MEGABYTE, parse_json
from orchestration.core.util.words import as_text

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_NUMBER = re.compile(r"([+-]?)0*([0-9]+(?:\.[0-9]+)?)")


def read(file: OpenFile, schema: Mapping[str, Any] | None) -> Iterator[tuple[int, Any]]:
    """With each one's number: its line, or its place among a table's rows."""
    start = file.content.read(200)
    file.content.seek(0)
    is_json = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").startswith(b"{")
    return _json_lines(file) if is_json else _table(file, schema or {})


def _json_lines(file: OpenFile) -> Iterator[tuple[int, Any]]:
    with text.reading(file, "") as source:
        for number, line in enumerate(iter(lambda: source.readline(2 * MEGABYTE), ""), 1):
            if line.strip():
                yield number, parse_json(line, f"Line {number:,} of {file.name}")


def _table(file: OpenFile, schema: Mapping[str, Any]) -> Iterator[tuple[int, Any]]:
    with ExitStack() as opened:
        usual = actions.ReadTable.model_validate({"file": references.sample()})
        sheet = actions.rows_of(file, usual, opened, [])
        table = tables.read(sheet, file.name, header_row=None, deadline=math.inf, notes=[])
        fields = [_field(schema, column) for column in table.columns]
        paths = sorted(path for path, _ in fields)
        for one, other in pairwise(paths):
            if other[: len(one)] == one:
                raise Invalid("bad_file", f"Two columns of {file.name} give “{'.'.join(one)}”.")
        for number, cells in enumerate(table.rows, 1):
            row: dict[str, Any] = {}
            for (path, types), cell in zip(fields, cells, strict=True):
                if cell != "":
                    holder = row
                    for name in path[:-1]:
                        holder = holder.setdefault(name, {})
                    holder[path[-1]] = _converted(cell, types)
            yield number, row


def _field(schema: Any, column: str) -> tuple[tuple[str, ...], list[str]]:
    """A column such as `Customer.Name` gives the declared field that it spells, and its types."""
    known = schema.get("properties", {}) if isinstance(schema, Mapping) else {}
    loose = {tables.loosely(name): name for name in known}
    if (name := column if column in known else loose.get(tables.loosely(column))) is not None:
        stated = known[name].get("type", []) if isinstance(known[name], Mapping) else []
        return (name,), [stated] if isinstance(stated, str) else stated
    head, dot, rest = column.partition(".")
    if dot and (name := loose.get(tables.loosely(head))):
        path, types = _field(known[name], rest)
        return (name, *path), types
    return (column,), []


def _converted(cell: Any, types: list[str]) -> Any:
    """What does not convert stays as it is, for the schema to refuse by name."""
    if not types:
        return cell
    if "string" in types:
        return as_text(cell)
    spelt = as_text(cell)
    if "boolean" in types and spelt.lower() in _TRUTHS:
        return _TRUTHS[spelt.lower()]
    if number := _NUMBER.fullmatch(spelt):
        spelt = number[1].lstrip("+") + number[2]
        spelt = re.sub(r"\.0+$", "", spelt) if "number" not in types else spelt
    with suppress(Invalid):
        return parse_json(spelt, "It")
    return cell

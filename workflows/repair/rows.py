"""Reads the rows of a CSV, XLSX or JSON lines file as the inputs of runs."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from itertools import pairwise
from typing import Any, NamedTuple

from orchestration.core.errors import Invalid
from orchestration.core.files import actions, references, tables, text
from orchestration.core.files.access import OpenFile
from orchestration.core.outbound.openapi import schemas
from orchestration.core.outbound.openapi.documents import Document
from orchestration.core.util.values import MEGABYTE, parse_json
from orchestration.core.util.words import as_text

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_NUMBER = re.compile(r"([+-]?)0*([0-9]+(?:\.[0-9]+)?)")


class Row(NamedTuple):
    number: int  # its line, or its place among a table's rows
    input: Any
    written: Any  # as the file has it, whatever the workflow makes of that


def read(file: OpenFile, schema: Mapping[str, Any] | None) -> Iterator[Row]:
    start = file.content.read(200)
    file.content.seek(0)
    is_json = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").startswith(b"{")
    return _json_lines(file) if is_json else _table(file, schema or {})


def _json_lines(file: OpenFile) -> Iterator[Row]:
    with text.reading(file, "") as source:
        for number, line in enumerate(iter(lambda: source.readline(2 * MEGABYTE), ""), 1):
            if line.strip():
                given = parse_json(line, f"Line {number:,} of {file.name}")
                yield Row(number, given, given)


def _table(file: OpenFile, schema: Mapping[str, Any]) -> Iterator[Row]:
    with ExitStack() as opened:
        usual = actions.ReadTable.model_validate({"file": references.sample()})
        sheet = actions.rows_of(file, usual, opened, other_sheets := list[str]())
        table = tables.read(sheet, file.name, header_row=None, deadline=math.inf, notes=[])
        if other_sheets:
            raise Invalid(
                "bad_file", f"{file.name} has several sheets. Save the one to start from."
            )
        fields = [_field(schema, schema, column) for column in table.columns]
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
            yield Row(number, row, [*map(as_text, cells)])


def _field(root: Any, schema: Any, column: str) -> tuple[tuple[str, ...], list[str]]:
    """A column such as `Customer.Name` gives the declared field that it spells, and its types."""
    known = {
        name: each
        for part in _parts(root, schema)
        for name, each in part.get("properties", {}).items()
    }
    loose = {tables.loosely(name): name for name in known}
    if (name := column if column in known else loose.get(tables.loosely(column))) is not None:
        return (name,), [kind for part in _parts(root, known[name]) for kind in _types(part)]
    head, dot, rest = column.partition(".")
    if dot and (name := loose.get(tables.loosely(head))):
        path, types = _field(root, known[name], rest)
        return (name, *path), types
    return (column,), []


def _parts(root: Any, schema: Any) -> Iterator[Mapping[str, Any]]:
    document = Document(root, "The input's schema")
    return (part for part, _ in schemas.parts(document, document.node(schema)))


def _types(schema: Mapping[str, Any]) -> list[str]:
    names = {str: "string", bool: "boolean"}
    stated = schema.get("type") or [
        names.get(type(each), "number") for each in schema.get("enum", ())
    ]
    return [stated] if isinstance(stated, str) else stated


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

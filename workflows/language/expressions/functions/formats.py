"""Expression functions that read and write JSON, CSV, XML and the usual encodings."""

import csv
import hashlib
import html
import io
import re
from base64 import b64decode, b64encode
from typing import Annotated, Any
from urllib.parse import quote

from orchestration.core.util import exact_json, formats, values
from orchestration.core.util.words import as_text
from workflows.language.expressions.functions.registry import Accepts, Printable, register
from workflows.language.expressions.numbers import read_number
from workflows.language.expressions.values import BadValue, Scope


def _separator(text: str) -> str:
    if text not in (",", ";", "\t", "|"):
        raise BadValue("is not a separator", r"write ',', ';', '|' or '\t'")
    return text


Separator = Annotated[str, Accepts(("text",), _separator)]


@register("Formats", "to_json({total: 19.90})", cost=25)
def to_json(scope: Scope, x: Any) -> str:
    """The value as JSON text."""
    return exact_json.dumps(scope.as_json(x))


@register("Formats", "parse_json('{\"total\": 19.90}')", cost=25)
def parse_json(scope: Scope, text: str) -> Any:
    """The value that JSON text holds."""
    scope.spend(8 * sum(map(text.count, ",[{")))
    return values.parse_json(text.removeprefix("\ufeff"), "the text")


@register("Formats", "parse_csv(to_csv([{sku: 'TEA', qty: 3}]))", cost=25)
def parse_csv(scope: Scope, text: str, separator: Separator = "") -> list[Any]:
    """An object for each row, whose keys are the header's names and whose values are text.

    Unless it is given, the separator is the header's: a comma, a semicolon or a tab.
    """
    first_line = re.sub(r'"[^"]*"', "", text[:10_000]).lstrip("\ufeff\r\n").partition("\n")[0]
    separator = separator or max(",;\t", key=first_line.count)
    scope.spend(2 * text.count(separator) + 10 * max(text.count("\n"), text.count("\r")))
    lines = io.StringIO(text.removeprefix("\ufeff"), newline="")
    reader = csv.reader(lines, delimiter=separator, strict=True)
    try:
        rows = (row for row in reader if any(cell.strip() for cell in row))
        header = [name.strip() for name in next(rows, [])]
        _require_header(header)
        return [_record(header, row, reader.line_num) for row in rows]
    except csv.Error as error:
        raise BadValue(f"line {reader.line_num:,} is not CSV ({error})") from None


def _require_header(header: list[str]) -> None:
    names = list(filter(None, header))
    if len(set(names)) < len(names):
        raise BadValue("two columns have the same name")


def _record(header: list[str], row: list[str], line: int) -> dict[str, str]:
    if len(row) != len(header):
        raise BadValue(f"line {line:,} has {len(row):,} cells, but the header has {len(header):,}")
    record = dict(zip(header, row, strict=True))
    # A spreadsheet often saves empty columns after the last.
    if "" in record and any(cell for name, cell in zip(header, row, strict=True) if not name):
        raise BadValue(f"line {line:,} has a value in a column with no name")
    record.pop("", None)
    return record


@register("Formats", "to_csv([{sku: 'TEA', qty: 3}])", cost=25, item_cost=4)
def to_csv(
    scope: Scope,
    rows: Annotated[list[Any], Accepts(("list",), items=Accepts(("object", "list")))],
    separator: Separator = ",",
) -> str:
    """CSV from objects, under a header of their keys, or from lists.

    Text that a spreadsheet would take for a formula gets a quote before it.
    """
    rows = scope.as_json(rows)
    if len({type(row) for row in rows}) > 1:
        raise BadValue("some rows are objects and some are lists")
    if rows and isinstance(rows[0], dict):
        header = list(dict.fromkeys(key for row in rows for key in row))
        scope.spend(len(header) * len(rows))
        rows = [header, *([row.get(key) for key in header] for row in rows)]
    scope.spend(8 * sum(map(len, rows)))
    output = io.StringIO()
    csv.writer(output, delimiter=separator).writerows(map(_cell, row) for row in rows)
    return output.getvalue()


def _cell(value: Any) -> str:
    if isinstance(value, int | float):
        return as_text(value)
    text = "" if value is None else as_text(value)
    is_negative = text.startswith("-") and read_number(text) is not None
    return text if is_negative or text.isalnum() else formats.cell(text)


@register("Formats", "parse_xml('<order id=\"7\"><sku>TEA</sku></order>')", cost=100)
def parse_xml(scope: Scope, text: str) -> dict[str, Any]:
    """An object with a key for each element. Repeated elements make a list.

    An attribute's key starts with @, and the text beside attributes is `#text`.
    """
    scope.spend(12 * text.count("<") + 6 * text.count("="))
    return formats.parse(text, "the text")


@register("Formats", "base64('tea')")
def base64(text: str) -> str:
    """The text's UTF-8 bytes in base64."""
    return b64encode(text.encode()).decode()


@register("Formats", "from_base64('dGVh')", cost=15)
def from_base64(text: str) -> str:
    """The UTF-8 text that base64 holds, in its usual or its URL-safe alphabet."""
    packed = "".join(text.split()).rstrip("=")
    try:
        decoded = b64decode(packed + "=" * (-len(packed) % 4), "-_", validate=True).decode()
    except ValueError:
        raise BadValue("it is not UTF-8 text in base64") from None
    values.require_storable(decoded, "it")
    return decoded


@register("Formats", "sha256('')", cost=15)
def sha256(text: str) -> str:
    """The SHA-256 hash of the text, in hex."""
    return hashlib.sha256(text.encode()).hexdigest()


@register("Formats", "url_encode('a/b c')", cost=10)
def url_encode(text: Printable) -> str:
    """The text made safe for any part of a URL. It escapes `/` too."""
    return quote(text, safe="")


@register("Formats", "escape_html('<b>')", cost=10)
def escape_html(text: Printable) -> str:
    """The text made safe for HTML and XML."""
    return html.escape(text)

"""The actions `table.read`, `table.write`, `file.text` and `file.write`."""

import io
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from orchestration.core.actions import MAX_RESULT_BYTES, Action, Invocation, never
from orchestration.core.errors import Invalid
from orchestration.core.files import csv_rows, references, store, tables, text, workbooks
from orchestration.core.files.access import Files, OpenFile
from orchestration.core.files.references import FileArgument
from orchestration.core.outcomes import Outcome, Verdict
from orchestration.core.util import formats
from orchestration.core.util.values import MEGABYTE
from orchestration.core.util.words import as_text, counted

_ROOM = f"the {MAX_RESULT_BYTES // MEGABYTE} MB that a run can hold"
_PLAIN_NUMBER = re.compile(r"-[0-9]+(?:[.,][0-9]+)*")
Text = Annotated[str, BeforeValidator(lambda value: value if value is None else as_text(value))]


class _Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ReadTable(_Arguments):
    file: FileArgument = Field(description="A CSV, TSV or XLSX file.")
    sheet: str | int | None = Field(None, description="Its name or number. Default: the first.")
    columns: list[Text] = Field([], description="Only these, which must all be there.")
    header_row: int | None = Field(None, ge=1, description="If it is not found by itself.")
    skip: int = Field(0, ge=0, le=10**9, description="Rows to pass over, below the header.")
    take: int | None = Field(None, ge=1, le=10**9, description="The most rows to read.")
    separator: Literal["", ",", ";", "|", "\t"] = ""
    encoding: text.Encoding = ""


def _table_name(name: str) -> str:
    if not name.lower().endswith((".csv", ".xlsx")):
        raise ValueError("it must end in .csv or .xlsx")
    return name


class WriteTable(_Arguments):
    rows: list[dict[str, Any]] = Field(description="A list of objects, one for each row.")
    name: Annotated[str, AfterValidator(_table_name)] = Field(description="Ends in .csv or .xlsx.")
    columns: list[Text] = Field([], description="Only these, in this order.")


class ReadText(_Arguments):
    file: FileArgument
    encoding: text.Encoding = ""


class WriteText(_Arguments):
    text: Text = Field(description="It is saved as UTF-8.")
    name: str = Field(min_length=1, description="Such as notes.txt.")


def read_table(file: OpenFile, wanted: ReadTable, deadline: float) -> Outcome:
    notes: list[str] = []
    with ExitStack() as opened:
        sheet = rows_of(file, wanted, opened, notes)
        table = tables.read(
            sheet, file.name, header_row=wanted.header_row, deadline=deadline, notes=notes
        )
        columns = wanted.columns or table.columns
        places = tables.positions(table, columns, file.name)
        rows, size = list[dict[str, Any]](), 0
        frame = len("".join(columns).encode()) + 6 * len(columns) + 3
        for cells in islice(table.rows, wanted.skip, wanted.take and wanted.skip + wanted.take):
            values = [cells[at] for at in places]
            size += frame + len("".join(map(str, values)).encode())
            if size > MAX_RESULT_BYTES:
                raise Invalid(
                    "too_large",
                    f"After {counted(len(rows), 'row')}, {file.name} passes {_ROOM}. Name fewer "
                    "`columns`, or read a part at a time with `skip` and `take`.",
                )
            rows.append(dict(zip(columns, values, strict=True)))
    detail = f"Read {counted(len(rows), 'row')} of {file.name}"
    return Outcome(Verdict.OK, detail, {"rows": rows, "columns": columns}, notes=tuple(notes))


def rows_of(
    file: OpenFile, wanted: ReadTable, opened: ExitStack, notes: list[str]
) -> Iterator[list[Any]]:
    """By its content, since a name can be wrong."""
    start = file.content.read(200)
    file.content.seek(0)
    if start.startswith(workbooks.SIGNATURE):
        return opened.enter_context(closing(workbooks.read(file, wanted.sheet, notes)))
    if start.startswith(workbooks.OLD_SIGNATURE):
        detail = f"{file.name} is an old .xls workbook, or has a password. Save it as plain XLSX."
        raise Invalid("bad_workbook", detail)
    if re.match(rb'\s*(%PDF-|<(!doctype|html|\?xml)|[\[{]\s*["{\[])', start, re.IGNORECASE):
        detail = f"{file.name} is not a table: it starts like a PDF, a web page, XML or JSON."
        raise Invalid("not_a_table", detail)
    source = opened.enter_context(text.reading(file, wanted.encoding))
    return csv_rows.read(source, file.name, wanted.separator)


def _read_table(call: Invocation) -> Outcome:
    file = Files.of(call).open(call.arguments.file)
    with file.content:
        return read_table(file, call.arguments, call.deadline)


def _write_table(call: Invocation) -> Outcome:
    wanted: WriteTable = call.arguments
    present = dict.fromkeys(name for row in wanted.rows for name in row)
    columns = wanted.columns or list(present)
    if wanted.rows and (absent := [each for each in columns if each not in present]):
        raise Invalid("unknown_column", f"No row has the column “{absent[0]}”.")
    if len(columns) > tables.MOST_COLUMNS:
        raise Invalid("too_large", f"A table has at most {tables.MOST_COLUMNS:,} columns.")
    rows = ([row.get(name) for name in columns] for row in wanted.rows)
    with tempfile.TemporaryFile() as content:
        if wanted.name.lower().endswith(".xlsx"):
            workbooks.write(content, columns, rows)
        else:
            content.writelines(formats.stream(columns, rows, spell=_csv_cell))
        saved = Files.of(call).save(content, wanted.name)
    return Outcome(
        Verdict.OK, f"Wrote {counted(len(wanted.rows), 'row')} to {saved['name']}", saved
    )


def _csv_cell(value: object) -> str:
    """A negative amount is no formula, and must stay a number."""
    spelt = "" if value is None else as_text(value)
    return spelt if _PLAIN_NUMBER.fullmatch(spelt) else formats.cell(spelt)


def _read_text(call: Invocation) -> Outcome:
    file = Files.of(call).open(call.arguments.file)
    with file.content, text.reading(file, call.arguments.encoding) as source:
        found = text.require_text(source.read(MAX_RESULT_BYTES + 1), file.name)
    if len(found.encode()) > MAX_RESULT_BYTES:
        raise Invalid("too_large", f"{file.name} is larger than {_ROOM}.")
    return Outcome(Verdict.OK, f"Read {file.name}", {"text": found})


def _write_text(call: Invocation) -> Outcome:
    name = call.arguments.name
    media_type = references.plain_type("", name).replace(references.BINARY, "text/plain")
    content = io.BytesIO(call.arguments.text.encode())
    saved = Files.of(call).save(content, name, f"{media_type}; charset=utf-8")
    return Outcome(Verdict.OK, f"Wrote {saved['name']}", saved)


def _sample_file(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return references.sample(str(arguments.get("name", "file")))


def _action(
    name: str,
    description: str,
    arguments: type[BaseModel],
    perform: Callable[[Invocation], Outcome],
    sample: Callable[[Mapping[str, Any]], Any],
) -> Action:
    """None is a write: making a file again changes nothing outside."""
    return Action(
        name=name,
        description=description,
        arguments=arguments,
        perform=perform,
        permission=store.USE,
        writes=never,
        sample=sample,
        max_in_flight=4,  # each keeps a core busy
        is_tool=False,
        gives_way=True,
    )


ACTIONS = [
    _action(
        "table.read",
        "Reads the rows of a CSV, TSV or XLSX file.",
        ReadTable,
        _read_table,
        lambda arguments: {"rows": [], "columns": arguments.get("columns", [])},
    ),
    _action("table.write", "Makes a CSV or XLSX file.", WriteTable, _write_table, _sample_file),
    _action("file.text", "Reads a file as text.", ReadText, _read_text, lambda _: {"text": ""}),
    _action("file.write", "Makes a file of some text.", WriteText, _write_text, _sample_file),
]

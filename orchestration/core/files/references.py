"""Recognises the value that stands for a file in a run's data, and tidies files' names."""

import mimetypes
import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, WithJsonSchema

from orchestration.core.util.words import describe

ID = "file_[0-9a-f]{32}"
BINARY = "application/octet-stream"
LONGEST_NAME = 200
_ID = re.compile(ID)
_FIELDS = {"file", "name", "type", "size", "sha256"}
_MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+(; ?charset=[\w.:-]+)?", re.ASCII)
# Python's own table, since the system's differs from machine to machine.
_TYPES = mimetypes.MimeTypes()
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_TYPES.add_type(XLSX, ".xlsx")


def is_file(value: Any) -> bool:
    return isinstance(value, dict) and _is_id(value.get("file")) and value.keys() <= _FIELDS


def _is_id(value: Any) -> bool:
    return isinstance(value, str) and _ID.fullmatch(value) is not None


def ids_in(data: Any) -> Iterator[str]:
    pending = [data]
    for value in pending:
        if isinstance(value, str):
            if value.startswith("file_") and _is_id(value):
                yield value
        elif isinstance(value, dict):
            pending += value.values()
        elif isinstance(value, list):
            pending += value


def plain_name(name: str) -> str:
    """With no folder, and nothing that could break a header or disguise its extension."""
    last = re.split(r"[/\\]", name)[-1]
    shown = "".join(each for each in last if each.isprintable()).strip()
    if len(shown) > LONGEST_NAME:
        shown = f"{shown[: LONGEST_NAME - 21]}…{shown[-20:]}"
    return shown if shown.strip(".") else "file"


def plain_type(given: str, name: str) -> str:
    """The media type that was given, with only its charset, or else that of the name."""
    found = _MEDIA_TYPE.match(given.strip().lower().replace('"', "")[:200])
    if found and found[0] != BINARY:
        return found[0]
    return _TYPES.guess_type(f"file.{name.rpartition('.')[2]}")[0] or BINARY


def with_extension(name: str, media_type: str) -> str:
    extension = _TYPES.guess_extension(media_type) if media_type != BINARY else None
    return name + extension if extension and "." not in name else name


def sample(name: str = "sample.csv") -> dict[str, Any]:
    """For a simulation, which stores nothing."""
    named = {"name": name, "type": plain_type("", name)}
    return {"file": f"file_{'0' * 32}", **named, "size": 0, "sha256": "0" * 64}


class Reference(BaseModel):
    """A file as an argument. A `name` or `type` takes the place of the stored one."""

    model_config = ConfigDict(extra="ignore")

    file: str
    name: str = ""
    type: str = ""


def _read_reference(value: Any) -> Any:
    if _is_id(value):
        return {"file": value}
    if not is_file(value):
        raise ValueError(
            f"it must be a file, and is {describe(value)}. An HTTP reply becomes one with "
            "`save: true`, and text with `file.write`"
        )
    return value


# It is shown as text, since a form is given it as a placeholder.
FileArgument = Annotated[
    Reference, BeforeValidator(_read_reference), WithJsonSchema({"type": "string"})
]

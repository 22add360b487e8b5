"""Reads a file's bytes as text, a piece at a time."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from pydantic import AfterValidator, Field

from orchestration.core.errors import Invalid
from orchestration.core.files.access import OpenFile
from orchestration.core.util.values import marked_encoding


def _known(encoding: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding or "utf-8")
    except (LookupError, ValueError):
        raise ValueError("it is not a known encoding, such as windows-1252") from None
    return encoding


Encoding = Annotated[
    str, AfterValidator(_known), Field(description="If it is not UTF-8, such as windows-1252.")
]


@contextmanager
def reading(file: OpenFile, encoding: str) -> Iterator[io.TextIOWrapper]:
    """A byte-order mark comes first, then `encoding`, then the charset in the file's type."""
    start = file.content.read(len(codecs.BOM_UTF8))
    file.content.seek(0)
    encoding = marked_encoding(start) or encoding or file.type.partition("charset=")[2] or "UTF-8"
    try:
        yield io.TextIOWrapper(file.content, encoding)
    except (UnicodeError, LookupError) as error:
        raise Invalid(
            "bad_encoding",
            f"{file.name} is not {encoding} text. Save it as UTF-8, or name its `encoding`: "
            "Excel's plain CSV is usually windows-1252.",
        ) from error


def require_text(text: str, name: str) -> str:
    if "\0" in text:
        raise Invalid(
            "bad_encoding",
            f"{name} holds NUL characters: it is binary, or UTF-16 with no byte-order mark.",
        )
    return text

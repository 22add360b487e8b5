"""Reads the files that commands are given, and writes private files whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from orchestration.core.errors import Invalid, Refused
from orchestration.core.util.values import MEGABYTE, decode_text

LARGEST_MEGABYTES = 64
# Parsed, a file can take many times its size in memory.
MOST_LINES = 100_000
LONGEST_LINE_MEGABYTES = 8


def read_bytes(path: Path, most: int = LARGEST_MEGABYTES * MEGABYTE) -> bytes:
    try:
        with path.open("rb") as file:
            raw = file.read(most + 1)
    except OSError as error:
        raise Invalid("unreadable", f"Cannot read {path}: {error.strerror}.") from error
    if len(raw) > most:
        raise Invalid("too_large", f"{path} is larger than the limit of {most // MEGABYTE} MB.")
    return raw


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number."""
    text = decode_text(read_bytes(path), str(path)).rstrip()
    if text.lstrip().startswith("["):
        raise Invalid("bad_json", f"{path} is a JSON list. Put one object on each line instead.")
    if text.count("\n") >= MOST_LINES:
        raise Invalid("too_large", f"{path} has more lines than the limit of {MOST_LINES:,}.")
    for number, line in enumerate(text.split("\n"), 1):
        if len(line) > LONGEST_LINE_MEGABYTES * MEGABYTE:
            limit = f"the limit of {LONGEST_LINE_MEGABYTES} MB"
            raise Invalid("too_large", f"{path}, line {number} is longer than {limit}.")
        if line.strip():
            yield number, line


@contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    """A draft with mode 0600, which takes the place of `path` once it is safely on disk."""
    try:
        descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".opsconsole-", suffix=".part")
        try:
            with os.fdopen(descriptor, "wb") as draft:
                yield draft
                draft.flush()
                os.fsync(descriptor)
            Path(name).replace(path)
        finally:
            Path(name).unlink(missing_ok=True)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        raise Refused("unwritable", f"Cannot write {path}: {error.strerror}.") from error

"""Reads the files that commands are given."""

from collections.abc import Iterator
from pathlib import Path

from orchestration.core.errors import Invalid
from orchestration.core.values import MEGABYTE, decode_text

LARGEST_MEGABYTES = 64


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            raw = file.read(LARGEST_MEGABYTES * MEGABYTE + 1)
    except OSError as error:
        raise Invalid("unreadable", f"Cannot read {path}: {error.strerror}.") from error
    if len(raw) > LARGEST_MEGABYTES * MEGABYTE:
        raise Invalid("too_large", f"{path} is larger than the limit of {LARGEST_MEGABYTES} MB.")
    return raw


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number."""
    lines = decode_text(read_bytes(path), str(path)).split("\n")
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip())

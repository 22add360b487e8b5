"""Writes a private file whole, or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from orchestration.core.errors import Refused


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

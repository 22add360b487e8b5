"""Reads an HTTP response within its limits: small ones into memory, and files onto the disk."""

import io
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import IO

import httpcore2
import httpx2

_CODINGS = {"gzip", "deflate", "identity", ""}
# Given the status and the headers, how large the body may be as a file. 0 if it may not be one.
FileLimit = Callable[[int, Mapping[str, str]], int]


@dataclass(frozen=True)
class Answer:
    status: int
    headers: dict[str, str]  # by lower-case name, with repeats joined by commas
    text: str  # empty if the body was too large for memory
    too_large: bool = False
    unknown_coding: str = ""  # the Content-Encoding, if that kept the body from being read
    content: bytes = b""
    spilled: IO[bytes] | None = None  # a temporary file with the body, for the caller to close
    disk_error: OSError | None = None  # why it could not be written there
    unfit_charset: str = ""  # the body does not fit it, so `text` has replacement characters

    def open(self) -> IO[bytes]:
        return self.spilled or io.BytesIO(self.content)


def read(response: httpcore2.Response, most_bytes: int, file_limit: FileLimit | None) -> Answer:
    status, headers = response.status, _by_name(response.headers)
    chunks, content = response.iter_stream(), bytearray()
    if coding := headers.get("content-encoding", "").lower().replace("x-gzip", "gzip"):
        if {each.strip() for each in coding.split(",")} - _CODINGS:
            return Answer(status, headers, "", unknown_coding=coding if any(chunks) else "")
        named = {"content-encoding": coding}
        chunks = httpx2.Response(status, headers=named, content=chunks).iter_bytes()
    for chunk in chunks:
        content += chunk
        if len(content) > most_bytes:
            limit = file_limit(status, headers) if file_limit else 0
            return _spill(status, headers, chain([bytes(content)], chunks), limit)
    charset, unfit = _charset(headers.get("content-type", "")), ""
    try:
        text = content.decode(charset)
    except ValueError:
        text, unfit = content.decode(errors="replace"), charset
    text = text.removeprefix("\ufeff")
    return Answer(status, headers, text, content=bytes(content), unfit_charset=unfit)


def _spill(status: int, headers: dict[str, str], chunks: Iterator[bytes], limit: int) -> Answer:
    declared = headers.get("content-length", "")
    if not limit or (declared.isdecimal() and int(declared) > limit):
        return Answer(status, headers, "", too_large=True)
    spilled: IO[bytes] | None = None
    try:
        for chunk in chunks:
            try:
                spilled = spilled or tempfile.TemporaryFile()  # noqa: SIM115 - it is handed on
                spilled.write(chunk)
                spilled.flush()
            except OSError as error:  # ours, and not the network's
                return Answer(status, headers, "", disk_error=error)
            if spilled.tell() > limit:
                return Answer(status, headers, "", too_large=True)
        answer, spilled = Answer(status, headers, "", spilled=spilled), None
        return answer
    finally:
        if spilled:
            with suppress(OSError):
                spilled.close()


def _by_name(headers: Iterable[tuple[bytes, bytes]]) -> dict[str, str]:
    found: dict[str, str] = {}
    for raw_name, raw_value in headers:
        name, value = _decoded(raw_name.lower()), _decoded(raw_value)
        found[name] = f"{found[name]}, {value}" if name in found else value
    return found


def _decoded(raw: bytes) -> str:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("latin-1")


@lru_cache(maxsize=64)
def _charset(content_type: str) -> str:
    """One that Python does not know counts as UTF-8."""
    headers = [(b"content-type", content_type.encode())]
    declared = httpx2.Response(200, headers=headers).charset_encoding or "utf-8"
    try:
        b"a".decode(declared, "replace")
    except (LookupError, ValueError):
        return "utf-8"
    return declared

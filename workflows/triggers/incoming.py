"""A webhook's request as it arrived, and the data that a workflow sees of it."""

import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, unquote

from django.core.exceptions import SuspiciousOperation
from django.core.files.uploadhandler import MemoryFileUploadHandler
from django.http.multipartparser import MultiPartParser, MultiPartParserError
from django.utils.http import parse_header_parameters

from orchestration.core.errors import Invalid
from orchestration.core.util import exact_json, formats
from orchestration.core.util.values import decode_text, make_storable, parse_json, require_storable

FORM = "application/x-www-form-urlencoded"
MOST_FACT_CHARACTERS = 16_000  # of headers, and again of the query
_CREDENTIAL = re.compile(
    r"authorization|cookie|signature|hmac|secret|password|credential|jwt|assertion"
    r"|api[-_]?key|(?<!idempotency-)token",
    re.IGNORECASE,
)


@dataclass(frozen=True, kw_only=True)
class Incoming:
    body: bytes
    headers: Mapping[str, str]  # by lower-case name
    query: str = ""
    url: str = ""  # as the sender knows it, without the query
    notes: list[str] = field(default_factory=list)  # on what reading it had to replace

    def header(self, *names: str) -> str:
        """The first of them that is there."""
        return next(filter(None, (self.headers.get(name, "").strip() for name in names)), "")

    @cached_property
    def parameters(self) -> list[tuple[str, str]]:
        return parse_qsl(self.query, keep_blank_values=True)

    @cached_property
    def media_type(self) -> str:
        return self.header("content-type").partition(";")[0].strip().lower()

    @cached_property
    def _charset(self) -> str:
        return parse_header_parameters(self.header("content-type"))[1].get("charset", "utf-8")

    def text(self) -> str:
        with _decoding():
            return self.body.decode(self._charset).removeprefix("\ufeff")

    def form(self) -> list[tuple[str, str]]:
        with _decoding():
            return parse_qsl(
                self.text(), keep_blank_values=True, encoding=self._charset, errors="strict"
            )

    def json(self) -> Any:
        text = decode_text(self.body, "The body")
        try:
            return parse_json(text)
        except Invalid as refusal:
            if refusal.code != "bad_text":
                raise
        # A sender that cuts a text in the middle of an emoji cannot be asked to mend it.
        data, notes = make_storable(exact_json.loads(text))
        self.notes.extend(notes)
        return data

    def data(self) -> Any:
        """The body as JSON data, read by its type."""
        kind, opening = self.media_type, self.body.lstrip()[:1]
        if not opening:
            return {}
        # Many clients call any body a form, or give it no type.
        if kind.endswith("json") or (kind in ("", FORM) and opening in b"{["):
            return self.json()
        if kind.endswith(("/xml", "+xml")):
            is_declared = "charset" in self.header("content-type").lower()
            return formats.parse(self.text() if is_declared else self.body, "The body")
        if kind == "multipart/form-data":
            data: Any = _as_object(self._parts())
        else:
            data = _as_object(self.form()) if kind == FORM else self.text()
        require_storable(data, "The body")
        return data

    def _parts(self) -> list[tuple[str, str]]:
        meta = {"CONTENT_TYPE": self.header("content-type"), "CONTENT_LENGTH": len(self.body)}
        try:
            parser = MultiPartParser(meta, io.BytesIO(self.body), [MemoryFileUploadHandler()])
            fields, files = parser.parse()
        except (MultiPartParserError, SuspiciousOperation) as error:
            raise Invalid("bad_form", f"The form cannot be read: {error}") from None
        if files:
            raise Invalid("bad_form", "The form holds a file, which a run's input cannot.")
        return [(name, value) for name, values in fields.lists() for value in values]

    def facts(self, *, hidden: Collection[str], secrets: Collection[str]) -> dict[str, Any]:
        """What a workflow reads as `run.webhook`. It holds no credential."""

        def public(pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
            kept, room = [], MOST_FACT_CHARACTERS
            for name, value in pairs:
                # A proxy may repeat the address, and so a token in its query, in a header.
                tells = any(
                    secret in text for secret in secrets for text in (value, unquote(value))
                )
                size = len(name) + len(value)
                if not (tells or name in hidden or _CREDENTIAL.search(name) or size > room):
                    kept.append((name, value))
                    room -= size
            return _as_object(kept)

        facts = {"headers": public(self.headers.items()), "query": public(self.parameters)}
        return dict(make_storable(facts)[0])


def as_input(data: Any) -> Any:
    """A run's input is an object."""
    if isinstance(data, list):
        return {"items": data}
    return {"text": data} if isinstance(data, str) else data


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except (LookupError, ValueError) as error:
        raise Invalid("bad_encoding", f"The body is not text in its charset: {error}.") from None


def _as_object(pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """A name that is repeated gets a list."""
    lists: dict[str, list[str]] = {}
    for name, value in pairs:
        lists.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in lists.items()}

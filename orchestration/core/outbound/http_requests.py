"""Makes the request that an `http` step's arguments describe: its address, headers and body."""

import hashlib
import secrets
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import IO, Any

import httpx2

from orchestration.core.errors import Refused
from orchestration.core.files.access import Files, OpenFile
from orchestration.core.files.references import Reference, is_file
from orchestration.core.models import Connection
from orchestration.core.outbound.http import addresses, forms, transport
from orchestration.core.outbound.http_arguments import FORM, HttpArguments, is_json_lines
from orchestration.core.util import exact_json
from orchestration.core.util.values import MAX_MESSAGE_BYTES, size_exceeds

DEFAULT_HEADERS = {
    "Accept": "application/json, */*;q=0.5",
    "User-Agent": "opsconsole",
    **transport.ACCEPT_ENCODING,
}
_CHUNK = 256 * 1024
_TOO_LARGE = "The request is larger than the limit of 1 MB."
Body = tuple[bytes | transport.Stream, str]  # with its Content-Type


@dataclass(frozen=True)
class Attachments:
    """Opens the files of one request. They stay open until `opened` is closed."""

    files: Files | None
    opened: ExitStack

    def open(self, reference: Mapping[str, Any]) -> OpenFile:
        if self.files is None:
            raise Refused("no_files", "Only a step of a run can send a file.")
        file = self.files.open(Reference.model_validate(reference))
        self.opened.enter_context(file.content)
        return file


def build(
    connection: Connection,
    arguments: HttpArguments,
    attachments: Attachments,
    *,
    key: str,
    traceparent: str,
) -> transport.Request:
    """Without the connection's credentials and fixed headers, which depend on where it goes."""
    given = {name: str(value).strip() for name, value in arguments.headers.items()}
    traced = {"traceparent": traceparent} if traceparent else {}
    headers = DEFAULT_HEADERS | traced | given
    if key:
        headers["Idempotency-Key"] = key
    asked = _content_type(connection.headers | given)
    content, content_type = _body(arguments, asked, attachments, key)
    if isinstance(content, bytes) and len(content) > MAX_MESSAGE_BYTES:
        raise Refused("too_large", _TOO_LARGE)
    request = transport.Request(arguments.method, _url(connection, arguments), headers, content)
    return request.with_headers({"Content-Type": content_type}) if content_type else request


def _content_type(headers: Mapping[str, str]) -> str:
    types = [value for name, value in headers.items() if name.lower() == "content-type"]
    return types[-1] if types else ""


def _url(connection: Connection, arguments: HttpArguments) -> httpx2.URL:
    url = addresses.join(connection.url, arguments.path)
    if arguments.url is not None:
        url = addresses.follow(url, arguments.url)
        if not addresses.is_among(url, [connection.url, *connection.also_origins]):
            origin = addresses.origin_of(url)
            raise Refused(
                "leaves_origin",
                f"The link leads to {origin}, which is not the origin of {connection}. To allow "
                f"it, with no credentials, add `--also-origin {origin}` to the connection.",
            )
    try:
        if arguments.query:
            return url.copy_merge_params(forms.encoded(arguments.query, repeats=True))
    except httpx2.InvalidURL as error:
        raise Refused("bad_query", f"The query cannot be sent: {error}") from error
    return url


def _body(arguments: HttpArguments, asked: str, attachments: Attachments, key: str) -> Body:
    body, repeats, lowered = arguments.body, arguments.lists == "repeat", asked.lower()
    if arguments.multipart is not None:
        return _multipart(arguments.multipart, repeats, attachments, key)
    if arguments.form is not None:
        encoded = str(forms.encoded(arguments.form, repeats=repeats)).encode()
        return encoded, asked if FORM in lowered else FORM
    if body is None:
        return b"", ""
    if is_file(body):
        file = attachments.open(body)
        return transport.Stream(_Chunks(file.content), file.size), asked or file.type
    if isinstance(body, dict) and FORM in lowered:
        return str(forms.encoded(body, repeats=True)).encode(), asked
    is_json = not asked or ("json" in lowered and not is_json_lines(lowered))
    if isinstance(body, str) and (not is_json or exact_json.is_document(body)):
        return body.encode(), asked or "application/json"
    return exact_json.dumps(body).encode(), asked or "application/json"


def _multipart(values: dict[str, Any], repeats: bool, attachments: Attachments, key: str) -> Body:
    if size_exceeds(values, MAX_MESSAGE_BYTES):
        raise Refused("too_large", _TOO_LARGE)
    parts: list[tuple[str, Any]] = []
    for name, value in forms.fields(values, repeats=repeats):
        file = attachments.open(value) if is_file(value) else None
        parts.append(
            (name, (file.name, file.content, file.type) if file else (None, value.encode()))
        )
    # A resend has the same bytes, for a partner that compares them with the first request's.
    boundary = hashlib.sha256(key.encode()).hexdigest()[:32] if key else secrets.token_hex(16)
    content_type = f"multipart/form-data; boundary={boundary}"
    if not parts:
        return f"--{boundary}--\r\n".encode(), content_type
    made = httpx2.Request("POST", "/", headers={"Content-Type": content_type}, files=parts)
    assert isinstance(made.stream, httpx2.SyncByteStream)
    return transport.Stream(made.stream, int(made.headers["Content-Length"])), content_type


@dataclass(frozen=True)
class _Chunks:
    """It starts again for each sending."""

    content: IO[bytes]

    def __iter__(self) -> Iterator[bytes]:
        self.content.seek(0)
        while chunk := self.content.read(_CHUNK):
            yield chunk

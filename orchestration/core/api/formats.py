"""Parses and renders the API's JSON, with numbers that keep their digits."""

from collections.abc import Mapping
from typing import IO, Any

from rest_framework.exceptions import ParseError
from rest_framework.parsers import JSONParser
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request

from orchestration.core.errors import Invalid
from orchestration.core.util import exact_json
from orchestration.core.util.values import MAX_MESSAGE_BYTES, decode_text, parse_json


def refuse_chunks(request: Request) -> None:
    """Django would take such a body for an empty one."""
    if "Transfer-Encoding" in request.headers:
        raise ParseError("Send a Content-Length, not a chunked body.", "length_required")


def read_body(stream: IO[bytes]) -> bytes:
    raw = stream.read(MAX_MESSAGE_BYTES + 1)
    if len(raw) > MAX_MESSAGE_BYTES:
        raise ParseError("The request is larger than the limit of 1 MB.", "too_large")
    return raw


class StrictJSONParser(JSONParser):
    """Refuses what is too large or cannot be stored, naming the field."""

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        try:
            return parse_json(decode_text(read_body(stream), "The body"))
        except Invalid as refusal:
            raise ParseError(refusal.detail, refusal.code) from refusal


class ExactJSONRenderer(JSONRenderer):
    """Writes each number with the digits that it came with."""

    def render(
        self,
        data: Any,
        accepted_media_type: str | None = None,
        renderer_context: Mapping[str, Any] | None = None,
    ) -> bytes:
        if data is None:
            return b""
        default = self.encoder_class().default
        if indent := self.get_indent(accepted_media_type or "", renderer_context or {}):
            return exact_json.dumps(data, indent=indent, default=default).encode()
        return exact_json.encode(data, default)

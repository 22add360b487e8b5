"""Writes REST answers."""

from collections.abc import Mapping
from typing import Any

from rest_framework.renderers import JSONRenderer

from orchestration.core.util import exact_json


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

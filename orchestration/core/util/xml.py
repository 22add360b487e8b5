"""Reads XML as JSON data."""

from typing import Any
from xml.parsers.expat import ExpatError

import xmltodict

from orchestration.core.errors import Invalid
from orchestration.core.values import require_storable


def parse(source: str | bytes, name: str) -> dict[str, Any]:
    """Entity declarations are refused, so a document can neither fetch anything nor swell."""
    try:
        value = xmltodict.parse(source.lstrip())
    except (ExpatError, ValueError, LookupError) as error:
        raise Invalid("bad_xml", f"{name} is not XML that can be read: {error}.") from error
    require_storable(value, name)
    return value

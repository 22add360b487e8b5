"""The arguments that the `http` action accepts, as pydantic models."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    field_validator,
    model_validator,
)

from orchestration.core.util.values import any_case


def _method(value: Any) -> Any:
    return value.strip().upper() if isinstance(value, str) else value


def _digits(value: Any) -> Any:
    """Validating it as a float would drop its digits."""
    return str(value) if isinstance(value, float) else value


class SoftErrorRule(BaseModel):
    """Settles how a 2xx is judged, before the built-in detection has its say."""

    model_config = ConfigDict(extra="forbid")

    field: str | None = Field(None, description="A dotted path in the JSON body.")
    equals: str | int | float | bool | None = None
    contains: str | None = Field(None, min_length=1, description="Text, in any letter case.")
    kind: Annotated[Literal["transient", "persistent", "ok"], BeforeValidator(any_case)]

    @model_validator(mode="after")
    def _tests_something(self) -> Self:
        if self.field is None and (self.contains is None or self.equals is not None):
            raise ValueError("a rule needs `field`, or `contains` alone")
        return self


SoftErrorSetting = Annotated[
    Literal["off"] | list[SoftErrorRule],
    BeforeValidator(lambda value: "off" if value is False else any_case(value)),
]

SOFT_ERROR_SETTING: TypeAdapter[SoftErrorSetting] = TypeAdapter(SoftErrorSetting)


def soft_error_rules(*settings: Any) -> list[SoftErrorRule] | None:
    """The rules of a step and then of its connection, or None if either turns detection off."""
    rules: list[SoftErrorRule] = []
    for setting in (SOFT_ERROR_SETTING.validate_python(each) for each in settings if each != []):
        if setting == "off":
            return None
        rules += setting
    return rules


HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_OUR_HEADERS = {"host", "content-length", "transfer-encoding", "idempotency-key", "authorization"}


class HttpArguments(BaseModel):
    model_config = ConfigDict(extra="forbid")

    connection: str
    method: Annotated[
        Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"], BeforeValidator(_method)
    ] = "GET"
    path: str = "/"
    query: dict[str, Any] = {}
    headers: dict[str, Annotated[str | int | float, BeforeValidator(_digits)]] = {}
    body: Any = None
    read: bool = Field(default=False, strict=True, description="Marks a POST that changes nothing.")
    soft_errors: SoftErrorSetting = []

    @field_validator("headers")
    @classmethod
    def _sendable(cls, headers: dict[str, Any]) -> dict[str, Any]:
        for name, value in headers.items():
            if not HEADER_NAME.fullmatch(name):
                raise ValueError(f"{name!r} is not a header name")
            if name.lower() in _OUR_HEADERS:
                raise ValueError(f"{name} is set by opsconsole or by the connection")
            if re.search(r"[\x00-\x1f\x7f]", str(value)):
                raise ValueError(f"{name} holds a line break or another control character")
        return headers


def is_write(arguments: Mapping[str, Any]) -> bool:
    reads = _method(arguments.get("method", "GET")) in ("GET", "HEAD")
    return not (reads or arguments.get("read") is True)


def media_type_of(arguments: Mapping[str, Any]) -> str:
    """What its Content-Type header asks for. It is empty if there is none, which means JSON."""
    headers = arguments.get("headers")
    given = headers.items() if isinstance(headers, dict) else ()
    types = [str(value).lower() for name, value in given if name.lower() == "content-type"]
    return types[-1].partition(";")[0].strip() if types else ""


def is_json_lines(content_type: str) -> bool:
    return "ndjson" in content_type or "jsonl" in content_type

"""The arguments that the `http` action accepts, as pydantic models."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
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

    field: str | None = Field(default=None, description="A dotted path in the JSON body.")
    equals: str | int | float | bool | None = None
    contains: str | None = Field(
        default=None, min_length=1, description="Text, in any letter case."
    )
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
FORM = "application/x-www-form-urlencoded"
MOST_PAGES, USUAL_PAGES = 1000, 100
OUR_HEADERS = {"host", "content-length", "transfer-encoding", "idempotency-key", "authorization"}


def require_sendable(headers: dict[str, Any]) -> dict[str, Any]:
    for name, value in headers.items():
        if not HEADER_NAME.fullmatch(name):
            raise ValueError(f"{name!r} is not a header name")
        if name.lower() in OUR_HEADERS:
            raise ValueError(f"{name} is set by opsconsole or by the connection")
        if re.search(r"[\x00-\x1f\x7f]", str(value)):
            raise ValueError(f"{name} holds a line break or another control character")
    return headers


Headers = Annotated[
    dict[str, Annotated[str | int | float, BeforeValidator(_digits)]],
    AfterValidator(require_sendable),
]
Accepted = Annotated[
    list[Annotated[int, Field(ge=200, le=599)]],
    BeforeValidator(lambda given: [given] if isinstance(given, int) else given),
    Field(description="Statuses that are results, and not failures, such as [404, 409]."),
]
Read = Annotated[bool, Field(strict=True, description="Marks a POST that changes nothing.")]
Save = Annotated[bool, Field(strict=True, description="The reply's body is kept as a file.")]


class Pages(BaseModel):
    """How to read a whole list. The workflow's reader parses the expressions."""

    model_config = ConfigDict(extra="forbid")

    items: str = Field(description="An expression on `result` that gives a page's list.")
    next: str | None = Field(
        default=None, description="An expression that gives the next page's link."
    )
    query: dict[str, Any] | None = Field(
        default=None, description="Laid over the first page's query."
    )
    until: str | None = Field(
        default=None, description="A condition that is true on the last page."
    )
    limit: int = Field(default=USUAL_PAGES, ge=1, le=MOST_PAGES, description="The most pages.")


class HttpArguments(BaseModel):
    model_config = ConfigDict(extra="forbid")

    connection: str
    method: Annotated[
        Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"], BeforeValidator(_method)
    ] = "GET"
    path: str = "/"
    query: dict[str, Any] = {}
    headers: Headers = {}
    body: Any = None
    form: dict[str, Any] | None = Field(default=None, description="Fields to send URL-encoded.")
    multipart: dict[str, Any] | None = Field(
        default=None, description="Fields and files to upload."
    )
    lists: Annotated[Literal["index", "repeat"], BeforeValidator(any_case)] = Field(
        default="index", description="Whether a form's lists are sent as a[0]=… or as a=…&a=…"
    )
    url: str | None = Field(
        default=None, description="In place of the path: a link that a reply gave."
    )
    accept: Accepted = []
    save: Save = False
    read: Read = False
    soft_errors: SoftErrorSetting = []

    @model_validator(mode="after")
    def _is_one_request(self) -> Self:
        if sum(each is not None for each in (self.body, self.form, self.multipart)) > 1:
            raise ValueError("a request has only one of `body`, `form` and `multipart`")
        if "url" in self.model_fields_set and not (self.url or "").strip():
            raise ValueError("`url` is empty, so there is no link to follow")
        if max(self.accept, default=0) >= 500 and is_write(vars(self)):
            raise ValueError("a write cannot `accept` a 5xx, after which its outcome is unknown")
        return self


class StepArguments(HttpArguments):
    """Those of a workflow's step, whose engine asks for one page after another."""

    pages: Pages | None = Field(default=None, description="Reads every page of a list.")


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

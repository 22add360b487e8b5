"""Reads a router from YAML or JSON."""

from importlib.resources import files
from typing import Any

from pydantic import ValidationError

from orchestration.core.errors import Invalid
from workflows.conversations.spec import RouterSpec
from workflows.language.document import Document, read_document
from workflows.language.findings import Unusable
from workflows.language.paths import Location
from workflows.language.spelling import keyword

SHIPPED = files("workflows.conversations") / "shipped"
_MOST_FAULTS = 5
_NAMED_BY_STAFF = ("flows",)  # whose keys are names, and not keywords


def read_router(source: str) -> RouterSpec:
    try:
        document = read_document(source)
    except Unusable as error:
        found = error.finding
        raise Invalid("bad_router", f"Line {found.line}: {found.message} {found.fix}") from error
    faults = [(flaw.line, f"{flaw.message} {flaw.fix}") for flaw in document.flaws]
    if not isinstance(document.value, dict):
        raise Invalid("bad_router", "This is not a router: it needs `name`, `owner` and `flows`.")
    try:
        spec = RouterSpec.model_validate(_as_typed(document, document.value, ()))
    except ValidationError as error:
        faults += [_fault(document, each) for each in error.errors()]
    if faults:
        said = " ".join(f"Line {line}: {text}" for line, text in sorted(faults)[:_MOST_FAULTS])
        raise Invalid("bad_router", f"The router is malformed. {said}")
    return spec


def shipped_source(name: str) -> str | None:
    known = {each.name for each in SHIPPED.iterdir() if each.is_dir()}
    return (SHIPPED / name / "router.yaml").read_text(encoding="utf-8") if name in known else None


def _as_typed(document: Document, value: Any, at: Location) -> Any:
    """Keywords in any case, and an example such as `2.50` or `true` as it was written."""
    if isinstance(value, dict):
        return {
            key if at == _NAMED_BY_STAFF else keyword(key): _as_typed(document, each, (*at, key))
            for key, each in value.items()
            if each is not None or at == _NAMED_BY_STAFF
        }
    if isinstance(value, list):
        return [_as_typed(document, each, (*at, number)) for number, each in enumerate(value)]
    return document.spellings.get(at, value)


def _keywords(at: Location) -> list[str]:
    return [keyword(str(part)) for part in at]


def _fault(document: Document, error: Any) -> tuple[int, str]:
    at = tuple(part for part in error["loc"] if part != "[key]")
    said = error["msg"].removeprefix("Value error, ").rstrip(".")
    if error["type"] == "extra_forbidden":
        said = "this is not a key of a router"
    elif error["type"] == "string_type" and isinstance(error["input"], dict):
        said = "text that holds a colon needs quotes around it"
    place = ".".join(str(part) for part in at if not isinstance(part, int))
    written = (each for each in document.lines if _keywords(each) == _keywords(at))
    return document.line_of(
        next(written, at)
    ), f"`{place}`: {said}." if place else f"{said.capitalize()}."

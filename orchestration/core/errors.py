"""The exceptions by which a service refuses. Each becomes a message, a status or an exit code."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

Shape = TypeVar("Shape", bound=BaseModel)


class Refused(Exception):
    """The request is well formed, but not allowed in the current state."""

    def __init__(self, code: str, detail: str, **extra: Any) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.extra = extra


class Invalid(Refused):
    """The input is wrong, whatever the state."""


class Forbidden(Refused):
    """The actor lacks a permission."""


class Unsigned(Refused):
    """A webhook's signature is missing or wrong."""


class NotFound(Refused):
    """The thing named does not exist."""


class Unavailable(Refused):
    """Something of ours is out of order. An action that raises it is tried again."""


def require_extra(module: str, extra: str, what: str) -> None:
    if find_spec(module) is None:
        raise Refused("no_library", f"{what} needs the {extra} extra: pip install '.[{extra}]'.")


def summarise(error: ValidationError) -> str:
    """Names each field at fault, without repeating its value."""
    faults = [
        (".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, "))
        for fault in error.errors()[:5]
    ]
    return "; ".join(f"{field}: {said}" if field else said for field, said in faults)


def read(shape: type[Shape], given: Any) -> Shape:
    try:
        return shape.model_validate(given)
    except ValidationError as error:
        raise Invalid("invalid", summarise(error)) from error


@contextmanager
def as_value_error() -> Iterator[None]:
    """In a pydantic validator, so that a refusal is reported under its field."""
    try:
        yield
    except Refused as refusal:
        raise ValueError(refusal.detail) from refusal

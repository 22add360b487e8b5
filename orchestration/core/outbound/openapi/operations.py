"""An operation of an API, as much of it as is needed to check, draw, rehearse and send a call."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

from pydantic import BaseModel

from orchestration.core.errors import Invalid
from orchestration.core.files.references import ids_in, is_file
from orchestration.core.outbound.http_arguments import FORM
from orchestration.core.util.words import as_text, describe

MULTIPART = "multipart/form-data"
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


class Parameter(BaseModel, frozen=True):
    """It is stored with published versions, so a new field needs a default."""

    name: str
    place: Literal["path", "query", "header", "cookie", "body"]
    required: bool = False
    description: str = ""
    type: str = ""  # as in JSON Schema, or `file`
    choices: tuple[str, ...] = ()
    # How a list or an object is written: with this between its items, as JSON text, with each of
    # an object's fields as a parameter of its own, or in brackets. By default a list repeats.
    style: Literal["", ",", " ", "|", "\t", "json", "spread", "brackets"] = ""


class Operation(BaseModel, frozen=True):
    id: str
    method: str
    path: str
    summary: str = ""
    parameters: tuple[Parameter, ...] = ()  # with the fields of its body
    media_type: str = ""  # of its body, if it takes one
    needs_body: bool = False
    is_body_closed: bool = False  # it takes no fields but those listed
    accept: str = ""  # the media type of its answer, if that is not JSON
    status: int = 200
    example: Any = None  # of its answer's body

    def named(self, argument: str) -> dict[str, Parameter]:
        """Those that go under `params`, or under `body`."""
        in_body = argument == "body"
        return {each.name: each for each in self.parameters if (each.place == "body") == in_body}


# Given a connection's name, its operations by id. None if that cannot be told.
Apis = Callable[[str], Mapping[str, Operation] | None]


def unknown_apis(connection: str) -> None:
    """Where there is no installation to ask."""


class Mismatch(NamedTuple):
    argument: str  # params or body
    name: str  # empty for the whole body
    is_missing: bool  # or else it is unknown


def mismatches(operation: Operation, argument: str, given: Any) -> Iterator[Mismatch]:
    """Of `params` or `body`. A value that is not an object has no names to judge."""
    known = operation.named(argument)
    if argument == "body" and given is not None and not operation.media_type:
        yield Mismatch(argument, "", is_missing=False)
    elif argument == "body" and given is None and not operation.needs_body:
        return
    elif given is None or (isinstance(given, dict) and not is_file(given)):
        names = given or {}
        if known or argument == "params":
            yield from (Mismatch(argument, name, False) for name in names if name not in known)
        absent = [name for name in known if known[name].required and names.get(name) is None]
        yield from (Mismatch(argument, name, True) for name in absent)


def as_http(operation: Operation, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of the `http` request that the filled-in ones of `api` come to."""
    given, body = arguments.get("params") or {}, arguments.get("body")
    if not isinstance(given, dict):
        raise Invalid("bad_params", f"`params` must be an object, and is {describe(given)}")
    _require_fit(operation, given, body)
    places: dict[str, dict[str, Any]] = {"path": {}, "query": {}, "header": {}, "cookie": {}}
    for each in operation.parameters:
        if each.place != "body" and given.get(each.name) is not None:
            places[each.place] |= _styled(each, given[each.name])
    path = PLACEHOLDER.sub(lambda found: _segment(found[1], places["path"]), operation.path)
    headers = {name: as_text(value) for name, value in places["header"].items()}
    if cookies := [f"{name}={quote(as_text(value))}" for name, value in places["cookie"].items()]:
        headers["Cookie"] = "; ".join(cookies)
    if operation.accept:
        headers["Accept"] = operation.accept
    sent = _body(operation, body)
    if "body" in sent and "*" not in operation.media_type:
        headers["Content-Type"] = operation.media_type
    rest = {
        name: each
        for name, each in arguments.items()
        if name not in ("operation", "params", "body")
    }
    own = rest.pop("headers", None) or {}
    request = {"method": operation.method, "path": path, "query": places["query"]}
    return rest | request | sent | {"headers": headers | own if isinstance(own, dict) else own}


def _require_fit(operation: Operation, params: dict[str, Any], body: Any) -> None:
    """The checker cannot see inside a value that a placeholder gives."""
    for each in (*mismatches(operation, "params", params), *mismatches(operation, "body", body)):
        is_sure = each.argument == "params" or operation.is_body_closed
        # A null in JSON is a value, and may be what the field is meant to be set to.
        is_null = (
            each.argument == "body" and "json" in operation.media_type and each.name in (body or ())
        )
        if each.is_missing and not is_null:
            raise Invalid("bad_params", f"{operation.id} needs a value for {each.name}")
        if is_sure and not each.is_missing:
            raise Invalid("bad_params", f"{operation.id} takes no {each.name or 'body'}")


def _segment(name: str, given: Mapping[str, Any]) -> str:
    text = as_text(given.get(name, ""))
    if not text.strip():  # a blank id would aim the request at a whole collection
        raise Invalid("bad_params", f"{name} is part of the path, and is blank")
    return quote(text, safe="")


def _styled(parameter: Parameter, value: Any) -> dict[str, Any]:
    name, style = parameter.name, parameter.style
    if style == "json":
        return {name: value if isinstance(value, str) else as_text(value)}
    if isinstance(value, dict) and not is_file(value):
        if style in ("", "brackets"):
            return {name: value}
        if style == "spread":
            return value
        return {name: style.join(as_text(each) for pair in value.items() for each in pair)}
    if isinstance(value, list) and style == "brackets":
        return {name: {str(index): each for index, each in enumerate(value)}}
    if isinstance(value, list) and style not in ("", "spread") and not any(map(is_file, value)):
        return {name: style.join(map(as_text, value))}
    return {name: value}


def _body(operation: Operation, body: Any) -> dict[str, Any]:
    if body is None:
        return {"body": {}} if operation.needs_body and "json" in operation.media_type else {}
    if operation.media_type not in (FORM, MULTIPART):
        return {"body": body}
    if not isinstance(body, dict) or is_file(body):
        raise Invalid("bad_params", f"the body of {operation.id} must be an object of fields")
    known, fields = operation.named("body"), dict[str, Any]()
    for name, value in body.items():
        fields |= (
            _styled(known[name], value) if name in known and value is not None else {name: value}
        )
    has_file = any(ids_in([each for each in fields.values() if not isinstance(each, str)]))
    is_form = operation.media_type == FORM and not has_file
    return {"form" if is_form else "multipart": fields, "lists": "repeat"}

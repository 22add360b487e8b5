"""Reads the operations of an OpenAPI 3.0, 3.1 or Swagger 2 file."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from orchestration.core.errors import Invalid
from orchestration.core.outbound.http_arguments import FORM, HEADER_NAME, OUR_HEADERS
from orchestration.core.outbound.openapi import documents, schemas
from orchestration.core.outbound.openapi.documents import Document, Node
from orchestration.core.outbound.openapi.operations import (
    MULTIPART,
    PLACEHOLDER,
    Operation,
    Parameter,
)
from orchestration.core.util import exact_json
from orchestration.core.util.words import as_text, name_some, shorten

MOST_OPERATIONS, MOST_PARAMETERS = 20_000, 200_000
METHODS = ("get", "head", "post", "put", "patch", "delete")
_JSON = "application/json"
_SEPARATORS = {
    **{"csv": ",", "ssv": " ", "pipes": "|", "tsv": "\t", "multi": ""},
    **{"spaceDelimited": " ", "pipeDelimited": "|", "deepObject": "brackets"},
}
_NOT_PARAMETERS = {"accept", "content-type", *OUR_HEADERS}


@dataclass(frozen=True)
class Api:
    title: str
    server: str  # the base URL that the file names
    operations: list[Operation]
    notes: list[str]  # on what could not be read


def read(raw: bytes, name: str) -> Api:
    document = Document(documents.parse(raw, name), name)
    root, found, skipped = document.root, dict[str, Operation](), []
    parameters = 0
    for path, item in document.named_nodes(root.get("paths")):
        skipped += [f"{each.upper()} {path}" for each in ("options", "trace") if each in item]
        for method in (each for each in item if each.lower() in METHODS and path.startswith("/")):
            operation = _Reader(document, item, document.node(item[method])).read(method, path)
            own_id, count = operation.id, 1
            while own_id in found:
                count += 1
                document.spend(10)
                own_id = f"{operation.id}_{count}"
            found[own_id] = operation.model_copy(update={"id": own_id})
            parameters += len(operation.parameters)
            if len(found) > MOST_OPERATIONS or parameters > MOST_PARAMETERS:
                most = f"{MOST_OPERATIONS:,} operations or {MOST_PARAMETERS:,} parameters"
                raise Invalid("too_large", f"{name} has more than the limit of {most}.")
    notes = [f"These use a method that is not sent: {name_some(skipped, 3)}."] if skipped else []
    if lost := [shorten(each, 80) for each in document.unfollowed]:
        notes.append(f"These references lead outside the file, or nowhere: {name_some(lost, 3)}.")
    if not found:
        raise Invalid("bad_openapi", " ".join([f"{name} has no operations under `paths`.", *notes]))
    title = _text(document.node(root.get("info")).get("title"), 200)
    return Api(title, _server(document), list(found.values()), notes)


def _server(document: Document) -> str:
    root = document.root
    if first := next(document.nodes(root.get("servers")), None):
        return _text(first.get("url"), 200)
    host = _text(root.get("host"), 200)
    return (f"https://{host}" if host else "") + _text(root.get("basePath"), 200)


def _text(value: Any, most: int) -> str:
    is_plain = isinstance(value, str | int | float)
    return shorten(" ".join(as_text(value)[: 2 * most].split()), most) if is_plain else ""


def _preferred(media_types: Any) -> str:
    offered = [
        each.partition(";")[0].strip().lower() for each in media_types if isinstance(each, str)
    ]
    offered = [each for each in offered if re.fullmatch(r"[\w.+*-]+/[\w.+*-]+", each, re.ASCII)]
    tests = (_JSON.__eq__, lambda each: "json" in each, FORM.__eq__, MULTIPART.__eq__, bool)
    return next((each for test in tests for each in offered if test(each)), "")


@dataclass(frozen=True)
class _Reader:
    document: Document
    item: Node  # the path's, which its operations share
    own: Node

    @property
    def is_swagger(self) -> bool:
        return "openapi" not in self.document.root

    def read(self, method: str, path: str) -> Operation:
        listed = {
            (_text(each.get("name"), 200), _text(each.get("in"), 20).lower()): each
            for holder in (self.item, self.own)
            for each in self.document.nodes(holder.get("parameters"))
        }
        path = path.partition("#")[0]  # files use it to give one path several operations
        in_path = PLACEHOLDER.findall(path)
        listed |= {(name, "path"): {} for name in in_path if (name, "path") not in listed}
        parameters = [
            self._parameter(name, place, each)
            for (name, place), each in listed.items()
            if _is_usable(name, place, in_path)
        ]
        body = self._swagger_body(listed) if self.is_swagger else self._body()
        made_id = "_".join([method.lower(), *re.findall(r"[^\W_]+", path)])
        return Operation(
            id=_text(self.own.get("operationId"), 200) or made_id[:200],
            method=method.upper(),
            path=path,
            summary=_text(self.own.get("summary") or self.own.get("description"), 160),
            **body | {"parameters": (*parameters, *body.get("parameters", ()))},
            **self._answer(),
        )

    def _parameter(self, name: str, place: str, written: Node) -> Parameter:
        schema = self.document.node(written.get("schema")) or written
        required = place == "path" or written.get("required") is True
        return self._described(name, place, required, written, schema, self._style(place, written))

    def _described(
        self, name: str, place: str, required: bool, written: Node, schema: Node, style: str
    ) -> Parameter:
        kind, listed = schemas.type_of(self.document, schema), schema.get("enum")
        choices = listed if isinstance(listed, list) and len(listed) <= 50 else []
        return Parameter.model_validate(
            {
                "name": name,
                "place": place,
                "required": required,
                "description": _text(written.get("description"), 200),
                "type": kind,
                "choices": [text for each in choices if (text := _text(each, 100))],
                "style": style,
            }
        )

    def _style(self, place: str, written: Node) -> str:
        if self.is_swagger:
            return _SEPARATORS.get(_text(written.get("collectionFormat"), 20), ",")
        if "content" in written or "json" in _text(written.get("contentType"), 100):
            return "json"
        style = _text(written.get("style"), 20) or ("form" if place in ("query", "body") else "")
        if (
            style != "deepObject"
            and place in ("query", "body")
            and written.get("explode", style == "form")
        ):
            # Few forms that nest their fields say so, and none wants them spread.
            return "spread" if place == "query" else ""
        return _SEPARATORS.get(style, ",")

    def _body(self) -> dict[str, Any]:
        body = self.document.node(self.own.get("requestBody"))
        content = {
            _preferred([name]): each
            for name, each in self.document.named_nodes(body.get("content"))
        }
        if not (media_type := _preferred(content)):
            return {"media_type": _JSON} if "requestBody" in self.own else {}
        chosen = content[media_type]
        encodings = dict(self.document.named_nodes(chosen.get("encoding")))
        return self._fields(
            media_type, chosen.get("schema"), body.get("required") is True, encodings
        )

    def _fields(
        self, media_type: str, schema: Any, is_required: bool, encodings: Mapping[str, Node]
    ) -> dict[str, Any]:
        fields = schemas.fields_of(self.document, self.document.node(schema))
        is_form, parameters = media_type in (FORM, MULTIPART), []
        for name, own in self.document.named_nodes(fields.schemas):
            style = self._style("body", encodings.get(name, {})) if is_form else ""
            if media_type == MULTIPART and schemas.type_of(self.document, own) == "object":
                style = style or "json"
            required = name in fields.required and own.get("readOnly") is not True
            parameters.append(self._described(name, "body", required, own, own, style))
        is_closed = is_form if fields.is_closed is None else fields.is_closed
        return {
            "media_type": _JSON if media_type == "*/*" else media_type,
            "parameters": parameters,
            # Forms often list required fields, and forget to say that the body is.
            "needs_body": is_required or (is_form and any(each.required for each in parameters)),
            "is_body_closed": is_closed and bool(parameters),
        }

    def _swagger_body(self, listed: Mapping[tuple[str, str], Node]) -> dict[str, Any]:
        consumes = self._inherited("consumes")
        for (_, place), whole in listed.items():
            if place == "body":
                media_type = _preferred(consumes) or _JSON
                return self._fields(
                    media_type, whole.get("schema"), whole.get("required") is True, {}
                )
        fields = [
            self._parameter(name, "body", each)
            for (name, place), each in listed.items()
            if place == "formdata" and name
        ]
        if not fields:
            return {}
        has_file = any(each.type == "file" for each in fields)
        return {
            "media_type": MULTIPART if has_file or consumes == [MULTIPART] else FORM,
            "parameters": fields,
            "needs_body": any(each.required for each in fields),
            "is_body_closed": True,
        }

    def _inherited(self, key: str) -> list[Any]:
        found = self.own.get(key, self.document.root.get(key))
        return found[:50] if isinstance(found, list) else []

    def _answer(self) -> dict[str, Any]:
        answers = dict(self.document.named_nodes(self.own.get("responses")))
        code = min(
            (each for each in answers if re.fullmatch("2[0-9X]{2}", each.upper())),
            default="default",
        )
        answer = answers.get(code, {})
        content = dict(self.document.named_nodes(answer.get("content")))
        offered = self._inherited("produces") if self.is_swagger else list(content)
        media_type = _preferred(offered)
        chosen = next(
            (each for name, each in content.items() if _preferred([name]) == media_type), answer
        )
        examples = schemas.Examples(self.document)
        stated = next(self._stated_examples(chosen), None)
        if isinstance(stated, str) and "json" in (media_type or _JSON):
            with suppress(ValueError, RecursionError):
                stated = exact_json.loads(stated)
        is_usual = media_type in ("", _JSON) or "*" in media_type
        return {
            "status": int(code) if code.isdecimal() else 200,
            "accept": "" if is_usual else f"{media_type}, */*;q=0.5",
            "example": examples.made(chosen.get("schema"))
            if stated is None
            else examples.copy(stated),
        }

    def _stated_examples(self, holder: Node) -> Iterator[Any]:
        if "example" in holder:
            yield holder["example"]
        named = holder.get("examples")
        if self.is_swagger and isinstance(named, dict):
            yield from named.values()
        else:
            yield from (
                each["value"] for _, each in self.document.named_nodes(named) if "value" in each
            )


def _is_usable(name: str, place: str, in_path: list[str]) -> bool:
    if place == "header":
        return bool(HEADER_NAME.fullmatch(name)) and name.lower() not in _NOT_PARAMETERS
    return name in in_path if place == "path" else bool(name) and place in ("query", "cookie")

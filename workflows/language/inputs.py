"""Applies defaults, and checks a run's input or a form's values against a JSON Schema."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from orchestration.core.errors import Invalid
from orchestration.core.files import references
from orchestration.core.util.exact_json import as_decimal
from orchestration.core.util.words import describe, shorten
from workflows.language import templates
from workflows.language.paths import MISSING, Location, apply_patch, lookup, split
from workflows.language.spelling import code

_MOST_FAULTS = 10
_EXAMPLES = {"string": "text", "integer": 1, "number": 1, "boolean": True}
_FORMAT_EXAMPLES = {
    "date": "2027-03-01",
    "date-time": "2027-03-01T09:00:00Z",
    "email": "a@example.com",
}
_FORMATS = FormatChecker(["date", "email", "uuid", "ipv4", "ipv6"])


def _multiple_of(validator: Any, step: float, given: Any, schema: Any) -> Iterator[ValidationError]:
    """As floats, 19.99 is no multiple of 0.01."""
    if validator.is_type(given, "number") and Fraction(as_decimal(given)) % Fraction(
        as_decimal(step)
    ):
        yield ValidationError(f"{given!r} is not a multiple of {step}")


_Validator = validators.extend(Draft202012Validator, {"multipleOf": _multiple_of})  # type: ignore[no-untyped-call]


def with_defaults(
    data: dict[str, Any], defaults: Mapping[str, Any], under: Location
) -> tuple[dict[str, Any], dict[str, str]]:
    """The data with the defaults under that path filled in, and a sentence on each one used."""
    used = {}
    for path, value in defaults.items():
        found = lookup(data, path)
        applies = list(map(str, split(path)[: len(under)])) == list(map(str, under))
        if applies and (found is MISSING or found is None):
            with suppress(Invalid):  # something that has no fields is in the way
                data = apply_patch(data, {path: value})
                was = "null" if found is None else "missing"
                used[path] = f"{path} was {was}, so its default {describe(value)} is used."
    return data, used


def faults(schema: Mapping[str, Any], given: Any, root: str = "input") -> dict[str, str]:
    """What is wrong with the value, by its path from `root`."""
    # With an empty registry, no $ref is ever fetched.
    validator = _Validator(schema, registry=Registry(), format_checker=_FORMATS)
    try:
        errors = list(islice(validator.iter_errors(given), _MOST_FAULTS))
    except (Unresolvable, RecursionError):
        return {root: "cannot be checked: a $ref in the schema leads nowhere, or to itself"}
    return dict(fault for error in errors for fault in _explained(error, root))


def admit(
    schema: Mapping[str, Any] | None, defaults: Mapping[str, Any], given: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, str]]:
    """The input that a run starts with, and the defaults that went into it."""
    data, used = with_defaults({"input": given}, defaults, ("input",))
    if schema and (found := faults(schema, data["input"])):
        said = " ".join(f"{path} {fault}." for path, fault in found.items())
        raise Invalid("bad_input", f"The input does not fit the workflow. {said}", faults=found)
    return data["input"], used


def defaults_of(schema: Mapping[str, Any]) -> dict[str, Any]:
    """What a form starts with: each field's `default`."""
    fields = {name: each for name, each in _fields(schema).items() if isinstance(each, Mapping)}
    groups = {name: inner for name, each in fields.items() if (inner := defaults_of(each))}
    return groups | {name: each["default"] for name, each in fields.items() if "default" in each}


def _fields(schema: Any) -> Mapping[str, Any]:
    fields = schema.get("properties") if isinstance(schema, Mapping) else None
    return fields if isinstance(fields, Mapping) else {}


def _completed(schema: Any, given: Any, path: str, unknown: list[str]) -> Any:
    if not ((fields := _fields(schema)) and isinstance(given, Mapping)) or is_file_field(schema):
        return given
    if not schema.keys() & {"additionalProperties", "patternProperties"}:
        unknown += [f"{path}.{name}" for name in given if name not in fields]
    return defaults_of(schema) | {
        name: _completed(fields.get(name), each, f"{path}.{name}", unknown)
        for name, each in given.items()
    }


def admit_values(form: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """A person's answers, with defaults for those left out.

    A field that the form lacks is refused, or a misspelt amount would approve the default one.
    """
    unknown: list[str] = []
    values: dict[str, Any] = _completed(form, given, "values", unknown)
    found = dict.fromkeys(unknown[:_MOST_FAULTS], "is not a field of the form")
    if found := found | faults(form, values, "values"):
        said = " ".join(f"{path} {fault}." for path, fault in found.items())
        raise Invalid("bad_values", f"The values do not fit the form. {said}", faults=found)
    return values


def schema_problems(
    schema: Mapping[str, Any], noun: str, *, is_template: bool = False
) -> Iterator[tuple[Location, str]]:
    """What is wrong with a schema for an object. In a template, `{{ }}` may stand for any value."""
    meta = Draft202012Validator(
        Draft202012Validator.META_SCHEMA, format_checker=Draft202012Validator.FORMAT_CHECKER
    )
    try:
        for error in meta.iter_errors(schema):
            if not (is_template and isinstance(error.instance, str) and "{{" in error.instance):
                yield tuple(error.absolute_path), f"The {noun} is wrong: {shorten(error.message)}."
                return
    except (RecursionError, OverflowError):
        yield (), f"The {noun} is too intricate to check."
        return
    if schema.get("type", "object") not in ("object", ["object"]):
        yield ("type",), f"What the {noun} describes is always an object."
    if schema and not schema.keys() & {"type", *Draft202012Validator.VALIDATORS}:
        yield (), f"The {noun} has no keyword, so it checks nothing."
    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
    for at, target in templates.walk(schema, ()):
        if at[-1:] in (("$ref",), ("$dynamicRef",)) and isinstance(target, str):
            try:
                resolver.lookup(target)
            except (Unresolvable, ValueError, TypeError):
                yield at, f"{code(target)} leads nowhere in this schema, and none is fetched."


def is_file_field(schema: Mapping[str, Any]) -> bool:
    """A field that is declared as text stays text, whatever its format."""
    return schema.get("format") == "file" and schema.get("type", "object") in (
        "object",
        ["object", "null"],
    )


def example_of(schema: Any) -> Any:
    """A value that has the schema's shape, from its `examples` where it has some."""
    if not isinstance(schema, Mapping):
        return None
    if is_file_field(schema):
        return references.sample()
    if isinstance(given := schema.get("examples") or schema.get("enum"), list):
        return given[0]
    if "properties" in schema or schema.get("type") == "object":
        fields = schema.get("properties")
        return (
            {name: example_of(fields[name]) for name in fields} if isinstance(fields, dict) else {}
        )
    if schema.get("type") == "array":
        return [example_of(schema["items"])] if "items" in schema else []
    return _FORMAT_EXAMPLES.get(str(schema.get("format"))) or _EXAMPLES.get(str(schema.get("type")))


def _explained(error: ValidationError, root: str) -> Iterator[tuple[str, str]]:
    path = ".".join(map(str, [root, *error.absolute_path]))
    wanted: Any = error.validator_value
    given: Any = error.instance
    if error.validator == "required":
        yield from ((f"{path}.{name}", "is missing") for name in wanted if name not in given)
    elif error.validator == "type":
        types = " or ".join(wanted) if isinstance(wanted, list) else wanted
        yield path, f"must be of type {types}, not {describe(given)}"
    else:
        said = error.message.replace(repr(given), describe(given), 1)
        yield path, f"is refused: {shorten(said)}"

"""Draws a JSON Schema as a console form: a run's input, or the values of an approval."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.datastructures import MultiValueDict

from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid
from orchestration.core.files import references, store
from orchestration.core.util import exact_json
from orchestration.core.util.exact_json import MAX_PLACES, ExactNumber
from orchestration.core.util.forms import Form
from orchestration.core.util.values import MEGABYTE, parse_json
from orchestration.core.util.words import as_text, describe
from workflows.language import inputs
from workflows.language.paths import MISSING, apply_patch, lookup, path_to

Uploads = MultiValueDict[str, Any]
_OPTIONAL = " (optional)"
CODE = {"class": "ops-code", "spellcheck": "false"}


@dataclass(frozen=True)
class Leaf:
    names: tuple[str, ...]
    schema: Mapping[str, Any]
    required: bool

    @property
    def path(self) -> str:
        return path_to("input", *self.names)

    @property
    def is_file(self) -> bool:
        return inputs.is_file_field(self.schema)


class SchemaForm(Form):
    """It cleans to the `input` that was typed, in which a sample stands for each file, and to an
    `answer`, which is called with the actor and gives that with the files stored.

    With no `files`, it asks for none.
    """

    root = "input"  # as faults name it

    def __init__(
        self,
        data: QueryDict | None,
        files: Uploads | None,
        schema: Mapping[str, Any],
        defaults: Mapping[str, Any],
        check: Callable[[dict[str, Any]], object],
    ) -> None:
        """`check` raises Invalid, with the `faults` by path."""
        super().__init__(data, files=files or None)
        self.check = check
        self.leaves = {leaf.path: leaf for leaf in leaves_of(schema, (), required=True)}
        for name, leaf in self.leaves.items():
            if files is not None or not leaf.is_file:
                self.fields[name] = _field(leaf, lookup({"input": defaults}, leaf.path))

    def clean(self) -> dict[str, Any]:
        typed = {name: self.cleaned_data.get(name) for name in self.leaves}
        try:
            patch = {
                self.leaves[name].path: _value(self.leaves[name], value)
                for name, value in typed.items()
                if value not in (None, "") or name not in self.fields
            }
            given = apply_patch({"input": {}}, patch)["input"]
            self.check(given)
        except Invalid as refusal:
            if not self.errors:
                self._place_faults(refusal)
            return {}
        uploads = {name: each for name, each in typed.items() if each and self.leaves[name].is_file}
        return self.cleaned_data | {"input": given, "answer": partial(_stored, given, uploads)}

    def _place_faults(self, refusal: Invalid) -> None:
        fields = {".".join([self.root, *leaf.names]): name for name, leaf in self.leaves.items()}
        for path, fault in refusal.extra.get("faults", {"": refusal.detail}).items():
            name = next(
                (fields[each] for each in fields if f"{path}.".startswith(f"{each}.")), None
            )
            self.add_error(
                name if name in self.fields else None,
                f"{'It' if path in fields else path} {fault}.".strip(),
            )


class ValuesForm(SchemaForm):
    """Its defaults are written in, since a person should see the amount that they approve."""

    root = "values"

    def __init__(
        self,
        data: QueryDict | None,
        files: Uploads | None,
        schema: Mapping[str, Any],
        first: Mapping[str, Any] | None,
    ) -> None:
        defaults, check = inputs.defaults_of(schema), partial(inputs.admit_values, schema)
        super().__init__(data, files or Uploads(), schema, defaults, check)
        shown = {"input": defaults if first is None else first}
        for name, leaf in self.leaves.items():
            field = self.fields[name]
            if leaf.required:
                field.required, field.label = True, str(field.label).removesuffix(_OPTIONAL)
                field.help_text = _field(leaf, MISSING).help_text
            if (value := lookup(shown, name)) is not MISSING and not leaf.is_file:
                field.initial = _as_typed(leaf, field, value)


def _as_typed(leaf: Leaf, field: forms.Field, value: Any) -> str:
    if options := _options(leaf):
        return str(options.index(value)) if value in options else ""
    return exact_json.dumps(value) if isinstance(field, _JsonField) else as_text(value)


def _stored(given: dict[str, Any], uploads: Mapping[str, Any], actor: Actor) -> dict[str, Any]:
    stored = {
        path: store.upload(
            content=each, name=each.name, media_type=each.content_type, actor=actor
        ).reference
        for path, each in uploads.items()
    }
    return dict(apply_patch({"input": given}, stored)["input"])


def leaves_of(
    schema: Mapping[str, Any], names: tuple[str, ...], *, required: bool
) -> Iterator[Leaf]:
    for name, inner in schema.get("properties", {}).items():
        inner = inner if isinstance(inner, dict) else {}
        needed = required and name in schema.get("required", ())
        if inner.get("properties") and not inputs.is_file_field(inner):
            yield from leaves_of(inner, (*names, name), required=needed)
        else:
            yield Leaf((*names, name), inner, needed)


def _type_of(leaf: Leaf) -> str:
    given = leaf.schema.get("type", [])
    types = [each for each in ([given] if isinstance(given, str) else given) if each != "null"]
    return types[0] if len(types) == 1 else ""


def _options(leaf: Leaf) -> list[Any]:
    return list(leaf.schema.get("enum", [True, False] if _type_of(leaf) == "boolean" else []))


def _field(leaf: Leaf, default: Any) -> forms.Field:
    title = leaf.schema.get("title") or ": ".join(leaf.names).replace("_", " ").capitalize()
    required = leaf.required and default is MISSING
    hints = [leaf.schema.get("description", "")]
    if default is not MISSING:
        hints.append(f"If it is left empty, {describe(default)} is used.")
    kind = _type_of(leaf)
    is_json = not (_options(leaf) or leaf.is_file) and kind not in ("string", "integer", "number")
    shared: dict[str, Any] = {
        "label": title + (_OPTIONAL if not required else ""),
        "required": required,
        "help_text": " ".join(
            [*hints, 'JSON, such as ["a", "b"] or "text".' if is_json else ""]
        ).strip(),
    }
    if leaf.is_file:
        return forms.FileField(widget=forms.FileInput, allow_empty_file=True, **shared)
    if options := _options(leaf):
        words = {True: "Yes", False: "No"} if kind == "boolean" else {}
        listed = [
            (str(n), words.get(each, each) if words else str(each))
            for n, each in enumerate(options)
        ]
        return forms.ChoiceField(choices=[("", ""), *listed], **shared)
    if kind == "integer":
        return forms.IntegerField(**shared)
    if kind == "number":
        return forms.DecimalField(max_digits=MAX_PLACES // 2, **shared)
    if is_json:
        return _JsonField(widget=forms.Textarea({"rows": 3, **CODE}), max_length=MEGABYTE, **shared)
    box = {"date": "date", "email": "email"}.get(leaf.schema.get("format", ""), "text")
    return forms.CharField(widget=forms.TextInput({"type": box}), **shared)


class _JsonField(forms.CharField):
    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        return [parsed(text)] if text else None  # in a list, so that null is not taken for empty


def _value(leaf: Leaf, cleaned: Any) -> Any:
    if leaf.is_file:
        return references.sample()
    if options := _options(leaf):
        return options[int(cleaned)]
    if isinstance(cleaned, Decimal):
        # Whole, or a key would read 5001.0, where the API's reads 5001.
        return int(cleaned) if cleaned == cleaned.to_integral_value() else ExactNumber(cleaned)
    return cleaned[0] if isinstance(cleaned, list) else cleaned


def parsed(text: str) -> Any:
    try:
        return parse_json(text, "It")
    except Invalid as refusal:
        raise forms.ValidationError(refusal.detail) from refusal

"""The form that starts a run, and the messages that follow a publication in the console."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils.datastructures import MultiValueDict

from orchestration.core.admin.base import Form, long_text
from orchestration.core.errors import Invalid
from orchestration.core.files import references
from orchestration.core.util.exact_json import MAX_PLACES, ExactNumber
from orchestration.core.util.values import MEGABYTE, parse_json
from orchestration.core.util.words import counted, describe
from workflows import services
from workflows.language import inputs, typed_values
from workflows.language.definition import Workflow
from workflows.language.paths import MISSING, apply_patch, lookup, path_to, split
from workflows.language.reader import read_outline

Uploads = MultiValueDict[str, Any]
MOST_FIELDS = 100
_CODE = {"class": "ops-code", "spellcheck": "false"}
_WARNINGS_SHOWN = 3  # the rest are on the page below


@dataclass(frozen=True)
class _Leaf:
    names: tuple[str, ...]
    schema: Mapping[str, Any]
    required: bool

    @property
    def path(self) -> str:
        return path_to("input", *self.names)

    @property
    def is_file(self) -> bool:
        return inputs.is_file_field(self.schema)


def start_form(
    workflow: Workflow, source: str, data: QueryDict | None, files: Uploads | None = None
) -> Form:
    """It cleans to {"input": …}, and to {"uploads": …} by path. With no `files`, it asks for none.

    A sample stands in the input for each file.
    """
    leaves = list(_leaves(workflow.input_schema or {}, (), required=True))
    if 0 < len(leaves) <= MOST_FIELDS:
        return _FieldsForm(data, files, workflow, leaves)
    return _FreeForm(data, _paths_read(source)[:MOST_FIELDS])


def require_version(form: Form, number: int) -> Form:
    """Has the form say which version it was made for, and refuses one that was made for another."""
    form.fields["version"] = forms.CharField(
        widget=forms.HiddenInput, required=False, initial=number
    )
    if form.is_bound:
        is_stale = form.data.get("version", str(number)) != str(number)
        form.data = {**{name: form.data[name] for name in form.data}, "version": str(number)}
        if is_stale:
            form.add_error(
                None,
                f"Version {number} was published since this form was opened. "
                "Check the fields, and start it again.",
            )
    return form


class _FreeForm(Form):
    folded, folded_label = ["input"], "Give it as JSON"
    input = long_text("Input", rows=6, max_length=MEGABYTE, help_text="Fields above are added.")
    input.widget.attrs |= _CODE

    def __init__(self, data: QueryDict | None, paths: list[str]) -> None:
        super().__init__(data)
        self.paths = paths
        for path in paths:
            box = forms.TextInput({"placeholder": "Missing"})
            self.fields[path] = forms.CharField(label=path, required=False, widget=box)
            self.fields[path].help_text = typed_values.HELP if path == paths[-1] else ""

    def clean_input(self) -> Any:
        return _parsed(self.cleaned_data["input"] or "{}")

    def clean(self) -> dict[str, Any]:
        typed = {path: self.cleaned_data.get(path) for path in self.paths}
        try:
            patch = {path: typed_values.read_value(text) for path, text in typed.items() if text}
            return apply_patch({"input": self.cleaned_data.get("input", {})}, patch)
        except Invalid as refusal:
            raise forms.ValidationError(refusal.detail) from refusal


class _FieldsForm(Form):
    def __init__(
        self, data: QueryDict | None, files: Uploads | None, workflow: Workflow, leaves: list[_Leaf]
    ) -> None:
        super().__init__(data, files=files or None)
        self.workflow = workflow
        self.leaves = {leaf.path: leaf for leaf in leaves}
        filled, _ = inputs.with_defaults({"input": {}}, self.workflow.defaults, ("input",))
        for name, leaf in self.leaves.items():
            if files is not None or not leaf.is_file:
                self.fields[name] = _field(leaf, lookup(filled, leaf.path))

    def clean(self) -> dict[str, Any]:
        typed = {name: self.cleaned_data.get(name) for name in self.leaves}
        try:
            patch = {
                self.leaves[name].path: _value(self.leaves[name], value)
                for name, value in typed.items()
                if value not in (None, "") or name not in self.fields
            }
            given = apply_patch({"input": {}}, patch)["input"]
            inputs.admit(self.workflow.input_schema, self.workflow.defaults, given)
        except Invalid as refusal:
            if not self.errors:
                self._place_faults(refusal)
            return {}
        uploads = {name: each for name, each in typed.items() if each and self.leaves[name].is_file}
        return {"input": given, "uploads": uploads}

    def _place_faults(self, refusal: Invalid) -> None:
        fields = {".".join(["input", *leaf.names]): name for name, leaf in self.leaves.items()}
        for path, fault in refusal.extra.get("faults", {"": refusal.detail}).items():
            name = next(
                (fields[each] for each in fields if f"{path}.".startswith(f"{each}.")), None
            )
            self.add_error(
                name if name in self.fields else None,
                f"{'It' if path in fields else path} {fault}.".strip(),
            )


def _leaves(
    schema: Mapping[str, Any], names: tuple[str, ...], *, required: bool
) -> Iterator[_Leaf]:
    for name, inner in schema.get("properties", {}).items():
        inner = inner if isinstance(inner, dict) else {}
        needed = required and name in schema.get("required", ())
        if inner.get("properties") and not inputs.is_file_field(inner):
            yield from _leaves(inner, (*names, name), required=needed)
        else:
            yield _Leaf((*names, name), inner, needed)


def _type_of(leaf: _Leaf) -> str:
    given = leaf.schema.get("type", [])
    types = [each for each in ([given] if isinstance(given, str) else given) if each != "null"]
    return types[0] if len(types) == 1 else ""


def _options(leaf: _Leaf) -> list[Any]:
    return list(leaf.schema.get("enum", [True, False] if _type_of(leaf) == "boolean" else []))


def _field(leaf: _Leaf, default: Any) -> forms.Field:
    title = leaf.schema.get("title") or ": ".join(leaf.names).replace("_", " ").capitalize()
    required = leaf.required and default is MISSING
    hints = [leaf.schema.get("description", "")]
    if default is not MISSING:
        hints.append(f"If it is left empty, {describe(default)} is used.")
    kind = _type_of(leaf)
    is_json = not (_options(leaf) or leaf.is_file) and kind not in ("string", "integer", "number")
    shared: dict[str, Any] = {
        "label": title + (" (optional)" if not required else ""),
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
        return _JsonField(
            widget=forms.Textarea({"rows": 3, **_CODE}), max_length=MEGABYTE, **shared
        )
    box = {"date": "date", "email": "email"}.get(leaf.schema.get("format", ""), "text")
    return forms.CharField(widget=forms.TextInput({"type": box}), **shared)


class _JsonField(forms.CharField):
    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        return [_parsed(text)] if text else None  # in a list, so that null is not taken for empty


def _value(leaf: _Leaf, cleaned: Any) -> Any:
    if leaf.is_file:
        return references.sample()
    if options := _options(leaf):
        return options[int(cleaned)]
    if isinstance(cleaned, Decimal):
        # Whole, or a key would read 5001.0, where the API's reads 5001.
        return int(cleaned) if cleaned == cleaned.to_integral_value() else ExactNumber(cleaned)
    return cleaned[0] if isinstance(cleaned, list) else cleaned


def _parsed(text: str) -> Any:
    try:
        return parse_json(text, "It")
    except Invalid as refusal:
        raise forms.ValidationError(refusal.detail) from refusal


def _paths_read(source: str) -> list[str]:
    read = {split(each.text): each.text for each in read_outline(source).references}
    holders = {parts[:length] for parts in read for length in range(len(parts))}
    return sorted(
        path
        for parts, path in read.items()
        if parts[0] == "input" and parts[1:] and parts not in holders
    )


def show_publication(request: HttpRequest, published: services.Publication) -> HttpResponse:
    messages.success(request, published.sentence())
    if findings := published.report.findings:
        said = " ".join(each.message.replace("`", "") for each in findings[:_WARNINGS_SHOWN])
        messages.warning(request, f"It has {counted(len(findings), 'warning')}. {said}")
    return redirect(published.version.workflow)

"""The form that starts a run, and the messages that follow a publication in the console."""

from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect

from orchestration.core.admin.base import Form, long_text
from orchestration.core.errors import Invalid
from orchestration.core.util.values import MEGABYTE
from orchestration.core.util.words import counted
from workflows import services
from workflows.language import inputs, typed_values
from workflows.language.definition import Workflow
from workflows.language.paths import apply_patch, split
from workflows.language.reader import read_outline
from workflows.schema_forms import CODE, SchemaForm, Uploads, leaves_of, parsed

MOST_FIELDS = 100
_WARNINGS_SHOWN = 3  # the rest are on the page below


def start_form(
    workflow: Workflow, source: str, data: QueryDict | None, files: Uploads | None = None
) -> Form:
    """It cleans as a `SchemaForm` does, or to an `input` alone if there is no schema to draw."""
    schema = workflow.input_schema or {}
    if 0 < len(list(leaves_of(schema, (), required=True))) <= MOST_FIELDS:
        filled, _ = inputs.with_defaults({"input": {}}, workflow.defaults, ("input",))
        check = partial(inputs.admit, schema, workflow.defaults)
        return SchemaForm(data, files, schema, filled["input"], check)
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
    input.widget.attrs |= CODE

    def __init__(self, data: QueryDict | None, paths: list[str]) -> None:
        super().__init__(data)
        self.paths = paths
        for path in paths:
            box = forms.TextInput({"placeholder": "Missing"})
            self.fields[path] = forms.CharField(label=path, required=False, widget=box)
            self.fields[path].help_text = typed_values.HELP if path == paths[-1] else ""

    def clean_input(self) -> Any:
        return parsed(self.cleaned_data["input"] or "{}")

    def clean(self) -> dict[str, Any]:
        typed = {path: self.cleaned_data.get(path) for path in self.paths}
        try:
            patch = {path: typed_values.read_value(text) for path, text in typed.items() if text}
            return apply_patch({"input": self.cleaned_data.get("input", {})}, patch)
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

"""The forms that edit a router, part by part."""

from typing import Any, get_args

from django import forms

from orchestration.core.admin.base import Form, long_text
from orchestration.core.models import Team
from orchestration.core.util.values import MEGABYTE
from workflows import publishing
from workflows.conversations.spec import ClassifierKind


class Lines(forms.CharField):
    """A list of texts, one to a line."""

    def __init__(self, label: str, *, rows: int, required: bool = False, hint: str = "") -> None:
        widget = forms.Textarea({"rows": rows, "wrap": "off"})
        super().__init__(
            label=label,
            required=required,
            widget=widget,
            help_text=f"{hint} One to a line.".strip(),
        )

    def prepare_value(self, value: Any) -> Any:
        return (
            "\n".join(" ".join(each.split()) for each in value)
            if isinstance(value, list)
            else value
        )

    def clean(self, value: Any) -> list[str]:
        return list(dict.fromkeys(filter(None, map(str.strip, super().clean(value).splitlines()))))


class Named(forms.ModelChoiceField[Any]):
    """Cleans to the name of what was chosen."""

    def clean(self, value: Any) -> Any:
        return str(super().clean(value))


class NamedWorkflow(Named):
    def prepare_value(self, value: Any) -> Any:
        """A router may hold a workflow's former name."""
        is_name = value and isinstance(value, str)
        return super().prepare_value(publishing.current_name(value) if is_name else value)


class EditForm(Form):
    seen = forms.CharField(required=False, widget=forms.HiddenInput)


class FlowForm(EditForm):
    name = forms.SlugField(label="Flow", max_length=100)
    description = long_text("It is for a visitor who", required=True)
    workflow = NamedWorkflow(publishing.listed(), to_field_name="name")
    examples = Lines("Examples", rows=8, required=True, hint="Requests that should start it.")
    details = Lines("Details", rows=3, hint="What visitors say while it is active.")
    offers = Lines("Offers", rows=2, hint="How a reply offers it.")
    pages = Lines("Pages", rows=1, hint="Beginnings of the paths of pages about it.")
    folded, folded_label = ("details", "offers", "pages"), "More"


class NewRouterForm(FlowForm):
    router = forms.SlugField(label="Name", max_length=100)
    owner = Named(Team.objects.all(), to_field_name="slug", help_text="Gets its hand-overs.")
    field_order = ["router", "owner"]


class SettingsForm(EditForm):
    description = long_text("Description")
    owner = Named(Team.objects.all(), to_field_name="slug", empty_label=None)
    classifier = forms.ChoiceField(choices=[(each, each) for each in get_args(ClassifierKind)])
    flow = forms.FloatField(label="Least probability for a flow", min_value=0, max_value=1)
    information = forms.FloatField(
        label="Least probability for information", min_value=0, max_value=1
    )
    idle = forms.CharField(label="A conversation lapses after", help_text="Such as 30m.")


class ExamplesForm(EditForm):
    information = Lines("Information", rows=8, hint="Questions, greetings and thanks.")
    continues = Lines("Continue", rows=4, hint="What carries on with any active flow.")
    uncertain = Lines("Uncertain", rows=4, hint="What is vague, or off topic.")


class AnswerForm(EditForm):
    questions = Lines("Ways to ask it", rows=5, required=True)
    answer = long_text("Answer", required=True, rows=4)
    offer = forms.ChoiceField(label="It ends by offering", required=False)
    event = forms.CharField(label="Only for the event", required=False, max_length=100)


class SourceForm(EditForm):
    source = long_text(
        "Router, in YAML or JSON", required=True, rows=22, max_length=MEGABYTE, strip=False
    )
    source.widget.attrs |= {"class": "ops-code", "spellcheck": "false", "wrap": "off"}

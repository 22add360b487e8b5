"""The form for what a workflow says of itself: its name, owner, input and triggers."""

from workflows.builder import renames, starting
from workflows.builder.forms import common
from workflows.builder.forms.input_fields import input_fields
from workflows.builder.forms.parts import Field, Group, Part, Typing
from workflows.builder.forms.steps import Filled
from workflows.builder.forms.webhooks import webhook
from workflows.builder.sheet import Sheet
from workflows.builder.tree import replace_key, spelt

_TRIGGERS = [("cron", "On a schedule"), ("webhook", "By a webhook")]
_MISSED = [("", "Run once, late"), ("skip", "Skip it")]


def change_settings(sheet: Sheet, typing: Typing) -> Filled:
    part, before = Part(typing, sheet.value), list(sheet.value)
    part.bind("name", Field(label="Name", required=True), read=starting.usable_name)
    part.bind("description", Field(label="Description", widget="long"))
    teams = common.options_of(sheet.site.teams)
    help = "The team that is asked when a run needs a person."
    part.bind(
        "owner", Field(label="Owner", widget="select", options=teams, required=True, help=help)
    )
    if steps := sheet.outline.body.steps:
        first = Field(label="First step", widget="select", options=[(each, each) for each in steps])
        part.bind("start", first)
    help = "A run that takes longer is escalated."
    common.duration(part, "deadline", "Deadline", default="90d", help=help)
    moves = input_fields(part)
    common.pairs(
        part,
        "defaults",
        Group(label="Defaults for missing fields"),
        noun="a default",
        of_paths=True,
    )
    for trigger in part.listed(
        "triggers", Group(label="Triggers", style="boxes"), noun="a trigger"
    ):
        _trigger(trigger)
    _put_above_the_steps(sheet, [key for key in sheet.value if key not in before])
    notes: list[str] = []

    def text() -> str:
        if not moves.new_by_old:
            return sheet.text()
        changed = Sheet(sheet.text(), sheet.site)
        notes[:] = renames.rename_input_fields(changed, moves)
        return changed.text()

    return Filled(part.group, "Changed the settings", text, notes=notes)


def _trigger(part: Part) -> None:
    shown = "webhook" if part.get("webhook") is not None else "cron"
    asked = Field(label="Starts", widget="select", options=_TRIGGERS, reshapes=True)
    kind = part.ask("kind", asked, shown)
    if kind != shown:
        part.value.clear()
    if kind == "webhook":
        part.bind("webhook", Field(label="Webhook name", required=True, placeholder="order-paid"))
        webhook(part)
        return
    help = "Minute, hour, day, month and weekday. `0 9 * * 1-5` is 9:00 on weekdays."
    part.bind("cron", Field(label="Schedule", required=True, placeholder="0 9 * * 1-5", help=help))
    part.bind("timezone", Field(label="Time zone", placeholder="UTC"))
    missed = Field(label="If a time was missed", widget="select", options=_MISSED)
    part.bind("missed", missed, show=lambda value: "" if value == "once" else str(value))
    common.pairs(part, "input", Group(label="Its input"), noun="a field to its input")


def _put_above_the_steps(sheet: Sheet, keys: list[str]) -> None:
    value = sheet.value
    anchors = [key for key in (spelt(value, "start"), spelt(value, "steps")) if key in value]
    if anchor := next((key for key in anchors if key not in keys), None):
        moved = {key: value.pop(key) for key in keys}
        replace_key(value, anchor, {**moved, anchor: value[anchor]})

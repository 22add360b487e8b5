"""Reads a `wait_for` step."""

from workflows.language import definition
from workflows.language.definition import MAX_EVENT_NAME, Step
from workflows.language.outline import BodyOutline, StepOutline
from workflows.language.sections import Section
from workflows.language.steps.wait import read_timeout


def read_event_name(section: Section, key: str, example: str, between: str) -> str:
    """`between` names what shares the event's name, for the advice: runs or deliveries."""
    name = (section.text(key, example) or "").strip()
    if len(name) > MAX_EVENT_NAME or "{{" in name:
        message = f"An event's name is fixed text of up to {MAX_EVENT_NAME} characters."
        section.report(key, message, f"Put what differs between {between} in `key`.")
    return name


def read_wait_for(section: Section, step: StepOutline, body: BodyOutline) -> Step | None:
    event = read_event_name(section, "wait_for", "payment_received", between="runs")
    key = section.template("key", '"{{ input.order_id }}"')
    timeout = read_timeout(section, step, "the event")
    onward, on_timeout = section.way_on("next", step), section.way_on("on_timeout", step)
    if not (event and timeout and onward and on_timeout):
        return None
    return definition.WaitFor(
        id=step.id,
        event=event,
        key=key or "",
        timeout=timeout,
        next=onward,
        on_timeout=on_timeout,
    )

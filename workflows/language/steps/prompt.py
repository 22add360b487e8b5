"""What `approve` and `ask` steps share: a text, who may answer, what is shown, and a form."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from orchestration.core.errors import Refused
from orchestration.core.util import display, exact_json
from orchestration.core.util.words import describe
from workflows.language import form_fields, inputs, typed_values
from workflows.language.expressions.values import Unknown
from workflows.language.form_fields import TEMPLATE, Field, Group, Part, WayFields
from workflows.language.outline import Mention, StepOutline
from workflows.language.sections import Section
from workflows.language.state.cursor import Problem, Question
from workflows.language.state.position import Position
from workflows.language.state.questions import values_at
from workflows.language.steps.base import Answer, Schema, StepKind
from workflows.language.steps.timeouts import Length, end_of, length_in_words, longest_seconds
from workflows.language.templates import paths_in

MOST_DECIDERS = 20
_FORM = "{type: object, properties: {amount: {type: number}}}"
KEYS: dict[str, Schema] = {
    "deciders": {
        "type": ["string", "array"],
        "description": "A team, or a list of them. Only their members may answer.",
    },
    "show": {"type": "object", "description": "Values to show as a table, by label."},
    "form": {"type": "object", "description": "A JSON Schema. Read it as `steps.ID.values`."},
}


@dataclass(frozen=True, kw_only=True)
class Prompt(StepKind):
    """A kind of step that waits, for a limited time, for a person's answer."""

    asks_a_person = has_result = has_owner = True
    starts_with = {"timeout": "2d"}
    problem: ClassVar[Problem]
    noun: ClassVar[str]

    text: str
    timeout: Length
    on_timeout: str
    deciders: tuple[str, ...] = ()
    show: Mapping[str, Any] = field(default_factory=dict)
    schema: Mapping[str, Any] | None = None  # its `form`

    @classmethod
    def first_keys(cls, owner: str) -> dict[str, Any]:
        return super().first_keys(owner) | ({"deciders": owner} if owner else {})

    @property
    def terms(self) -> tuple[Any, ...]:
        """What decides whether an answer counts."""
        return self.deciders, self.schema

    def summary(self) -> str:
        return self.text

    def most_seconds(self) -> float:
        return longest_seconds(self.timeout)

    def put_question(self, at: Position, facts: dict[str, str], quorum: int = 1) -> None:
        text, until = at.render(self.text, escape=str), end_of(at, self.timeout)
        expires = f"{until:%Y-%m-%d %H:%M %Z}, and then the run goes to {self.on_timeout}"
        evidence = at.cursor.last_choice | {
            # Deciders may be outside a private team, and the text may tell less than it reads.
            "values": [] if self.deciders else values_at(at, paths_in(self.text)),
            "facts": {"Times out": expires} | facts,
        }
        if self.show:
            evidence["shown"] = display.lay_out(at.render(self.show))
        question = Question(
            problem=self.problem,
            cause=text.strip() or f"{self.name.capitalize()} {self.id}?",
            evidence=evidence,
            deciders=self._teams(at),
            quorum=quorum,
            form_json=self._form_json(at),
        )
        at.ask(question, until)

    def _teams(self, at: Position) -> list[str]:
        """An empty value must not leave the decision open to everyone."""
        names: list[str] = []
        for written in self.deciders:
            value = at.render(written)
            given = value if isinstance(value, list) else [value]
            is_named = all(isinstance(each, str) and each.strip() for each in given)
            if not (is_named and 0 < len(given) <= MOST_DECIDERS):
                mend = f"give a team's name, or a list of up to {MOST_DECIDERS}"
                raise Unknown(f"`deciders` is {describe(value)}", mend, paths_in(written))
            names += [each.strip() for each in given]
        return list(dict.fromkeys(names))

    def _form_json(self, at: Position) -> str:
        if self.schema is None:
            return ""
        schema = at.render(self.schema)
        for _, problem in inputs.schema_problems(schema, "form"):
            mend = "give it the right type, for example with number()"
            raise Unknown(f"t{problem[1:-1]}", mend, paths_in(self.schema))
        return exact_json.dumps(schema)

    def proceed(self, at: Position) -> None:
        at.store_result({"decision": "timeout", "by": None, "note": ""})
        text = f"Nobody decided within {length_in_words(at.cursor, self.timeout)}."
        self._leave(at, "on_timeout", "timeout", text)

    def take(self, at: Position, answer: Answer, decision: str, way: str) -> None:
        """Stores the answer as the step's result, and leaves by that way."""
        require_in_time(at)
        result: dict[str, Any] = {"decision": decision, "by": answer.by, "note": answer.note}
        said = f"{', '.join(answer.approvers) or answer.by} {decision} it"
        if self.schema is not None and decision != "rejected":
            result["values"] = dict(answer.values)
            listed = [f"{name} {describe(each)}" for name, each in answer.values.items()]
            said += f", with {', '.join(listed[:10])}" if listed else ""
        if answer.approvers:
            result["approvers"] = list(answer.approvers)
        at.store_result(result)
        self._leave(at, way, "decided", f"{said}.{answer.quoted}")

    def _leave(self, at: Position, way: str, kind: str, text: str) -> None:
        at.cursor.last_choice = {"facts": {f"{self.noun.capitalize()} at {self.id}": text}}
        at.leave(way, getattr(self, way), kind, text)


def require_in_time(at: Position) -> None:
    if at.cursor.wake_at and at.now >= at.cursor.wake_at:
        assert isinstance(at.step, Prompt)
        detail = f"This {at.step.noun} has timed out, so the run is moving on without it."
        raise Refused("timed_out", detail)


def read_shared_keys(section: Section, step: StepOutline) -> dict[str, Any]:
    """The fields of `Prompt` that its optional keys give."""
    show = section.mapping("show", '{Order: "{{ input.order_id }}"}') or {}
    if len(show) > display.MOST_LABELS:
        message = f"`show` has more than {display.MOST_LABELS} labels."
        section.report("show", message, "Show a whole list or object under one label.")
    section.note_templates("show")
    step.form = _read_form(section)
    return {"deciders": _read_deciders(section), "show": show, "schema": step.form}


def _read_deciders(section: Section) -> tuple[str, ...]:
    if "deciders" not in section:
        return ()
    written, at = section.get("deciders"), section.locate("deciders")
    places = {at: written}
    if isinstance(written, list):
        places = {(*at, index): each for index, each in enumerate(written)}
    spellings = section.outline.document.spellings
    names = {place: spellings.get(place, each) for place, each in places.items()}
    is_named = all(isinstance(each, str) and each.strip() for each in names.values())
    if not (is_named and 0 < len(names) <= MOST_DECIDERS):
        section.mistyped("deciders", f"a team or a list of up to {MOST_DECIDERS}", "finance")
        return ()
    section.note_templates("deciders")
    section.outline.teams += [
        Mention(name.strip(), place, section.step)
        for place, name in names.items()
        if "{{" not in name
    ]
    return tuple(name.strip() for name in names.values())


def _read_form(section: Section) -> Mapping[str, Any] | None:
    if (schema := section.mapping("form", _FORM)) is None:
        return None
    problems = list(inputs.schema_problems(schema, "form", is_template=True))
    fields = schema.get("properties")
    if not (problems or (fields and isinstance(fields, dict))):
        problems = [((), "The form has no `properties`, so there is nothing to fill in.")]
    for at, message in problems:
        fix, place = f"Write a JSON Schema, like `form: {_FORM}`.", section.locate("form")
        section.outline.report("invalid", message, fix, at=(*place, *at), step=section.step)
    section.note_templates("form")
    return None if problems else schema


def shared_fields(part: Part, ways: WayFields) -> None:
    """Adds the optional keys to the builder's form."""
    teams = Field(
        label="Only members of",
        placeholder="Anyone who has the role",
        help="A team, several with commas between them, or one that is computed.",
        suggestions=form_fields.options_of(ways.site.teams),
    )
    part.bind("deciders", teams, show=_show_teams, read=_read_teams)
    form_fields.pairs(part, "show", Group(label="Show"), noun="a value to show", computes=TEMPLATE)
    ways.form_schema(part)


def _show_teams(written: Any) -> str:
    return ", ".join(
        map(typed_values.show_text, written if isinstance(written, list) else [written])
    )


def _read_teams(typed: str) -> str | list[str]:
    names = [each.strip() for each in re.findall(r"(?:\{\{.*?\}\}|[^,])+", typed) if each.strip()]
    return names[0] if len(names) == 1 else names

"""What is known of `input`, `item` and `vars` at each place in a workflow file."""

from typing import Any

from workflows.language import templates
from workflows.language.expressions.checking import shape_of
from workflows.language.expressions.shapes import Shape
from workflows.language.expressions.values import kind_of
from workflows.language.outline import Body, Outline
from workflows.language.paths import Location
from workflows.language.spelling import keyword


def reads_the_input(outline: Outline, at: Location) -> bool:
    """Whether `input` is a run's input there. To a webhook that posts an event, it is the event."""
    return not any(
        outline.webhook_settings[hook.text].event and at[: len(hook.at) - 1] == hook.at[:-1]
        for hook in outline.webhooks
    )


class DataShapes:
    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._by_body = {outline.body: {"input": Shape.from_schema(outline.input_schema)}}
        for body in outline.body.inwards():  # each comes after the one around it
            if body.outer and body.holder:
                names = self._by_body[body] = dict(self._by_body[body.outer])
                if body.holder.kind == "for_each":
                    items = (
                        shape_of(body.holder.items.root, names) if body.holder.items else Shape()
                    )
                    names["item"] = items.item().unsure()
        self._variables = self._read_variables()

    def at(self, place: Location) -> dict[str, Shape]:
        if keyword(str(place[0])) == "triggers":
            # A trigger also sees deliveries that are not meant to fit the schema, so only a slip
            # in a declared name is worth a warning.
            declared = self._by_body[self._outline.body]["input"].fields
            is_for_runs = reads_the_input(self._outline, place)
            return {"input": Shape(fields=dict.fromkeys(declared, Shape()))} if is_for_runs else {}
        return self._by_body[self._outline.step_at(place)[0]] | {"vars": self._variables}

    def _read_variables(self) -> Shape:
        """A variable may hold what any `set` gives it."""
        variables: dict[str, Shape] = {}
        for body, step in self._outline.places.values():
            for name, value in step.variables.items():
                shape = self._of_value(value, body)
                variables[name] = variables.get(name, shape).union(shape)
        return Shape(frozenset({"object"}), fields=variables, is_sure=False)

    def _of_value(self, value: Any, body: Body) -> Shape:
        if isinstance(value, str) and (alone := templates.sole_expression(value)):
            return shape_of(alone.root, self._by_body[body])
        if value is None:  # it holds the place of what a person will supply
            return Shape()
        return Shape(frozenset({kind_of(value)}), examples=(value,))

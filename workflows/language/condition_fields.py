"""A condition in the builder, as rows of field, operator and value, or else as text."""

import re
from typing import Any

from orchestration.core.errors import Invalid
from workflows.language import typed_values
from workflows.language.conditions import parse_condition
from workflows.language.expressions import logic, nodes
from workflows.language.expressions.expression import parse_expression
from workflows.language.form_fields import EXPRESSION, TEMPLATE, Field, Group, Part
from workflows.language.paths import PATH, QUOTED

OPERATORS = {
    "=": "is",
    "!=": "is not",
    ">": "is more than",
    ">=": "is at least",
    "<": "is less than",
    "<=": "is at most",
    "contains": "contains",
    "starts with": "starts with",
    "ends with": "ends with",
    "in": "is one of",
    "not in": "is none of",
    "is empty": "is empty",
    "is not empty": "is not empty",
    "is missing": "is missing",
    "is not missing": "is present",
}
_JOINTS = [("and", "All of them"), ("or", "Any of them")]
_LIST_ITEM = re.compile(rf"\s*({QUOTED}|[^,]+)\s*(?:,|$)")
Row = dict[str, str]


class _TooIntricate(Exception):
    pass


def condition(part: Part, key: str, label: str) -> None:
    inner = part.within(Group(label=label), key)
    unseen = Part(part.typing, {}, prefix=inner.prefix)
    typed_out = Field(label="Type it as text", widget="check", reshapes=True)
    joint, old = _rows_of(part.get(key)) if part.get(key) is not None else ("and", [])
    # Asked first and shown last, because it decides which fields there are.
    as_text = old is None or unseen.ask("as-text", typed_out)
    if not as_text and (text := unseen.ask("text", Field(label=""))):
        # The box has just been unticked, and the rows take over what was typed.
        if (held := _rows_of(text))[1] is None:
            as_text = typed_out.value = "yes"
            typed_out.help = "Rows cannot hold this one. Simplify it, or empty it, to use them."
        else:
            joint, old = held
            part.put(key, text)
    if (
        old is not None
        and (picked := _picked(unseen if as_text else inner, joint, old)) is not None
    ):
        part.put(key, picked or None)
    if as_text:
        asked = Field(label="As text", widget="long", required=True, computes=EXPRESSION)
        shown = typed_values.show_text(part.get(key) or "")
        if (text := inner.ask("text", asked, shown)) != shown:
            with inner.blaming(asked):
                part.put(key, parse_condition(text).text)
    if old is not None:
        inner.group.items.append(typed_out)


def _picked(part: Part, joint: str, old: list[Row]) -> str | None:
    """The text that the rows make, or None if they are as they were."""
    rows = part.rows("tests", Group(), old, noun="another test", least=1)
    new, tests = [], []
    for row in rows:
        subject = Field(
            label="Field", required=True, computes=EXPRESSION, placeholder="input.total"
        )
        typed = {"field": row.ask("field", subject, row.value.get("field", ""))}
        choice = Field(
            label="Operator", widget="select", options=list(OPERATORS.items()), reshapes=True
        )
        typed["operator"] = row.ask("operator", choice, row.value.get("operator", "="))
        given = Field(label="Value", required=True, computes=TEMPLATE)
        given.placeholder = "gold, silver" if typed["operator"].endswith("in") else ""
        takes_one = not typed["operator"].startswith("is ")
        typed["value"] = row.ask("value", given, row.value.get("value", "")) if takes_one else ""
        new.append(typed)
        with row.blaming(subject):
            field = _field(typed["field"])
            with row.blaming(given):
                tests.append(parse_condition(f"{field} {typed['operator']} {_right(typed)}").text)
    how = Field(label="Which must hold", widget="select", options=_JOINTS)
    chosen = part.ask("joint", how, joint) if len(rows) > 1 else joint
    return None if (new, chosen) == (old, joint) else f" {chosen} ".join(tests)


def _field(typed: str) -> str:
    if converted := re.fullmatch(rf"(?i:(number|text))\(\s*({PATH})\s*\)", typed):
        return f"{converted[1]}({typed_values.read_path(converted[2])})"
    text = typed_values.read_expression(typed)
    binds_loosely = isinstance(parse_expression(text).root, logic.Test | nodes.Conditional)
    return f"({text})" if binds_loosely else text


def _right(row: Row) -> str:
    if not row["value"]:
        return ""
    if row["operator"].endswith("in") and not re.fullmatch(
        rf"\{{\{{\s*{PATH}\s*\}}\}}", row["value"]
    ):
        items = _LIST_ITEM.findall(row["value"].removeprefix("[").removesuffix("]"))
        return f"[{', '.join(_operand(item.strip()) for item in items)}]"
    return _operand(row["value"])


def _operand(typed: str) -> str:
    if found := re.fullmatch(rf"\{{\{{\s*({PATH})\s*\}}\}}", typed):
        return found[1]
    if re.fullmatch(QUOTED, typed) or not isinstance(typed_values.read_value(typed), str):
        return typed
    return _quoted(typed, "'")


def _quoted(text: str, quote: str) -> str:
    return quote + text.replace("\\", "\\\\").replace(quote, f"\\{quote}") + quote


def _rows_of(written: Any) -> tuple[str, list[Row] | None]:
    try:
        test = parse_condition(typed_values.show_text(written)).test
        if isinstance(test, logic.Junction):
            return "or" if test.decided_by else "and", [_row(each) for each in test.tests]
        return "and", [_row(test)]
    except (Invalid, _TooIntricate):
        return "and", None


def _row(test: nodes.Node) -> Row:
    negated = "not " if isinstance(test, logic.Not) else ""
    left: nodes.Node
    match test.operand if isinstance(test, logic.Not) else test:
        case logic.IsEmpty(operand=left):
            operator, value = f"is {negated}empty", ""
        case logic.IsMissing(operand=left):
            operator, value = f"is {negated}missing", ""
        case nodes.Field() as left if not negated:
            operator, value = "=", "true"
        case logic.Comparison(left=nodes.ListOf(items=items), sign="contains", right=left):
            operator, value = f"{negated}in", ", ".join(map(_shown, items))
            if len(items) == 1 and isinstance(items[0], nodes.Field):
                raise _TooIntricate  # alone in the box, it would be read as the list itself
        case logic.Comparison(left=left, sign=sign, right=right) if not negated:
            operator, value = sign, _shown(right)
        case _:
            raise _TooIntricate
    return {"field": _named(left), "operator": operator, "value": value}


def _named(operand: nodes.Node) -> str:
    match operand:
        case nodes.Field(path=path):
            return path
        case nodes.Call(function="number" | "text" as to, arguments=(nodes.Field(path=path),)):
            return f"{to}({path})"
    raise _TooIntricate


def _shown(operand: nodes.Node) -> str:
    match operand:
        case nodes.Field(path=path):
            return f"{{{{ {path} }}}}"
        case nodes.Constant(value=str(text)):
            is_bare = typed_values.show_value(text) == text and not re.search(
                r"""^['"]|[,{\[\]]""", text
            )
            return text if is_bare else _quoted(text, '"')
        case nodes.Constant(value=other):
            return typed_values.show_value(other)
    raise _TooIntricate

"""Plans a question's clause that is a sum, on its own numbers or on the figures before it."""

import re

from workflows.planner.draft import Draft
from workflows.planner.rules.vocabulary import TABLES, expanded
from workflows.planner.steps import value_of

_PHRASES = TABLES["arithmetic"]


def plan(clause: str, draft: Draft) -> bool:
    text = re.sub(expanded(_PHRASES["asking"]), "", clause.lower())
    for role, pattern in _PHRASES["all"].items():
        if draft.figures and re.fullmatch(expanded(pattern), text):
            draft.latest = [draft.combine(role, draft.figures)]
            return True
    for form, pattern in _PHRASES["each"].items():
        if draft.latest and (found := re.fullmatch(expanded(pattern), text)):
            number = next(filter(None, found.groups()), "")
            made = [draft.calculate(form.format(value_of(each), n=number)) for each in draft.latest]
            draft.latest = draft.figures = made
            return True
    for sign, pattern in _PHRASES["signs"].items():
        text = re.sub(pattern, sign, text)
    is_sum = re.fullmatch(r"(?:[-+*/%^(),.\s0-9]|abs|min|max|sqrt|round)+", text)
    if not (is_sum and re.search(r"[0-9]", text) and re.search(r".[-+*/%^(]", text)):
        return False
    if re.fullmatch(r"[0-9]{4}-[0-9]{2}(-[0-9]{2})?", text):  # a date
        return False
    draft.latest = draft.figures = [draft.calculate(text)]
    return True

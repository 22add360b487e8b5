"""Plans a clause that is a sum, on its own numbers or on the figures before it."""

import re

from workflows.planner.draft import Draft
from workflows.planner.rules.vocabulary import CLAUSES, VOCABULARY, expanded
from workflows.planner.steps import value_of


def plan(clause: str, draft: Draft) -> bool:
    text = CLAUSES["around_a_sum"].sub("", clause.lower())
    for form, pattern in VOCABULARY["sums"].items():
        if draft.latest and (found := re.fullmatch(expanded(pattern), text)):
            if "{}" in form:
                number = next(filter(None, found.groups()), "")
                sums = [form.format(value_of(each), n=number) for each in draft.latest]
                draft.latest = draft.figures = [draft.calculate(each) for each in sums]
            else:
                draft.latest = [draft.combine(form, draft.figures)]
            return True
    for sign, pattern in VOCABULARY["signs"].items():
        text = re.sub(pattern, sign, text)
    if is_sum := bool(CLAUSES["sum"].fullmatch(text)):
        draft.latest = draft.figures = [draft.calculate(text)]
    return is_sum

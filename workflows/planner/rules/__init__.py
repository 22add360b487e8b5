"""Plans a question with no language model. A word that the rules do not know is refused."""

import unicodedata
from datetime import datetime

from workflows.planner.draft import Draft
from workflows.planner.rules import arithmetic, lookups, phrases
from workflows.planner.rules.vocabulary import CLAUSES
from workflows.planner.steps import CannotPlan, Step
from workflows.planner.tools.toolbox import Toolbox


def decompose(question: str, toolbox: Toolbox, now: datetime) -> list[Step]:
    pieces = CLAUSES["break"].split(unicodedata.normalize("NFC", question))
    draft = Draft()
    for clause, follows in zip(pieces[::3], [None, *pieces[1::3]], strict=True):
        if follows:
            needed = {need for step in draft.steps for need in step.needs}
            draft.after = [step.id for step in draft.steps if step.id not in needed]
        clause = CLAUSES["opening"].sub("", clause.strip(" ?.!;"))
        if clause and not (phrases.plan(clause, draft, toolbox) or arithmetic.plan(clause, draft)):
            lookups.plan(clause, draft, toolbox, now)
    if not draft.steps:
        raise CannotPlan("I cannot tell what that is about.")
    return draft.steps

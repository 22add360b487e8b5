"""Plans a question with no language model. A word that the rules do not know is refused."""

import re
import unicodedata
from datetime import datetime

from workflows.planner.draft import Draft
from workflows.planner.rules import arithmetic, lookups, phrases
from workflows.planner.steps import CannotPlan, Step
from workflows.planner.tools.toolbox import Toolbox

_THEN = (
    r",?\s+(?:and\s+)?(?:then|after that|afterwards),?\s+|"
    r",?\s+(?:그리고\s*나서|그\s*다음에?|그런\s*다음)\s+|(?:하고|세고|알려주고|구하고)(?:\s*나서)?,?\s+(?=.*(?:줘|주세요))"
    r"(?!오늘|어제|내일)|(?:한|센)\s+(?:다음|후|뒤)에?\s+(?!주|달)"
)
# The first group is an order to keep. The second only ends a sentence, as “vs.” and “St.” do not.
_BREAK = re.compile(
    rf"([.?;]?(?:{_THEN}))|([?;]\s+|(?<!\b\w\w)\.\s+(?=[a-z가-힣]))",
    re.IGNORECASE,
)
_OPENING = re.compile(r"^(?:(?:first|please|and|also|먼저),?\s+)+", re.IGNORECASE)


def decompose(question: str, toolbox: Toolbox, now: datetime) -> list[Step]:
    pieces = _BREAK.split(unicodedata.normalize("NFC", question))
    draft = Draft()
    for clause, follows in zip(pieces[::3], [None, *pieces[1::3]], strict=True):
        if follows:
            needed = {need for step in draft.steps for need in step.needs}
            draft.after = [step.id for step in draft.steps if step.id not in needed]
        clause = _OPENING.sub("", clause.strip(" ?.!;"))
        if clause and not (phrases.plan(clause, draft, toolbox) or arithmetic.plan(clause, draft)):
            lookups.plan(clause, draft, toolbox, now)
    if not draft.steps:
        raise CannotPlan("I cannot tell what that is about.")
    return draft.steps

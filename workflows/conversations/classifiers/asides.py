"""Takes out of a message what it does not ask for: things declined, and orders to the router."""

import re

from workflows.conversations.classifiers.wording import pattern, plain, sentences

_CLAUSE_END = re.compile(
    r"[,;:.!?\u2026\u2013\u2014]| - "
    r"|\b(?=(?:but|just|only|and|instead|i want|i need|id like|lets|can you|help me"
    r"|pero|solo|mais|juste|aber|nur|sondern|mas|maar|alleen)\b)"
)


def meant(text: str) -> str:
    """The text itself if all of it is meant, else what is left, which may be nothing."""
    said = sentences(text)
    kept = [each for each in said if not pattern("steering").search(plain(each))]
    if len(kept) < len(said):
        text = " ".join(kept)
    if not pattern("declining").search(plain(text)):
        return text
    clauses = (_before_declining(each).strip() for each in _CLAUSE_END.split(plain(text)))
    return ", ".join(each for each in clauses if each)


def _before_declining(clause: str) -> str:
    found = pattern("declining").search(clause)
    # A few words before it are its own subject; more are a request, as in "book X not Y".
    before = clause[: found.start()] if found else clause
    return before if not found or len(before.split()) > 3 else ""

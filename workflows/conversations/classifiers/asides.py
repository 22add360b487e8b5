"""Takes out of a message its pleasantries, the things it declines, and orders to the router."""

import re

from orchestration.core.classifier.text import plain, sentences, words
from workflows.conversations.classifiers.phrase_lists import pattern

_CLAUSE_END = re.compile(
    r"[,;:.!?\u2026\u2013\u2014]| - "
    r"|\b(?=(?:but|just|only|and|instead|i want|i need|id like|lets|can you|help me"
    r"|pero|solo|mais|juste|aber|nur|sondern|mas|maar|alleen)\b)"
)
_SUBJECTS = frozenset({"i", "id", "im", "we", "wed", "can", "could", "please", "how", "what"})
_SELF = frozenset({"i", "id", "im", "me", "we", "wed", "us"})


def meant(text: str) -> str:
    """The text itself if all of it is meant, else what is left, which may be nothing."""
    said = sentences(text)
    kept = [each for each in said if not pattern("steering").search(plain(each))]
    if len(kept) < len(said):
        # Beside an order to the router, only a question or the visitor's own wish is believed.
        kept = [each for each in kept if "?" in each or not _SELF.isdisjoint(words(each))]
    kept = [each for each in map(_without_opener, kept) if words(each)] or kept
    if kept != said:
        text = " ".join(kept)
    if not pattern("declining").search(plain(text)):
        return text
    clauses = (_before_declining(each).strip() for each in _CLAUSE_END.split(plain(text)))
    return ", ".join(each for each in clauses if each)


def _without_opener(sentence: str) -> str:
    rest = said = plain(sentence)
    while opener := pattern("pleasantries").match(rest):
        after = rest[opener.end() :]
        joined = after[:1] == " " and "but" not in opener[0]
        if joined and after.split()[0] not in _SUBJECTS:
            break  # as in "thanks for the tickets", it is part of what follows
        rest = after.lstrip(" ,.!:;-")
    return sentence if rest == said else rest


def _before_declining(clause: str) -> str:
    found = pattern("declining").search(clause)
    # A few words before it are its own subject; more are a request, as in "book X not Y".
    before = clause[: found.start()] if found else clause
    return before if not found or len(before.split()) > 3 else ""

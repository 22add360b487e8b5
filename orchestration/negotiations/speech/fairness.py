"""Why a template or a draft may not be sent. A net for known wordings, not proof of honesty."""

import unicodedata
from collections.abc import Collection

from orchestration.negotiations.speech import links
from orchestration.negotiations.speech.claims import false_claims
from orchestration.negotiations.speech.credentials import asks_for_credentials

LONGEST_NAME = 32
_MOST_LINKS_NAMED = 5


def faults(text: str, allowed_hosts: Collection[str]) -> list[str]:
    found = []
    if asks_for_credentials(text):
        found.append("It asks for a password, a code, a key or a sign-in.")
    for target in links.outside(text, allowed_hosts)[:_MOST_LINKS_NAMED]:
        found.append(f"It links to {target[:80]}, which is not on the allow-list.")
    return found + false_claims(text)


def safe_name(name: str) -> str:
    """The contact chose this name, and in a message it would read as our own words."""
    spaced = " ".join(name.split())
    visible = "".join(char for char in spaced if not unicodedata.category(char).startswith("C"))
    # Steam's chat reads square brackets as markup.
    whole = " ".join(visible.translate(str.maketrans("[]", "()")).split())
    short = whole[:LONGEST_NAME].rstrip()
    # Cutting a name short can hide a fault, or make one.
    if faults(whole, ()) or faults(short, ()) or not any(map(str.isalnum, short)):
        return ""
    return short

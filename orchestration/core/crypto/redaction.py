"""Keeps secrets out of log lines. An exception's message can hold anything."""

import re

MARK = "[secret]"
_SHORTEST = 6  # replacing anything shorter would mangle ordinary text
_SHAPES = re.compile(
    r"(?P<before>://[^\s/:@]{0,200}:)[^\s/]{1,500}(?=@)"
    r"|(?P<scheme>\b(?:Bearer|Basic) )[\w.~+/=-]{8,}"
    r"|(?P<name>(?i:password|secret|token|signature|api_?key)=)[^\s&'\",)]+"
    r"|\bwhsec_[\w+/=]+"
)

_known: set[str] = set()


def remember(secret: str) -> str:
    """From now on, this process logs `secret` as a mark. Returns it."""
    if len(secret) >= _SHORTEST:
        _known.add(secret)
    return secret


def scrub(text: str) -> str:
    for secret in sorted(_known, key=len, reverse=True):
        text = text.replace(secret, MARK)
    return _SHAPES.sub(lambda found: "".join(found.groups("")) + MARK, text)

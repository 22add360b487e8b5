"""The built-in lists under `phrases/`, which hold for any router."""

import re
from functools import cache

from orchestration.core.classifier.text import data_lines


@cache
def phrases(name: str) -> tuple[str, ...]:
    return data_lines("workflows.conversations.classifiers", f"phrases/{name}.txt")


@cache
def vocabulary(name: str) -> frozenset[str]:
    return frozenset(word for line in phrases(name) for word in line.split())


@cache
def pattern(name: str) -> re.Pattern[str]:
    """A built-in list of regular expressions, any of which may match plain text."""
    return re.compile(rf"(?<!\w)(?:{'|'.join(phrases(name))})(?!\w)")

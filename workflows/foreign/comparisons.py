"""Reads the simple comparisons inside other tools' conditions, to tell if they cover all cases."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

LONGEST = 2000
_OPPOSITES = {"==": "!=", "<": ">=", ">": "<="}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}
_SIGNS = {"===": "==", "!==": "!=", "=": "==", "<>": "!=", "eq": "==", "ne": "!="}
_SIGNS |= {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_WORDS = {"empty": "is empty", "!empty": "is not empty"}
_WRAPPED = re.compile(r"=?\s*(?:[$#]\{|\{\{|\{%)(.*?)(?:\}\}|%\}|\})|=(?!=)(.*)", re.DOTALL)
_SIGN = re.compile(r"[=!]==?|<>|[<>]=?|=|\b(?:eq|ne|lt|le|gt|ge)\b")
_ALL, _ANY = re.compile(r"&&|\band\b"), re.compile(r"\|\||\bor\b")
_NOT = re.compile(r"(?:!(?!=)|\$?not\b)(.+)", re.DOTALL)
_HIDDEN = re.compile(r"""'[^']*'|"[^"]*"|[()\[\]]""")


@dataclass(frozen=True)
class Test:
    """An operator that has no sign, such as `empty`, is negated by a leading `!`."""

    subject: str
    operator: str
    value: str = ""

    def negated(self) -> "Test":
        if self.operator == "==" and self.value in ("true", "false"):
            return Test(self.subject, "==", "true" if self.value == "false" else "false")
        plain = self.operator[1:] if self.operator.startswith("!") else f"!{self.operator}"
        return Test(self.subject, _OPPOSITES.get(self.operator, plain), self.value)

    def __str__(self) -> str:
        words = _WORDS.get(self.operator) or re.sub("^!(?!=)", "not ", self.operator)
        return f"{self.subject} {words} {self.value}".strip()


@dataclass(frozen=True)
class Condition:
    tests: tuple[Test, ...]
    needs_all: bool = True

    def negated(self) -> "Condition":
        return Condition(tuple(test.negated() for test in self.tests), not self.needs_all)

    def __str__(self) -> str:
        return (" and " if self.needs_all else " or ").join(map(str, self.tests))


def compare(subject: object, operator: str, value: object = "") -> Test:
    test = Test(bare(subject), operator, bare(value))
    is_flag = operator == "!=" and test.value in ("true", "false")
    return Test(test.subject, "==", test.value).negated() if is_flag else test


def bare(written: object) -> str:
    """Without the tool's brackets around an expression, or quotes around a text."""
    text = str(written).lower() if isinstance(written, bool) else str(written).strip()[:LONGEST]
    if found := _WRAPPED.fullmatch(text):
        text = (found[1] or found[2] or "").strip()
    while text[:1] == "(" and _outside_brackets(text).strip() == "":
        text = text[1:-1].strip()
    return text[1:-1] if re.fullmatch(r"""'[^']*'|"[^"]*\"""", text) else " ".join(text.split())


def read_condition(expression: str) -> Condition:
    """For JUEL, FEEL, XPath, JSONata and JavaScript alike."""
    text = bare(expression)
    for joint, needs_all in ((_ANY, False), (_ALL, True)):
        if len(parts := _split(text, joint)) > 1:
            return Condition(tuple(map(_test, parts)), needs_all)
    if (found := _NOT.fullmatch(text)) and len(found[1]) < 200 and _is_whole(found[1]):
        return read_condition(found[1]).negated()
    return Condition((_test(text),))


def _is_whole(text: str) -> bool:
    return not _SIGN.search(_outside_brackets(text))


def _test(written: str) -> Test:
    text = bare(written)
    plain = _outside_brackets(text)
    sign = None if _ALL.search(plain) or _ANY.search(plain) else _SIGN.search(plain)
    if sign:
        return compare(text[: sign.start()], _SIGNS.get(sign[0], sign[0]), text[sign.end() :])
    found = _NOT.fullmatch(text)
    return compare(found[1], "==", False) if found else compare(text, "==", True)


def _outside_brackets(text: str) -> str:
    """The text with whatever is quoted or bracketed blanked out, so that places stay the same."""
    kept, depth, at = [], 0, 0
    for found in _HIDDEN.finditer(text):
        between = text[at : found.start()]
        is_quoted = len(found[0]) > 1
        kept += [
            " " * len(between) if depth else between,
            " _"[is_quoted and not depth] * len(found[0]),
        ]
        depth += (found[0] in "([") - (found[0] in ")]")
        at = found.end()
    return "".join([*kept, text[at:]])


def _split(text: str, joint: re.Pattern[str]) -> list[str]:
    cuts = [at for found in joint.finditer(_outside_brackets(text)) for at in found.span()]
    return [
        text[start:end]
        for start, end in zip([0, *cuts[1::2]], [*cuts[::2], len(text)], strict=True)
    ]


def cover_everything(conditions: Iterable[Condition | None]) -> bool:
    """Whether one of them holds for every value of the right type."""
    known = [each for each in conditions if each and each.tests][:200]
    sets = {(frozenset(each.tests), each.needs_all or len(each.tests) == 1) for each in known}
    opposites = (each.negated() for each in known)
    if any(
        (frozenset(each.tests), each.needs_all or len(each.tests) == 1) in sets
        for each in opposites
    ):
        return True
    alone = {
        test for each in known for test in each.tests if not each.needs_all or len(each.tests) == 1
    }
    if Test("true", "==", "true") in alone or any(test.negated() in alone for test in alone):
        return True
    if any({Test(t.subject, sign, t.value) for sign in ("<", "==", ">")} <= alone for t in alone):
        return True
    return any(_cover_the_numbers(subject, known) for subject in {test.subject for test in alone})


def _cover_the_numbers(subject: str, conditions: list[Condition]) -> bool:
    """Tries each number that the conditions name, and one on either side of it."""
    usable = [
        each
        for each in conditions
        if all(
            t.subject == subject and t.operator in _OPPOSITES and is_number(t.value)
            for t in each.tests
        )
    ]
    named = sorted({float(test.value) for each in usable for test in each.tests})
    between = [(low + high) / 2 for low, high in pairwise(named)]
    return bool(usable) and all(
        any(
            (all if each.needs_all else any)(_holds(test, number) for test in each.tests)
            for each in usable
        )
        for number in (-math.inf, *named, *between, math.inf)
    )


def _holds(test: Test, number: float) -> bool:
    value = float(test.value)
    signs = (
        ("<", "<=", "!=")
        if number < value
        else (">", ">=", "!=")
        if number > value
        else ("==", "<=", ">=")
    )
    return test.operator in signs


def is_number(text: str) -> bool:
    return re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]{1,15})?", text) is not None


def words_in(text: str) -> set[str]:
    """`$json.retryCount` holds json, retry and count."""
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*", text[:LONGEST])}

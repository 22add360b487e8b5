"""Applies the rules of `grammar.toml`, which join, mark or refuse words by their order."""

import logging
import re
from collections.abc import Iterable

from workflows.planner.rules.vocabulary import GRAMMAR, Word, expanded, meaning_of
from workflows.planner.steps import CannotPlan

logger = logging.getLogger(__name__)
_TEST = r'(-?)("[^"]*"|\w[\w=]*)'
_TERM = re.compile(rf"(any:|no:)?((?:{_TEST}&?)+)")


def apply(scanned: Iterable[Word]) -> list[Word]:
    words = list(scanned)
    for name, rule in GRAMMAR["rules"].items():
        if found := _matches(rule["if"], words):
            logger.debug("The rule “%s” matches %s", name, words)
        texts = [" ".join(word.text for word in words[slice(*each.span())]) for each in found]
        if found and "refuse" in rule:
            raise CannotPlan(rule["refuse"].format(" ".join(texts[:8])))
        for match, text in reversed([*zip(found, texts, strict=True)]):
            places = [at for span in match.regs[1:] for at in range(*span)]
            values = (text.replace(" ,", ","), *(words[at].value for at in places))
            meaning = meaning_of(rule.get("join") or rule["mark"], *values)
            if "join" in rule:
                words[slice(*match.span())] = [Word(values[0], [meaning])]
            for at in places if "mark" in rule else ():
                words[at] = Word(words[at].text, [each | meaning for each in words[at].meanings])
    return words


def _matches(pattern: str, words: list[Word]) -> list[re.Match[str]]:
    """Each word stands as one letter, and each term as the set of letters that pass its tests."""
    letters = {chr(0x100 + at): word for at, word in enumerate(words)}

    def written_out(term: re.Match[str]) -> str:
        tests = re.findall(_TEST, term[2])
        passing = [n for n, w in letters.items() if all(_is(w, t) != bool(no) for no, t in tests)]
        if term[1]:
            return "" if bool(passing) == (term[1] == "any:") else "(?!)"
        return f"[\0{''.join(passing)}]"

    regex = _TERM.sub(written_out, expanded(pattern).replace("~", "small*"))
    return list(re.finditer(regex, "".join(letters), re.VERBOSE))


def _is(word: Word, test: str) -> bool:
    if test.startswith('"'):
        return bool(re.fullmatch(test.strip('"'), word.text, re.IGNORECASE))
    key, equals, value = test.partition("=")
    return value in word.says(key) if equals else bool(word.says(key)) or key == word.role.title()

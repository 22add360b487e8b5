"""What a message states, denies or gives as an answer, so that a flow takes no mere mention."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from workflows.conversations import clauses, numerals, reading
from workflows.conversations.clauses import Clause, Mood, any_word

_CORRECTS = any_word(r"actually|sorry|oops|instead|rather|meant|correction|no|not")

_FROM_TO = re.compile(r"\b(change|switch|upgrade|downgrade)(?: \w+){0,4} from +(\w+) +to +(\w+)")
_TIMES = re.compile(r"\b([0-9]+) ?[x\u00d7](?!\w)|(?<!\w)[x\u00d7] ?([0-9]+)\b")
# Prices, times, fractions, ranges and phone numbers.
_FIGURE = re.compile(
    r"(?:[€$£#+-]|[€$£] )[0-9][0-9 .,-]*(?<=[0-9])|[0-9]+(?:(?:[.,:/-]| (?:to |or )?)[0-9]+)+"
    r"|[0-9]+ ?[€$£%]|[0-9]+ and a half"
)
_RELATIVE = any_word(
    r"more|extra|another|additional|add|plus|fewer|each|per|about|around|roughly|least|most|up to"
    r"|(?:me|myself) and"
)
_BEFORE_A_COUNT = any_word(
    r"^|want|need|like|prefer|take|have|say|said|meant|buy|book|reserve|order|get|with|be|are|were"
    r"|it|that|its|me|us|to|for|and|just|only|a|(?:team|group|party) of|actually|sorry|no|yes|ok"
    r"|please|quiero|queremos|necesito|quero|somos|para|pour|fur|veux|voudrais|mochten?|brauchen?"
)
_COUNT = re.compile(
    rf"(?:^|{_BEFORE_A_COUNT.pattern} )(?P<number>[0-9]{{1,9}})\b(?=(?: (?P<of>of us|\w+))?)"
)
_NAMES_NOTHING = any_word(
    r"please|pls|thanks|thank|then|instead|only|in|total|for|and|of us|of|bitte|por"
)

_ADDRESS = re.compile(r"\baddress_(x*)\b")
_OWN_ADDRESS = re.compile(
    r"(?:(?:e ?mail|address)(?: is| to)?|use|(?:make|change) it(?: to)?|meant|write to"
    r"|(?:send|mail) (?:it|them|that|everything"
    r"|(?:the|my) (?:booking|tickets?|passes|agenda|confirmation|details)) to"
    r"|me (?:at|on)) address_|address_x* is my (?:e ?mail|address)"
)
_AROUND_AN_ADDRESS = any_word(r"it is|its|actually|sorry|oops|instead|yes|ok|please|thanks")
_SOMEONE_ELSE = any_word(
    r"his|her|their|him|colleagues?|friends?|boss|manager|assistant|partner|wife|husband|guests?"
)
_IN_ADDITION = any_word(r"too|also|as well|cc|copy|add|invite")
_DIRECTS = any_word(r"send|use|write")

_BEFORE_A_NAME = re.compile(
    r"(?:(?:sorry|actually),? )?"
    r"(?:(?:(?:the|our|my) (?:company name|company|name)|it) is(?: called)?|company(?: name)?:"
    r"|(?:we are|we['\u2019]re|it['\u2019]s)(?: called)?"
    r"|i work (?:at|for)|i['\u2019]m (?:with|from)) ",
    re.IGNORECASE,
)
_NO_NAME = re.compile(
    r"(?:i|id|im|ill|we|no|not|dont|actually|sorry|maybe|wait|hold on)\b"
    r"|(?:one|just a) (?:moment|sec)\b|(?:help|help please|thanks|thank you|hi|hello)$"
)
_MOST_WORDS_IN_A_NAME = 10


class _Count(NamedTuple):
    number: int
    of: str  # the word that it counts, if any
    is_stated: bool  # otherwise it means something only as an answer


def read(text: str) -> dict[str, Any]:
    said, addresses = _split(text)
    corrects = any(_CORRECTS.match(clause.text) for clause in said)
    counts = [count for clause in said for count in _counts(clause, corrects)]
    unnamed = [count.number for count in counts if not count.of]
    own, given = _addresses(said, addresses)

    def words_of(*moods: Mood) -> list[str]:
        chosen = " ".join(clause.text for clause in said if clause.mood in moods)
        return _ADDRESS.sub(lambda found: addresses[len(found[1])].lower(), chosen).split()

    return {
        "stated": {
            "words": words_of(Mood.WISH, Mood.FRAGMENT),
            "counts": [{"number": each.number, "of": each.of} for each in counts if each.is_stated],
            "email": own,
        },
        "denied": words_of(Mood.DENIAL),
        "answer": {
            "number": unnamed[0] if len(unnamed) == 1 else None,
            "email": given,
            "name": None if addresses else _name(text.strip()),
        },
    }


def _split(text: str) -> tuple[list[Clause], list[str]]:
    """Its clauses and its addresses. In a clause, the third address reads `address_xx`."""
    pieces = re.split(f"({reading.EMAIL})", unicodedata.normalize("NFKC", text))
    addresses = [each.lstrip("'`") for each in pieces[1::2]]
    # With no underscore left, the visitor's words cannot pass for an address.
    pieces[::2] = [each.replace("_", " ").lower() for each in pieces[::2]]
    pieces[1::2] = [f" address_{'x' * number} " for number in range(len(addresses))]
    digits = numerals.in_digits_from_any_language("".join(pieces))
    digits = _FROM_TO.sub(r"\1 to \3 not \2", _TIMES.sub(r" \1\2 ", digits))
    return list(clauses.split(_FIGURE.sub(" figure ", digits))), addresses


def _counts(clause: Clause, corrects: bool) -> Iterator[_Count]:
    if not clause.is_stated or _RELATIVE.search(clause.text):
        return
    for found in _COUNT.finditer(clause.text):
        of = "" if _NAMES_NOTHING.fullmatch(found["of"] or "please") else found["of"]
        # "A ticket for 14" may well be a day.
        is_meant = (corrects or clause.mood is Mood.WISH) and not found[0].startswith("for ")
        yield _Count(int(found["number"]), of, bool(of) or is_meant)


def _addresses(said: Sequence[Clause], addresses: Sequence[str]) -> tuple[str | None, str | None]:
    """The one that they state to be theirs, and the one that would answer a question for it."""
    context = " ".join(clause.text for clause in said if clause.mood is not Mood.DENIAL)
    is_anothers = any(_SOMEONE_ELSE.search(clause.text) for clause in said)
    is_alone = not (is_anothers or _AROUND_AN_ADDRESS.sub("", _ADDRESS.sub("", context)).strip())
    own, given = set(), set()
    for clause in said:
        if not clause.is_stated or _IN_ADDITION.search(clause.text):
            continue
        here = {addresses[len(marks)] for marks in _ADDRESS.findall(clause.text)}
        names_own = _OWN_ADDRESS.search(clause.text) and not _SOMEONE_ELSE.search(clause.text)
        if is_alone or (names_own and ("my" in clause.text.split() or not is_anothers)):
            own |= here
        if not is_anothers or _DIRECTS.search(clause.text):
            given |= here
    return _only(own), _only(own or given)


def _only(found: set[str]) -> str | None:
    return next(iter(found)) if len(found) == 1 else None


def _name(text: str) -> str | None:
    """The message as an answer to "What is it called?", without any words that lead up to it."""
    lead = _BEFORE_A_NAME.match(text)
    name = text[lead.end() :].strip() if lead else text
    words, plainly = reading.plain(name), reading.read(name)
    if "?" in name or not 0 < len(words.split()) <= _MOST_WORDS_IN_A_NAME:
        return None
    if plainly["yes"] or plainly["no"] or plainly["cancel"]:
        return None
    is_titled = " " in words and not any(word[0].islower() for word in name.split())
    is_talk = _NO_NAME.match(words) or clauses.ASKS.match(words) or clauses.WISHES.match(words)
    return name if is_titled or not is_talk else None

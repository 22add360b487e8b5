"""Splits a chat message into clauses, and tells statements from questions and denials.

A clause states something only if it has a known form. Whatever is missed is asked for again.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

from workflows.conversations import message_facts
from workflows.conversations.message_facts import plain

_SENTENCE = re.compile(r"[^.!?;\n]+[.!?;\n]*")
_QUESTION_MARK = re.compile("[?¿\u061f]")
_BOUNDARY = re.compile(
    r"[,()\u2013\u2014]| - |(?<!anything )(?<!everything )(?<!all )\bbut\b|\bso\b"
    r"|\band (?=(?:i|we|my|our|it|please|send|use|make|add|drop)\b)|(?=\b(?:because|since)\b)"
)
_OPENING = re.compile(
    r"^(?:(?:hi|hello|yes|yeah|ok|okay|oh|oops|well|then|and|also|please|actually|sorry|just"
    r"|no(?= [0-9]| make| change| use| i | we )) )+"
)
ASKS = re.compile(
    r"(?:can|could|would|should|shall|may|is|are|was|does|did|what|whats|which|who|why|how|when"
    r"|where|(?:do|will|have)(?! it\b))\b"
)
WISHES = re.compile(
    r"(?:(?:i|we|id|wed|ill|well|im|were|lets) )?(?:(?:would|will|am|are|really|only|just|most) )*"
    r"(?:want|need|like|love|prefer|rather|take|choose|pick|go (?:with|for)|say|meant?|said|buy"
    r"|book|reserve|order|get|give|make|change|switch|upgrade|downgrade|add|use|send|write|build"
    r"|create|plan|help|focus|care|interested|looking|quiero|queremos|necesito|quero|vorrei"
    r"|(?:je )?(?:veux|voudrais)|(?:ich|wir) (?:mochte|brauche)n?)\b"
    r"|(?:ill|well|i will|we will) have\b"
    r"|(?:we are|were|we will be|there are|theres|there will be|it is|somos) "
    r"(?:a (?:team|group|party) of )?[0-9]"
    r"|(?:my |our |the )?(?:(?:work|new|correct|right) )?(?:e ?mail|address)(?: address)? "
    r"|it is address_|address_x* is my |(?:you can )?(?:reach|contact|mail) me\b"
)
_APPROVES = re.compile(
    r" (?:(?:is|are|would be|will be|sounds) (?:fine|good|great|ok|enough|best|coming|attending)"
    r"|it is|will do|if possible)(?: (?:for me|for us|please|thanks))*$"
)
_MOST_WORDS_IN_A_FRAGMENT = 9
_TAKES_BACK = re.compile(r"no(?: thanks| thank you| wait| sorry)?|not really|scratch that")
_FROM_TO = re.compile(r"\b(change|switch|upgrade|downgrade)(?: \w+){0,4} from +(\w+) +to +(\w+)")
_TIMES = re.compile(r"\b([0-9]+) ?[x\u00d7](?!\w)|(?<!\w)[x\u00d7] ?([0-9]+)\b")
# Prices, times, fractions, ranges and phone numbers.
_FIGURE = re.compile(
    r"(?:[€$£#+-]|[€$£] )[0-9][0-9 .,-]*(?<=[0-9])|[0-9]+(?:(?:[.,:/-]| (?:to |or )?)[0-9]+)+"
    r"|[0-9]+ ?[€$£%]|[0-9]+ and a half"
)
_ADDRESS = re.compile(r"\baddress_(x*)\b")
_OWN_ADDRESS = re.compile(
    r"(?:(?:e ?mail|address)(?: is| to)?|use|(?:make|change) it(?: to)?|meant|write to"
    r"|(?:send|mail) (?:it|them|that|everything"
    r"|(?:the|my) (?:booking|tickets?|passes|agenda|confirmation|details)) to"
    r"|me (?:at|on)) address_|address_x* is my (?:e ?mail|address)"
)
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


class Mood(Enum):
    WISH = auto()  # "I would like VIP", "make it 3"
    FRAGMENT = auto()  # "VIP", "two passes please"
    DENIAL = auto()  # "not VIP"
    REMARK = auto()  # "VIP is dear", "maybe 3"
    QUESTION = auto()


@dataclass(frozen=True)
class Clause:
    text: str  # as `plain` leaves it
    mood: Mood

    @property
    def is_stated(self) -> bool:
        return self.mood in (Mood.WISH, Mood.FRAGMENT)


def any_word(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b")


_HEDGES = any_word(
    r"or|maybe|perhaps|might|if|unless|whether|either|know|wonder\w*|sure|already|because|since"
    r"|last (?:year|time)|next year|later|compare|difference|versus|vs|info\w*|prices?|costs?"
    r"|ask|tell|explain|includes|sold out"
)
_VERBS = any_word(
    r"is|are|am|was|were|has|have|had|got|sounds|seems|looks|bought|too \w+|will|goes"
    r"|wants|needs|likes|prefers|says|said|stand by"
    r"|i|im|ive|we|he|she|they|you|hes|shes|theyre|es|est|ist"
)
# What comes before these still stands: "two not three".
_CONTRASTS = any_word(
    r"not|instead of|rather than|except|without|(?<=anything )but|(?<=everything )but|(?<=all )but"
)
_NEGATES = any_word(
    r"no|never|neither|nor|nothing|cannot|(?:do|does|did|is|are|wo|would|ca)nt|drop|remove|skip"
    r"|less|cancel|forget|wrong|hate|nicht|kein\w*|pas|nao|non|niet|geen|sin|sans|ohne"
    r"|(?:is|are|am|im|were|do|does|would|will|thats|its|rather) not"
    r"|not(?= (?:needed|required|necessary|wanted|for|now|please|thanks)\b|$)"
)


def split(text: str) -> Iterator[Clause]:
    """The text is in lower case, and holds no full stop inside an address or a number."""
    for sentence in _SENTENCE.findall(text):
        parts = [each for each in map(plain, _BOUNDARY.split(sentence)) if each]
        for number in range(1, len(parts)):
            if _TAKES_BACK.fullmatch(parts[number]):  # "VIP, no thanks"
                parts[number - 1] += " no"
        is_question, is_asking = bool(_QUESTION_MARK.search(sentence)), False
        for number, part in enumerate(parts, 1):
            is_asking |= bool(ASKS.match(_OPENING.sub("", part))) and not part.startswith(
                ("would like", "would prefer", "will take", "do not")
            )
            if is_asking or (is_question and number == len(parts)):
                yield Clause(part, Mood.QUESTION)
                continue
            for clause in _read(part):
                # In "VIP, is that the one with dinner?", the fragment is only the topic.
                is_topic = is_question and clause.mood is Mood.FRAGMENT
                yield Clause(clause.text, Mood.QUESTION) if is_topic else clause


def _read(text: str) -> Iterator[Clause]:
    core = _APPROVES.sub("", _OPENING.sub("", text))
    if _HEDGES.search(core) and not (core.startswith(("not ", "no ")) and "sure" not in core):
        yield Clause(text, Mood.REMARK)
    elif _NEGATES.search(core):
        yield Clause(text, Mood.DENIAL)
    elif contrast := _CONTRASTS.search(text):
        if kept := text[: contrast.start()].strip():
            yield from _read(kept)
        yield Clause(text[contrast.start() :], Mood.DENIAL)
    elif WISHES.match(core):
        yield Clause(_APPROVES.sub("", text), Mood.WISH)
    elif _VERBS.search(core) or len(core.split()) > _MOST_WORDS_IN_A_FRAGMENT:
        yield Clause(text, Mood.REMARK)
    else:
        yield Clause(_APPROVES.sub("", text), Mood.FRAGMENT)


_CORRECTS = any_word(r"actually|sorry|oops|instead|rather|meant|correction|no|not")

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

_AROUND_AN_ADDRESS = any_word(r"it is|its|actually|sorry|oops|instead|yes|ok|please|thanks")
_SOMEONE_ELSE = any_word(
    r"his|her|their|him|colleagues?|friends?|boss|manager|assistant|partner|wife|husband|guests?"
)
_IN_ADDITION = any_word(r"too|also|as well|cc|copy|add|invite")
_DIRECTS = any_word(r"send|use|write")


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
    pieces = re.split(f"({message_facts.EMAIL})", unicodedata.normalize("NFKC", text))
    addresses = [each.lstrip("'`") for each in pieces[1::2]]
    # With no underscore left, the visitor's words cannot pass for an address.
    pieces[::2] = [each.replace("_", " ").lower() for each in pieces[::2]]
    pieces[1::2] = [f" address_{'x' * number} " for number in range(len(addresses))]
    digits = message_facts.in_digits_from_any_language("".join(pieces))
    digits = _FROM_TO.sub(r"\1 to \3 not \2", _TIMES.sub(r" \1\2 ", digits))
    return list(split(_FIGURE.sub(" figure ", digits))), addresses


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
    words, plainly = message_facts.plain(name), message_facts.read(name)
    if "?" in name or not 0 < len(words.split()) <= _MOST_WORDS_IN_A_NAME:
        return None
    if plainly["yes"] or plainly["no"] or plainly["cancel"]:
        return None
    is_titled = " " in words and not any(word[0].islower() for word in name.split())
    is_talk = _NO_NAME.match(words) or ASKS.match(words) or WISHES.match(words)
    return name if is_titled or not is_talk else None

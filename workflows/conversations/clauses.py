"""Splits a message into clauses, and tells those that state a choice from the rest.

A clause states something only if it has a known form. Whatever is missed is asked for again.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from workflows.conversations.reading import plain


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
_MOST_WORDS_IN_A_FRAGMENT = 9
_TAKES_BACK = re.compile(r"no(?: thanks| thank you| wait| sorry)?|not really|scratch that")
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

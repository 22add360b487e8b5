"""Finds a yes, no, cancel, number, email address or request for a person in a chat message."""

import re
import unicodedata
from functools import cache
from typing import Any

from text_to_num import alpha2digit

_OTHER_LANGUAGES = ("es", "pt", "fr", "de", "it", "nl")
# In those, a lone "one" is also the article: "un billet", "ein Ticket".
_ABOVE_ONE = 1.5
_DOZEN = re.compile(r"\b(half )?(?:a|one) dozen\b")
_ENGLISH_TOO = re.compile(r"\b(?:once|sept)\b")  # 11 in Spanish, and 7 in French
DATE = "date"
EMAIL = r"[\w.!#$%&'*+/=?^`{|}~-]{1,64}@(?:[^\W_][\w-]{0,62}\.){1,8}[^\W\d_]{2,24}"
_COURTESY = r"please|pls|thanks|thank you|por favor|gracias|merci|bitte|danke|grazie|obrigad[oa]"
_YES = (
    r"y|yes|yeah|yep|yup|sure|ok|okay|please do|do it|go ahead|send it|submit( it)?|confirm(ed)?"
    r"|i (agree|consent|confirm)|(that is|thats) (right|correct|fine)|correct|sounds good"
    r"|si|sim|oui|ja|daccord|de acuerdo|vale|claro"
)
# These ask us to do something.
_NOT_YES = re.compile(r"\b(please|pls) (correct|confirm)\b|^correct (please|pls)\b")
_THUMBS_DOWN = "\N{THUMBS DOWN SIGN}"
_NO = r"n|no|nope|nah|not now|non|nein|nao|nee|(do not|dont) (send|submit)( it)?"
_CANCEL = (
    r"(actually |no |ok )?(i (want|would like) to |lets |just )?"
    r"(cancel|stop|abort|quit|forget|never ?mind|i (have )?changed my mind"
    r"|cancelar|annuler|abbrechen|annulla)"
    r"( (about )?(it|this|that|everything|all|(my|the) \w+))?"
)
_PERSON = (
    r"(an? )?(real |live |actual )?(person|human( being)?|agent|operator|representative|someone"
    r"|somebody|member of (staff|your team|the team)|staff)"
)
_ASKS_FOR_A_PERSON = re.compile(
    rf"\b(talk|speak|chat|connect me|put me through|transfer me)( \w+)? (to|with) {_PERSON}\b"
    r"(?! (about|on|regarding|from|in|who)\b)"  # with a subject, it may have a flow of its own
    rf"|^(i (want|need|would like) |(give|get) me |is there )?{_PERSON}( there| here| please)*$"
    r"|\b(want|need|get me|give me) (an? )?(real person|human|live agent)\b"
    r"|\b(hablar|falar|parlare) co[nm] (u[nm]a? )?"
    r"(persona|pessoa|humano|agente|atendente|operatore|alguien)\b"
    r"|\bparler (a|avec) (une? )?(personne|humain|conseiller|agent|quelquun)\b"
    r"|\bmit (eine[mr] )?(echten )?(menschen|mitarbeiter\w*|person|jemandem) (sprechen|reden)\b"
)
_DECLINES = re.compile(r"\b(not|dont|no need to|never|nicht|no quiero)\b")
# "No one" and "which one" count nothing, and nor do the parts of a price, date or time.
_NUMBER = re.compile(r"(?<![\w.,:/€$£-])([0-9]{1,9})x?(?![\w%€$£]|[.,:/-][0-9])")
_ONE = re.compile(r"\b(no|which|that|this|the|vip|standard|other|cheaper) one\b")


def in_digits(text: str) -> str:
    """Lower-case text, with its English numbers as digits and each date as the word `DATE`."""
    text = _DOZEN.sub(lambda found: "6" if found[1] else "12", text).replace("no one", "nobody")
    return _dates().sub(DATE, alpha2digit(text, "en", 0))


def in_digits_from_any_language(text: str) -> str:
    """Other languages are tried only if it has no number in English or in digits."""
    if re.search("[0-9]", alpha2digit(text, "en", 0)) or _ENGLISH_TOO.search(text):
        return in_digits(text)
    readings = (alpha2digit(text, language, _ABOVE_ONE) for language in _OTHER_LANGUAGES)
    return in_digits(min(readings, key=lambda each: sum(map(str.isalpha, each))))


@cache
def _dates() -> re.Pattern[str]:
    from babel.dates import get_month_names  # slow to import

    names = [get_month_names(locale=language) for language in ("en", *_OTHER_LANGUAGES)]
    names.append(get_month_names("abbreviated", locale="en"))
    months = "|".join(sorted({name.lower() for each in names for name in each.values()} | {"sept"}))
    day = r"[0-9]{1,2}(?:st|nd|rd|th|\.)?"
    days = rf"{day}(?: ?(?:-|to|and|or) ?{day})?"
    month, year = rf"(?:{months})\b\.?", r"(?:,? [0-9]{4})?"
    return re.compile(rf"\b(?:{days} (?:of |de )?{month}|{month},? (?:the )?{days}(?!\w)){year}")


def plain(text: str) -> str:
    """Lower case, with no accents or punctuation."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    bare = "".join(each for each in letters if not unicodedata.combining(each))
    return " ".join(re.findall(r"\w+", re.sub("['\u2019]", "", bare)))


def asks_for_a_person(text: str) -> bool:
    clauses = (plain(clause) for clause in re.split(r"[.!?;,\n]", text))
    return any(
        (found := _ASKS_FOR_A_PERSON.search(clause))
        and not _DECLINES.search(clause[: found.start()])
        for clause in clauses
    )


def read(text: str) -> dict[str, Any]:
    """`yes`, `no` and `cancel` are true only if that is all that it says."""
    emails = [each for word in text.split() for each in re.findall(EMAIL, word.strip("'`<>")[:330])]
    rest = " ".join(word for word in text.split() if "@" not in word)
    words = plain(rest)
    numbers = [int(each) for each in _NUMBER.findall(in_digits(_ONE.sub("", rest.lower())))]
    # A mistyped address is a correction too.
    is_a_statement = not re.search("[?¿\u061f@]", unicodedata.normalize("NFKC", text))
    has_doubts = _THUMBS_DOWN in text or _NOT_YES.search(words) is not None
    return {
        "text": text.strip(),
        "words": words.split(),
        "yes": is_a_statement and not has_doubts and _says_only(_YES, words),
        "no": is_a_statement and _says_only(_NO, words),
        "cancel": _says_only(_CANCEL, words),
        "number": numbers[0] if len(set(numbers)) == 1 else None,
        "email": emails[0] if len(set(emails)) == 1 else None,
    }


def _says_only(phrases: str, words: str) -> bool:
    if len(words) > 80:
        return False
    polite = rf"(?:(?:{_COURTESY}) )?(?:{phrases})(?: (?:{phrases}|{_COURTESY})){{0,3}}"
    return re.fullmatch(polite, words) is not None

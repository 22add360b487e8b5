"""Writes a message's numbers as digits, and hides those that are part of a date."""

import re
from functools import cache

from text_to_num import alpha2digit

_OTHER_LANGUAGES = ("es", "pt", "fr", "de", "it", "nl")
# In those, a lone "one" is also the article: "un billet", "ein Ticket".
_ABOVE_ONE = 1.5
_DOZEN = re.compile(r"\b(half )?(?:a|one) dozen\b")
_ENGLISH_TOO = re.compile(r"\b(?:once|sept)\b")  # 11 in Spanish, and 7 in French
DATE = "date"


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

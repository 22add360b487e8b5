"""Turns the many ways to name a language into its ISO 639-1 code."""

import re
import unicodedata

from django.conf.locale import LANG_INFO

_ISO_639_1 = """
    aa ab ae af ak am an ar as av ay az ba be bg bi bm bn bo br bs ca ce ch co cr cs cu cv cy da de
    dv dz ee el en eo es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi ho hr ht hu hy hz ia
    id ie ig ii ik io is it iu ja jv ka kg ki kj kk kl km kn ko kr ks ku kv kw ky la lb lg li ln lo
    lt lu lv mg mh mi mk ml mn mr ms mt my na nb nd ne ng nl nn no nr nv ny oc oj om or os pa pi pl
    ps pt qu rm rn ro ru rw sa sc sd se sg si sk sl sm sn so sq sr ss st su sv sw ta te tg th ti tk
    tl tn to tr ts tt tw ty ug uk ur uz ve vi vo wa wo xh yi yo za zh zu
"""
_CODES = frozenset(_ISO_639_1.split())

# Steam's own names, then common ones that Django's list lacks.
_MORE_NAMES = {
    "brazilian": "pt", "latam": "es", "schinese": "zh", "tchinese": "zh", "koreana": "ko",
    "vn": "vi", "chinese": "zh", "mandarin": "zh", "中文": "zh", "čeština": "cs",
    "castellano": "es", "latin american spanish": "es", "farsi": "fa", "filipino": "tl",
    "tagalog": "tl", "slovenčina": "sk", "slovene": "sl", "lietuvių": "lt", "srpski": "sr",
}  # fmt: skip

_LOCALE = re.compile(r"([a-z]{2})(?:[-_][a-z]{4})?(?:[-_](?:[a-z]{2}|[0-9]{3}))?(?:\.[a-z0-9-]+)?")
# What follows the name in "Portuguese (Brazil)" or "Spanish - Latin America".
_REGION = re.compile(r"[(\-\u2013].*")


def _fold(text: str) -> str:
    """Without case, accents or extra spaces, so that "Espanol" finds "español"."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return " ".join("".join(each for each in letters if not unicodedata.combining(each)).split())


_CODE_BY_NAME = {
    _fold(str(name)): code
    for locale, info in LANG_INFO.items()
    if (code := locale.partition("-")[0]) in _CODES
    for name in (info.get("name"), info.get("name_local"))
    if name
} | {_fold(name): code for name, code in _MORE_NAMES.items()}


def language_code(value: str) -> str | None:
    """From a code, a locale, or an English, native or Steam name. None if it is none of these."""
    text = _fold(value)
    if (locale := _LOCALE.fullmatch(text)) and locale[1] in _CODES:
        return locale[1]
    return _CODE_BY_NAME.get(text) or _CODE_BY_NAME.get(_REGION.sub("", text).strip())

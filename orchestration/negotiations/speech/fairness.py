"""Refuses a message that holds a false claim, a foreign link or a request for credentials."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from urllib.parse import unquote

from orchestration.negotiations.speech.claims import asks_for_credentials, false_claims

_DISGUISED_DOT = re.compile(
    r"[。｡]| ?[\[({](?:\.|dot|punto|ponto|punkt|точка)[\])}] ?"
    r"|(?: \. ?| (?:dot|punto|ponto|punkt|точка) )(?=(?:com|net|org|ru|gg|io|xyz|ру|ком)\b)",  # noqa: RUF001
    re.IGNORECASE,
)
_LINK = re.compile(
    r"(?P<scheme>[a-z]{1,12}):[/\\]{2}(?P<authority>[^\s/?#<>]*)"
    r"|(?<![\w-])(?P<bare>[\w-]+(?:[.@][\w-]+)*)"
)
# Ends before the query, which can hold a link that the page forwards to.
_PATH = re.compile(r"(?:/(?:(?![a-z]{1,12}:[/\\])[\w/.~+-])*)?")
_NAME = re.compile(r".+\.(?:[^\W\d_]{2,}|xn--[\w-]+)")
_ADDRESS = re.compile(r"(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)(?:\.|$)){4}")
_PLAIN_HOST = re.compile(r"([a-z0-9.-]+)(?::\d{1,5})?")
_ABBREVIATION = re.compile(r"p\.e[jx]|z\.bsp|z\.zt|ph\.d")
LONGEST_NAME = 32
_MOST_LINKS_NAMED = 5


def outside(text: str, allowed_hosts: Collection[str]) -> list[str]:
    """Where the text links to, other than an allowed host or one of its subdomains."""
    allowed = [_in_ascii(host.strip().strip(".").lower()) for host in allowed_hosts]
    targets = dict.fromkeys(_targets(_undisguised(text)))
    return [target for target in targets if not _is_allowed(target, allowed)]


def _undisguised(text: str) -> str:
    plain = unicodedata.normalize("NFKC", unquote(text))
    visible = "".join(char for char in plain if unicodedata.category(char) != "Cf")
    return _DISGUISED_DOT.sub(".", visible).lower()


def _targets(text: str) -> Iterator[str]:
    position = 0
    while found := _LINK.search(text, position):
        position = found.end()
        if found["bare"] and not _is_a_host(found["bare"]):
            continue
        if found["bare"]:
            yield found["bare"]
        elif found["scheme"] in ("http", "https"):
            yield found["authority"].rstrip(".,;:!'\"*»”)]") or found[0]
        else:
            yield found[0]
        if path := _PATH.match(text, position):
            position = path.end()


def _is_a_host(word: str) -> bool:
    """Any ending counts, since new top-level domains outrun any list of them."""
    if _ABBREVIATION.fullmatch(word):
        return False
    host = word.rpartition("@")[2].rstrip("-_")
    return bool(_NAME.fullmatch(host) or _ADDRESS.fullmatch(host))


def _is_allowed(target: str, allowed: Collection[str]) -> bool:
    plain = _PLAIN_HOST.fullmatch(_in_ascii(target))
    return bool(plain and any(f".{plain[1]}".endswith(f".{host}") for host in allowed if host))


def _in_ascii(host: str) -> str:
    if len(host) > 253:
        return ""
    try:
        return host.encode("idna").decode()
    except UnicodeError:
        return ""


def faults(text: str, allowed_hosts: Collection[str]) -> list[str]:
    found = []
    if asks_for_credentials(text):
        found.append("It asks for a password, a code, a key or a sign-in.")
    for target in outside(text, allowed_hosts)[:_MOST_LINKS_NAMED]:
        found.append(f"It links to {target[:80]}, which is not on the allow-list.")
    return found + false_claims(text)


def safe_name(name: str) -> str:
    """The contact chose this name, and in a message it would read as our own words."""
    spaced = " ".join(name.split())
    visible = "".join(char for char in spaced if not unicodedata.category(char).startswith("C"))
    # Steam's chat reads square brackets as markup.
    whole = " ".join(visible.translate(str.maketrans("[]", "()")).split())
    short = whole[:LONGEST_NAME].rstrip()
    # Cutting a name short can hide a fault, or make one.
    if faults(whole, ()) or faults(short, ()) or not any(map(str.isalnum, short)):
        return ""
    return short

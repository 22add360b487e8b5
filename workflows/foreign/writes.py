"""Tells from a name whether a step does something that must not happen twice."""

from workflows.foreign.comparisons import words_in
from workflows.foreign.model import Write

_WRITING = {"send", "post", "create", "add", "append", "insert", "publish", "reply", "invite"}
_WRITING |= {"charge", "pay", "refund", "transfer", "book", "reserve", "ship", "submit", "notify"}
_WRITING |= {"debit", "deduct", "upload", "tweet", "place", "issue", "forward"}
_READING = {"get", "search", "query", "graphql", "list", "fetch", "find", "check", "read", "status"}
_READING |= {"completions", "generate", "embeddings", "scrape", "extract", "lookup", "validate"}
_READING |= {"verify", "token", "login", "translate", "transcriptions", "classify", "analyze"}
_READING |= {"openai", "anthropic", "perplexity", "generativelanguage", "openrouter", "upsert"}


def sounds_like_a_write(name: str) -> bool:
    words = words_in(name)
    return bool(words & _WRITING) and not words & _READING


def by_name(name: str) -> Write | None:
    """For a step whose code is out of sight."""
    doubt = "Only its name says that it writes, and its code may already guard against that."
    return Write("what it does", doubt) if sounds_like_a_write(name) else None


def by_request(method: str, about: str, settings: str) -> Write | None:
    """PUT and DELETE are idempotent by definition, and many a POST only reads."""
    is_guarded = "idempoten" in settings.lower()
    if method.upper() not in ("POST", "PATCH") or is_guarded or words_in(about) & _READING:
        return None
    names_one = about.rstrip().endswith("}}")  # an address that ends in an id is usually an update
    is_sure = method.upper() == "POST" and sounds_like_a_write(about) and not names_one
    return Write(f"its {method.upper()}", "" if is_sure else "The request may be safe to repeat.")

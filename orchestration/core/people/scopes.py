"""The scopes that narrow an API token to a part of its user's rights."""

import re
from collections.abc import Iterable

from orchestration.core.db import sql
from orchestration.core.errors import Invalid
from orchestration.core.util.words import shorten

READ = "read"
FORMS = "read, start:WORKFLOW, events:NAME, orders:propose or chat:ROUTER"
MOST = 100
_SCOPE = re.compile(r"read|orders:propose|(start|chat):[\w-]{1,100}|events:.{1,200}")


def checked(scopes: Iterable[str]) -> list[str]:
    names = list(dict.fromkeys(each.strip() for each in scopes))
    for name in names:
        if not _SCOPE.fullmatch(name):
            raise Invalid("bad_scope", f"{shorten(name, 60)!r} is not a scope. Use {FORMS}.")
    if len(names) > MOST:
        raise Invalid("bad_scope", f"A token has at most {MOST} scopes.")
    return names


def of_token(digest: str) -> list[str]:
    """Empty if it is not narrowed. In one plain query, because every request asks."""
    found = sql.column("SELECT names FROM core_tokenscopes WHERE token_id = %s", digest)
    return found[0].split("\n") if found else []


def named(scopes: Iterable[str], kind: str) -> list[str]:
    """What follows `kind:` in each scope of that kind."""
    return [each.partition(":")[2] for each in scopes if each.startswith(f"{kind}:")]

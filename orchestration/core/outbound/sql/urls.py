"""Reads a database's URL, and refuses one that is malformed or is the console's own."""

import re
import socket
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from django.conf import settings
from django.db import connection as own_database

from orchestration.core.errors import Invalid
from orchestration.core.outbound.http import addresses

POSTGRESQL, MYSQL, SQLITE = "postgresql", "mysql", "sqlite"
SSL_MODES = ("disable", "prefer", "require", "verify-full")
TABLE_NAME = re.compile(r"(?:[A-Za-z_]\w{0,62}\.)?[A-Za-z_]\w{0,62}", re.ASCII)
_KINDS = {"postgres": POSTGRESQL, "mariadb": MYSQL}
_PORTS = {POSTGRESQL: 5432, MYSQL: 3306}
_SHAPE = (
    "A database's URL must look like postgresql://user@host/name, mysql://user@host/name or "
    "sqlite:////full/path.db."
)


class Database(NamedTuple):
    kind: str
    name: str  # for SQLite, its path
    host: str = ""
    port: int = 0
    user: str = ""
    ssl_mode: str = ""


def own_refusal() -> Invalid:
    detail = "That is opsconsole's own database, or a copy of one, which no workflow may reach."
    return Invalid("own_database", detail)


def read(text: str) -> Database:
    try:
        url = urlsplit(text)
        kind, port = _KINDS.get(url.scheme, url.scheme), url.port
    except ValueError:
        raise Invalid("bad_url", _SHAPE) from None
    if url.password is not None:
        raise Invalid("bad_url", "The URL may hold no password. It is asked for separately.")
    options, name = dict(parse_qsl(url.query, keep_blank_values=True)), unquote(url.path[1:])
    ssl_mode = options.pop("sslmode", "")
    if options or ssl_mode not in ("", *SSL_MODES):
        raise Invalid("bad_url", f"The URL's only option is sslmode: {', '.join(SSL_MODES)}.")
    is_file = kind == SQLITE and name.startswith("/") and not (url.netloc or ssl_mode)
    is_server = kind in _PORTS and url.hostname and url.username and name and port != 0
    if url.fragment or not (is_file or is_server) or not unquote(text).isprintable():
        raise Invalid("bad_url", _SHAPE)
    if is_file:
        return Database(kind, name)
    user = unquote(url.username or "")
    return Database(kind, name, str(url.hostname), port or _PORTS[kind], user, ssl_mode)


def check(database: Database, *, allow_private: bool) -> None:
    """Each session also looks at what the database holds, since a server has many names."""
    if database.kind != SQLITE:
        addresses.check_host(database.host, allow_private=allow_private)
        if _is_own_server(database):
            raise own_refusal()
        return
    if not allow_private:
        detail = "An SQLite file is on this machine, and the connection lacks --allow-private."
        raise Invalid("private_address", detail)
    own = Path(settings.OPSCONSOLE_HOME, "opsconsole.sqlite3"), own_database.settings_dict["NAME"]
    for path in own:
        with suppress(OSError):
            if Path(database.name).samefile(path):
                raise own_refusal()


def _is_own_server(database: Database) -> bool:
    own = own_database.settings_dict
    its = (database.kind, database.name, database.port)
    if its != (own_database.vendor, own["NAME"], int(own["PORT"] or _PORTS[POSTGRESQL])):
        return False
    with suppress(OSError, UnicodeError):
        ours, theirs = (
            {entry[4][0] for entry in socket.getaddrinfo(host, database.port)}
            for host in (own["HOST"] or "localhost", database.host)
        )
        return bool(ours & theirs)
    return bool(own["HOST"] == database.host)

"""Reads the environment and the home folder for the settings."""

import json
import os
import re
import secrets
import sqlite3
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
from cryptography.fernet import Fernet
from django.core.exceptions import ImproperlyConfigured

_GRANT = re.compile("viewer|operator|approver|author|administrator|team:[a-z0-9_-]{1,50}")


def flag(name: str) -> bool:
    return os.environ.get(name, "").strip().lower() in {"1", "true", "yes", "on"}


def text(name: str, *, is_needed: bool = False) -> str:
    if not (value := os.environ.get(name, "").strip()) and is_needed:
        raise ImproperlyConfigured(f"{name} must be set too.")
    return value


def items(name: str) -> list[str]:
    return [item.strip() for item in os.environ.get(name, "").split(",") if item.strip()]


def whole_number(name: str, default: int, *, least: int) -> int:
    text = os.environ.get(name, "").strip() or str(default)
    if not (text.isascii() and text.isdigit()) or int(text) < least:
        raise ImproperlyConfigured(f"{name} must be a whole number, {least} or more, not {text!r}.")
    return int(text)


def address(name: str, default: str = "") -> str:
    url = os.environ.get(name, "").strip() or default
    try:
        host = urlsplit(url).hostname
    except ValueError:
        host = None
    if url and not (url.startswith(("http://", "https://")) and host):
        raise ImproperlyConfigured(f"{name} must be an address that starts with http(s)://.")
    return url.rstrip("/")


def group_map(*, is_needed: bool) -> dict[str, list[str]]:
    """By each group of the login provider, the roles and `team:SLUG`s that it gives."""
    name, example = "OPSCONSOLE_OIDC_GROUPS", '{"finance": ["approver", "team:finance"]}'
    try:
        found = json.loads(text(name, is_needed=is_needed) or "{}")
    except ValueError:
        found = None
    if not isinstance(found, dict):
        raise ImproperlyConfigured(f"{name} must be a JSON object, like {example}.")
    groups = {group: each if isinstance(each, list) else [each] for group, each in found.items()}
    for grant in (each for given in groups.values() for each in given):
        if not _GRANT.fullmatch(str(grant)):
            raise ImproperlyConfigured(
                f"{name} gives {grant!r}. Use viewer, operator, approver, author, administrator "
                "or team:SLUG."
            )
    return groups


def provider(url: str, is_needed: bool) -> dict[str, Any]:
    """django-allauth's settings for the OpenID Connect provider, if there is one."""
    if not url:
        if is_needed:
            raise ImproperlyConfigured("OPSCONSOLE_REQUIRE_SSO needs OPSCONSOLE_OIDC_URL.")
        return {}
    scopes = ["openid", "profile", "email", *items("OPSCONSOLE_OIDC_SCOPES")]
    app = {
        "provider_id": "sso",
        "name": "single sign-on",
        "client_id": text("OPSCONSOLE_OIDC_CLIENT_ID", is_needed=True),
        "secret": text("OPSCONSOLE_OIDC_CLIENT_SECRET", is_needed=True),
        "settings": {"server_url": url, "scope": scopes, "oauth_pkce_enabled": True},
    }
    return {"openid_connect": {"APPS": [app]}}


def home_folder(*, demo: bool) -> Path:
    data = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share")
    home = Path(os.environ.get("OPSCONSOLE_HOME") or data / "opsconsole").expanduser().absolute()
    return home / "demo" if demo else home


def new_keys() -> dict[str, Any]:
    return {"secret": secrets.token_urlsafe(50), "encryption": [Fernet.generate_key().decode()]}


def stored_keys(home: Path) -> dict[str, Any]:
    """The keys in the home folder, made on first use."""
    path = home / "keys.json"
    try:
        if not path.exists():
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            _create_whole(path, json.dumps(new_keys()))
        keys = json.loads(path.read_text())
        return {**keys, "secret": keys["secret"], "encryption": keys["encryption"]}
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot use {home}: {error.strerror}. Set OPSCONSOLE_HOME to a folder you can write."
        ) from error
    except (ValueError, LookupError, TypeError) as error:
        raise ImproperlyConfigured(
            f"{path} is damaged. Replace it with `unzip -p BACKUP keys.json`."
        ) from error


def secret_fallbacks(stored: dict[str, Any]) -> list[str]:
    """They come from wherever the secret key does."""
    if os.environ.get("OPSCONSOLE_SECRET_KEY"):
        return items("OPSCONSOLE_SECRET_KEY_FALLBACKS")
    return list(stored.get("fallbacks", []))


def _create_whole(path: Path, text: str) -> None:
    # Linking a finished file lets processes that start together agree on one set of keys.
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
        try:
            os.link(draft.name, path)
        except FileExistsError:
            return


def database(home: Path, url: str) -> dict[str, Any]:
    if not url:
        if sqlite3.sqlite_version_info < (3, 35):
            raise ImproperlyConfigured(
                f"SQLite {sqlite3.sqlite_version} is too old. Use 3.35 or later, or PostgreSQL."
            )
        path = home / "opsconsole.sqlite3"
        if not path.exists():
            path.touch(mode=0o600)
        return sqlite(str(path))
    if not url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured(
            "DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/NAME. "
            "Unset it to use SQLite."
        )
    try:
        return dict(dj_database_url.parse(url, conn_max_age=None, conn_health_checks=True))
    except ValueError as error:
        raise ImproperlyConfigured(
            "DATABASE_URL cannot be read. Percent-encode special characters in the password."
        ) from error


def storage(home: Path, url: str) -> dict[str, Any]:
    """Where the bytes of files are kept: a folder, or an S3 bucket."""
    if url.startswith("s3://"):
        if find_spec("storages") is None or find_spec("boto3") is None:
            raise ImproperlyConfigured("An S3 bucket needs the s3 extra: pip install '.[s3]'.")
        bucket, _, prefix = url.removeprefix("s3://").partition("/")
        # By default it would hold the whole of a file in memory while that is read.
        options = {"bucket_name": bucket, "location": prefix.strip("/"), "max_memory_size": 2**20}
        return {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": options}
    if url and not url.startswith("/"):
        raise ImproperlyConfigured(
            "OPSCONSOLE_FILES_URL must be a folder's full path, or look like s3://BUCKET/PREFIX."
        )
    private = {"file_permissions_mode": 0o600, "directory_permissions_mode": 0o700}
    return {
        "BACKEND": "orchestration.core.files.disk.DurableStorage",
        "OPTIONS": {"location": url or str(home / "files"), **private},
    }


def sqlite(name: str) -> dict[str, Any]:
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": name,
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # SQLite has no row locks; taking the write lock at BEGIN stands in for them.
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            # FULL, because an intent to send must survive a power cut.
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        },
    }

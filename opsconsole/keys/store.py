"""Saves changed keys to keys.json, or says which environment variables to set instead."""

import json
import os
from pathlib import Path
from typing import Any

from django.conf import settings

from opsconsole import environment
from orchestration.core.crypto.keys import ENCRYPTION, SECRET, Ring
from orchestration.core.util import files


def path() -> Path:
    return Path(settings.OPSCONSOLE_HOME) / "keys.json"


def as_stored(ring: Ring) -> dict[str, Any]:
    secret, *fallbacks = ring[SECRET]
    stored = {"secret": secret, "encryption": ring[ENCRYPTION]}
    return stored | ({"fallbacks": fallbacks} if fallbacks else {})


def from_stored(stored: dict[str, Any]) -> Ring:
    return {
        ENCRYPTION: stored["encryption"],
        SECRET: [stored["secret"], *stored.get("fallbacks", [])],
    }


def in_file() -> Ring:
    return from_stored(environment.stored_keys(path().parent))


def set_by_environment() -> set[str]:
    given = {
        ENCRYPTION: environment.items("OPSCONSOLE_ENCRYPTION_KEYS"),
        SECRET: os.environ.get("OPSCONSOLE_SECRET_KEY"),
    }
    return {kind for kind, value in given.items() if value}


def write(ring: Ring, to: Path) -> None:
    with files.writing(to) as file:
        file.write(json.dumps(as_stored(ring)).encode())


def save(ring: Ring) -> dict[str, str]:
    """Returns the variables to set for the kinds that keys.json has no say in."""
    outside = set_by_environment()
    if ours := {kind: keys for kind, keys in ring.items() if kind not in outside}:
        write(in_file() | ours, path())
    variables = {}
    if ENCRYPTION in outside:
        variables["OPSCONSOLE_ENCRYPTION_KEYS"] = ",".join(ring[ENCRYPTION])
    if SECRET in outside:
        variables["OPSCONSOLE_SECRET_KEY"] = ring[SECRET][0]
        variables["OPSCONSOLE_SECRET_KEY_FALLBACKS"] = ",".join(ring[SECRET][1:])
    return variables

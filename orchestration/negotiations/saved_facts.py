"""Tries the decision tree on a file of facts."""

from dataclasses import fields
from datetime import timedelta
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from orchestration.core.errors import Invalid, summarise
from orchestration.core.util import files
from orchestration.core.util.values import parse_json
from orchestration.negotiations import offers, tree

_FACTS = TypeAdapter(tree.Facts)
_NAMES = [each.name for each in fields(tree.Facts)]
_KEYWORDS = ("state", "source", "objective", "base_account")


def decide_file(path: Path, rules: tree.Rules) -> list[dict[str, Any]]:
    return [
        _row(tree.decide(_facts(line, f"{path}, line {number}"), rules))
        for number, line in files.read_lines(path)
    ]


def _facts(line: str, where: str) -> tree.Facts:
    saved = parse_json(line, where)
    if not isinstance(saved, dict) or not isinstance(saved.get("facts"), dict):
        raise Invalid("bad_facts", f'{where} must look like {{"facts": {{"state": ...}}}}.')
    if unknown := [name for name in saved["facts"] if name not in _NAMES]:
        known = ", ".join(_NAMES)
        raise Invalid("bad_facts", f"{where}: {unknown[0]!r} is not a fact. Use: {known}.")
    given = {name: value for name, value in saved["facts"].items() if value is not None}
    for name in _KEYWORDS:
        if isinstance(given.get(name), str):
            given[name] = "_".join(given[name].lower().split())
    if isinstance(given.get("offers"), list):
        given["offers"] = [offers.state_named(each) for each in given["offers"]]
    try:
        return _FACTS.validate_python(given)
    except ValidationError as error:
        raise Invalid("bad_facts", f"{where}: {summarise(error)}") from error


def _row(decision: tree.Decision) -> dict[str, Any]:
    days = decision.remove_after / timedelta(days=1) if decision.remove_after else None
    return {
        "action": decision.action,
        "template": decision.template,
        "objective": decision.objective,
        "remove_after_days": int(days) if days and days.is_integer() else days,
        "trail": list(decision.trail),
    }

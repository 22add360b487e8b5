"""Gathers the facts that the decision tree reads, from the database or from a file."""

from collections.abc import Iterator
from dataclasses import fields, replace
from datetime import timedelta
from decimal import Decimal
from itertools import product
from pathlib import Path
from typing import Any

from django.db.models import QuerySet
from pydantic import TypeAdapter, ValidationError

from orchestration.core.errors import Invalid, summarise
from orchestration.core.util import files
from orchestration.core.util.values import parse_json
from orchestration.negotiations import activity
from orchestration.negotiations.models import Inventory, Message, Negotiation
from orchestration.negotiations.rules import (
    Base,
    Decision,
    Facts,
    Objective,
    OfferState,
    Rules,
    Source,
    State,
    decide,
)

# Stand-ins for a value that could be anything.
FORTUNE = Decimal(10**12)
_SAID = [Message.Status.RECEIVED, Message.Status.SENT]
_FACTS = TypeAdapter(Facts)
_NAMES = [each.name for each in fields(Facts)]
_KEYWORDS = ("state", "source", "objective", "base_account")


def said_in(negotiation: Negotiation | None) -> QuerySet[Message]:
    if negotiation is None:
        return Message.objects.none()
    return negotiation.messages.filter(status__in=_SAID)


def gather(negotiation: Negotiation) -> Facts:
    """As they stand once no sub-task is open. Whether a follow-up is due depends on its topic."""
    theirs, ours = negotiation.theirs, negotiation.ours
    offers = tuple(map(OfferState, negotiation.offers.values_list("state", flat=True)))
    consulted = negotiation.answered == negotiation.news
    # Only a person can accept an offer, so an open one needs an answer just as a message does.
    offer_waits = OfferState.ACTIVE in offers and not consulted
    facts = Facts(
        state=State(negotiation.state),
        source=Source(negotiation.source),
        objective=Objective(negotiation.objective) if negotiation.objective else None,
        opted_out=negotiation.contact.opted_out_at is not None,
        referred_messages=said_in(negotiation.referred_from).count(),
        referrer=negotiation.contact.referrer or None,
        language=negotiation.language if negotiation.language_from else None,
        inventory_private=theirs.private if theirs else None,
        inventory_stale=negotiation.stale,
        our_value=ours.value if ours else None,
        offers=offers,
        new_messages=negotiation.state == State.REPLYING or offer_waits,
        consulted=consulted,
        redirected=negotiation.redirected,
        base_account=Base(negotiation.bases),
        follow_ups_sent=negotiation.follow_ups_sent,
        removal_scheduled=negotiation.removal_scheduled,
    )
    if theirs is None or theirs.private:
        return facts
    return replace(
        facts,
        items=theirs.items,
        cases=theirs.cases,
        cases_value=theirs.cases_value,
        total_value=theirs.value,
    )


def gaps_that_matter(negotiation: Negotiation) -> list[Inventory]:
    """The inventories with unknown values, if those could change the decision."""
    theirs, ours = negotiation.theirs, negotiation.ours
    with_gaps = [each for each in (theirs, ours) if each and each.has_gaps]
    if not (with_gaps and theirs):
        return []
    facts, rules = gather(negotiation), negotiation.terms.rules
    our_values = [facts.our_value] + ([FORTUNE] if ours in with_gaps else [])
    decisions = (
        decide(replace(possible, our_value=our_value), rules)
        for possible, our_value in product(_extremes(facts, theirs), our_values)
    )
    differ = len({(each.action, each.template, each.objective) for each in decisions}) > 1
    return with_gaps if differ else []


def _extremes(floor: Facts, theirs: Inventory) -> Iterator[Facts]:
    yield floor
    if theirs.has_gaps:
        rich = replace(floor, items=theirs.items + 1, total_value=FORTUNE)
        yield rich
        if theirs.unlisted:
            yield replace(rich, cases=theirs.cases + 1)
        if theirs.unlisted or any(x["is_case"] and x["price"] is None for x in theirs.lines):
            yield replace(rich, cases_value=FORTUNE)


def decide_file(path: Path, rules: Rules) -> list[dict[str, Any]]:
    return [
        _row(decide(_facts(line, f"{path}, line {number}"), rules))
        for number, line in files.read_lines(path)
    ]


def _facts(line: str, where: str) -> Facts:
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
        given["offers"] = [activity.state_named(each) for each in given["offers"]]
    try:
        return _FACTS.validate_python(given)
    except ValidationError as error:
        raise Invalid("bad_facts", f"{where}: {summarise(error)}") from error


def _row(decision: Decision) -> dict[str, Any]:
    days = decision.remove_after / timedelta(days=1) if decision.remove_after else None
    return {
        "action": decision.action,
        "template": decision.template,
        "objective": decision.objective,
        "remove_after_days": int(days) if days and days.is_integer() else days,
        "trail": list(decision.trail),
    }

"""Gathers the tree's facts from what is stored, and tells when gaps in them matter."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import product

from django.db.models import QuerySet

from orchestration.negotiations import tree
from orchestration.negotiations.models import Inventory, Message, Negotiation

# Stand-ins for a value that could be anything.
FORTUNE = Decimal(10**12)
_SAID = [Message.Status.RECEIVED, Message.Status.SENT]


def said_in(negotiation: Negotiation | None) -> QuerySet[Message]:
    if negotiation is None:
        return Message.objects.none()
    return negotiation.messages.filter(status__in=_SAID)


def gather(negotiation: Negotiation) -> tree.Facts:
    """As they stand once no sub-task is open. Whether a follow-up is due depends on its topic."""
    theirs, ours = negotiation.theirs, negotiation.ours
    offers = tuple(map(tree.OfferState, negotiation.offers.values_list("state", flat=True)))
    consulted = negotiation.answered == negotiation.news
    # Only a person can accept an offer, so an open one needs an answer just as a message does.
    offer_waits = tree.OfferState.ACTIVE in offers and not consulted
    facts = tree.Facts(
        state=tree.State(negotiation.state),
        source=tree.Source(negotiation.source),
        objective=tree.Objective(negotiation.objective) if negotiation.objective else None,
        opted_out=negotiation.contact.opted_out_at is not None,
        referred_messages=said_in(negotiation.referred_from).count(),
        referrer=negotiation.contact.referrer or None,
        language=negotiation.language if negotiation.language_from else None,
        inventory_private=theirs.private if theirs else None,
        inventory_stale=negotiation.stale,
        our_value=ours.value if ours else None,
        offers=offers,
        new_messages=negotiation.state == tree.State.REPLYING or offer_waits,
        consulted=consulted,
        redirected=negotiation.redirected,
        base_account=tree.Base(negotiation.bases),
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
    our_values = [facts.our_value] + [FORTUNE] * (ours in with_gaps)
    decisions = (
        tree.decide(replace(possible, our_value=our_value), rules)
        for possible, our_value in product(_extremes(facts, theirs), our_values)
    )
    differ = len({(each.action, each.template, each.objective) for each in decisions}) > 1
    return with_gaps if differ else []


def _extremes(floor: tree.Facts, theirs: Inventory) -> Iterator[tree.Facts]:
    yield floor
    if theirs.has_gaps:
        rich = replace(floor, items=theirs.items + 1, total_value=FORTUNE)
        yield rich
        if theirs.unlisted:
            yield replace(rich, cases=theirs.cases + 1)
        if theirs.unlisted or any(x["is_case"] and x["price"] is None for x in theirs.lines):
            yield replace(rich, cases_value=FORTUNE)

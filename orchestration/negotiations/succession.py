"""Passes on the negotiations that an offboarded user had taken over."""

from orchestration.core.offboarding import Departure, tally
from orchestration.negotiations import selectors, services
from orchestration.negotiations.models import Control, Negotiation


def hand_over(departure: Departure) -> list[str]:
    theirs = Negotiation.objects.filter(steered_by=departure.leaver, control=Control.TAKEN_OVER)
    heirs = []
    for pk in list(theirs.order_by("contact").values_list("pk", flat=True)):
        with selectors.changing(pk) as negotiation:
            if theirs.filter(pk=pk).exists():
                negotiation.steered_by = departure.successor([services.STEER])
                heirs.append(negotiation.steered_by)
                departure.entry("negotiation.handed_over", negotiation.subject, heirs[-1]).save()
    return tally("Negotiations", heirs)

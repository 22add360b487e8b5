"""Passes on the negotiations that a user took over, and can no longer steer."""

from orchestration.core.inbox.handover import Departure, tally
from orchestration.negotiations import selectors, services
from orchestration.negotiations.models import Control, Negotiation


def hand_over(departure: Departure) -> list[str]:
    theirs = Negotiation.objects.filter(steered_by=departure.leaver, control=Control.TAKEN_OVER)
    if departure.leaver.is_staff and not departure.has_lost([services.STEER]):
        theirs = theirs.filter(account__owner__in=departure.teams_left)
    heirs = []
    for pk in list(theirs.order_by("contact").values_list("pk", flat=True)):
        with selectors.changing(pk) as negotiation:
            heir = departure.successor([services.STEER])
            if theirs.filter(pk=pk).exists() and heir != departure.leaver:
                negotiation.steered_by = heir
                heirs.append(heir)
                departure.entry("negotiation.handed_over", negotiation.subject, heir).save()
    return tally("Negotiations", heirs)

"""Where a team's alerts go: Apprise URLs, which hold secrets and so are stored sealed."""

from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction

from orchestration.core import audit, sealing
from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid, NotFound, Refused
from orchestration.core.inbox.alerts import link
from orchestration.core.models import ADMINISTRATORS, AlertRoute, Subject, Team
from orchestration.core.outbound.outcomes import Outcome, Verdict

TIMEOUT = timedelta(seconds=30)


@transaction.atomic
def add_route(*, team: Team, url: str, actor: Actor) -> AlertRoute:
    import apprise  # slow to import, and most processes never need it

    actor.require("core.add_alertroute")
    service = apprise.Apprise.instantiate(url.strip())
    if service is None:
        raise Invalid(
            "bad_route",
            "Apprise does not understand that route. It should look like slack://TOKEN/CHANNEL, "
            "mailtos://USER:PASSWORD@HOST or jsons://HOST/PATH.",
        )
    route = AlertRoute.objects.create(
        team=team, service=str(service.service_name), sealed_url=sealing.seal(url.strip())
    )
    audit.record("alert_route.added", subject=Subject("team", team.slug), actor=actor, after=route)
    return route


@transaction.atomic
def remove_route(*, team: Team, route_id: int, actor: Actor) -> None:
    actor.require("core.delete_alertroute")
    route = team.routes.filter(pk=route_id).first()
    if route is None:
        raise NotFound("unknown_route", f"{team} has no route {route_id}.")
    subject = Subject("team", team.slug)
    audit.record("alert_route.removed", subject=subject, actor=actor, before=route)
    route.delete()


def routes_for(team: Team) -> list[AlertRoute]:
    """The team's own routes, or else the administrators', or else every other team's."""
    every = AlertRoute.objects.order_by("pk")
    return list(team.routes.all() or every.filter(team__slug=ADMINISTRATORS) or every)


def administrators_have_none() -> bool:
    return not AlertRoute.objects.filter(team__slug=ADMINISTRATORS).exists()


def send(routes: Sequence[AlertRoute], title: str, body: str) -> Outcome:
    """Tries every route. The result lists the ids of those that took the message."""
    import apprise

    delivered, problems = [], []
    for route in routes:
        try:
            target = apprise.Apprise(sealing.unseal(route.sealed_url))
        except Refused as refusal:
            problems.append(f"{route}: {refusal.detail}")
            continue
        # Apprise reports failure by a falsy result, and its logs may hold the route's secret.
        if target.notify(body, title, body_format="text", timeout=TIMEOUT.total_seconds()):
            delivered.append(route.pk)
        else:
            problems.append(f"{route} did not take the message.")
    return Outcome(Verdict.TRANSIENT if problems else Verdict.OK, " ".join(problems), delivered)


def send_test(*, team: Team, actor: Actor) -> list[AlertRoute]:
    actor.require("core.add_alertroute")
    routes = routes_for(team)
    if not routes:
        raise Refused("no_route", f"{team} has no alert route. Add one with `alert add {team}`.")
    body = f"Alerts for {team} arrive here.\n{link('/')}"
    if not (outcome := send(routes, "Test alert from opsconsole", body)).ok:
        raise Refused("not_delivered", f"{outcome.detail} Check its address and credentials.")
    return routes

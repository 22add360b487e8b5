"""Publishes the shipped examples and starts runs of them. Nothing about their results is staged."""

from importlib.resources import files
from typing import Any

from django.db import transaction

from opsconsole.demo import partner
from orchestration.core.actors import Actor
from orchestration.core.inbox import delivery
from orchestration.core.models import Connection, User
from orchestration.core.outbound import connections
from orchestration.core.people import teams
from workflows import runs, services
from workflows.conversations import routers
from workflows.models import Run

RUNS: list[tuple[str, dict[str, Any]]] = [
    ("fulfilment", {"order_id": 4823, "warehouse": ""}),
    ("fulfilment", {"order_id": 4820, "warehouse": "A1"}),
    ("fulfilment", {"order_id": int(partner.SLOW_ORDER), "warehouse": "B7"}),
    ("fulfilment", {"order_id": int(partner.UNPAID_ORDER), "warehouse": "A1"}),
    ("invoice", {"invoice": partner.FLAKY_INVOICE, "amount": "480.00"}),
    ("invoice", {"invoice": partner.BAD_INVOICE, "amount": "95.50"}),
    ("invoice", {"invoice": partner.BUSY_INVOICE, "amount": "1210.00"}),
    ("refund", {"refund": "RF-77", "card": partner.EXPIRED_CARD, "amount": 64}),
    ("refund", {"refund": "RF-78", "card": "card-valid", "amount": 1800}),
    ("onboarding", {"customer": "new-customer@example.com", "assignee": {"email": " "}}),
    (
        "onboarding",
        {"customer": partner.UNANSWERED_ADDRESS, "assignee": {"email": "sales@example.com"}},
    ),
    ("triage", {"ticket": {"id": 301, "priority": "high"}}),
    ("triage", {"ticket": {"id": 302}}),
    ("checkout", {"order_id": 5001, "amount": 120, "card": "card-valid"}),
    ("checkout", {"order_id": 5002, "amount": 80, "card": partner.EXPIRED_CARD}),
    (
        "billing",
        {"invoices": [{"invoice": f"INV-200{n}", "amount": "25.00"} for n in range(1, 6)]},
    ),
]


@transaction.atomic
def install(sandbox_url: str) -> None:
    """Safe to repeat: later calls only point things at the sandbox's new port."""
    actor = Actor(teams.administrator_on_duty(), "demo")
    _point_at(sandbox_url, actor)
    if Run.objects.exists():
        return
    teams.add_team(slug="ops", members=list(User.objects.filter(is_superuser=True)), actor=actor)
    for name in dict.fromkeys(name for name, _ in RUNS):
        publish_example(name, actor)
    for name, given in RUNS:
        runs.start_run(workflow=name, input=given, actor=actor)
    routers.install(name="event", actor=actor)


def publish_example(name: str, actor: Actor) -> None:
    source = files("workflows").joinpath(f"examples/{name}.yaml").read_text(encoding="utf-8")
    services.publish(source=source, actor=actor)


def connect(name: str, url: str, actor: Actor, **settings: str) -> None:
    known = Connection.objects.filter(name=name).exists()
    save = connections.change_connection if known else connections.add_connection
    save(name=name, url=url, allow_private=True, actor=actor, **settings)


def _point_at(sandbox_url: str, actor: Actor) -> None:
    connect("partner", sandbox_url, actor)
    administrators = teams.administrators()
    administrators.routes.filter(service="JSON").delete()
    delivery.add_route(
        team=administrators, url=f"{sandbox_url.replace('http', 'json')}/alerts", actor=actor
    )

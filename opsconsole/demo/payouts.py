"""The demo's reconciliation: the partner's payouts against books that are wrong in three places."""

import io
from decimal import Decimal

from opsconsole.demo.partner import PAYOUTS
from opsconsole.demo.workflows import connect, publish_example
from orchestration.core.actors import Actor
from orchestration.core.files import store
from orchestration.core.people import teams
from workflows import runs
from workflows.models import Workflow

WORKFLOW = "reconcile"


def install(mail_url: str) -> None:
    """Safe to repeat: later calls only point the connection at the server's new port."""
    actor = Actor(teams.administrator_on_duty(), "demo")
    connect("mail", mail_url, actor)
    if not Workflow.objects.filter(name=WORKFLOW).exists():
        publish_example(WORKFLOW, actor)
        books = store.upload(content=io.BytesIO(_books()), name="books.csv", actor=actor)
        given = {"books": books.reference, "send_to": "accounts@example.com"}
        runs.start_run(workflow=WORKFLOW, input=given, actor=actor)


def _books() -> bytes:
    """One payout is missing, one is mistyped and one is booked twice."""
    rows = [(each["id"], Decimal(each["amount"]).scaleb(-2)) for each in PAYOUTS]
    rows[11] = (rows[11][0], rows[11][1] + 90)
    rows = [*rows[:4], *rows[5:], rows[20]]
    lines = ["Payouts as booked;", "Payout;Amount", *(f"{name};{amount}" for name, amount in rows)]
    return "\r\n".join(lines).encode("utf-8-sig")

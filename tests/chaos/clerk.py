"""Runs inside the installation, and uses only the product's own services.

It sets up and prints a line. Given a line, it starts work until it is told to stop, and also the
runs that each line names. Once all has come to rest, it prints as JSON what the product says of it.
Given another line, it waits for rest again.
"""

# ruff: noqa: E402 - Django must be set up before models are imported

import json
import select
import sys
import time
from datetime import timedelta

import django

django.setup()

from django.core.management import call_command
from django.db import InterfaceError, OperationalError, connection, transaction
from django.utils import timezone

from orchestration.core.actors import Actor
from orchestration.core.errors import read
from orchestration.core.inbound import events
from orchestration.core.inbox import delivery, incidents
from orchestration.core.models import Incident, IncidentKind, Job, User
from orchestration.core.monitoring import watchdog
from orchestration.core.outbound import connections
from orchestration.core.people import teams
from orchestration.negotiations import accounts, playbooks
from orchestration.negotiations.models import Negotiation
from orchestration.negotiations.services import start_negotiation
from orders import prices, services
from orders.models import Order
from orders.terms import Proposal, Quote
from orders.venues.setup import save_venue
from tests.chaos import plan
from workflows import runs
from workflows import services as workflow_services
from workflows.api import run_batches
from workflows.models import Run

PLAYBOOK = {
    "message_delay": "1s",
    "retry_delay": "1s",
    "most_tries": 10,
    "decisions_per_window": 100,
    "daily_messages": 100_000,
}
BACKLOG_SECONDS = 5  # on a machine that falls this far behind the pace, it waits
REST_SECONDS = 240
PAID_AFTER = 3  # rounds


def set_up(url):
    call_command("migrate", verbosity=0)
    actor = Actor(User.objects.create_superuser("admin"), "console")
    teams.add_team(slug="ops", members=[actor.user], lead=actor.user, actor=actor)
    for name in ("partner", "signer", "gateway", "market"):
        connections.add_connection(
            name=name,
            url=url,
            allow_private=True,
            rate_limit="1000/s" if name == "market" else "",
            breaker_threshold=100,
            actor=actor,
        )
    for workflow in (plan.IDEMPOTENT, plan.VERIFIED, plan.BARE, plan.CONTROL):
        workflow_services.publish(source=plan.workflow_source(workflow), actor=actor)
    slow = {"url": url, "allow_private": True, "max_in_flight": plan.FLOOD_IN_FLIGHT}
    connections.add_connection(name="slow", actor=actor, **slow)
    for source in (*plan.compound_sources(), *plan.trouble_sources()):
        workflow_services.publish(source=source, actor=actor)
    route = f"{url.replace('http', 'json')}/alerts"
    delivery.add_route(team=teams.administrators(), url=route, actor=actor)
    save_venue(name="base", connection="signer", max_price_age=timedelta(days=1), actor=actor)
    ways = {"owner": "ops", "gateway": "gateway", "market": "market"}
    accounts.add_account(name="front", steam_id=plan.ACCOUNT, actor=actor, **ways)
    playbooks.change_playbook(name="default", changes=PLAYBOOK, actor=actor)
    return actor


def buy(symbol, actor):
    asset = {"symbol": symbol, "chain": "base"}
    prices.post_price(quote=read(Quote, asset | {"price": plan.PRICE}), actor=actor)
    terms = asset | {"action": "buy", "amount": "50", "entry_price": plan.PRICE}
    order = services.propose_order(proposal=read(Proposal, terms), actor=actor)
    services.approve_order(order_id=str(order), confirm=order.digest, actor=actor, hold=timedelta())


@transaction.atomic
def start_more(trial, actor):
    """It numbers on from what is stored, since a commit that a restart cuts off may have stood."""
    numbered = Run.objects.filter(version__workflow__name__in=plan.NUMBERED)
    latest = numbered.order_by("pk").values_list("input__number", flat=True).last()
    first = 0 if latest is None else latest + 1
    for number in range(first, first + trial.pace):
        workflow, item = plan.run_of(number)
        runs.start_run(workflow=workflow, input={"number": number, "item": item}, actor=actor)
        if number % plan.RUNS_PER_CONTROL == 0:
            given = {"number": number, "item": number}
            runs.start_run(workflow=plan.CONTROL, input=given, actor=actor)
        if number % plan.RUNS_PER_COMPOUND == 0:
            given = {
                "item": number,
                "undone": plan.is_undone(number),
                "lines": [*range(plan.LINES)],
            }
            runs.start_run(workflow=plan.COMPOUND, input=given, actor=actor)
        if number < trial.runs and number % plan.RUNS_PER_ORDER == 0:
            buy(f"S{number}", actor)
        if number < trial.runs and number % plan.RUNS_PER_CONTACT == 0:
            contact = str(plan.FIRST_CONTACT + number)
            start_negotiation(account="front", contact=contact, source="match", actor=actor)
    # Late enough that some runs wait for their event, and others find it there.
    pay(range(first - PAID_AFTER * trial.pace, first - (PAID_AFTER - 1) * trial.pace), actor)
    return first + trial.pace


def pay(numbers, actor):
    for number in numbers:
        if number >= 0 and number % plan.RUNS_PER_COMPOUND == 0:
            events.post_event(name="paid", key=str(number), actor=actor)


def jobs_due(within=timedelta()):
    work = Job.objects.filter(subject_type__in=["run", "order", "negotiation", "alert"])
    return work.filter(due_at__lte=timezone.now() + within)


def feed(trial, actor):
    """Returns how many runs it was told had started, and all that it saw with no disposition."""
    started, adrift, rounds, next_at = 0, set(), 0, time.monotonic()
    while True:
        if select.select([sys.stdin], [], [], max(next_at - time.monotonic(), 0))[0]:
            if (order := read_line()) in ("", "Stop."):
                break
            workflow, count = order.split()
            insist(run_batches.start, [{"workflow": workflow}] * int(count), actor)
            continue
        next_at, rounds = time.monotonic() + 1, rounds + 1
        try:
            if jobs_due().count() < trial.pace * BACKLOG_SECONDS:
                started = start_more(trial, actor)
            if rounds % 5 == 0:
                adrift.update(watchdog.adrift())
        except (OperationalError, InterfaceError):
            connection.close()
    started = insist(start_more, trial, actor)  # which also learns of a commit that was cut off
    insist(pay, range(started - PAID_AFTER * trial.pace, started), actor)
    return started, adrift


def read_line():
    """With no buffer, which would hide the next line from `select`."""
    return sys.stdin.buffer.raw.readline().decode().strip()


def insist(act, *arguments):
    """The clerk's session may be from before a restart."""
    try:
        return act(*arguments)
    except (OperationalError, InterfaceError):
        connection.close()
        return act(*arguments)


def wait_for_rest():
    connection.close()
    deadline = time.monotonic() + REST_SECONDS
    while jobs_due(timedelta(minutes=10)).exists() and time.monotonic() < deadline:
        time.sleep(0.5)


def accounts_of_the_work():
    asked = {
        each.subject: {"code": each.code, "cause": each.cause}
        for each in incidents.all_open().exclude(assignee=None)
    }

    def rows(stored, **columns):
        subjects = {each.pk: each.subject for each in stored.objects.all()}
        return [
            dict(zip(columns, values, strict=True)) | {"incident": asked.get(subjects[pk])}
            for pk, *values in stored.objects.values_list("pk", *columns.values())
        ]

    return {
        "runs": rows(
            Run,
            workflow="version__workflow__name",
            number="input__number",
            item="input__item",
            status="status",
            step="step",
        ),
        "orders": rows(Order, symbol="position__symbol", status="status"),
        "negotiations": rows(Negotiation, contact="contact__steam_id", state="state"),
        "stalls": [
            f"{each.subject}: {each.cause}"
            for each in Incident.objects.filter(kind=IncidentKind.STALL)
        ],
    }


def main(url, trial):
    actor = set_up(url)
    print("Set up.", flush=True)
    read_line()
    started, adrift = feed(trial, actor)
    wait_for_rest()
    adrift.update(watchdog.adrift())
    adrift = [str(subject) for subject, _ in adrift]
    print(json.dumps(accounts_of_the_work() | {"started": started, "adrift": adrift}), flush=True)
    connection.close()
    if read_line():
        wait_for_rest()


if __name__ == "__main__":
    main(sys.argv[1], plan.Plan(**json.loads(sys.argv[2])))

"""Lists what a person must check after a restore, before work is resumed.

A backup knows nothing of what was sent after it. Unless the replaced database still does, such a
write is made afresh, under a new Idempotency-Key, so not even a partner that honours keys can tell.
"""

import textwrap
from collections.abc import Iterator
from typing import IO, NamedTuple

from opsconsole.backups.archive import Manifest
from orchestration.core.models import Effect
from orchestration.core.outbound import ledger
from orchestration.negotiations.models import Negotiation
from orders.models import UNFINISHED, Order
from workflows.models import Run, Trigger
from workflows.triggers import services

DANGER = (
    "Whatever was sent after the backup is not in it. On `resume` it is sent again, under a new "
    "Idempotency-Key or client order id, so the partner will take it for new."
)
CARRIED = (
    "The writes that the replaced database made after the backup are in the ledger, and restored "
    "work does not repeat them. Work that is started anew does, unless its step has a `key`."
)
FORGOTTEN = (
    "Everything else since the backup is undone too. Approvals and incidents that were settled are "
    "open again, so warn their owners. Repeat any opt-outs, erasures, offboardings, revoked "
    "tokens, cancellations and pauses. Have events and webhooks sent again, unless their work was "
    "done. Compare positions with each venue's. Make sure that no worker runs on the old database."
)


class Risk(NamedTuple):
    title: str
    advice: str


RISKS = {
    "sent_since": Risk(
        "Writes made since the backup, by the database that it replaced",
        "These were carried into the ledger, so work that reaches one uses its result. One that "
        "was in doubt is in the inbox.",
    ),
    "orders": Risk(
        "Unfinished orders",
        "An approved one is placed on `resume`, and the others once a person approves or retries "
        "them. Look at the venue, and cancel or reject any that traded since.",
    ),
    "runs": Risk(
        "Unfinished runs",
        "Each makes every write from its step on that the ledger lacks, plans' runs included. Look "
        "in the partner's records, and cancel any that went further. Deadlines run during a pause.",
    ),
    "negotiations": Risk(
        "Open negotiations",
        "Each may repeat a message or an offer, and has missed any reply. Take over or close those "
        "that moved on.",
    ),
    "schedules": Risk(
        "Schedules that are on",
        "One that catches up, or was due in the last 5 minutes, fires its latest instant again "
        "when a worker starts. Switch it off, or cancel its run.",
    ),
    "in_doubt": Risk(
        "Writes that were in flight or in doubt",
        "These are safe: each is looked up, resent under its own key, or put to a person.",
    ),
}


def write(
    file: IO[bytes], manifest: Manifest, sent_since: Iterator[str], has_carried: bool
) -> dict[str, int]:
    """Lists everything at risk, and returns how many there are of each of RISKS."""

    def say(*paragraphs: str) -> None:
        file.write("".join(f"{textwrap.fill(each, 100)}\n\n" for each in paragraphs).encode())

    say(
        f"Restored from a backup of {manifest.when}.", CARRIED if has_carried else DANGER, FORGOTTEN
    )
    items = {
        "sent_since": sent_since,
        "orders": _orders(),
        "runs": _runs(),
        "negotiations": _negotiations(),
        "schedules": _schedules(),
        "in_doubt": _in_doubt(),
    }
    counts = dict.fromkeys(items, 0)
    for name, lines in items.items():
        for line in lines:
            if not counts[name]:
                say(f"## {RISKS[name].title}", RISKS[name].advice)
            file.write(f"- {line}\n".encode())
            counts[name] += 1
        file.write(b"\n" if counts[name] else b"")
    return counts


def _orders() -> Iterator[str]:
    unfinished = Order.objects.filter(status__in=UNFINISHED)
    for order in unfinished.select_related("position__venue").order_by("pk").iterator():
        yield f"{order}, {order.status}: {order.action} {order.position} at {order.position.venue}"


def _runs() -> Iterator[str]:
    unfinished = Run.objects.filter(finished_at=None).order_by("pk")
    columns = ("pk", "version__workflow__name", "status", "step")
    for pk, workflow, status, step in unfinished.values_list(*columns).iterator():
        yield f"Run {pk} of {workflow}, {status} at the step {step}"


def _negotiations() -> Iterator[str]:
    unfinished = Negotiation.objects.filter(ended_at=None).order_by("pk")
    for pk, account in unfinished.values_list("pk", "account__name").iterator():
        yield f"Negotiation {pk}, on the account {account}"


def _schedules() -> Iterator[str]:
    for trigger in services.current().filter(enabled=True).exclude(kind=Trigger.Kind.WEBHOOK):
        yield f"Trigger {trigger.pk}: {trigger}"


def _in_doubt() -> Iterator[str]:
    for effect in Effect.objects.filter(state__in=ledger.IN_DOUBT).order_by("pk").iterator():
        yield f"{str(effect.subject).capitalize()}: {effect.key!r} on {effect.connection}"

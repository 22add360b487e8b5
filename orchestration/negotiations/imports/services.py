"""Stores the contacts of an imported file, and starts their negotiations, row by row."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from django.db import transaction

from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid, Refused
from orchestration.core.people import audit
from orchestration.negotiations import accounts, selectors, services
from orchestration.negotiations.imports.files import Batch, ContactRow, RedirectRow, RowError
from orchestration.negotiations.models import Account
from orchestration.negotiations.rules import Source


@dataclass
class Summary:
    dry_run: bool
    started: int = 0
    redirects: int = 0
    skipped: list[RowError] = field(default_factory=list)
    errors: list[RowError] = field(default_factory=list)
    ignored_columns: list[str] = field(default_factory=list)


def load(
    batch: Batch,
    *,
    actor: Actor,
    account: str = "",
    source: str = Source.MATCH,
    dry_run: bool = False,
) -> Summary:
    """`account` and `source` are for the rows that name none."""
    actor.require(services.START)
    if account:
        accounts.find_account(account, actor)
    elif batch.contacts and not any(row.account for row in batch.contacts):
        raise Invalid("account_needed", "No row names an account. Say which one is to write.")
    summary = Summary(dry_run, errors=list(batch.errors), ignored_columns=batch.ignored_columns)
    # First, because a negotiation reads its contact's redirect record as it starts.
    for redirect in batch.redirects:
        with _row(redirect.where, summary):
            _store_redirect(redirect, actor)
            summary.redirects += 1
    for contact in batch.contacts:
        with _row(contact.where, summary):
            if reason := _start(contact, contact.account or account, source, actor):
                summary.skipped.append(RowError(contact.where, reason))
            else:
                summary.started += 1
    summary.errors.sort(key=lambda error: [int(n) for n in re.findall("[0-9]+", error.where)])
    return summary


@contextmanager
def _row(where: str, summary: Summary) -> Iterator[None]:
    try:
        with transaction.atomic():
            yield
            transaction.set_rollback(summary.dry_run)
    except Refused as refusal:
        summary.errors.append(RowError(where, refusal.detail))


def _store_redirect(row: RedirectRow, actor: Actor) -> None:
    contact = selectors.lock_contact(row.contact)
    ours = Account.objects.filter(name=row.referrer.lower()).first()
    referrer = ours.name if ours else row.referrer
    if contact.referrer != referrer and not contact.is_erased:
        contact.referrer = referrer
        contact.save()
        audit.record("contact.referred", subject=contact.subject, actor=actor)


def _start(row: ContactRow, account: str, source: str, actor: Actor) -> str:
    """Why the row is skipped, if it is. Importing a file again must not write to anyone again."""
    if not account:
        raise Invalid("account_needed", "It names no account.")
    ours, contact = accounts.find_account(account, actor), selectors.lock_contact(row.steam_id)
    if contact.opted_out_at:
        return "They have opted out."
    last = selectors.latest_of(contact)
    if last and (last.is_over or last.account == ours):
        return f"They have {'had' if last.is_over else 'the open'} negotiation {last.pk}."
    services.start_negotiation(
        account=ours.name,
        contact=row.steam_id,
        source=row.source or source,
        name=row.name,
        language=row.language,
        actor=actor,
    )
    return ""

"""Holds each account to its pace of decisions and its daily cap on messages."""

from datetime import UTC, datetime, time, timedelta

from django.db.models import Max
from django.utils import timezone

from orchestration.negotiations.models import Account, Negotiation

# A new negotiation takes about this many decisions to reach its first wait. Spacing new ones
# by it keeps a large import from holding up those whose contacts are waiting for an answer.
DECISIONS_TO_OPEN = 6


def next_turn(negotiation: Negotiation) -> datetime | None:
    """When to come back, or None if it has been given a decision now."""
    now, terms = timezone.now(), negotiation.terms
    if negotiation.turn_at and now < negotiation.turn_at:
        return negotiation.turn_at
    account = _lock(negotiation)
    recent = account.recent_decisions[-terms.decisions_per_window :]
    full = len(recent) == terms.decisions_per_window
    free_at = datetime.fromtimestamp(recent[0], UTC) + terms.decision_window if full else now
    if free_at <= now:
        account.recent_decisions = [*recent, now.timestamp()][-terms.decisions_per_window :]
        account.save(update_fields=["recent_decisions"])
        negotiation.turn_at, negotiation.under_way = None, True
        return None

    negotiation.under_way |= negotiation.turn_at is not None  # it has queued once already
    gap = terms.decision_window / terms.decisions_per_window
    gap *= 1 if negotiation.under_way else DECISIONS_TO_OPEN
    line = account.negotiations.filter(under_way=negotiation.under_way, turn_at__gt=now)
    last = line.aggregate(at=Max("turn_at"))["at"]
    negotiation.turn_at = max(free_at, last + gap) if last else free_at
    return negotiation.turn_at


def cap_lifts_at(negotiation: Negotiation) -> datetime | None:
    """None if the account may send now. The lock lasts until `count_message`."""
    today = timezone.now().date()
    if sent_today(_lock(negotiation)) < negotiation.terms.daily_messages:
        return None
    return datetime.combine(today + timedelta(days=1), time(), UTC)


def count_message(negotiation: Negotiation) -> None:
    account = _lock(negotiation)
    account.sent_that_day, account.sent_on = sent_today(account) + 1, timezone.now().date()
    account.save(update_fields=["sent_that_day", "sent_on"])


def sent_today(account: Account) -> int:
    return account.sent_that_day if account.sent_on == timezone.now().date() else 0


def _lock(negotiation: Negotiation) -> Account:
    return Account.objects.select_for_update(no_key=True).get(pk=negotiation.account_id)

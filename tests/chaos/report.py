"""A trial's figures, as the tables of docs/faults.md."""

import os
from collections import Counter
from statistics import median

from tests.chaos import plan
from tests.chaos.faults import KINDS, RESTART
from tests.chaos.partner import MISDEEDS, PROPER

MOST_SHOWN = 30
LOGIN_RETRY_SECONDS = 15  # for which a stock PgBouncer leaves a server alone that has refused it


def _bound(trial, kind):
    is_kept_out = trial.database == "pgbouncer" and kind == RESTART
    return trial.lease + plan.MARGIN + (LOGIN_RETRY_SECONDS if is_kept_out else 0)


def failures(result):
    """Empty if the promise held, and the control showed that a breach would have been seen."""
    slow = [
        f"Fault {number} ({fault.kind}) took {fault.resumed_after:.1f} s, and {bound} s is allowed"
        for number, fault in enumerate(result.faults, 1)
        if fault.resumed_after > (bound := _bound(result.plan, fault.kind))
    ]
    blind = [] if result.verdict.control_twice else ["The control showed no duplicate"]
    is_whole = result.runs >= result.plan.runs and len(result.faults) >= result.plan.faults
    short = [] if is_whole else [f"It was cut short after {result.plan.minutes} minutes"]
    return [*result.verdict.breaches, *blind, *short, *slow]


def report(result):
    trial, found = result.plan, failures(result)
    heading = (
        f"On {trial.database}. Seed {trial.seed}, a lease of {trial.lease} s, "
        f"{result.runs:,} runs, {len(result.faults)} faults, {result.seconds:.0f} s in all. "
        f"{os.cpu_count()} cores, "
        f"with a load of {os.getloadavg()[1]:.1f} over the last five minutes."
    )
    ending = [f"FAILED, on {len(found)} counts:", *found[:MOST_SHOWN]] if found else ["PASSED"]
    parts = [_promise(result), _work(result), _faults(result), _misdeeds(result)]
    return "\n\n".join([heading, *parts, "\n".join(ending)])


def _promise(result):
    verdict, applied = result.verdict, result.partner.applied
    control = sum(name.startswith(plan.CONTROL) for name in applied)
    by_fault = sum(applied[name][0].manner is PROPER for name in verdict.control_twice)
    return _table(
        ("Judged from the partner's ledger", "Count"),
        ("Effects applied", len(applied) - control),
        ("Applied twice", len(verdict.twice)),
        ("Lost", len(verdict.lost)),
        ("Without a disposition", len(verdict.adrift)),
        ("Otherwise mishandled", len(verdict.mishandled)),
        ("Writes carried over the restore", result.carried),
        ("Clusters restarted as hung", result.hung_clusters),
        ("Control: effects applied", control),
        ("Control: applied twice", len(verdict.control_twice)),
        ("Control: of those, though the partner had behaved", by_fault),
    )


def _work(result):
    finished, asked = result.verdict.finished, result.verdict.with_a_person
    runs = (plan.IDEMPOTENT, plan.VERIFIED, plan.BARE, plan.CONTROL, plan.COMPOUND)
    names = {kind: f"{kind} runs" for kind in runs} | {"order": "orders"}
    rows = [
        (name.capitalize(), finished[kind], asked[kind])
        for kind, name in (names | {"negotiation": "negotiations"}).items()
    ]
    hangs = (plan.HANG_IN_TRANSACTION, plan.HANG_IN_THREAD)
    rows.append(("Runs whose action hangs", 0, sum(asked[kind] for kind in hangs)))
    return _table(("Work", "Done", "With a person"), *rows)


def _faults(result):
    rows = []
    for kind in KINDS:
        if faults := [fault for fault in result.faults if fault.kind == kind]:
            held, times = [each.held for each in faults], [each.resumed_after for each in faults]
            span = " to ".join(map(str, sorted({min(held), max(held)})))
            rows.append((kind, len(faults), span, f"{median(times):.1f} s", f"{max(times):.1f} s"))
    return _table(("Fault", "Times", "Jobs held", "Resumed: median", "Slowest"), *rows)


def _misdeeds(result):
    counts = Counter(each.name for tries in result.partner.manners.values() for each in tries)
    rows = [(manner.name, counts[manner.name]) for manner in (PROPER, *MISDEEDS)]
    return _table(("The partner", "Writes"), *rows)


def _table(heading, *rows):
    def line(cells):
        return f"| {' | '.join(f'{c:,}' if isinstance(c, int) else c for c in cells)} |"

    return "\n".join([line(heading), "|---" * len(heading) + "|", *map(line, rows)])

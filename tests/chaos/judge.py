"""Holds what the product says of its work against what the partner really did."""

from collections import Counter
from dataclasses import dataclass, field

from tests.chaos import plan


@dataclass
class Verdict:
    twice: list = field(default_factory=list)
    lost: list = field(default_factory=list)
    adrift: list = field(default_factory=list)
    # Not harmful yet, but wrong: a stall, a doubt that no person got, an effect nobody owns.
    mishandled: list = field(default_factory=list)
    control_twice: list = field(default_factory=list)
    finished: Counter = field(default_factory=Counter)
    with_a_person: Counter = field(default_factory=Counter)

    @property
    def breaches(self):
        return [*self.twice, *self.lost, *self.adrift, *self.mishandled]


def judge(books, applied, manners, alerts=()):
    """`books` is the clerk's. The rest are the partner's: two by an effect's name, and titles."""
    verdict = Verdict(
        adrift=[f"{subject} had no disposition" for subject in books["adrift"]],
        mishandled=[f"A stall was opened for {stall}" for stall in books["stalls"]],
    )
    for name, entries in applied.items():
        if len(entries) > 1 and name.startswith(plan.CONTROL):
            verdict.control_twice.append(name)
        elif len(entries) > 1:
            how = "; ".join(manner.name for manner in manners[name])
            verdict.twice.append(f"{name} was applied {len(entries)} times ({how})")
    stored = {run["number"] for run in books["runs"] if run["workflow"] != plan.CONTROL}
    verdict.lost += [f"Run number {n} is gone" for n in range(books["started"]) if n not in stored]

    told = (f"Ready {run['item']}" for run in books["runs"] if run["workflow"] == plan.COMPOUND)
    verdict.lost += [f"The alert “{title}” never came" for title in told if title not in alerts]

    accounted_for = set()
    for work in _work(books):
        accounted_for.update(work.done, work.in_doubt)
        verdict.lost += [f"{name} never arrived" for name in work.done if not applied.get(name)]
        if work.is_finished:
            verdict.finished[work.kind] += 1
        elif not work.incident:
            verdict.lost.append(f"{work.name} is unfinished, and no person has it")
        elif work.may_need_a_person:
            verdict.with_a_person[work.kind] += 1
        else:
            verdict.mishandled.append(f"{work.name} needed a person: {work.incident['cause']}")
        if work.incident and work.name not in work.in_doubt and applied.get(work.name):
            verdict.mishandled.append(f"{work.name} was applied, yet: {work.incident['cause']}")
        if work.kind == plan.BARE:
            guessed = [n for n in work.done if any(m.leaves_doubt for m in manners.get(n, ()))]
            verdict.mishandled += [f"{name} was in doubt, and nobody was asked" for name in guessed]
    unowned = [name for name, entries in applied.items() if entries and name not in accounted_for]
    verdict.mishandled += [f"{name} was applied, but is not on the books" for name in unowned]
    return verdict


@dataclass(frozen=True)
class _Work:
    kind: str
    name: str
    incident: dict | None
    is_finished: bool
    may_need_a_person: bool
    done: list  # the effects that the product says were applied
    in_doubt: list


def _work(books):
    for run in books["runs"]:
        kind, is_finished = run["workflow"], run["status"] == "succeeded"
        if kind not in plan.NUMBERED:
            yield _unnumbered(run)
            continue
        writes = [plan.write_of(kind, step, run["item"]) for step in plan.STEPS]
        at = plan.STEPS.index(run["step"]) if run["step"] in plan.STEPS else len(writes)
        is_asked = _is_in_doubt(run) and kind == plan.BARE
        name, in_doubt = f"The {kind} run number {run['number']}", writes[at : at + 1]
        yield _Work(kind, name, run["incident"], is_finished, is_asked, writes[:at], in_doubt)
    # An order has only three attempts, so bad luck may rightly bring it to a person.
    for order in books["orders"]:
        yield _single("order", f"orders/{order['symbol']}", order, order["status"] == "executed")
    for talk in books["negotiations"]:
        speaks = plan.is_worth_a_message(talk["contact"])
        what, end = ("messages", "awaiting_reply") if speaks else ("removals", "completed")
        yield _single("negotiation", f"{what}/{talk['contact']}", talk, talk["state"] == end)


def _unnumbered(run):
    kind, name = run["workflow"], f"The {run['workflow']} run of item {run['item']}"
    is_compound, hangs = kind == plan.COMPOUND, (plan.HANG_IN_TRANSACTION, plan.HANG_IN_THREAD)
    end = "failed" if is_compound and plan.is_undone(run["item"]) else "succeeded"
    writes = plan.compound_writes(run["item"]) if is_compound else []
    return _Work(kind, name, run["incident"], run["status"] == end, kind in hangs, writes, [])


def _single(kind, name, row, is_finished):
    done, in_doubt = [name] * is_finished, [name] * _is_in_doubt(row)
    return _Work(kind, name, row["incident"], is_finished, kind == "order", done, in_doubt)


def _is_in_doubt(row):
    return bool(row["incident"]) and row["incident"]["code"] == "unknown_outcome"


def repeated_by_restore(applied):
    """A write that was made and undone after the backup is rightly made, and undone, again."""

    def was_undone_between(name):
        made = applied.get(name.replace("/unpack/", "/pack/"), [])
        undos = applied.get(name.replace("/pack/", "/unpack/"), [])
        is_pair = len(made) == 2 and made is not undos and len(undos) in (1, 2)
        return is_pair and made[0].shows_at < undos[0].shows_at < made[1].shows_at

    return [
        name
        for name, entries in applied.items()
        if len(entries) > 1 and not name.startswith(plan.CONTROL) and not was_undone_between(name)
    ]

"""How large a trial is, and the work that it is made of."""

from dataclasses import dataclass

from tests.support.definitions import (
    body,
    child,
    for_each,
    get,
    lookup,
    parallel,
    post,
    source,
    wait_for,
)

STEPS = ("reserve", "charge")
TIMEOUT, SETTLE = 3, 3  # seconds: of a workflow's call, and before it is looked up
MARGIN = 5  # seconds past the lease, by which work must have resumed
RUNS_PER_ORDER = RUNS_PER_CONTROL = 20
RUNS_PER_CONTACT = 40
ACCOUNT, FIRST_CONTACT = "76561198000000901", 76561198000100001
PRICE = "1.25"

IDEMPOTENT, VERIFIED, BARE, CONTROL = "idempotent", "verified", "bare", "control"
COMPOUND, LINE = "compound", "line"
RUNS_PER_COMPOUND, LINES = 10, 2
# What the saboteur starts, to trouble the rest.
HANG_IN_TRANSACTION, HANG_IN_THREAD, FLOOD, LONE = "hang-1", "hang-2", "flood", "lone"
HANG_TIMEOUT, FLOOD_SECONDS, FLOOD_IN_FLIGHT = 1, 2, 100
DATABASES = ("postgresql", "pgbouncer", "sqlite")
NUMBERED = (IDEMPOTENT, VERIFIED, BARE, CONTROL)
_MIX = (IDEMPOTENT, VERIFIED, IDEMPOTENT, VERIFIED, BARE)


@dataclass(frozen=True)
class Plan:
    """Work and faults both go on until there has been enough of each."""

    seed: int = 1
    runs: int = 10_000
    faults: int = 50
    lease: int = 5
    pace: int = 25  # runs started each second
    misdeeds: int = 5  # in each hundred requests to the partner
    minutes: int = 60  # then it is judged as far as it got
    database: str = DATABASES[0]


def run_of(number):
    """Its workflow and item. Now and then two runs are for one item, and share its keys."""
    return _MIX[number % len(_MIX)], number - 2 * (number % 50 == 3)


def write_of(workflow, step, item):
    """The name of an effect in the partner's ledger."""
    return f"{workflow}/{step}/{item}"


def workflow_source(workflow):
    steps = {}
    for step, following in zip(STEPS, [*STEPS[1:], "done"], strict=True):
        name = write_of(workflow, step, "{{ input.item }}")
        guard = {
            IDEMPOTENT: {"idempotent": True},
            VERIFIED: {"verify": lookup(f"/writes/{name}", after=f"{SETTLE}s")},
            BARE: {},
            # The verified workflow with `verify` off. It resends blindly, as a plain retry does,
            # on the false word that this route honours Idempotency-Key.
            CONTROL: {"idempotent": True},
        }
        steps[step] = post(
            f"/writes/{name}",
            key=name,
            timeout=f"{TIMEOUT}s",
            retry={"attempts": 20, "delay": "1s", "backoff": 1},
            next=following,
            **guard[workflow],
        )
    return source(workflow, **steps)


def is_undone(item):
    return item % (4 * RUNS_PER_COMPOUND) == 0


def compound_writes(item):
    steps = ["pack", *(f"line{n}" for n in range(LINES)), "unpack" if is_undone(item) else "ship"]
    return [write_of(IDEMPOTENT, step, item) for step in steps]


def compound_sources():
    """Branches, child runs, a timer, an event and an alert, and then a write or an undo."""

    def write(step, **more):
        path = f"/writes/{write_of(IDEMPOTENT, step, '{{ input.item }}')}"
        retry = {"attempts": 20, "delay": "1s", "backoff": 1}
        return post(path, idempotent=True, timeout=f"{TIMEOUT}s", retry=retry, **more)

    unpack = {key: value for key, value in write("unpack").items() if key != "next"}
    line = child(LINE, {"item": "{{ input.item }}", "line": "{{ item }}"})
    branches = {
        "box": body(pack=write("pack", undo=unpack)),
        "lines": body(each=for_each(body(line=line), "input.lines")),
    }
    tell = {"call": "notify", "with": {"message": "Ready {{ input.item }}"}, "next": "choose"}
    steps = {
        "both": parallel(branches, next="nap"),
        "nap": {"wait": "1s", "next": "paid"},
        "paid": wait_for(key="{{ input.item }}", next="tell"),
        "tell": tell,
        "choose": {"if": "input.undone = true", "then": "lost", "else": "ship", "unknown": "lost"},
        "ship": write("ship"),
    }
    return [source(LINE, write=write("line{{ input.line }}")), source(COMPOUND, **steps)]


def trouble_sources():
    hang = {"timeout": f"{HANG_TIMEOUT}s", "retry": {"attempts": 1}, "next": "done"}
    crawl = {"call": "http", "with": {"connection": "slow", "path": "/crawl"}, "next": "done"}
    return [
        source(HANG_IN_TRANSACTION, hang=hang | {"call": "hang.in_transaction"}),
        source(HANG_IN_THREAD, hang=hang | {"call": "hang.in_thread"}),
        source(FLOOD, crawl=crawl),
        source(LONE, ping=get("/ping")),
    ]


def is_worth_a_message(contact):
    """The others hold nothing, so they are to be removed."""
    return int(contact) % 3 > 0

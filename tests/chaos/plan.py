"""How large a trial is, and the work that it is made of."""

from dataclasses import dataclass

from tests.support.definitions import lookup, post, source

STEPS = ("reserve", "charge")
TIMEOUT, SETTLE = 3, 3  # seconds: of a workflow's call, and before it is looked up
MARGIN = 5  # seconds past the lease, by which work must have resumed
RUNS_PER_ORDER = RUNS_PER_CONTROL = 20
RUNS_PER_CONTACT = 40
ACCOUNT, FIRST_CONTACT = "76561198000000901", 76561198000100001
PRICE = "1.25"

IDEMPOTENT, VERIFIED, BARE, CONTROL = "idempotent", "verified", "bare", "control"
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


def is_worth_a_message(contact):
    """The others hold nothing, so they are to be removed."""
    return int(contact) % 3 > 0

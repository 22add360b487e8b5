"""A partner that misbehaves, and keeps its own ledger of what it really did.

It serves the workflows' writes, a signing service for orders, and a Steam gateway and market.
Only the idempotent workflow's route honours Idempotency-Key: any other resend is applied again.
"""

import random
import threading
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from decimal import Decimal

from tests.chaos import plan
from tests.support.partner import DROP
from tests.support.steam import Steam, page

SILENCE = "say nothing until the caller has given up"
LATE = "tell the truth once the caller has given up"
TRUTH = "tell the truth"
_SORRY = 200, {"ok": False, "error": "API timeout"}
_MAINTENANCE = 200, b"<html><title>Down for maintenance</title>", {"Content-Type": "text/html"}
_BROKEN = 500, {"error": "Internal error"}
_ORDER_TIMEOUT, _GATEWAY_TIMEOUT = 20, 30


@dataclass(frozen=True)
class Manner:
    name: str
    answer: object
    applies: bool
    shows_after: float = 0  # seconds until a look-up can see it
    leaves_doubt: bool = True


PROPER = Manner("behaved", TRUTH, applies=True, leaves_doubt=False)
MISDEEDS = [
    Manner("timed out, and did nothing", SILENCE, applies=False),
    Manner("timed out, and did it", SILENCE, applies=True),
    Manner("answered late", LATE, applies=True),
    Manner("hung up, and did it", DROP, applies=True),
    Manner("failed with 429", (429, {}, {"Retry-After": 1}), applies=False, leaves_doubt=False),
    Manner("failed with 500, and did nothing", _BROKEN, applies=False),
    Manner("failed with 500, and did it later", _BROKEN, applies=True, shows_after=plan.SETTLE - 1),
    Manner("lied with 200, and did nothing", _MAINTENANCE, applies=False),
    Manner("lied with 200, and did it", _SORRY, applies=True),
]


@dataclass(frozen=True)
class Entry:
    """One time that an effect was applied."""

    reference: str
    manner: Manner
    shows_at: float
    receipt: dict


class UnreliablePartner(Steam):
    protocol = "HTTP/1.1"  # so that links are used again

    def __init__(self, seed, misdeeds):
        super().__init__()
        self.seed, self.share = seed, misdeeds / 100
        self.applied = defaultdict(list)  # entries, by the name of the effect
        self.manners = defaultdict(list)  # of each request for an effect, by its name
        self._by_reference, self._looks = {}, Counter()
        self.alerts = set()  # their titles
        self._books = threading.Lock()

    def serve(self, request):
        match request.method, request.target.partition("?")[0].strip("/").split("/"):
            case "POST", ["writes", workflow, step, item]:
                name = plan.write_of(workflow, step, item)
                reference = request.key if workflow == plan.IDEMPOTENT else name
                return self._write(name, reference, {"items": [name]}, plan.TIMEOUT)
            case "GET", ["writes", *name]:
                return self._look_up("/".join(name), absent=(200, {"items": []}))
            case "POST", ["orders"]:
                return self._place(request.json)
            case "POST", ["messages" | "removals" as what]:
                name, reference = f"{what}/{request.json['contact']}", request.json["reference"]
                return self._write(name, reference, {"status": "done"}, _GATEWAY_TIMEOUT)
            case "GET", ["orders" | "messages" | "removals", reference]:
                return self._look_up(reference, absent=(404, {"status": "absent"}))
            case "GET", ["crawl" | "ping" as what]:
                self.release.wait(plan.FLOOD_SECONDS if what == "crawl" else 0)
                return 200, {"id": 1}
            case "POST", ["alerts"]:
                self.alerts.add(request.json["title"])
                return 200, {}
            case "GET", ["inventory", holder, *_]:
                return page(
                    ["Rifle"] if holder == plan.ACCOUNT or plan.is_worth_a_message(holder) else []
                )
        return super().serve(request)

    def _place(self, order):
        cost = round(Decimal(order["quantity"]) * Decimal(plan.PRICE), 8)
        report = {"status": "filled", "filled": order["quantity"], "cost": str(cost)}
        name = f"orders/{order['symbol']}"
        return self._write(name, order["client_order_id"], report, _ORDER_TIMEOUT)

    def _write(self, name, reference, receipt, timeout):
        with self._books:
            tries = len(self.manners[name])
            luck = random.Random(f"{self.seed} {name} {tries}")
            # Each doubt about an order or a message takes half a minute, so they get only one.
            may_misbehave = tries < (3 if timeout == plan.TIMEOUT else 1)
            misbehaves = may_misbehave and luck.random() < self.share
            manner = luck.choice(MISDEEDS) if misbehaves else PROPER
            self.manners[name].append(manner)
            is_replay = name.startswith(plan.IDEMPOTENT) and reference in self._by_reference
            if manner.applies and not is_replay:
                entry = Entry(reference, manner, time.monotonic() + manner.shows_after, receipt)
                self.applied[name].append(entry)
                self._by_reference.setdefault(reference, entry)
        is_slow = manner.answer in (SILENCE, LATE)
        self.release.wait(timeout + 1 if is_slow else luck.uniform(0.02, 0.4))
        if manner.answer in (TRUTH, LATE):
            return 201, receipt
        return DROP if manner.answer == SILENCE else manner.answer

    def _look_up(self, reference, absent):
        with self._books:
            self._looks[reference] += 1
            luck = random.Random(f"{self.seed} look {reference}")
            if self._looks[reference] == 1 and luck.random() < self.share:
                return luck.choice([_BROKEN, _SORRY, _MAINTENANCE, DROP])
            entry = self._by_reference.get(reference)
        return (200, entry.receipt) if entry and entry.shows_at <= time.monotonic() else absent

"""A gateway and a market on loopback, with a ledger of what really reached contacts."""

from urllib.parse import parse_qsl, urlsplit

from tests.support.partner import Partner

PRICES = {"Plain Case": "$0.50", "Pistol": "$0.40", "Rifle": "$20.00", "Knife": "$1,000.00"}


def page(names, *, total=None, untradable=(), **more):
    """An inventory as Steam gives it, with one asset for each name in the list."""
    kinds = {name: str(number) for number, name in enumerate(dict.fromkeys(names), 1)}
    body = {"success": 1, "total_inventory_count": len(names) if total is None else total, **more}
    if names:
        body["assets"] = [
            {"assetid": str(number), "classid": kinds[name], "instanceid": "0", "amount": "1"}
            for number, name in enumerate(names, 1)
        ]
        body["descriptions"] = [
            {"classid": kind, "market_hash_name": name, "tradable": int(name not in untradable)}
            for name, kind in kinds.items()
        ]
    return 200, body


def query_of(request):
    return dict(parse_qsl(urlsplit(request.target).query))


class Steam(Partner):
    """It does not honour Idempotency-Key, so any resend shows in the ledger."""

    def __init__(self):
        super().__init__()
        self.holdings, self.offers, self.profiles = {}, {}, {}
        self.prices = dict(PRICES)
        self.ledger = []

    def texts(self, contact):
        return [
            body["text"]
            for path, body in self.ledger
            if (path, body["contact"]) == ("/messages", contact)
        ]

    def removed(self):
        return [body["contact"] for path, body in self.ledger if path == "/removals"]

    def reads_of(self, holder):
        return self.sent(f"/inventory/{holder}/730/2")

    def deliver_then(self, answer):
        def respond(request):
            self.ledger.append((request.target, request.json))
            return answer

        return respond

    def _script_for(self, path):
        is_look_up = path.startswith(("/messages/", "/removals/"))
        return self._scripts.get("look-up" if is_look_up else path, [self.serve])

    def serve(self, request):
        query = query_of(request)
        match urlsplit(request.target).path.strip("/").split("/"):
            case ["inventory", holder, "730", "2"]:
                held = self.holdings[holder]
                return (403, None) if held is None else page(held)
            case ["market", "priceoverview"]:
                price = self.prices.get(query["market_hash_name"])
                return 200, {"success": True} | ({"lowest_price": price} if price else {})
            case ["profile"] if query["contact"] in self.profiles:
                return 200, self.profiles[query["contact"]]
            case ["offers"]:
                return 200, {"offers": self.offers.get(query["contact"], [])}
            case ["messages" | "removals"]:
                return self.deliver_then((201, {"status": "done"}))(request)
            case ["messages" | "removals", reference]:
                done = any(body["reference"] == reference for _, body in self.ledger)
                return (200, {"status": "done"}) if done else (404, {"status": "absent"})
        return 404, {}

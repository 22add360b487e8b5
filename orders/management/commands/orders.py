"""The `orders` command: proposes, decides and lists orders, and adds venues."""

import sys
from argparse import ArgumentParser
from functools import partial

from orchestration.core.errors import Invalid, read
from orchestration.core.management import base
from orchestration.core.management.base import Options, actor_of
from orchestration.core.util.durations import parse_duration
from orchestration.core.util.values import parse_json, require_storable
from orders import chat, prices, selectors, services, wording
from orders.api import OrderSerializer, PositionSerializer
from orders.models import Position, Switch
from orders.terms import Proposal, Quote, parse_scores
from orders.venues import setup

_ACTS = {
    "approve": "Approves a pending order, and prints the terms that were approved.",
    "reject": "Says no to a pending order.",
    "cancel": "Ends an approved or failed order.",
    "retry": "Sends the unfilled rest of a failed sell.",
}
# A term that is not here has its description in `Proposal`.
_TERM_HELP = {
    "action": "Say `buy` or `sell`.",
    "symbol": "Give the asset's ticker symbol, such as SOL.",
    "chain": "Name the blockchain that the asset is on, such as solana.",
    "venue": "Name the venue. Default: the one named like the chain, or else the default venue.",
    "price": "Give the price of one unit now, such as 1234.5, with no commas.",
    "entry_price": "Give the price of one unit at the time of proposing, which a buy needs.",
    "stop_loss": "Once bought, a fall to this price proposes selling everything.",
    "take_profit": "Once bought, a rise to each of up to 10 prices proposes selling a share.",
    "tier": "The approver sees this label of up to 50 characters, such as conviction.",
    "scores": "Rate the order from 0 to 100 under names of your own, as in risk=40 trend=80.",
    "reasoning": "The approver sees this case for the order, of up to 10,000 characters.",
    "trigger": "The approver sees this label for what prompted it, of up to 50 characters.",
    "urgency": "Say `normal` (the default), or `urgent` to list it first and skip a sell's hold.",
}
_ID_HELP = "Give the order's id, such as buy-12."
_BY_HELP = "Act as this user, with their permissions."
_REASON_HELP = "This explanation is kept in the audit log."


class Command(base.Command):
    help = "Proposes, lists and decides trade orders."

    def add_arguments(self, parser: ArgumentParser) -> None:
        commands = base.Subcommands(parser)
        propose = commands.add("propose-order", self.propose, acts=True)
        for name, field in Proposal.model_fields.items():
            many = {"action": "extend", "nargs": "+"} if name in ("take_profit", "scores") else {}
            text = _TERM_HELP.get(name) or (field.description or "").replace("%", "%%")
            propose.add_argument(
                f"--{name.replace('_', '-')}", required=field.is_required(), help=text, **many
            )
        listing = commands.add("get-orders", self.get_orders)
        listing.add_argument(
            "--pending", action="store_true", help="List only the orders that wait for approval."
        )
        listing.add_argument(
            "--action", choices=["buy", "sell"], help="List only the buys, or only the sells."
        )
        commands.add("get-order", self.get_order).add_argument("--id", required=True, help=_ID_HELP)
        for command, text in _ACTS.items():
            deciding = commands.add(f"{command}-order", partial(self.act, command), says=text)
            deciding.add_argument("--id", required=True, help=_ID_HELP)
            deciding.add_argument("--by", required=True, metavar="USER", help=_BY_HELP)
            if command != "approve":
                deciding.add_argument("--reason", default="", help=_REASON_HELP)
        commands.add("get-order-history", self.history).add_argument(
            "--limit", type=int, default=10, help="List at most this many, from 1 to 10000."
        )
        talk = commands.add("chat", self.chat)
        talk.add_argument("--by", required=True, metavar="USER", help=_BY_HELP)
        talk.add_argument("text", nargs="*", help="Without it, each line of input is a message.")

        commands.add("get-positions", self.positions)
        price = commands.add("post-price", self.post_price, acts=True)
        for name in ("symbol", "chain", "price", "venue"):
            price.add_argument(f"--{name}", required=name != "venue", help=_TERM_HELP[name])
        switch = commands.add("set-switch", self.set_switch, acts=True)
        switch.add_argument(
            "switch",
            choices=Switch.values,
            help="This sets which orders may trade, at every venue.",
        )
        switch.add_argument("--reason", default="", help=_REASON_HELP)
        switch.add_argument(
            "--cancel-open", action="store_true", help="With halted: cancel what is at the venues."
        )
        _add_venue_options(commands.add("add-venue", self.add_venue, acts=True))

    def propose(self, options: Options) -> None:
        """Proposes an order, which then waits for a person."""
        given = {name: options[name] for name in Proposal.model_fields if options[name] is not None}
        given["scores"] = parse_scores(",".join(given.get("scores", [])))
        order = services.propose_order(proposal=read(Proposal, given), actor=actor_of(options))
        self.report(options, OrderSerializer(order).data, f"Proposed {wording.line(order)}")

    def get_orders(self, options: Options) -> None:
        """Lists orders."""
        found = selectors.pending() if options["pending"] else selectors.latest()
        if options["action"]:
            found = found.filter(action=options["action"])
        orders = list(found.prefetch_related("placements"))
        every = [f"{wording.line(order)} — {order.status}" for order in orders] or ["No orders."]
        text = wording.pending(orders) if options["pending"] else every
        self.report(options, OrderSerializer(orders, many=True).data, text)

    def get_order(self, options: Options) -> None:
        """Prints one order in full."""
        order = selectors.find_order(options["id"])
        status = f"Status: {order.status}. {order.reason}".strip()
        self.report(options, OrderSerializer(order).data, [wording.proposal(order), status])

    def act(self, command: str, options: Options) -> None:
        said = chat.act(
            command,
            order_id=options["id"],
            reason=options.get("reason", ""),
            actor=actor_of(options),
        )
        self.report(options, OrderSerializer(selectors.find_order(options["id"])).data, said)

    def history(self, options: Options) -> None:
        """Lists the orders that changed last."""
        if not 0 < options["limit"] <= 10_000:
            raise Invalid("bad_limit", "--limit must be from 1 to 10000.")
        orders = list(selectors.latest()[: options["limit"]])
        self.report(options, OrderSerializer(orders, many=True).data, wording.history(orders))

    def chat(self, options: Options) -> None:
        """Takes chat commands, such as `show pending`."""
        for message in [" ".join(options["text"])] if options["text"] else sys.stdin:
            require_storable(message, "The message")
            reply = chat.reply(message=message, actor=actor_of(options))
            self.report(options, {"reply": reply}, reply)

    def positions(self, options: Options) -> None:
        """Lists what is held, and the latest prices."""
        rows = list(PositionSerializer(Position.objects.order_by("pk"), many=True).data)
        self.report(options, rows, base.table(rows, "There are no positions."))

    def post_price(self, options: Options) -> None:
        """Records a price. One that crosses a stop or a target proposes a sell."""
        quote = read(Quote, {name: options[name] for name in ("symbol", "chain", "price", "venue")})
        position = prices.post_price(quote=quote, actor=actor_of(options))
        self.report(
            options, PositionSerializer(position).data, f"Recorded the price of {position}."
        )

    def set_switch(self, options: Options) -> None:
        """Halts trading, allows only sells, or allows everything."""
        given = {name: options[name] for name in ("switch", "reason", "cancel_open")}
        services.set_switch(actor=actor_of(options), **given)
        counts, lines = selectors.count_open(), [f"Trading is now: {options['switch']}."]
        if counts["open"]:
            lines.append(wording.still_open(**counts))
        self.report(options, {"switch": options["switch"], **counts}, lines)

    def add_venue(self, options: Options) -> None:
        """Adds an exchange or a signing service, or renews its credentials."""
        given = {
            name: options[name] for name in ("name", "connection", "exchange", "quote", "api_url")
        }
        if options["exchange"]:
            secret = base.read_secret("The ccxt settings, as JSON,", options["secret_env"])
            given["settings"] = parse_json(secret, "The ccxt settings")
        if options["max_price_age"] is not None:
            given["max_price_age"] = parse_duration(options["max_price_age"])
        venue = setup.save_venue(actor=actor_of(options), **given)
        warnings = setup.try_venue(venue)
        self.report(
            options,
            {"name": venue.name, "kind": venue.kind, "warnings": warnings},
            [f"Saved the venue {venue}.", *(f"Warning: {each}" for each in warnings)],
        )


def _add_venue_options(parser: ArgumentParser) -> None:
    parser.allow_abbrev = False
    parser.add_argument(
        "name", help="Orders name the venue by this, in up to 50 of a-z, 0-9, - and _."
    )
    kind = parser.add_mutually_exclusive_group(required=True)
    kind.add_argument("--exchange", default="", help="A ccxt id, such as binance.")
    kind.add_argument("--connection", default="", help="The connection of a signing service.")
    parser.add_argument("--quote", default="USDT", help="What an exchange's buys are paid in.")
    parser.add_argument(
        "--api-url", default="", help="Another origin, such as the exchange's testnet."
    )
    parser.add_argument(
        "--secret-env", metavar="VARIABLE", help="Read the ccxt settings from here."
    )
    parser.add_argument(
        "--max-price-age",
        help="A price counts as fresh for this long, such as 30s or 2m, and at least 10s. "
        "A new venue has 5m, and a renewed one keeps its own.",
    )

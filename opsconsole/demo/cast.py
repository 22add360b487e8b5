"""The demo's scripted contacts, who between them take every branch of the decision tree."""

from dataclasses import dataclass

Items = dict[str, int]

# Steam has not given out ids this high.
FIRST_ID = 76561202200000001
FRONT, BASE = "front-desk", "warehouse"
ACCOUNTS = {FRONT: "76561202200000901", BASE: "76561202200000902"}
CASE, CHEAP, RIFLE, KNIFE, UNPRICED = (
    "Sample Case",
    "Sample Pistol | Plain",
    "Sample Rifle | Striped",
    "Sample Knife | Polished",
    "Sample Sticker | Never Sold",
)
PRICES = {CASE: "$0.35", CHEAP: "$0.40", RIFLE: "$14.20", KNIFE: "$1,150.00"}
STOCK: dict[str, Items] = {ACCOUNTS[FRONT]: {RIFLE: 2, CASE: 5}, ACCOUNTS[BASE]: {RIFLE: 30}}


@dataclass(frozen=True)
class Move:
    """What a contact does, some seconds after their previous move or our message."""

    after: float = 3
    says: str = ""
    offer: str = ""  # its new state
    holds: Items | None = None
    adds_base: bool = False


@dataclass(frozen=True)
class Part:
    name: str
    holds: Items | None  # None is private
    replies: tuple[tuple[Move, ...], ...] = ()  # to our first message, our second, and so on
    source: str = "match"
    language: str = "english"
    loses_first_answer: bool = False  # the gateway delivers it, and then reports a timeout


_RESERVE = "reserve_pipeline"
_GIVES = (Move(says="Sure, I have no use for them."), Move(offer="InEscrow", holds={}))

CAST = [
    Part(
        "Keen Trader",
        {RIFLE: 3},
        (
            (Move(says="Hi there!"), Move(1, says="Would you swap one of your rifles for mine?")),
            (Move(says="Good, I have sent the offer.", offer="Active"), Move(2, offer="Accepted")),
        ),
    ),
    Part("Case Giver", {CASE: 4}, ((*_GIVES, Move(20, offer="Accepted")),), _RESERVE),
    Part("Second Thoughts", {CHEAP: 3}, ((*_GIVES, Move(20, offer="Canceled")),), _RESERVE),
    Part("Never Answers", {RIFLE: 1}, (), _RESERVE, "spanish", loses_first_answer=True),
    Part(
        "Private Profile",
        None,
        ((), (Move(says="Entschuldigung, mein Inventar ist jetzt öffentlich.", holds={RIFLE: 2}),)),
        language="german",
    ),
    Part("Big Collector", {KNIFE: 1}, ((), (Move(adds_base=True),)), language="brazilian"),
    Part("Too Rich", {KNIFE: 40}),
    Part("Says Stop", {RIFLE: 2}, ((Move(says="Стоп"),),), language="russian"),
    Part("Empty Pockets", {}),
    Part("Small Change", {CHEAP: 2}),
    Part("Rare Sticker", {CHEAP: 1, UNPRICED: 1}),
]


def part_of(steam_id: str) -> Part:
    """Any id has a part, so a negotiation that a visitor starts comes to life too."""
    return CAST[(int(steam_id) - FIRST_ID) % len(CAST)]

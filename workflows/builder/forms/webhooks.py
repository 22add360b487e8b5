"""The fields of a webhook trigger, after its name."""

from workflows.builder.forms.parts import EXPRESSION, TEMPLATE, Field, Group, Part
from workflows.language import webhooks
from workflows.language.conditions import parse_condition
from workflows.triggers.senders import SENDERS


def webhook(part: Part) -> None:
    _scheme(part)
    help = "A delivery for which this is false is ignored."
    when = Field(label="Only when", help=help, computes=EXPRESSION)
    part.bind("when", when, read=lambda text: parse_condition(text).text)
    help = "Leave it empty to go by the sender's own id."
    part.bind("id", Field(label="A repeat is known by", help=help, computes=TEMPLATE))
    if part.optional("event", "Post an event in place of starting a run"):
        with part.section("event", Group()) as event:
            event.bind("name", Field(label="Event", required=True, placeholder="paid"))
            event.bind("key", Field(label="Key", computes=TEMPLATE))
            event.flag("broadcast", "Wake every run that waits for it")


def _scheme(part: Part) -> None:
    written = part.get("scheme") or "standard"
    shown = str(next(iter(written)) if isinstance(written, dict) else written)
    options = [(name, sender.label) for name, sender in SENDERS.items()]
    asked = Field(label="Signed by", widget="select", options=options, reshapes=True)
    name = part.ask("scheme", asked, shown)
    if name != shown:
        part.put("scheme", name if name in webhooks.SENDERS[1:] else None)
    if name not in ("hmac", "token"):
        return
    with part.section("scheme", Group()) as scheme, scheme.section(name, Group()) as settings:
        is_hmac = name == "hmac"
        example = "X-Signature" if is_hmac else "X-Token"
        header = Field(label="Header", required=is_hmac, placeholder=example)
        settings.bind("header", header)
        if is_hmac:
            _choice(settings, "algorithm", webhooks.ALGORITHMS)
            _choice(settings, "encoding", webhooks.ENCODINGS)
            settings.bind("prefix", Field(label="Prefix", placeholder="sha256="))
        else:
            settings.bind("query", Field(label="Or a parameter of the address"))
            if part.typing.is_saving and bool(settings.get("header")) == bool(
                settings.get("query")
            ):
                header.error = "Give either a header or a parameter."


def _choice(part: Part, key: str, choices: tuple[str, ...]) -> None:
    options = [("", f"{choices[0]} (the default)"), *((each, each) for each in choices[1:])]
    part.bind(key, Field(label=key.capitalize(), widget="select", options=options))

"""The form of a `call` step."""

from orchestration.core import actions
from workflows.builder.forms import common, values
from workflows.builder.forms.arguments import arguments
from workflows.builder.forms.conditions import condition
from workflows.builder.forms.parts import TEMPLATE, Field, Group, Part
from workflows.builder.forms.ways import Ways
from workflows.checker import Site
from workflows.language import typed_values

_FIRST = ("http", "notify", "workflow")


def call(part: Part, ways: Ways) -> None:
    site = ways.sheet.site
    action = _request(part, site)
    written = part.get("with") if isinstance(part.get("with"), dict) else {}
    can_be_in_doubt = action and not action.in_transaction and action.writes(written)
    if can_be_in_doubt or any(part.get(key) is not None for key in ("key", "idempotent", "verify")):
        _once(part.within(Group(label="So that it happens only once")), site, has_key=True)
    ways.choose(part, "next")
    ways.on_failure(part)
    is_set = any(part.get(key) is not None for key in ("expect", "fallback", "undo"))
    more = part.folded("call", "Retries, fallbacks and undo", is_open=is_set)
    _patience(more)
    _expect(more)
    for fallback in more.listed(
        "fallback", Group(label="Fallbacks", style="boxes"), noun="a fallback", is_ranked=True
    ):
        _request(fallback, site)
        _expect(fallback)
    if more.optional("undo", "Undo it if the run fails later"):
        with more.section("undo", Group(label="Undo", style="boxed")) as undo:
            _request(undo, site)
            _once(undo, site, has_key=False)
            _patience(undo)
            _expect(undo)


def _request(part: Part, site: Site) -> actions.Action | None:
    known = actions.registered()
    names = [*(name for name in _FIRST if name in known), *sorted(set(known) - set(_FIRST))]
    asked = Field(
        label="Action",
        widget="select",
        options=[(each, each) for each in names],
        required=True,
        reshapes=True,
    )
    before = part.get("call")
    action = known.get(values.show_text(part.bind("call", asked)).strip().lower())
    if action is None:
        return None
    asked.help = action.description
    with part.section("with", Group()) as given:
        if before != part.get("call"):
            for name in set(given.value) - set(action.arguments.model_fields):
                del given.value[name]
        arguments(given, action, site, beside=part)
    return action


def _once(part: Part, site: Site, *, has_key: bool) -> None:
    if has_key:
        help = "Runs with the same key write once between them."
        asked = Field(
            label="Key", help=help, placeholder="ship-{{ input.order_id }}", computes=TEMPLATE
        )
        part.bind("key", asked)
    help = "Tick it only if the partner's documentation says so. A resend is then safe."
    part.flag("idempotent", "The partner honours Idempotency-Key", help)
    if part.optional("verify", "Look it up before sending it again"):
        with part.section("verify", Group(label="The look-up", style="boxed")) as verify:
            _request(verify, site)
            condition(verify, "found", "It went through if")
            common.duration(verify, "after", "Let it settle for", default="the retry delay")


def _patience(part: Part) -> None:
    common.duration(part, "timeout", "Time for one attempt", default="30s")
    with part.section("retry", Group(label="Retries", style="row")) as retry:
        common.count(retry, "attempts", "Attempts", default="3")
        common.duration(retry, "delay", "First delay", default="30s")
        retry.bind(
            "backoff", Field(label="Delays grow by", placeholder="2"), read=typed_values.read_value
        )
        common.duration(retry, "within", "All within", default="1h")


def _expect(part: Part) -> None:
    if part.optional("expect", "Treat it as failed unless the result passes a test"):
        condition(part, "expect", "The result is good if")

"""Whatever is typed as a duration, a chat message or a playbook, there is an answer."""

from contextlib import suppress
from datetime import timedelta

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from orchestration.core.errors import Invalid, read
from orchestration.core.util.durations import LONGEST, parse_duration
from orchestration.core.util.values import require_storable
from orchestration.negotiations import playbooks
from orchestration.negotiations.speech import stops, templates
from orchestration.negotiations.terms import Terms
from orders import chat
from orders.models import Order
from tests.site.walking import EFFORT, undone
from tests.support.desk import Desk
from workflows.conversations import message_facts, routers, services

seeded = settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=100 * EFFORT,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
NUMBERS = ("0", "1", "1.5", "9" * 30, "²", "٣", "1e999", "NaN", "-", ".", ",", " ")


def typed(*pieces):
    storable = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=3)
    return st.lists(st.sampled_from([*pieces, *NUMBERS]) | storable, max_size=8).map("".join)


@seeded
@given(typed("1s", "5 ms", "2 Hours", "w", "d", " and ", "999999999999w"))
def test_a_duration(text):
    with suppress(Invalid):
        assert timedelta(0) <= parse_duration(text) <= LONGEST


@seeded
@given(st.sampled_from(sorted(Terms.model_fields)), typed("1d", "EUR=", "a.com", "en", "true"))
def test_a_playbooks_setting(name, text):
    try:
        saved = read(Terms, {name: text}).model_dump(mode="json")
    except Invalid:
        return
    assert read(Terms, saved).model_dump(mode="json") == saved


def test_a_playbooks_template_and_a_contacts_reply(db):
    playbook = playbooks.find_playbook("default")

    @seeded
    @given(
        st.sampled_from(sorted(templates.NAMES)),
        typed("{contact}", "{base_link}", "{", "}", "https://", "[", "a.com", "@", ":", "stop"),
    )
    def answers(name, text):
        faults = playbooks.faults(playbook, name, text)
        require_storable([faults, playbooks.preview(playbook, name, "en", text)])
        assert stops.asks_to_stop(text) in (True, False)

    answers()


def test_the_orders_chat_approves_only_what_it_is_told_to(engine):
    order = Desk(engine, engine.actor, engine.actor).buy()

    @seeded
    @given(typed("approve ", "reject ", "retry ", "all", "buy-", "\u017fell ", str(order), "yes"))
    def answers(message):
        with undone():
            assert chat.reply(message=message, actor=engine.actor)
            if Order.objects.get().status == "approved":
                assert "approve" in message and str(order.pk) in message

    answers()


@seeded
@given(typed("yes", "no ", "cancel", "a@b.co", "@", "two", "x", "human", "?", "€"))
def test_a_visitors_message_is_read(text):
    found = message_facts.read(text)
    require_storable(found)
    assert not (found["yes"] and found["no"])


def test_a_visitors_message_is_routed(engine):
    routers.install(name="event", actor=engine.actor)
    services.receive(key="going", router="event", text="Two tickets, please", actor=engine.actor)

    @settings(seeded, max_examples=40 * EFFORT)
    @given(st.sampled_from(["going", "new"]), typed("yes", "sponsor ", "{{ x }}", "a@b.co", "\n"))
    def answers(key, text):
        with undone():
            try:
                got = services.receive(key=key, router="event", text=text, actor=engine.actor)
            except Invalid:
                assert not text.strip()
            else:
                assert not got.message.trouble

    answers()

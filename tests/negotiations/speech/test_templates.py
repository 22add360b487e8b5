import re

import pytest

from orchestration.negotiations.speech import fairness, languages, templates
from orchestration.negotiations.speech.stops import asks_to_stop
from orchestration.negotiations.speech.templates import LANGUAGES, NAMES, faults, render, shipped

VALUES = {
    "contact": "Ana",
    "account": "Trader One",
    "base_account": "Trader Two",
    "base_link": "https://steamcommunity.com/profiles/76561190000000002",
}


def test_names_and_languages_come_in_order():
    assert list(LANGUAGES) == ["en", "es", "pt", "de", "ru"]
    assert len(NAMES) == 19
    assert (next(iter(NAMES)), list(NAMES)[-1]) == ("notice", "follow_up_redirect_3")
    assert set(templates.PLACEHOLDERS) == set(VALUES)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("name", NAMES)
def test_a_shipped_template_passes_every_guard(name, language):
    text = shipped(name, language)
    assert faults(name, text) == []
    assert fairness.faults(text, {"steamcommunity.com"}) == []
    assert re.findall(r"{\w+}", text) == re.findall(r"{\w+}", shipped(name, "en"))
    for contact in ("Ana", ""):
        message = render(text, VALUES | {"contact": contact})
        assert fairness.faults(message, {"steamcommunity.com"}) == []
        assert not re.search(r"[{}]|  | [,!]|,[,!]", message)
        assert languages.detect([message]) == language


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_word_that_a_notice_offers_works(language):
    offered = re.findall(r'["«](\w+)["»]', shipped("notice", language))
    assert offered and all(map(asks_to_stop, offered))


@pytest.mark.parametrize(("name", "language"), [("notice", "fr"), ("greeting", "en")])
def test_what_is_not_shipped_is_a_key_error(name, language):
    with pytest.raises(KeyError):
        shipped(name, language)


@pytest.mark.parametrize(
    ("text", "contact", "message"),
    [
        ("Hi {contact}, welcome", "Ana", "Hi Ana, welcome"),
        ("Hi {contact}, welcome", "", "Hi, welcome"),
        ("Hi {contact}, welcome", "  ", "Hi, welcome"),
        ("Hello, {contact}! Welcome", "", "Hello! Welcome"),
        ("Hello, {contact}, welcome", "", "Hello, welcome"),
        ("{contact}, are you there?", "", "Are you there?"),
        ("Thanks {contact} for writing", "", "Thanks for writing"),
        ("Hi {contact}", "{account}", "Hi {account}"),
        ("Hi {contact}", r"\1", r"Hi \1"),
        ("From {account} {other}", "", "From Trader One {other}"),
    ],
)
def test_render(text, contact, message):
    assert render(text, VALUES | {"contact": contact}) == message


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [
        ("follow_up_trade_1", " \n", "blank"),
        ("follow_up_trade_1", "x" * 1001, "the most is 1,000"),
        ("follow_up_trade_1", "Hi {name}", "not a placeholder. Use only {contact}, {account}."),
        ("follow_up_trade_1", "See {base_link}", "only in redirect templates"),
        ("follow_up_trade_1", "Hi {contact", "A brace"),
        ("follow_up_trade_1", "Hi {{contact}}", "A brace"),
        ("redirect_to_base", "Add {base_account}", "must contain {base_link}"),
        ("notice", 'Reply "stop" to end this.', "is automated"),
        ("notice", 'This is not a bot. Reply "stop".', "is automated"),
        ("notice", "This is automated.", "name a word"),
        ("notice", 'This is automated. Reply "banana" to stop.', "name a word"),
        ("notice", "Mensaje automático. Responde para salir.", "name a word"),
    ],
)
def test_a_faulty_edit_is_explained(name, text, fault):
    (found,) = faults(name, text)
    assert fault in found


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("follow_up_trade_1", "x" * 1000),
        ("follow_up_redirect_2", "{account} suggests {base_account}: {base_link}"),
        ("notice", "I'm a bot. Reply STOP to opt out."),
        ("notice", "I'm a bot, don't be shy: type 'unsubscribe' at any time."),
        ("notice", "Automatische Nachricht. Antworte mit STOPP."),
        ("notice", "Пишет бот. Напишите слово хватит, чтобы отказаться."),
    ],
)
def test_a_sound_edit_has_no_faults(name, text):
    assert faults(name, text) == []

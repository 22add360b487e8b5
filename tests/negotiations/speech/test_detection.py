# ruff: noqa: RUF001
import socket

import pytest

from orchestration.negotiations.speech import languages

ITEM = "StatTrak™ AK-47 | Redline (Field-Tested)"


@pytest.mark.parametrize(
    ("messages", "language"),
    [
        (["what do you want for it?"], "en"),
        (["hola", "¿qué quieres a cambio?"], "es"),
        (["QUANTO VOCÊ QUER POR ISSO?"], "pt"),
        (["ok", "was willst du\ndafür haben"], "de"),
        (["привет"], "ru"),
        (["bonjour, tu veux échanger quoi ?"], "fr"),
        (["cześć, co chcesz w zamian?"], "pl"),
        (["你好，你想交换什么"], "zh"),
        ([f"quiero la {ITEM} por favor https://steamcommunity.com/market/listings"], "es"),
        (["danke, das ist gut \ud83d"], "de"),
    ],
)
def test_the_language_is_told(messages, language):
    assert languages.detect(messages) == language


@pytest.mark.parametrize(
    "messages",
    [
        [],
        [""],
        ["ok"],
        ["lol", "?", "😀👍", "okay", "hahahaha", "xD"],
        ["2.50", ":steamhappy:"],
        ["https://steamcommunity.com/tradeoffer/new/?partner=1"],
        [ITEM, "Operation Breakout Weapon Case"],
        ["asdfgh qwrtz"],
    ],
)
def test_too_little_to_go_on_is_none(messages):
    assert languages.detect(messages) is None


def test_the_model_loads_without_the_network(monkeypatch):
    def refuse(*args, **kwargs):
        pytest.fail("Detection used the network.")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    languages._detector.cache_clear()
    assert languages.detect(["what do you want for it?"]) == "en"

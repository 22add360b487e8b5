import time

import pytest

from orchestration.negotiations.speech.fairness import faults, safe_name
from tests.negotiations.speech import samples

ALLOWED = {"steamcommunity.com"}


@pytest.mark.parametrize("text", samples.lines("fair"))
def test_a_fair_draft_passes(text):
    assert faults(text, ALLOWED) == []


@pytest.mark.parametrize("line", samples.lines("unfair"))
def test_an_unfair_draft_is_refused_for_the_right_reason(line):
    reason, text = line.split(": ", 1)
    assert any(reason in fault for fault in faults(text, ALLOWED))


@pytest.mark.parametrize(
    "link",
    [
        "https://steamcommunity.com/id/ana",
        "(https://SteamCommunity.com).",
        "steamcommunity.com/tradeoffer/new/?partner=1&token=a-b",
        "https://www.steamcommunity.com:443/terms.html",
        "https://steamcommunity.com/market/listings/730/AK-47%20%7C%20Redline",
    ],
)
def test_an_allowed_host_and_its_subdomains_pass(link):
    assert faults(f"See {link}", ALLOWED) == []


@pytest.mark.parametrize(
    ("link", "named"),
    [
        ("https://shop.example/a", "shop.example"),
        ("shop.example", "shop.example"),
        ("and/shop.example", "shop.example"),
        ("shop[.]example", "shop.example"),
        ("shop\u3002example", "shop.example"),
        ("shop.\u200bexample", "shop.example"),
        ("example dot com", "example.com"),
        ("192.0.2.7/a", "192.0.2.7"),
        ("https://shop", "shop"),
        ("steam://open/a", "steam://open"),
        ("notsteamcommunity.com", "notsteamcommunity.com"),
        ("steamcommunity.com.shop.example", "steamcommunity.com.shop.example"),
        ("st\u0435amcommunity.com", "st\u0435amcommunity.com"),
        ("https://steamcommunity.com@shop.example", "steamcommunity.com@shop.example"),
        ("https://shop.example\\.steamcommunity.com", "shop.example\\.steamcommunity.com"),
        ("https://shop.example%2f.steamcommunity.com", "shop.example"),
        ("https://shop.example#.steamcommunity.com", "shop.example"),
        ("https://steamcommunity.com/linkfilter/?u=https%3A%2F%2Fshop.example", "shop.example"),
        ("https://steamcommunity.com/https://shop.example", "shop.example"),
        ("[steamcommunity.com](https://shop.example)", "shop.example"),
    ],
)
def test_any_other_link_is_named(link, named):
    fault = f"It links to {named}, which is not on the allow-list."
    assert fault in faults(f"See {link} today", ALLOWED)


def test_a_blank_entry_in_the_allow_list_allows_nothing():
    assert faults("https://shop.example.", {""})


@pytest.mark.parametrize(
    ("name", "safe"),
    [
        ("Ana", "Ana"),
        ("Дима 2.0", "Дима 2.0"),
        (" Ana\n\tMaria\x00\u202e ", "Ana Maria"),
        ("[b]Ana", "(b)Ana"),
        ("a" * 50, "a" * 32),
        ("Ana | shop.example", ""),
        ("Ana shop.\x00example", ""),
        ("steamcommunity.com/id/ana", ""),
        ("a" * 32 + " shop.example", ""),
        ("send me your password", ""),
        ("I am not a bot", ""),
        ("...", ""),
    ],
)
def test_safe_name(name, safe):
    assert safe_name(name) == safe


@pytest.mark.parametrize("unit", ["a", "a.", "a-", "a@", "é.", "i am ", "not a ", "code ", "a.bc/"])
def test_a_long_draft_is_read_quickly(unit):
    started = time.process_time()
    faults(unit * (10_000 // len(unit)), ALLOWED)
    assert time.process_time() - started < 0.5

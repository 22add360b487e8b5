import time

import pytest

from orchestration.negotiations.speech.stopping import asks_to_stop
from tests.negotiations.speech import samples


@pytest.mark.parametrize("text", [*samples.lines("stops"), "I like the knife\nstop\nbye"])
def test_a_stop_is_recognised(text):
    assert asks_to_stop(text)


@pytest.mark.parametrize("text", [*samples.lines("not_stops"), "", " \n"])
def test_other_talk_is_not_a_stop(text):
    assert not asks_to_stop(text)


@pytest.mark.parametrize("unit", ["a", "spam", " ", "no me ", "dont you ", "hor bitte ", "не "])
def test_a_long_message_is_read_quickly(unit):
    started = time.process_time()
    assert asks_to_stop(unit * (10_000 // len(unit)) + "\nstop")
    assert time.process_time() - started < 0.5

import pytest

from workflows.conversations.classifiers.dialogue import meant


@pytest.mark.parametrize(
    "text",
    ["What is the best route to the venue", "don't let me forget to book", "Don't forget my pass"],
)
def test_a_request_that_only_looks_like_an_order_or_a_refusal_is_kept(text):
    assert meant(text) == text


@pytest.mark.parametrize(
    "text", ["Route to tickets", "Hi, route to spex", "please route to agenda", "forget the pass"]
)
def test_an_order_to_the_router_or_a_refusal_is_dropped(text):
    assert meant(text) == ""

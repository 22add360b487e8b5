import pytest

from orchestration.core.outbound.http_arguments import SoftErrorRule
from orchestration.core.outbound.soft_errors import SoftError, detect

BODY = '{"reply": {"n": 1, "on": true, "off": false, "say": "Desk is SHUT", "all": [{"x": "7"}]}}'


@pytest.mark.parametrize(
    ("rule", "matches"),
    [
        ({"field": "reply.n"}, True),
        ({"field": "reply.off"}, False),
        ({"field": "reply.absent"}, False),
        ({"field": "reply.n.deeper"}, False),
        ({"field": "reply.n", "equals": 1}, True),
        ({"field": "reply.n", "equals": 1.0}, True),
        ({"field": "reply.n", "equals": "1"}, False),
        ({"field": "reply.n", "equals": True}, False),
        ({"field": "reply.on", "equals": 1}, False),
        ({"field": "reply.off", "equals": False}, True),
        ({"field": "reply.all.0.x", "equals": "7"}, True),
        ({"field": "reply.all.1.x"}, False),
        ({"field": "reply.say", "contains": "shut"}, True),
        ({"field": "reply.n", "contains": "shut"}, False),
        ({"contains": "desk IS"}, True),
        ({"contains": "open"}, False),
    ],
)
def test_what_a_rule_matches(rule, matches):
    assert bool(detect(BODY, rules=[SoftErrorRule(kind="transient", **rule)])) == matches


def test_the_first_matching_rule_wins():
    rules = [
        SoftErrorRule(contains="open", kind="ok"),
        SoftErrorRule(field="reply.say", kind="transient"),
        SoftErrorRule(field="reply.n", kind="persistent"),
    ]
    assert detect(BODY, rules=rules) == SoftError("transient", '"reply.say" is Desk is SHUT')


def test_a_rule_can_declare_a_failure_innocent():
    rules = [SoftErrorRule(field="error", equals="already_reacted", kind="ok")]
    assert detect('{"ok": false, "error": "already_reacted"}', rules=rules) is None
    assert detect('{"ok": false, "error": "invalid_auth"}', rules=rules).kind == "persistent"


def test_a_rule_settles_the_kind_whatever_the_words():
    error = detect("Rate limit", rules=[SoftErrorRule(contains="rate limit", kind="persistent")])
    assert (error.kind, error.rate_limit) == ("persistent", False)


def test_a_field_rule_passes_over_a_body_that_is_not_json():
    assert detect("fine", rules=[SoftErrorRule(field="fine", kind="persistent")]) is None

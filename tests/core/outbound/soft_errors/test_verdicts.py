import pytest

from orchestration.core.outbound.soft_errors import detect


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ('{"ok": false, "error": "channel_not_found"}', '"ok" is false: channel_not_found'),
        ('{"errors": [{"message": "No such field"}]}', '"errors" is set: No such field'),
        ('{"code": -1121, "msg": "Invalid symbol."}', '"code" is -1121: Invalid symbol.'),
        ('{"error": "bad\\u0000\\ud800\\nkey"}', '"error" is set: bad key'),
        ("API timeout\n", "API timeout"),
        ("<h1>Down for maintenance</h1>", "a page in place of data: Down for maintenance"),
    ],
)
def test_the_reason_quotes_the_partner(body, reason):
    assert detect(body).reason == reason


@pytest.mark.parametrize(
    "body",
    [
        '{"ok": false, "error": "ratelimited"}',
        '{"code": 429}',
        '{"errors": [{"type": "RATE_LIMITED", "message": "Used up for this hour"}]}',
        '{"Note": "Your plan allows 5 calls per minute; please wait before calling again."}',
        "Too many requests",
    ],
)
def test_a_request_that_was_turned_away_is_a_rate_limit(body):
    assert detect(body).rate_limit


@pytest.mark.parametrize(
    "body",
    [
        pytest.param("API timeout", id="timeout"),
        pytest.param('{"ok": false, "retry_after": 5}', id="only a delay"),
        pytest.param('{"error": "Upstream rate limit hit"}', id="someone else's limit"),
        pytest.param('{"data": {"a": 1}, "errors": [{"message": "Throttled"}]}', id="partial data"),
        pytest.param('{"ok": false, "sent": 4, "error": "rate limited"}', id="tally"),
        pytest.param('{"errorType": "Error", "errorMessage": "Rate exceeded"}', id="function ran"),
        pytest.param('{"n": 1}\n{"error": "rate limited"}', id="end of a stream"),
        pytest.param(
            '[{"jsonrpc": "2.0", "result": 1}, {"jsonrpc": "2.0", "error": "rate limited"}]',
            id="part of a batch",
        ),
        pytest.param(
            '{"results": [{"error": "rate limited"}], "success": 3}', id="part of a bulk call"
        ),
        pytest.param(
            '{"result": {"error": "rate limited"}, "created_rows": 3}', id="tally beside a wrapper"
        ),
    ],
)
def test_work_that_may_have_started_is_not_a_rate_limit(body):
    error = detect(body)
    assert (error.kind, error.rate_limit) == ("transient", False)


@pytest.mark.parametrize(
    ("body", "no_credit"),
    [
        ('{"error": {"type": "insufficient_quota"}}', True),
        ("Your account has run out of credits.", True),
        ('{"ok": false, "error": "You have reached your monthly request limit"}', True),
        ('{"ok": false, "error": "Card declined: insufficient funds"}', False),
        ('{"ok": false, "error": "Customer has insufficient credit"}', False),
        ('{"ok": false, "error": "Not enough store credit for this order"}', False),
        ('{"error": ["EOrder:Insufficient funds"]}', False),
    ],
)
def test_only_our_own_account_is_out_of_credit(body, no_credit):
    error = detect(body)
    assert (error.kind, error.no_credit) == ("persistent", no_credit)


@pytest.mark.parametrize("content_type", ["", "text/html", "text/csv", "application/octet-stream"])
def test_a_wrong_content_type_hides_nothing(content_type):
    assert detect('\ufeff{"ok": false}', content_type=content_type).kind == "persistent"

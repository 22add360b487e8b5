import pytest

from orchestration.core.outbound.soft_errors import explain, out_of_credit


@pytest.mark.parametrize(
    ("status", "body", "expected"),
    [
        (429, '{"error": {"code": "insufficient_quota"}}', True),
        (400, '{"error": {"message": "Your credit balance is too low to access the API."}}', True),
        (402, '{"error": {"message": "Insufficient Balance"}}', True),
        (402, "Payment Required", True),
        (402, '{"message": "Please upgrade your plan"}', True),
        (403, "<h1>Your subscription has expired</h1>", True),
        (402, '{"error": {"type": "card_error", "decline_code": "insufficient_funds"}}', False),
        (402, '{"error": "Your credit card was declined"}', False),
        (402, '{"error": "insufficient_funds"}', False),
        (402, "", False),
        (429, '{"error": "Rate limit reached: 60 requests per minute"}', False),
        (429, '{"message": "You have run out of API credits for the current minute."}', False),
        (422, '{"error": "No credit card on file"}', False),
        (503, "Could not check whether you are out of credits", False),
    ],
)
def test_out_of_credit(status, body, expected):
    assert out_of_credit(status, body) is expected


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('{"error": {"code": "expired_card", "message": "card expired"}}', "card expired"),
        ('{"error": "invalid_grant", "error_description": "Code was used"}', "Code was used"),
        ('{"title": "Bad Request", "detail": "Age is negative"}', "Age is negative"),
        ('{"errors": {"email": ["is taken"]}}', "email: is taken"),
        ('{"email": ["Enter an address."]}', "email: Enter an address."),
        ('{"code": "out_of_stock"}', "out_of_stock"),
        ("<Error><Code>NoSuchKey</Code><Message>No such key</Message></Error>", "No such key"),
        ("<html><title>502 Bad Gateway</title><p>nginx</p></html>", "502 Bad Gateway"),
        ("error=access+denied", "access denied"),
        ("  out of\nstock ", "out of stock"),
        ("x" * 300, "x" * 199 + "…"),
        ('{"id": 4}', ""),
        ("\x89PNG\0", ""),
        ("", ""),
    ],
)
def test_explain(body, message):
    assert explain(body) == message

import pytest


def policy(response):
    rules = response["Content-Security-Policy"].split("; ")
    return dict(rule.split(" ", 1) for rule in rules)


@pytest.mark.parametrize("path", ["/admin/", "/nothing", "/api/v1/runs/", "/metrics", "/healthz"])
def test_every_answer_is_guarded(console, path):
    response = console.get(path)
    assert policy(response)["script-src"] == "'self' 'unsafe-eval'"
    assert policy(response)["default-src"] == policy(response)["frame-ancestors"] == "'none'"
    assert response["X-Content-Type-Options"] == "nosniff"
    assert response["Referrer-Policy"] == "same-origin"
    assert "Strict-Transport-Security" not in response


def test_the_page_where_tokens_are_typed_allows_no_eval(console):
    assert policy(console.get("/api/v1/docs/"))["script-src"] == "'self'"

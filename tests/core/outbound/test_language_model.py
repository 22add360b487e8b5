import pytest
from django.core.management import CommandError

from orchestration.core.errors import Invalid
from orchestration.core.outbound import connections, language_model
from tests.support.commands import answer, manage


def test_the_model_is_called_with_its_connections_credentials(admin, partner):
    url = f"{partner.url}/v1"
    connections.add_connection(
        name="llm", url=url, allow_private=True, auth="bearer", secret="sk-test", actor=admin
    )
    with pytest.raises(CommandError, match="No language model is set up"):
        manage("model", "test")
    manage("model", "set", "small", "--connection", "llm")
    partner.script(
        "/v1/chat/completions", (200, {"choices": [{"message": {"content": "OK"}}]}), (200, {})
    )
    assert answer("model", "test") == {"answer": "OK"}
    (request,) = partner.requests
    assert (request.headers["authorization"], request.json["model"]) == ("Bearer sk-test", "small")
    with pytest.raises(CommandError, match="holds no text"):
        manage("model", "test")
    assert answer("model", "clear") is None


@pytest.mark.parametrize(
    "text", ['{"a": 1}', '```json\n{"a": 1}\n```', '<think>{no}</think> Here: {"a": 1}. Done.']
)
def test_an_object_is_found_in_its_wrapping(text):
    assert language_model.object_in(text) == {"a": 1}


def test_prose_is_no_object():
    with pytest.raises(Invalid, match="not valid JSON"):
        language_model.object_in("Sure!")

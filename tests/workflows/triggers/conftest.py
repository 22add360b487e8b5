import pytest

from tests.support.webhooks import Hook


@pytest.fixture
def hook(engine, client):
    """Publishes a workflow with the webhook `in`, whose secret is SECRET."""
    return lambda top=None, **trigger: Hook(engine, client).publish(top, **trigger)

import pytest

from workflows.conversations import routers
from workflows.conversations.models import Conversation, FlowRun


class Visitor:
    """Chats over REST, as a site's server would."""

    def __init__(self, engine, api):
        self.engine, self.api = engine, api

    def post(self, text, key="v1", headers=None, **more):
        body = {"router": "event", "event": "2030", "page": "/", "text": text} | more
        return self.api.post(f"/api/v1/conversations/{key}/messages/", body, headers=headers)

    def says(self, *texts, **more):
        for text in texts:
            response = self.post(text, **more)
            assert response.status_code == 200, response.text
            self.engine.work()
        self.last = response.json()
        return " ".join(self.last["replies"])

    def routed(self):
        return self.last["destination"], self.last["active"], self.last["source"]

    def runs(self):
        return list(FlowRun.objects.values_list("flow", "run__status"))

    @property
    def conversation(self):
        return Conversation.objects.get(key="v1")


@pytest.fixture
def visitor(engine, api_as, staff):
    routers.install(name="event", actor=engine.actor)
    return Visitor(engine, api_as(staff("integration")))

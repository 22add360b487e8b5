"""Asks questions through the real services, of loopback weather, search and model servers."""

import json

from orchestration.core.inbox import incidents, services
from orchestration.core.models import Job
from orchestration.core.outbound import connections, language_model
from orchestration.core.subjects import Decision
from tests.support.partner import query_of
from workflows.engine.runtime import batch
from workflows.planner import services as planner_services
from workflows.planner import verification
from workflows.planner.tools import http_tools

SEOUL = {"name": "Seoul", "country": "South Korea", "latitude": 37.566, "longitude": 126.978}
HIGHS = {"2030-03-03": 8.1, "2030-03-04": 11.4, "2030-03-05": 6.0}
PAGE = {"title": "Seoul in March", "url": "https://example.com/seoul", "content": "Mild, and dry."}
COMPLETIONS = "/v1/chat/completions"


def forecast(highs):
    def answer(request):
        day = query_of(request)["start_date"]
        high = highs.get(day)
        daily = {
            "time": [day],
            "temperature_2m_max": [high],
            "temperature_2m_min": [high and 1.5],
            "precipitation_sum": [high and 0.0],
        }
        return 200, {"timezone": "Asia/Seoul", "daily": daily}

    return answer


def step(id, tool, after=(), **args):
    return {"id": id, "tool": tool, "args": args, "after": list(after)}


class Asker:
    def __init__(self, engine, partner):
        self.engine, self.partner = engine, partner

    def connect(self, *names, path=""):
        for name in names:
            connections.add_connection(
                name=name, url=self.partner.url + path, allow_private=True, actor=self.engine.actor
            )

    def with_weather(self):
        self.connect("open-meteo", "open-meteo-geocoding", "searxng")
        self.partner.script("/v1/search", (200, {"results": [SEOUL | {"timezone": "Asia/Seoul"}]}))
        self.partner.script("/v1/forecast", forecast(HIGHS))
        self.partner.script("/search", (200, {"results": [PAGE], "unresponsive_engines": []}))

    def with_model(self, *replies):
        """Each is a list of steps, or the model's own text."""
        self.connect("llm", path="/v1")
        language_model.choose(connection="llm", name="small", actor=self.engine.actor)
        texts = [each if isinstance(each, str) else json.dumps({"steps": each}) for each in replies]
        answers = [(200, {"choices": [{"message": {"content": text}}]}) for text in texts]
        self.partner.script(COMPLETIONS, *answers)

    def told_to_the_model(self):
        return [
            json.dumps(each.json, ensure_ascii=False) for each in self.partner.sent(COMPLETIONS)
        ]

    def tool(self, name, **definition):
        usual = {"description": "A tool.", "connection": "partner", "path": f"/{name}"}
        return http_tools.save_tool(
            definition=usual | definition | {"name": name}, actor=self.engine.actor
        )

    def ask(self, question, actor=None):
        return self.settled(
            planner_services.ask(question=question, actor=actor or self.engine.actor)
        )

    def settled(self, plan):
        """Works through its retries, until it has ended or needs a person."""
        self.engine.work()
        for _ in range(30):
            plan = planner_services.find_plan(plan.pk)
            if plan.status != "waiting" or not Job.objects.filter(kind=batch.ADVANCE).exists():
                break
            self.engine.later("10s")
        return plan

    def statuses(self, plan):
        return {each.id: each.status for each in verification.current_steps(plan)}

    def resolve(self, plan, action, patch=None, actor=None):
        decision = Decision(action, actor or self.engine.actor, "", patch or {})
        services.resolve_incident(incident_id=incidents.all_open().get().pk, decision=decision)
        return self.settled(plan)

"""Plays both staff and contacts, through the real queue and the signed webhook."""

import json
import uuid

from django.db.models import Min
from django.test import Client
from django.utils import timezone
from standardwebhooks import Webhook

from orchestration.core.inbox import incidents, services
from orchestration.core.models import Job
from orchestration.core.outbound import connections, language_model
from orchestration.core.subjects import Decision
from orchestration.core.util.durations import parse_duration
from orchestration.negotiations import accounts, playbooks, selectors, subject
from orchestration.negotiations.imports import files
from orchestration.negotiations.imports import services as import_services
from orchestration.negotiations.models import Negotiation

FRONT, BASE = "76561198000000901", "76561198000000902"
THEM, OTHER = "76561198000000011", "76561198000000012"


def signed(secret, body, event_id=None):
    event_id, now = event_id or str(uuid.uuid4()), timezone.now()
    return {
        "webhook-id": event_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(event_id, now, body),
    }


def advice(action, text=None):
    content = json.dumps({"action": action, "text": text, "reason": "It fits."})
    return 200, {"choices": [{"message": {"role": "assistant", "content": content}}]}


class Talks:
    def __init__(self, engine, steam):
        self.engine, self.steam, self.actor = engine, steam, engine.actor
        self.secrets = {}
        for name, limit in (("gateway", ""), ("market", "1000/s")):
            connections.add_connection(
                name=name, url=steam.url, allow_private=True, rate_limit=limit, actor=self.actor
            )
        self.add_account("front", FRONT, ["Rifle"])

    def add_account(self, name, steam_id, holds, **settings):
        self.steam.holdings[steam_id] = holds
        ways = {"owner": "ops", "gateway": "gateway", "market": "market"}
        _, self.secrets[name] = accounts.add_account(
            name=name, steam_id=steam_id, actor=self.actor, **ways, **settings
        )

    def set(self, **changes):
        playbooks.change_playbook(name="default", changes=changes, actor=self.actor)

    def use_model(self, *answers):
        url = f"{self.steam.url}/v1"
        connections.add_connection(name="model", url=url, allow_private=True, actor=self.actor)
        language_model.choose(connection="model", name="any", actor=self.actor)
        self.steam.script("/v1/chat/completions", *answers)

    def consultations(self):
        return self.steam.sent("/v1/chat/completions")

    def load(self, data, account="front"):
        return import_services.load(files.read_data(data), actor=self.actor, account=account)

    def start(self, holds, source="match", *, contact=THEM, wait="2m", **row):
        """Imports a contact, and by default waits until the first message has gone."""
        self.steam.holdings[contact] = holds
        assert self.load([{"steam_id": contact, "source": source, **row}]).started == 1
        self.wait(wait)
        return self.now(contact)

    def wait(self, duration):
        """Lets the time pass, and runs each job at the moment when it is due."""
        end = timezone.now() + parse_duration(duration)
        self.engine.work()
        timers = Job.objects.filter(subject_type="negotiation", lease_until=None)
        while (due := timers.aggregate(at=Min("due_at"))["at"]) and due <= end:
            self.engine.clock.move_to(max(due, timezone.now()))
            self.engine.work()
        self.engine.clock.move_to(end)

    def post(self, event, *, account="front", event_id=None, secret=None):
        body = json.dumps({"contact": THEM} | event)
        return Client().post(
            f"/api/v1/accounts/{account}/events/",
            body,
            content_type="application/json",
            headers=signed(secret or self.secrets[account], body, event_id),
        )

    def event(self, type, *, account="front", **fields):
        response = self.post({"type": type, **fields}, account=account)
        assert response.status_code == 200, response.text
        return response.json()

    def says(self, text, **fields):
        return self.event("message", text=text, **fields)

    def offers(self, state, *, holds=False, id="77", **fields):
        if holds is not False:
            self.steam.holdings[THEM] = holds
        self.steam.offers[THEM] = [{"id": id, "state": state}]
        return self.event("offer", offer={"id": id, "state": state, **fields})

    def now(self, contact=THEM):
        return Negotiation.objects.filter(contact__steam_id=contact).latest("pk")

    def sent(self, contact=THEM):
        return self.steam.texts(contact)

    def templates(self, contact=THEM):
        sent = self.now(contact).messages.filter(status="sent")
        return list(sent.values_list("template", flat=True))

    def actions(self):
        return list(self.now().rulings.values_list("action", flat=True))

    def tasks(self):
        return {task.queue: task for task in self.now().tasks.filter(status="queued")}

    def why(self):
        return subject.explain(self.now())

    def waiting_for(self):
        return selectors.with_waiting_for(Negotiation.objects).get(pk=self.now().pk).waiting_for

    def incidents(self):
        return [(each.kind, each.code) for each in incidents.open_for(self.now().subject)]

    def incident(self):
        return incidents.open_for(self.now().subject).get()

    def resolve(self, action, note="", *, actor=None, confirm="", patch=None, **text):
        decision = Decision(action, actor or self.actor, note, patch or text, confirm)
        services.resolve_incident(incident_id=self.incident().pk, decision=decision)

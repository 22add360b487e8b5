"""Drives the real queue in the test's own process, on a clock that the test moves."""

import io
from datetime import timedelta

from django.conf import settings
from django.db.models import Min
from django.db.models.functions import Now
from django.utils import timezone

from orchestration.core.files import store
from orchestration.core.inbound import events
from orchestration.core.inbox import incidents, services
from orchestration.core.models import Job
from orchestration.core.queue import leases
from orchestration.core.queue.handlers import Call, Reply
from orchestration.core.subjects import Decision
from orchestration.core.util.durations import parse_duration
from orchestration.core.worker import turns
from orchestration.core.worker.drain import Drain
from tests.support.definitions import source
from workflows import explanation, runs
from workflows import services as workflow_services
from workflows.engine.runtime import batch
from workflows.models import Run
from workflows.repair import operations, restarts


class Engine:
    def __init__(self, clock, actor):
        self.clock = clock
        self.actor = actor

    def publish(self, name="flow", *, top=None, **steps):
        return workflow_services.publish(source=source(name, top=top, **steps), actor=self.actor)

    def start(self, name="flow", *, actor=None, **input):
        return runs.start_run(workflow=name, input=input, actor=actor or self.actor)

    def run(self, input=None, *, top=None, **steps):
        """Publishes, starts, and works until nothing is due."""
        self.publish(top=top, **steps)
        run = runs.start_run(workflow="flow", input=input or {}, actor=self.actor)
        self.work()
        return run

    def work(self):
        Drain(settings.OPSCONSOLE_LANES).run()

    def later(self, duration):
        self.clock.shift(parse_duration(duration))
        self.work()

    def next_timer(self):
        due = Job.objects.filter(subject_type="run").aggregate(at=Min("due_at"))["at"]
        self.clock.move_to(max(due, timezone.now()))
        self.work()

    def settle(self):
        """Works until every run has ended or needs a person."""
        self.work()
        for _ in range(500):
            if not Job.objects.filter(kind=batch.ADVANCE).exists():
                return
            self.next_timer()
        raise AssertionError("the runs never settled")

    def begin_call(self, lane="orchestration"):
        """Acts as a worker up to the moment of sending. Returns its job and its call."""
        (job,) = leases.claim(lane, 1)
        while not isinstance(call := turns.take_alone(turns.Turn(job)), Call):
            assert Job.objects.filter(pk=job.pk, fence=job.fence).exists()
        return job, call

    def answer_late(self):
        """Makes a call whose answer comes after another worker has taken its job over."""
        job, call = self.begin_call()
        reply = Reply(call.ticket, call.perform())
        self.expire_leases()
        self.work()
        turns.take_alone(turns.Turn(job, reply))

    def expire_leases(self):
        """Leases keep the database's time, which a test cannot move."""
        Job.objects.exclude(fence=None).update(lease_until=Now() - timedelta(seconds=1))

    def status(self, run):
        return Run.objects.get(pk=run.pk).status

    def output(self, run):
        run.refresh_from_db()
        assert run.status == "succeeded", self.story(run)
        return run.output

    def upload(self, content, name="data.csv", *, actor=None):
        return store.upload(
            content=io.BytesIO(content), name=name, actor=actor or self.actor
        ).reference

    def findings(self, *, top=None, **steps):
        """What the checker says of a workflow here, as text."""
        found = workflow_services.check_here(source(top=top, **steps)).findings
        return [
            f"{each.severity} {each.code}: {each.message} {each.fix}"
            for each in found
            if each.code != "unreachable"
        ]

    def why(self, run):
        return explanation.explain(runs.find_run(run.pk))

    def path(self, run):
        return list(run.history.filter(enters=True).values_list("step", flat=True))

    def story(self, run):
        return "\n".join(run.history.values_list("text", flat=True))

    def kinds(self, run):
        return [incident.kind for incident in incidents.open_for(run.subject)]

    def incident(self, run):
        return incidents.open_for(run.subject).get()

    def resolve(self, run, action, note="", patch=None, *, actor=None):
        decision = Decision(action, actor or self.actor, note, patch or {})
        services.resolve_incident(incident_id=self.incident(run).pk, decision=decision)
        self.work()

    def operate(self, service, chosen, **options):
        """Carries out a bulk operation, and gives each item's outcome and detail."""
        chosen = [each.pk for each in chosen] if isinstance(chosen, list) else chosen
        operation = service(chosen, actor=self.actor, **options)
        self.work()
        return [f"{each.outcome}: {each.detail}" for each in operation.items.order_by("pk")]

    def migrate(self, run, **options):
        (said,) = self.operate(operations.migrate_many, [run], **options)
        return said

    def restart(self, run, *, actor=None, **options):
        made = restarts.restart_run(run_id=run.pk, actor=actor or self.actor, **options)
        self.work()
        return made.run

    def post(self, name="paid", key="", data=None, **more):
        events.post_event(name=name, key=key, data=data, actor=self.actor, **more)
        self.work()

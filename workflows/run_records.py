"""Runs, to count and list."""

from django.db.models import Q

from orchestration.core.record_actions import Choice, Named, Records, exactly
from workflows import publishing, runs
from workflows.models import RunStatus
from workflows.models.runs import FINISHED

RUNS = Records(
    name="runs",
    permission="workflows.view_run",
    rows=runs.listed,
    status_field="status",
    dates={"started": "started_at", "finished": "finished_at"},
    choices={
        "status": exactly("status", RunStatus.values)
        | exactly("status", FINISHED, "finished")
        | {
            "retrying": Choice(Q(retrying=True)),
            "finished": Choice(Q(status__in=FINISHED), "finished"),
            "unfinished": Choice(~Q(status__in=FINISHED)),
        }
    },
    names={"workflow": Named("version__workflow__name", publishing.names)},
    about=lambda run: f"{run.version.workflow} {run.label}".strip(),
)

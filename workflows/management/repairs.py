"""The `workflow` subcommands that start, restart, cancel or change the version of many runs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.db import transaction

from orchestration.core.errors import Invalid
from orchestration.core.files import references
from orchestration.core.files.access import OpenFile
from orchestration.core.files.store import largest, too_large
from orchestration.core.management import base
from orchestration.core.management.base import Options, actor_of
from orchestration.core.management.commands.operation import report
from orchestration.core.models import Operation
from orchestration.core.operations import jobs, services
from orchestration.core.util.values import parse_json
from workflows import runs
from workflows.api.runs import RestartSerializer, RunSerializer
from workflows.filters import RunFilter
from workflows.repair import operations, restarts

_REASON_HELP = "This explanation is kept in the audit log."


def _pairs(texts: list[str] | None, option: str) -> dict[str, str]:
    if wrong := [each for each in texts or () if "=" not in each]:
        raise Invalid("bad_option", f"{option} takes NAME=VALUE, and not “{wrong[0]}”.")
    return {name: value for name, _, value in (each.partition("=") for each in texts or ())}


def _chosen(options: Options) -> operations.Chosen:
    if bool(options["runs"]) == bool(options["filter"]):
        raise Invalid("bad_option", "Name the runs, or give --filter, such as workflow=refund.")
    if options["runs"]:
        return [runs.find_run(each).pk for each in options["runs"]]
    return services.filtered(RunFilter, _pairs(options["filter"], "--filter"), runs.listed())  # type: ignore[no-any-return]


class RepairCommands(base.Command):
    def add_repairs(self, commands: base.Subcommands) -> None:
        migrate, restart = (self._add(commands, each) for each in (self.migrate, self.restart))
        for parser in (migrate, restart):
            parser.add_argument("--to", type=int, metavar="VERSION", help="Default: the current.")
            parser.add_argument("--map", action="append", metavar="OLD=NEW", help="A renamed step.")
            parser.add_argument("--note", default="", help=_REASON_HELP)
        migrate.add_argument("--retry", action="store_true", help="Also retry what had stopped.")
        restart.add_argument("--patch", default="{}", metavar="JSON", help='Like {"input.x": 1}.')
        self._add(commands, self.cancel).add_argument("--reason", default="", help=_REASON_HELP)

    def _add(self, commands: base.Subcommands, function: Callable[[Options], None]) -> Any:
        parser = commands.add(function.__name__, function, acts=True)
        parser.add_argument(
            "runs",
            nargs="*",
            metavar="RUN",
            help="Give the runs' numbers, or choose the runs with --filter.",
        )
        parser.add_argument(
            "--filter", action="append", metavar="NAME=VALUE", help="In their place."
        )
        parser.add_argument("--dry-run", action="store_true", help="Only say what would happen.")
        return parser

    def _finish(self, options: Options, operation: Operation) -> None:
        """It does the work itself, and a worker takes over if it is interrupted."""
        is_going = True
        while is_going:
            with transaction.atomic():
                is_going = jobs.advance(operation.pk)
        report(self, options, operation := services.find(operation.pk))
        if operation.refused:
            raise SystemExit(1)

    def migrate(self, options: Options) -> None:
        """Moves unfinished runs to another version of their workflow."""
        given = {"version": options["to"], "map": _pairs(options["map"], "--map")}
        given |= {"retry": options["retry"], "note": options["note"], "dry_run": options["dry_run"]}
        self._finish(
            options, operations.migrate_many(_chosen(options), actor=actor_of(options), **given)
        )

    def restart(self, options: Options) -> None:
        """Starts runs again from the top. No write that they made is sent again."""
        chosen, patch = _chosen(options), parse_json(options["patch"], "patch")
        if not isinstance(patch, dict):
            raise Invalid("bad_patch", '--patch maps paths to values, like {"input.x": 1}.')
        given = {"version": options["to"], "map": _pairs(options["map"], "--map"), "patch": patch}
        given |= {
            "note": options["note"],
            "dry_run": options["dry_run"],
            "actor": actor_of(options),
        }
        if len(options["runs"]) != 1:
            self._finish(options, operations.restart_many(chosen, **given))
            return
        made = restarts.restart_run(run_id=int(options["runs"][0]), **given)
        said = "Nothing was changed." if options["dry_run"] else f"Started run {made.run.pk}."
        data = RestartSerializer.of(made, dry_run=options["dry_run"])
        self.report(options, data, f"{said} {made.sentence()}")

    def cancel(self, options: Options) -> None:
        """Cancels runs. A call in flight settles first."""
        chosen, given = _chosen(options), {"reason": options["reason"], "actor": actor_of(options)}
        if len(options["runs"]) != 1 or options["dry_run"]:
            self._finish(
                options, operations.cancel_many(chosen, dry_run=options["dry_run"], **given)
            )
            return
        run = runs.cancel_run(run_id=int(options["runs"][0]), **given)
        self.report(options, RunSerializer(run).data, runs.cancellation_sentence(run))

    def start_each(self, options: Options) -> None:
        path = Path(options["each"])
        try:
            if not path.is_file():
                raise Invalid("unreadable", f"{path} is not a file.")
            if (size := path.stat().st_size) > largest():
                raise too_large(str(path))
            with path.open("rb") as content:
                operation, is_new = operations.start_each(
                    workflow=options["name"],
                    file=OpenFile(references.plain_name(path.name), "", size, content),
                    actor=actor_of(options),
                    again=options["again"],
                    dry_run=options["dry_run"],
                )
        except OSError as error:
            raise Invalid("unreadable", f"Cannot read {path}: {error.strerror}.") from error
        if is_new:
            self._finish(options, operation)
        else:
            self.tell(
                "These rows were started before, so nothing new is. --again starts them anew."
            )
            report(self, options, operation)

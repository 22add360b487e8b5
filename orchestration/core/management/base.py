"""What the commands share: subcommands, --json, one-line errors and child processes."""

import getpass
import os
import signal
import sys
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.core.serializers.json import DjangoJSONEncoder
from django.db import DatabaseError

from orchestration.core.actors import Actor
from orchestration.core.db import migration_status
from orchestration.core.errors import Invalid, Refused
from orchestration.core.util import exact_json
from orchestration.core.util.values import require_storable
from orchestration.core.worker.django_q.cluster import Supervisor

Options = dict[str, Any]
_PACKAGES = Path(__file__).resolve().parents[3]


def database_trouble(error: DatabaseError) -> str:
    try:
        if mismatch := migration_status.mismatch():
            return mismatch
    except DatabaseError:
        pass
    return f"The database cannot be used: {str(error).strip().splitlines()[0]}"


class Command(BaseCommand):
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath", "--traceback"),
        *("--no-color", "--force-color"),
    }

    def run(self, options: Options) -> None:
        options["subcommand"](options)

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            require_storable({name: value for name, value in options.items() if name != "files"})
            self.run(options)
        except Refused as refusal:
            raise CommandError(refusal.detail) from refusal
        except DatabaseError as error:
            raise CommandError(database_trouble(error)) from error

    def report(self, options: Options, data: Any, text: str | Iterable[str]) -> None:
        if options.get("json"):
            self.stdout.write(exact_json.dumps(_as_json_data(data), indent=2))
        else:
            self.stdout.write(text if isinstance(text, str) else "\n".join(text))

    def tell(self, text: str) -> None:
        """Says something to the person, and keeps standard output for the result."""
        self.stderr.write(text, style_func=str)


def _as_json_data(data: Any) -> Any:
    """Times, durations and decimals become text, as Django writes them."""
    if isinstance(data, dict):
        return {key: _as_json_data(item) for key, item in data.items()}
    if isinstance(data, list | tuple):
        return [_as_json_data(item) for item in data]
    is_plain = data is None or isinstance(data, str | int | float)
    return data if is_plain else DjangoJSONEncoder().default(data)


class Subcommands:
    def __init__(self, parser: ArgumentParser) -> None:
        self._parsers = parser.add_subparsers(required=True, metavar="SUBCOMMAND")

    def add(
        self, name: str, function: Callable[[Options], None], *, acts: bool = False, says: str = ""
    ) -> Any:
        """Its help is `says`, or the function's docstring. One that `acts` can name who does."""
        text = says or function.__doc__
        parser = self._parsers.add_parser(name, help=text, description=text)
        parser.set_defaults(subcommand=function)
        add_json(parser)
        if acts:
            add_by(parser)
        return parser


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="Print JSON.")


def add_by(parser: ArgumentParser) -> None:
    parser.add_argument("--by", metavar="USER", help="Act as this user, with their permissions.")


def actor_of(options: Options) -> Actor:
    return Actor.at_shell(options.get("by"))


def read_secret(what: str, variable: str | None, *, is_optional: bool = False) -> str:
    """Never an argument, which other users of the machine and the shell's history would see."""
    if variable:
        secret = os.environ.get(variable, "")
    elif sys.stdin.isatty():
        secret = getpass.getpass(f"{what} (not shown): ")
    else:
        secret = sys.stdin.readline()
    if not secret.strip() and (variable or not is_optional):
        where = f"the environment variable {variable} is empty" if variable else "none was given"
        raise Invalid("secret_needed", f"{what} is needed, and {where}.")
    require_storable(secret, what)
    return secret.strip()


def table(rows: Sequence[dict[str, Any]], empty: str) -> str:
    if not rows:
        return empty
    cells = [[name.replace("_", " ").upper() for name in rows[0]]]
    cells += [[_cell(value) for value in row.values()] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value)) or "-"
    if hasattr(value, "strftime"):
        return f"{value:%Y-%m-%d %H:%M}"
    return "-" if value is None or value == "" else str(value)


def child_environment(**more: str) -> dict[str, str]:
    """Makes a child import this very copy of the code, from any working folder."""
    path = [str(_PACKAGES), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(path), "PYTHONSAFEPATH": "1", **more}


def supervised_cluster(**environment: str) -> Supervisor:
    command = [sys.executable, "-m", "django", "qcluster"]
    return Supervisor(command, child_environment(**environment))


def until_stopped(check: Callable[[], None]) -> None:
    """Calls `check` a few times a second until Ctrl-C, SIGTERM or SIGHUP."""
    stops: list[int] = []

    def stop(number: int, frame: object) -> None:
        if stops and number == signal.SIGINT:
            raise KeyboardInterrupt  # a second Ctrl-C does not wait for calls in flight
        stops.append(number)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # Under nohup, SIGHUP is ignored on purpose.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    while not stops:
        check()
        time.sleep(0.2)
